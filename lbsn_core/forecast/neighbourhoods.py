"""Features from where and how often a user has lately tried new venues."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from lbsn_core.forecast.geography import GeographicFeatures
from lbsn_core.forecast.history import Columns, History, apply_decay
from lbsn_core.forecast.kernels import sum_proximities
from lbsn_core.forecast.paths import PairBatch, UserEdges
from lbsn_core.utils.arrays import Floats, Indices, Mask

NEIGHBOUR_COUNT = 20
CATEGORY_NEIGHBOUR_COUNT = 10
RADII_KM = (0.4, 2.5)
# Half-lives of first visits, as multiples of the mean check-in age.
RATE_HALF_LIVES = (0.05, 0.2, 0.8)
LOCATION_HALF_LIFE = 0.3
LAST_VISIT_HALF_LIFE = 5  # In activity days.
_GROUP_DISTANCE_KM = 100_000  # Longer than any chord of the Earth.
# A k-d tree takes quadratic time on identical points, such as geocoded city centres.
_JITTER_KM = 1e-5


class NearestVenues:
    """Finds the visited venues that are nearest to any venue, within its group.

    Args:
        points: 3 × venues positions in km.
        groups: Each venue's group, or -1 if it has no neighbours and is nobody's.
        is_visited: Mask of the venues that can be neighbours.
    """

    def __init__(self, points: Floats, groups: Indices, is_visited: Mask, count: int) -> None:
        self.groups, self.count = groups, count
        self.points = np.c_[points.T, 2.0 * _GROUP_DISTANCE_KM * groups]
        self.candidates = np.flatnonzero(is_visited & (groups >= 0))
        jitter = np.random.default_rng(0).normal(0, _JITTER_KM, (len(self.candidates), 4))
        self.tree = KDTree(self.points[self.candidates] + jitter)

    def find_neighbours(self, venues: Indices) -> sp.csr_array:
        """Return `venues` × all venues: 1 for each of up to `count` nearest other venues."""
        _, nearest = self.tree.query(
            self.points[venues], self.count + 1, distance_upper_bound=_GROUP_DISTANCE_KM
        )
        # The tree pads its results with the index `len(self.candidates)`.
        neighbours = np.append(self.candidates, -1)[nearest]
        is_valid = (neighbours >= 0) & (neighbours != venues[:, None])
        is_valid &= is_valid.cumsum(axis=1) <= self.count
        rows, ranks = np.nonzero(is_valid)
        shape = len(venues), len(self.groups)
        return sp.csr_array((np.ones(len(rows), "f4"), (rows, neighbours[rows, ranks])), shape)


class NeighbourhoodFeatures:
    """The user's rate of first visits, and their share at and around the venue's neighbours.

    A user's n first visits on one day count as √n, since one outing says little about a habit.
    """

    def __init__(self, history: History, geography: GeographicFeatures) -> None:
        self.geography = geography
        first_days = np.zeros(len(history.pair_keys), np.int64)
        np.maximum.at(first_days, history.pair, history.days_ago.astype(np.int64))
        keys = history.pair_user * (first_days.max() + 1) + first_days
        _, outing, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        mean_age = max(history.age.mean(), 1e-6)

        def weight_first_visits(half_life: float) -> Floats:
            return apply_decay(history.first_age, half_life * mean_age) / np.sqrt(sizes[outing])

        self.rates = {
            f"outings {half_life}": history.sum_by_user(weight_first_visits(half_life)) / mean_age
            for half_life in RATE_HALF_LIVES
        }
        first_visits = weight_first_visits(LOCATION_HALF_LIFE)
        self.visited_venues = UserEdges(history.build_matrix(np.ones(len(keys))), first_visits)
        last_visits = apply_decay(history.pairs["since last"], LAST_VISIT_HALF_LIFE)
        is_located = geography.has_coordinates[history.pair_venue]
        self.recent_visits = UserEdges(
            history.build_matrix(first_visits * is_located), last_visits * is_located
        )

        points, is_visited = geography.points, history.venues["pairs"] > 0
        categories = history.dataset.venues["category"].factorize()[0]
        self.nearest, self.nearest_in_category = (
            NearestVenues(
                points, np.where(geography.has_coordinates, groups, -1), is_visited, count
            )
            for groups, count in [(0, NEIGHBOUR_COUNT), (categories, CATEGORY_NEIGHBOUR_COUNT)]
        )

    def __call__(self, pairs: PairBatch) -> Columns:
        columns = {name: rates[pairs.users] for name, rates in self.rates.items()}
        indexes = {"nearest": self.nearest, "nearest in category": self.nearest_in_category}
        for name, index in indexes.items():
            lift = self.visited_venues.compute_lift(pairs, index.find_neighbours(pairs.venues))
            columns[f"{name} 0"], columns[f"{name} 1"] = lift
        geography, visits = self.geography, self.recent_visits
        targets = np.ascontiguousarray(pairs.repeat_per_pair(geography.points[:, pairs.venues]))
        totals = visits.user_totals.take(pairs.users, axis=1) + 0.3
        user_points = visits.offsets, geography.pair_points, visits.weights
        for radius in RADII_KM:
            shares = np.zeros_like(totals)
            if geography.has_coordinates[pairs.venues].any():
                shares = sum_proximities(pairs.users, targets, *user_points, radius) / totals
            columns[f"recent within {radius} 0"], columns[f"recent within {radius} 1"] = shares
        return columns
