"""NBI with metadata: section 4.4 of "Link prediction in Foursquare network"."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.work_counts import count_covisits
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import normalise_row_sums, round_scores, scale_rows


class NbiMod(Method):
    name = "nbi-mod"
    title = "NBI with metadata"
    summary = (
        "NBI in which a visited venue starts with more if it is popular, "
        "of the scored venue's type, or near it."
    )

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        # Each of the two directions measures a distance for most co-visited pairs of venues.
        covisit_count = count_covisits(dataset) * (bool(venue_count) + bool(user_count))
        seconds = super().estimate_scoring_seconds(dataset, venue_count, user_count)
        return seconds + 1.2e-7 * covisit_count

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NbiModModel(dataset)


class NbiModModel(Model):
    """A visited venue's unit is multiplied by three factors, each from 1 to 2.

    They are 1 + its degree over the highest degree, 1 + (it has the scored venue's category) and
    1 + 1 / (1 + km to the scored venue). A factor whose metadata is missing is 1.
    """

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        degree = dataset.visitor_counts
        self.to_users = scale_rows(normalise_row_sums(dataset.visitors), 1 + degree / degree.max())
        self.to_venues = normalise_row_sums(dataset.visited).tocsc()
        self.category = pd.factorize(dataset.venues["category"])[0]
        self.lat, self.lon = dataset.venues[["lat", "lon"]].to_numpy().T

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.compute_resource(users, venues))

    def compute_resource(self, users: Indices, venues: Indices) -> Floats:
        """Return the `len(users)` × `len(venues)` scores as float64, before rounding."""
        visited = self.dataset.visited[users]
        sources = np.flatnonzero(np.bincount(visited.indices))
        flow = (self.to_users[sources] @ self.to_venues[:, venues]).tocoo()
        source, target = sources[flow.row], venues[flow.col]
        amount = flow.data * self._compute_similarity(source, target)
        weighted = sp.csr_array((amount, (source, flow.col)), (self.dataset.n_venues, len(venues)))
        return (visited @ weighted).toarray()

    def _compute_similarity(self, source: Indices, target: Indices) -> Floats:
        category, lat, lon = self.category, self.lat, self.lon
        same_category = (category[source] == category[target]) & (category[source] >= 0)
        distances_km = compute_distance_km(lat[source], lon[source], lat[target], lon[target])
        return (1 + same_category) * (1 + np.nan_to_num(1 / (1 + distances_km)))
