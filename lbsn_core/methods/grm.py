"""The global ranking method: section 3.1 of "Link prediction in Foursquare network"."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices


class Grm(Method):
    name = "grm"
    title = "Global ranking"
    summary = "A venue's number of visitors, whoever the user is."

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return GrmModel(dataset)


class GrmModel(Model):
    def scores(self, users: Indices, venues: Indices) -> Floats:
        return np.tile(self.dataset.visitor_counts[venues].astype(float), (len(users), 1))
