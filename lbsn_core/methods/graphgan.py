"""Wang et al., "GraphGAN: graph representation learning with generative adversarial nets"."""

from dataclasses import replace

from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_joint_graph, count_edges, count_linked_nodes
from lbsn_core.methods.node2vec import Node2vecWalks
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run

MAX_TREES_PER_NODE = 20


class GraphGan(Node2vecWalks):
    name = "graphgan"
    title = "GraphGAN"
    summary = "node2vec's vectors, barely moved by a game of inventing and spotting links."

    tree_budget: int = Field(
        default=10_000,
        ge=1,
        le=1_000_000,
        title="Tree budget",
        description="The most breadth-first trees to grow. Each gives both players one turn.",
    )
    samples_per_tree: int = Field(
        default=20,
        ge=2,
        le=200,
        title="Samples per tree",
        description="Generated nodes, and as many real neighbours, in each turn.",
    )
    adversarial_rate: float = Field(
        default=0.02,
        ge=0,
        le=0.1,
        title="Adversarial learning rate",
        description="Each player's step along the mean gradient of a turn's samples.",
    )

    def _count_trees(self, dataset: Dataset) -> int:
        return min(self.tree_budget, MAX_TREES_PER_NODE * count_linked_nodes(dataset))

    def cost(self, dataset: Dataset) -> Cost:
        cost = super().cost(dataset)
        tree_seconds = 4e-9 * count_edges(dataset) + 5e-8 * self.samples_per_tree * self.dimensions
        return replace(cost, seconds=cost.seconds + self._count_trees(dataset) * tree_seconds)

    def train_vectors(self, dataset: Dataset, run: Run) -> Floats:
        from lbsn_core.embedding.graphgan import train_graphgan

        vectors = super().train_vectors(dataset, run.slice_progress(0, 0.5))
        graph = build_joint_graph(dataset)
        schedule = self._count_trees(dataset), self.samples_per_tree, self.adversarial_rate
        generator, _ = train_graphgan(graph, vectors, *schedule, run.slice_progress(0.5, 1))
        return generator
