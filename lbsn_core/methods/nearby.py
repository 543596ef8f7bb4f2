"""A rule that ranks users by their recent first visits near the venue."""

from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from lbsn_core.data.dataset import Dataset, Feature
from lbsn_core.data.geometry import EARTH_RADIUS_KM, convert_to_unit_vectors
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.recency import weight_first_visits
from lbsn_core.methods.work_counts import count_distances
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import round_scores

# The number of venue-to-venue distances that are held at once.
_DISTANCE_CELLS = 500_000


class Nearby(Method):
    name = "nearby"
    title = "Nearby explorers"
    summary = "A user's first visits to other venues, the close and recent ones counting most."
    family = "floor"
    needs: ClassVar[tuple[Feature, ...]] = ("times", "coordinates")

    half_life: float = Field(
        default=30,
        ge=0.1,
        le=3650,
        title="Half-life",
        description="Days after which a first visit counts half.",
    )
    half_distance: float = Field(
        default=0.5,
        ge=0.01,
        le=1000,
        title="Half-distance (km)",
        description="Kilometres from the venue at which a first visit counts half.",
    )

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        seconds = super().estimate_scoring_seconds(dataset, venue_count, user_count)
        return seconds + 4.5e-9 * count_distances(dataset, venue_count, user_count)

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NearbyModel(dataset, self.half_life, self.half_distance)


class NearbyModel(Model):
    """Sums decayed first visits, each times 1 / (1 + (km to the venue / `half_distance`)²).

    Distances are chords of the sphere. A venue without coordinates is near no other.
    """

    scores_unvisited_venues = True

    def __init__(self, dataset: Dataset, half_life: float, half_distance: float) -> None:
        super().__init__(dataset)
        points = convert_to_unit_vectors(*dataset.venues[["lat", "lon"]].to_numpy().T)
        self.is_located = np.isfinite(points).all(axis=1)
        self.points = np.nan_to_num(points) * (EARTH_RADIUS_KM / half_distance)
        self.first_visits = weight_first_visits(dataset, half_life)
        self.first_visits.data *= self.is_located[self.first_visits.indices]

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.sum_by_proximity(self.first_visits[users], venues))

    def sum_by_proximity(self, weights: sp.csr_array, venues: Indices) -> Floats:
        """Return `weights` (rows × all venues) times each venue's proximity to `venues`.

        Only venues with a stored weight are measured, so one row costs its entries × `venues`.
        """
        from scipy.spatial.distance import cdist  # Slow to import, and every command lists methods.

        source_points = self.points
        if weights.nnz < self.dataset.n_venues:
            sources, columns = np.unique(weights.indices, return_inverse=True)
            shape = weights.shape[0], len(sources)
            weights = sp.csr_array((weights.data, columns, weights.indptr), shape=shape)
            source_points = self.points[sources]
        sums = np.empty((weights.shape[0], len(venues)))
        step = max(1, _DISTANCE_CELLS // max(len(source_points), 1))
        for start in range(0, len(venues), step):
            block = slice(start, start + step)
            proximity = cdist(source_points, self.points[venues[block]], "sqeuclidean")
            proximity += 1
            sums[:, block] = weights @ np.reciprocal(proximity, out=proximity)
        sums *= self.is_located[venues]
        return sums
