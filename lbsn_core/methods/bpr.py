"""Rendle et al., "BPR: Bayesian Personalized Ranking from Implicit Feedback", 2009."""

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.factorisation import FactorMethod, FactorModel, PerUserMethod
from lbsn_core.utils.arrays import Arrays
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import override_default


class Bpr(PerUserMethod, FactorMethod):
    """Matrix factorisation with venue biases, trained as LightGCN with no layer.

    Negatives are uniform, as published. The `implicit` library samples them by popularity.
    """

    name = "bpr"
    title = "BPR"
    summary = "Matrix factorisation that learns to put a user's venues above random other ones."
    family = "recommender"

    regularisation: float = override_default(FactorMethod, "regularisation", 0.05)
    activity_exponent: float = override_default(PerUserMethod, "activity_exponent", 0.5)
    learning_rate: float = Field(
        default=0.05, ge=1e-5, le=1, title="Learning rate", description="Adam's step size."
    )

    def count_layers(self) -> int:
        return 0

    def cost(self, dataset: Dataset) -> Cost:
        node_count, pair_count = dataset.n_users + dataset.n_venues, dataset.visited.nnz
        layer_seconds = self.count_layers() * 2e-9 * (pair_count + node_count)
        epoch_seconds = self.dimensions * (4e-9 * (pair_count + node_count) + layer_seconds)
        memory = 8 * 4 * node_count * self.dimensions + 150 * pair_count
        # Half as long while the vectors fit in the CPU cache.
        cache_factor = 0.5 + 0.5 * node_count / (node_count + 30_000)
        return Cost(self.epochs * cache_factor * (epoch_seconds + 1e-7 * pair_count), memory)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        from lbsn_core.embedding.lightgcn import LightGcnObjective, train_lightgcn

        objective = LightGcnObjective(dataset.visited, self.count_layers(), self.regularisation)
        vectors = train_lightgcn(objective, self.dimensions, self.epochs, self.learning_rate, run)
        users, venues = np.split(vectors, [dataset.n_users])
        return {"users": users, "venues": venues}

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        user_factors = learned["users"] * self.compute_user_scales(dataset)[:, None]
        return FactorModel(dataset, user_factors, learned["venues"])
