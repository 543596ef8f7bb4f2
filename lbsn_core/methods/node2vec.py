"""Grover and Leskovec, "node2vec: scalable feature learning for networks"."""

from typing import TYPE_CHECKING

from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_joint_graph
from lbsn_core.methods.embedding import SkipGramMethod, WalkMethod

if TYPE_CHECKING:
    from lbsn_core.embedding.walks import Walker


class Node2vecWalks(WalkMethod):
    """node2vec's second-order walks on the unweighted graph of users and venues."""

    p: float = Field(
        default=1.0,
        ge=0.1,
        le=10,
        title="Return parameter (p)",
        description="Higher makes a walk step straight back less often.",
    )
    q: float = Field(
        default=1.0,
        ge=0.1,
        le=10,
        title="In-out parameter (q)",
        description="Higher keeps a walk near where it has been; lower sends it outwards.",
    )

    def build_walker(self, dataset: Dataset) -> Walker:
        from lbsn_core.embedding.walks import Walker

        return Walker(build_joint_graph(dataset), (1 / self.p, 1.0, 1 / self.q))


class Node2vec(Node2vecWalks, SkipGramMethod):
    name = "node2vec"
    title = "node2vec"
    summary = "Learns vectors from walks that treat every friendship and visited venue alike."
