"""NBI with user similarity: section 4.4 of "Link prediction in Foursquare network"."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.cf import SimilarUsers
from lbsn_core.methods.nbi_mod import NbiMod, NbiModModel
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import normalise_row_sums


class NbiUs(Method):
    name = "nbi-us"
    title = "NBI with user similarity"
    summary = "NBI with metadata, in which similar users also start with resource."

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        return 1.2 * NbiMod().estimate_scoring_seconds(dataset, venue_count, user_count)

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NbiUsModel(dataset)


class NbiUsModel(NbiModModel):
    """One more unit for each visited venue is shared among other users by their similarity."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.similar_users = SimilarUsers(dataset, normalise_row_sums(dataset.visited))
        self.venue_counts = np.diff(dataset.visited.indptr)

    def compute_resource(self, users: Indices, venues: Indices) -> Floats:
        means = self.similar_users.compute_mean(users, venues)
        return super().compute_resource(users, venues) + self.venue_counts[users, None] * means
