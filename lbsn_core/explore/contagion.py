"""A propagator's contagion score, decomposed by follower."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_users
from lbsn_core.methods.base import Model
from lbsn_core.ranking.tasks import Followers, rank_users
from lbsn_core.utils.arrays import Floats, Indices, Mask
from lbsn_core.utils.run import Run

if TYPE_CHECKING:
    import networkx as nx

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Contagion:
    """The ranking of all users as propagators for one venue.

    Attributes:
        order: User indices, best first.
        scores: The scores of `order`.
        visit_scores: The model's score for the venue, by user index.
        own_estimate: Whether `scores` is from `Model.own_estimate`, and so not a sum of shares.
    """

    model: Model
    venue: int
    followers: Followers
    order: Indices
    scores: Floats
    visit_scores: Floats
    own_estimate: bool

    @classmethod
    def from_model(
        cls, model: Model, venue: int, followers: Followers = "new", seed: int = 0
    ) -> Contagion:
        dataset, venues = model.dataset, np.array([venue])
        venue_id = dataset.venues.index[venue]
        ranked = rank_users(
            model, ["propagators"], [venue_id], dataset.n_users, followers, Run(seed)
        )
        order = dataset.users.index.get_indexer(ranked["user"])
        visit_scores = model.scores(np.arange(dataset.n_users), venues)[:, 0]
        has_own = followers == "new" and model.own_estimate("propagators", venues) is not None
        scores = ranked["score"].to_numpy()
        return cls(model, venue, followers, order, scores, visit_scores, has_own)

    def get_rank(self, user: int) -> int:
        """Return the rank, from 1, of the user index `user`."""
        return int(np.argmax(self.order == user)) + 1

    def compute_shares(self, user: int) -> pd.DataFrame:
        """Return a row by follower index, by descending `share` = `tie_strength` × `visit_score`.

        The share of a past visitor (`has_been`) is 0, unless `followers` is "all".
        """
        dataset = self.model.dataset
        followers = dataset.followers[[user]].indices
        table = pd.DataFrame(
            {
                "user": dataset.users.index[followers],
                "name": label_users(dataset.users.iloc[followers]).to_numpy(),
                "tie_strength": self.model.tie_strengths[[user]].toarray()[0, followers],
                "visit_score": self.visit_scores[followers],
                "has_been": np.isin(followers, dataset.visitors[[self.venue]].indices),
            },
            index=followers,
        )
        is_counted = ~table["has_been"] | (self.followers == "all")
        table["share"] = (table["tie_strength"] * table["visit_score"]).where(is_counted, 0)
        return table.sort_values("share", ascending=False, kind="stable")


def build_ego_graph(dataset: Dataset, user: int, followers: Indices) -> nx.Graph:
    """Return the subgraph of `user` and `followers`, by index. An edge points to the followee."""
    import networkx as nx

    members = np.r_[user, followers]
    graph = nx.DiGraph() if dataset.directed else nx.Graph()
    graph.add_nodes_from(members.tolist())
    pairs = np.column_stack(dataset.follows[members][:, members].nonzero())
    graph.add_edges_from(members[pairs].tolist())
    return graph


def export_graphml(contagion: Contagion, user: int, suppressed: Mask | None = None) -> str:
    """Return the ego graph of `user` as GraphML, escaping characters that XML does not allow.

    The followers in the user mask `suppressed` count towards the score, and have no node.
    """
    import networkx as nx

    dataset, shares = contagion.model.dataset, contagion.compute_shares(user)
    followers = shares.index.to_numpy()
    if suppressed is not None:
        followers = followers[~suppressed[followers]]
    graph = build_ego_graph(dataset, user, followers)
    rank = contagion.get_rank(user)
    graph.graph.update(
        venue=_escape_invalid_characters(dataset.venues.index[contagion.venue]),
        ties="inferred" if dataset.ties_inferred else "given",
    )
    graph.nodes[user].update(
        role="propagator",
        rank=rank,
        score=float(contagion.scores[rank - 1]),
        contagion=float(shares["share"].sum()),
    )
    attributes = shares.drop(columns=["user", "name"]).assign(role="follower")
    nx.set_node_attributes(graph, attributes.to_dict("index"))
    users = dataset.users.iloc[list(graph)]
    names = label_users(users).map(_escape_invalid_characters)
    nx.set_node_attributes(graph, dict(zip(graph, names, strict=True)), "label")
    ids = map(_escape_invalid_characters, users.index)
    graph = nx.relabel_nodes(graph, dict(zip(graph, ids, strict=True)))
    return "\n".join(nx.generate_graphml(graph, named_key_ids=True))


def _escape_invalid_characters(text: str) -> str:
    return _INVALID_XML_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
