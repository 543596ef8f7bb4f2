"""Deshpande and Karypis, "Item-Based Top-N Recommendation Algorithms", 2004."""

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.work_counts import count_covisits
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.matrices import MatrixChain, round_scores, slice_rows
from lbsn_core.utils.run import Run


class ItemKnn(Method):
    """Cosine similarity with shrinkage. Without it, this is `implicit`'s `CosineRecommender`."""

    name = "item-knn"
    title = "Item kNN"
    summary = "Adds up how similar a venue's visitors are to those of each of the user's venues."
    family = "recommender"
    is_deterministic = True

    neighbours: int = Field(
        default=100,
        ge=1,
        le=10_000,
        title="Neighbours",
        description="How many of its most similar venues each visited venue adds to.",
    )
    shrinkage: float = Field(
        default=100,
        ge=0,
        le=10_000,
        title="Shrinkage",
        description="Added to the cosine's denominator, so that few shared visitors count less.",
    )

    def cost(self, dataset: Dataset) -> Cost:
        product_count = count_covisits(dataset)
        entry_count = min(product_count, dataset.n_venues * self.neighbours)
        return Cost(2e-5 * dataset.n_venues + 2e-8 * product_count, 1e8 + 50 * entry_count)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        """Return the CSR arrays of the venues × venues similarities, with a zero diagonal."""
        norms = np.sqrt(dataset.visitor_counts)
        # Equal similarities are ordered by a fixed shuffle, so that ids do not matter.
        tie_breakers = 1 + 1e-10 * np.random.default_rng(0).random(dataset.n_venues)
        similarities, neighbours = [], []
        for block in slice_rows(dataset.n_venues, min(dataset.n_venues, dataset.visited.nnz)):
            run.report(block.start / dataset.n_venues, "Finding similar venues")
            shared = dataset.visitors[block] @ dataset.visited
            for row in range(shared.shape[0]):
                venue, entries = block.start + row, slice(*shared.indptr[row : row + 2])
                others = shared.indices[entries]
                values = shared.data[entries] / (norms[venue] * norms[others] + self.shrinkage)
                kept = np.flatnonzero(others != venue)
                if len(kept) > self.neighbours:
                    keys = values[kept] * tie_breakers[others[kept]]
                    kept = kept[np.argpartition(keys, -self.neighbours)[-self.neighbours :]]
                similarities.append(values[kept].astype(np.float32))
                neighbours.append(others[kept])
        return {
            "data": np.concatenate(similarities),
            "indices": np.concatenate(neighbours),
            "indptr": np.cumsum([0, *map(len, neighbours)]),
        }

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        entries = learned["data"], learned["indices"], learned["indptr"]
        return ItemKnnModel(dataset, sp.csr_array(entries, shape=(dataset.n_venues,) * 2))


class ItemKnnModel(Model):
    def __init__(self, dataset: Dataset, similarities: sp.csr_array) -> None:
        super().__init__(dataset)
        self.sums = MatrixChain(dataset.visited, similarities)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.sums.compute_block(users, venues))
