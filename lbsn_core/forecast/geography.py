"""Features from the distances between a venue and the venues that a user has visited."""

import numpy as np

from lbsn_core.data.geometry import EARTH_RADIUS_KM, convert_to_unit_vectors
from lbsn_core.forecast.history import Columns, History, divide_safely
from lbsn_core.forecast.kernels import sum_proximities
from lbsn_core.forecast.paths import PairBatch, UserEdges
from lbsn_core.utils.arrays import Floats, Indices

RADII_KM = (0.15, 0.6, 2.5, 10.0)
DENSITY_SAMPLE_SIZE = 4096


class GeographicFeatures:
    """The distance in km from the user's centroid, and the lift in density at each of `RADII_KM`.

    A venue without coordinates has the mean distance and a lift of 1 for every user.

    Attributes:
        points: 3 × venues Cartesian positions in km; 0 without coordinates.
        users, venues: One column each: the smoothed geometric mean of centroid-to-venue distances.
    """

    def __init__(self, history: History) -> None:
        venues = history.dataset.venues
        unit_vectors = convert_to_unit_vectors(venues["lat"].to_numpy(), venues["lon"].to_numpy())
        self.points = (EARTH_RADIUS_KM * unit_vectors.T).astype(np.float32, order="C")
        self.has_coordinates = np.isfinite(self.points.sum(axis=0))
        self.points[:, ~self.has_coordinates] = 0
        self.pair_points = self.points.take(history.pair_venue, axis=1)
        valid = self.has_coordinates[history.pair_venue]
        self.visits = UserEdges(history.build_matrix(valid), history.recency_weights * valid)

        weights = history.pairs["days"] * valid
        totals = history.sum_by_user(weights)
        sums = np.array([history.sum_by_user(weights * axis) for axis in self.pair_points])
        self.centroids, self.has_centroid = divide_safely(sums, totals), totals > 0
        distances = np.linalg.norm(self.centroids[:, history.pair_user] - self.pair_points, axis=0)
        logs = np.log(distances + 0.2) * valid
        mean_log = divide_safely(logs.sum(), valid.sum())
        user_logs = (history.sum_by_user(logs) + mean_log) / (history.sum_by_user(valid) + 1)
        venue_logs = (history.sum_by_venue(logs) + mean_log) / (history.sum_by_venue(valid) + 1)
        self.users, self.venues = {"distance": np.exp(user_logs)}, {"distance": np.exp(venue_logs)}
        self.mean_distance = np.exp(mean_log)

    def __call__(self, pairs: PairBatch) -> Columns:
        targets = np.ascontiguousarray(pairs.repeat_per_pair(self.points[:, pairs.venues]))
        valid = pairs.repeat_per_pair(self.has_coordinates[pairs.venues])
        distance = np.linalg.norm(self.centroids.take(pairs.users, axis=1) - targets, axis=0) + 0.2
        has_distance = valid & self.has_centroid[pairs.users]
        columns = {"distance": np.where(has_distance, distance, self.mean_distance)}
        user_points = self.visits.offsets, self.pair_points, self.visits.weights
        for radius in RADII_KM:
            lift = np.ones((2, len(valid)), np.float32)
            if valid.any():
                sums = sum_proximities(pairs.users, targets, *user_points, radius)
                baseline = self.compute_density(pairs.venues, radius)
                lift = np.where(valid, self.visits.convert_to_lift(pairs, sums, baseline), lift)
            columns[f"within {radius} 0"], columns[f"within {radius} 1"] = lift
        return columns

    def compute_density(self, venues: Indices, radius: float) -> Floats:
        """Return 2 × `venues`: the share of visited pairs within about `radius` km of each venue.

        The second row is recency-weighted. At most `DENSITY_SAMPLE_SIZE` pairs are used.
        """
        step = self.pair_points.shape[1] // DENSITY_SAMPLE_SIZE + 1
        points, weights = self.pair_points[:, ::step].copy(), self.visits.weights[:, ::step].copy()
        weights = divide_safely(weights, weights.sum(1, keepdims=True))
        # The kernel sees the sample as the points of a single user.
        users, offsets = np.zeros(len(venues), np.int64), np.array([0, points.shape[1]])
        targets = self.points.take(venues, axis=1)
        density = sum_proximities(users, targets, offsets, points, weights, radius)
        return density + 0.5 / DENSITY_SAMPLE_SIZE
