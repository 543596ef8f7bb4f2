"""Users and venues as one graph. Node `u` is user `u`, and node `n_users + v` is venue `v`."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Floats, Indices


def build_friendship_graph(dataset: Dataset) -> sp.csr_array:
    """Return the users × users adjacency matrix: 1 where either user follows the other."""
    return (dataset.follows + dataset.followers).sign().sorted_indices()


def build_joint_graph(dataset: Dataset) -> sp.csr_array:
    """Return the symmetric nodes × nodes matrix: 1 for each friendship and user-venue pair."""
    return _assemble_blocks(build_friendship_graph(dataset), dataset.visited, dataset.visitors)


def find_linked_nodes(graph: sp.csr_array) -> Indices:
    """Return the ascending int32 indices of the rows of `graph` that have a stored entry."""
    return np.flatnonzero(np.diff(graph.indptr)).astype(np.int32)


def count_edges(dataset: Dataset) -> int:
    """Count the joint graph's edges without building it. Mutual directed ties count twice."""
    return dataset.visited.nnz + len(dataset.ties)


def count_linked_nodes(dataset: Dataset) -> int:
    """Count all users and the visited venues: an upper bound on the nodes with an edge."""
    return dataset.n_users + int(np.count_nonzero(dataset.visitor_counts))


def build_transition_matrix(
    dataset: Dataset,
    tie_weights: Floats,
    alpha: float,
    visit_weights: sp.csr_array | None = None,
    venue_steps: Sequence[tuple[float, sp.csr_array]] = (),
) -> sp.csr_array:
    """Return first-order transition probabilities, nodes × nodes: by default LBSN2vec's.

    A tie with probability 0 stays as an explicit zero, because it still counts for distances.

    Args:
        dataset: The users, venues, check-ins and ties.
        tie_weights: A non-negative weight for each row of `dataset.ties`. A user whose weights
            are all 0 steps to each friend with equal probability.
        alpha: The probability of a step to a venue from a user who has both friends and venues.
        visit_weights: Users × venues, positive wherever there is a check-in. The default is the
            check-in counts.
        venue_steps: Pairs of a positive probability and a symmetric venues × venues graph. A venue
            with neighbours in the graph steps to one with that probability, in proportion to the
            neighbours' visit weights, and otherwise to a visitor.
    """
    user, friend = dataset.ties["user"].to_numpy(), dataset.ties["friend"].to_numpy()
    to_friends = build_friendship_graph(dataset).astype(np.float64)
    if len(user):
        weights = sp.csr_array((tie_weights, (user, friend)), shape=to_friends.shape)
        to_friends.data = weights.maximum(weights.T)[to_friends.nonzero()]
    friend_counts = np.diff(to_friends.indptr)
    to_friends.data[np.repeat(to_friends.sum(axis=1) == 0, friend_counts)] = 1

    visits = dataset.visits.astype(np.float64) if visit_weights is None else visit_weights
    venue_probability = np.where(friend_counts == 0, 1, alpha * (np.diff(visits.indptr) > 0))
    to_venues = sp.csr_array((dataset.n_venues,) * 2)
    for probability, neighbours in venue_steps:
        to_venues += rescale_row_sums(neighbours @ sp.diags_array(visits.sum(axis=0)), probability)
    return _assemble_blocks(
        rescale_row_sums(to_friends, 1 - venue_probability),
        rescale_row_sums(visits, venue_probability),
        rescale_row_sums(visits.T.tocsr(), 1 - to_venues.sum(axis=1)),
        to_venues,
    )


def rescale_row_sums(matrix: sp.csr_array, sums: Floats | float) -> sp.csr_array:
    """Return `matrix` with its non-empty rows scaled to `sums`, keeping explicit zeros."""
    row_lengths = np.diff(matrix.indptr)
    data = matrix.data / np.repeat(matrix.sum(axis=1), row_lengths)
    data *= np.repeat(np.broadcast_to(sums, len(row_lengths)), row_lengths)
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _assemble_blocks(
    friends: sp.csr_array,
    venues: sp.csr_array,
    visitors: sp.csr_array,
    venue_block: sp.csr_array | None = None,
) -> sp.csr_array:
    if venue_block is None:
        venue_block = sp.csr_array((venues.shape[1],) * 2, dtype=venues.dtype)
    graph = sp.block_array([[friends, venues], [visitors, venue_block]], format="csr")
    graph.sort_indices()
    return graph
