"""A baseline that ranks the most active users first at every venue."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices


class Activity(Method):
    name = "activity"
    title = "Most active"
    summary = "How many distinct venues a user has visited, whatever the venue."
    family = "floor"

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return PerUserModel(dataset, np.diff(dataset.visited.indptr).astype(float))


class PerUserModel(Model):
    """Scores that depend only on the user. `user_scores` has shape (`n_users`,)."""

    def __init__(self, dataset: Dataset, user_scores: Floats) -> None:
        super().__init__(dataset)
        self.user_scores = user_scores

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return np.repeat(self.user_scores[users, None], len(venues), axis=1)
