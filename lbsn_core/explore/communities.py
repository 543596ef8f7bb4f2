"""Community detection on the friendship graph."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_friendship_graph
from lbsn_core.utils.arrays import Indices

# networkx's Louvain takes 1 to 2 s for this many ties.
MAX_EXACT_TIES = 25_000
_VOTING_ROUNDS = 12


@dataclass(frozen=True)
class Communities:
    """A partition of the users who have ties.

    Attributes:
        labels: Each user's community, from 0 for the largest; -1 for a user with no tie.
        links: Tie counts as communities × communities. The diagonal counts each tie twice.
        approximate: Whether the graph was coarsened first.
    """

    labels: Indices
    links: sp.csr_array
    approximate: bool

    @classmethod
    def from_labels(cls, dataset: Dataset, labels: Indices, approximate: bool) -> Communities:
        ties = build_friendship_graph(dataset).astype(np.float64)
        return cls(labels, _aggregate_links(ties, labels), approximate)

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.labels[self.labels >= 0])

    @property
    def share_within(self) -> float:
        """The share of ties whose ends are in one community."""
        return float(self.links.trace() / self.links.sum())


def find_communities(
    dataset: Dataset, seed: int = 0, max_ties: int = MAX_EXACT_TIES
) -> Communities:
    """Partition the users by Louvain's method, ignoring the direction of ties.

    A graph with more than `max_ties` ties is first coarsened by merging neighbours, and reduced to
    its `max_ties` strongest links. Raises `InputError` if `dataset` has no friendships.
    """
    import networkx as nx

    dataset.require("friendships", "Finding communities")
    ties = build_friendship_graph(dataset).astype(np.float64)
    rng = np.random.default_rng(seed)
    groups = _relabel_by_size(np.where(np.diff(ties.indptr) > 0, np.arange(dataset.n_users), -1))
    links = _aggregate_links(ties, groups)
    approximate = ties.nnz > 2 * max_ties
    while links.nnz > 2 * max_ties:
        merged = _relabel_by_size(_merge_neighbours(links, rng))
        if merged.max() + 1 > 0.9 * links.shape[0]:
            break
        groups, links = _relabel(groups, merged), _aggregate_links(links, merged)

    partition = np.empty(links.shape[0], int)
    graph = nx.from_scipy_sparse_array(_keep_strongest_links(links, max_ties))
    for label, members in enumerate(nx.community.louvain_communities(graph, seed=seed)):
        partition[list(members)] = label
    labels = _relabel_by_size(_relabel(groups, partition))
    return Communities.from_labels(dataset, labels, approximate)


def _merge_neighbours(links: sp.csr_array, rng: np.random.Generator) -> Indices:
    """Return labels from Louvain's first phase, moving a random half of the nodes per round."""
    size, weights = links.shape[0], links.sum(axis=1)
    labels = np.arange(size)
    off_diagonal = (links - sp.diags_array(links.diagonal())).tocsr()
    for _ in range(_VOTING_ROUNDS):
        movers = np.flatnonzero(rng.random(size) < 0.5)
        # A negligible self-vote makes a node's current group one of its candidates.
        self_votes = 1e-9 * sp.eye_array(size, format="csr")[movers]
        votes = (off_diagonal[movers] + self_votes) @ _build_membership(labels, size)
        mover = np.repeat(movers, np.diff(votes.indptr))
        group_weights = np.bincount(labels, weights, size)[votes.indices]
        group_weights -= weights[mover] * (labels[mover] == votes.indices)
        gains = votes.data - weights[mover] * group_weights / weights.sum()
        best = np.repeat(np.maximum.reduceat(gains, votes.indptr[:-1]), np.diff(votes.indptr))
        labels[mover[gains == best]] = votes.indices[gains == best]
    return labels


def _keep_strongest_links(links: sp.csr_array, count: int) -> sp.coo_array:
    """Return the `count` heaviest links once each. Self-loops preserve the weighted degrees."""
    pairs = sp.triu(links, 1, format="coo")
    strongest = np.argsort(-pairs.data, kind="stable")[:count]
    coordinates = pairs.row[strongest], pairs.col[strongest]
    retained = sp.coo_array((pairs.data[strongest], coordinates), shape=links.shape)
    loops = (links.sum(axis=1) - (retained + retained.T).sum(axis=1)) / 2
    return (retained + sp.diags_array(loops)).tocoo()


def _build_membership(labels: Indices, count: int) -> sp.csr_array:
    rows = np.flatnonzero(labels >= 0)
    return sp.csr_array((np.ones(len(rows)), (rows, labels[rows])), shape=(len(labels), count))


def _aggregate_links(links: sp.csr_array, labels: Indices) -> sp.csr_array:
    members = _build_membership(labels, labels.max() + 1)
    return (members.T @ links @ members).tocsr()


def _relabel(labels: Indices, mapping: Indices) -> Indices:
    return np.where(labels >= 0, mapping[labels], -1)


def _relabel_by_size(labels: Indices) -> Indices:
    order = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
    return _relabel(labels, np.argsort(order))


def describe_communities(dataset: Dataset, communities: Communities, count: int) -> pd.DataFrame:
    """Return the size (`members`) and two indices for each of the `count` largest communities.

    `hub` is the most followed member. `typical_venue` is the venue whose visitor count from the
    community most exceeds the count expected from the community's size.
    """
    rows = []
    follower_counts = dataset.follower_counts
    for label, size in enumerate(communities.sizes[:count]):
        members = np.flatnonzero(communities.labels == label)
        visitors = dataset.visited[members].sum(axis=0)
        excess = visitors - dataset.visitor_counts * (size / dataset.n_users)
        typical_venue = np.argmax(np.where(visitors > 0, excess + 1e-6 * visitors, -np.inf))
        rows.append((size, members[follower_counts[members].argmax()], typical_venue))
    return pd.DataFrame(rows, columns=["members", "hub", "typical_venue"])
