"""Collaborative filtering: section 3.1 of "Link prediction in Foursquare network"."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, invert_positive, round_scores, scale_rows

# Well above the rounding error left by subtracting a user's own term from a sum.
_ZERO_TOLERANCE = 1e-12


class Cf(Method):
    name = "cf"
    title = "Collaborative filtering"
    summary = "The share of a user's Adamic-Adar similarity that is held by a venue's visitors."

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return CfModel(dataset)


class CfModel(Model):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.similar_users = SimilarUsers(dataset, dataset.visited)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.similar_users.compute_mean(users, venues))


class SimilarUsers:
    """Means of the non-negative users × venues `values` over other users, by Adamic-Adar weight."""

    def __init__(self, dataset: Dataset, values: sp.csr_array) -> None:
        degrees = dataset.visitor_counts
        inverse_log_degree = invert_positive(np.log(np.maximum(degrees, 1)))
        inverse_totals = invert_positive(dataset.visited @ (inverse_log_degree * (degrees - 1)))
        normalised = scale_rows(dataset.visited, inverse_totals)
        to_users = scale_rows(dataset.visitors, inverse_log_degree)
        self.all_terms = MatrixChain(normalised, to_users, values)
        self.self_terms = MatrixChain(scale_rows(values, normalised @ inverse_log_degree))

    def compute_mean(self, users: Indices, venues: Indices) -> Floats:
        """Return `len(users)` × `len(venues)` means, 0 for a user who shares no venue."""
        totals = self.all_terms.compute_block(users, venues)
        means = totals - self.self_terms.compute_block(users, venues)
        means[means < _ZERO_TOLERANCE] = 0
        return means
