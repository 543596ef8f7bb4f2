"""A baseline of uniform random scores."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.run import Run


class Random(Method):
    name = "random"
    title = "Random"
    summary = "Chance: a seeded random score for every pair."
    family = "floor"

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return RandomModel(dataset, Run().seed)

    def fit(self, dataset: Dataset, run: Run | None = None) -> Model:
        """Return the model for `run.seed`. `learn` is bypassed so that nothing is stored."""
        return RandomModel(dataset, (run or Run()).seed)


class RandomModel(Model):
    """Scores in [0, 1], hashed from a user key and a venue key so that no pair is stored."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        super().__init__(dataset)
        rng = np.random.default_rng([seed, 2])
        self.user_keys = rng.integers(2**64, size=dataset.n_users, dtype=np.uint64)
        self.venue_keys = rng.integers(2**64, size=dataset.n_venues, dtype=np.uint64)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self.pair_scores(users[:, None], venues)

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        keys = self.user_keys[users] ^ self.venue_keys[venues]
        return pd.util.hash_array(keys.ravel()).reshape(keys.shape) / 2.0**64
