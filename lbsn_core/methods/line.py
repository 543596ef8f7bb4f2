"""Tang et al., "LINE: large-scale information network embedding"."""

from typing import Literal

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_joint_graph, count_edges
from lbsn_core.methods.embedding import EmbeddingMethod
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.matrices import normalise_rows
from lbsn_core.utils.run import Run

ORDERS = {"both": (1, 2), "first": (1,), "second": (2,)}


class Line(EmbeddingMethod):
    name = "line"
    title = "LINE"
    summary = "Learns vectors that are close for linked nodes and for nodes with the same links."

    proximity: Literal["both", "first", "second"] = Field(
        default="both",
        title="Order of proximity",
        description="Keep direct links (first), shared neighbours (second), or half of each.",
    )
    samples_per_edge: int = Field(
        default=400,
        ge=1,
        le=5000,
        title="Samples per edge",
        description="How often each link is drawn, on average, to train each order.",
    )

    def cost(self, dataset: Dataset) -> Cost:
        order_count = len(ORDERS[self.proximity])
        pair_count = order_count * self.samples_per_edge * count_edges(dataset)
        # Twice the time of a walk's pair, because random edges miss the CPU cache.
        seconds = 2 * pair_count * self._estimate_pair_seconds(self.dimensions / order_count)
        return self._estimate_cost(dataset, seconds)

    def train_vectors(self, dataset: Dataset, run: Run) -> Floats:
        run.report(0, "Preparing the graph")
        from lbsn_core.embedding.line import train_line

        graph = build_joint_graph(dataset)
        sample_count = self.samples_per_edge * graph.nnz // 2
        orders = ORDERS[self.proximity]
        parts = []
        for index, order in enumerate(orders):
            dimensions = (self.dimensions + index) // len(orders)
            order_run = run.slice_progress(index / len(orders), (index + 1) / len(orders))
            vectors = train_line(graph, order, dimensions, self.negatives, sample_count, order_run)
            parts.append(normalise_rows(vectors))
        return np.hstack(parts)
