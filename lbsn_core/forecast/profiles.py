"""Features from dot products of user and venue vectors: time profiles and latent factors."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.forecast.history import Columns, History, divide_safely
from lbsn_core.forecast.kernels import compute_dot_products
from lbsn_core.forecast.paths import PairBatch
from lbsn_core.utils.arrays import Floats, Indices

FACTOR_COUNT = 32
PERIOD_COUNT = 24


class ProfileFeatures:
    """Similarity of user and venue by time of day, by period of the history and by SVD factors."""

    def __init__(self, history: History) -> None:
        n_checkins = len(history.user)
        hour_bins = period_bins = np.zeros(n_checkins, int)
        if history.timed:
            times = history.dataset.local_times.dt
            hour_bins = (times.hour // 3 + 8 * (times.day_of_week >= 5)).to_numpy()
            period_bins = np.arange(n_checkins) * PERIOD_COUNT // n_checkins
        self.time_profiles = {
            "hours": _compute_time_profiles(history, hour_bins),
            "periods": _compute_time_profiles(history, period_bins),
        }
        users, venues = _compute_factors(history)
        self.factors = {
            f"factors {rank}": (_normalise_rows(users[:, :rank]), _normalise_rows(venues[:, :rank]))
            for rank in (FACTOR_COUNT // 4, FACTOR_COUNT)
        }

    def __call__(self, pairs: PairBatch) -> Columns:
        users, venues = pairs.users, pairs.repeat_per_pair(pairs.venues.astype(np.int64))
        columns = {}
        for name, vectors in self.time_profiles.items():
            columns[name] = compute_dot_products(users, venues, *vectors)
        for name, vectors in self.factors.items():
            columns[name] = np.exp(2 * compute_dot_products(users, venues, *vectors))
        return columns


def _compute_time_profiles(history: History, bins: Indices) -> tuple[Floats, Floats]:
    """Return users × bins and venues × bins shares of check-ins, given each check-in's bin.

    They are scaled so that the dot product is 1 if either has the overall distribution.
    """
    weights = (1 / np.sqrt(history.pairs["visits"][history.pair])).astype(np.float32)
    prior = divide_safely(np.bincount(bins, weights), weights.sum()).astype(np.float32)

    def compute_shares(group: Indices, count: int) -> Floats:
        counts = sp.coo_array((weights, (group, bins)), (count, len(prior))).toarray() + 2 * prior
        return divide_safely(counts / counts.sum(1, keepdims=True), np.sqrt(prior))

    n_users, n_venues = history.dataset.n_users, history.dataset.n_venues
    return compute_shares(history.user, n_users), compute_shares(history.venue, n_venues)


def _compute_factors(history: History) -> tuple[Floats, Floats]:
    """Return user and venue factors of the visit matrix, by subspace iteration with seed 0."""
    weights = np.log1p(history.pairs["days"])
    user_totals = history.sum_by_user(weights)[history.pair_user]
    venue_totals = history.sum_by_venue(weights)[history.pair_venue]
    visits = history.build_matrix(weights / np.sqrt((user_totals + 10) * (venue_totals + 5)))
    users = np.random.default_rng(0).standard_normal((visits.shape[0], FACTOR_COUNT + 8), "f4")
    for _ in range(3):
        users = visits @ (visits.T @ (visits @ (visits.T @ users)))
        users = np.linalg.qr(np.asfortranarray(users))[0]  # LAPACK's order is faster to copy.
    venues = visits.T @ users
    venues = venues @ np.linalg.eigh(venues.T @ venues)[1][:, ::-1]
    return visits @ venues, venues


def _normalise_rows(vectors: Floats) -> Floats:
    return divide_safely(vectors, np.linalg.norm(vectors, axis=1, keepdims=True))
