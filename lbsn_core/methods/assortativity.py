"""The assortativity method: section 3.1 of "Link prediction in Foursquare network"."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import normalise_row_sums, round_scores


class Assortativity(Method):
    name = "assortativity"
    title = "Assortativity"
    summary = "Matches users to venues about as popular as those that they already visit."

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return AssortativityModel(dataset)


class AssortativityModel(Model):
    """Scores 1 / (1 + |a venue's degree − the mean degree of the user's venues|)."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.mean_degree = normalise_row_sums(dataset.visited) @ dataset.visitor_counts

    def scores(self, users: Indices, venues: Indices) -> Floats:
        difference = self.mean_degree[users, None] - self.dataset.visitor_counts[venues]
        return round_scores(1 / (1 + np.abs(difference)))
