"""Category as a predictor: section 4.2 of "Link prediction in Foursquare network"."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, normalise_row_sums, round_scores


class VenueType(Method):
    name = "venue-type"
    title = "Venue type"
    summary = "The share of a user's check-ins that are in this venue's category."
    family = "metadata"
    needs = ("categories",)
    revision = 2
    min_revision = 1

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return VenueTypeModel(dataset)


class VenueTypeModel(Model):
    """Scores in [0, 1]. A venue without a category scores 0."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        category, names = pd.factorize(dataset.venues["category"])
        categorised = np.flatnonzero(category >= 0)
        entries = np.ones(len(categorised)), (category[categorised], categorised)
        membership = sp.csr_array(entries, shape=(len(names), dataset.n_venues))
        self.shares = MatrixChain(normalise_row_sums(dataset.visits) @ membership.T, membership)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.shares.compute_block(users, venues))
