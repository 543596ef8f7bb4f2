"""Features from the visitors that a candidate venue shares with the user's own venues."""

import numpy as np

from lbsn_core.forecast.affinities import MAX_VISITORS_PER_VENUE
from lbsn_core.forecast.history import RECENT_HALF_LIFE, Columns, History, apply_decay
from lbsn_core.forecast.kernels import sum_visitor_similarities
from lbsn_core.forecast.paths import PairBatch

# For each of the four weights, the exponent of a shared venue's total that divides its paths.
POPULARITY_EXPONENTS = (1, 0.7, 0.5, 0.5)


class CovisitFeatures:
    """The similarity of a venue's visitors to the user, relative to that of all visitors.

    Paths user → venue → visitor → candidate are weighted in four ways: equally, by recent visits,
    by days with a visit, and by recent first visits. Each gives a mean and a mean square.
    """

    def __init__(self, history: History) -> None:
        user, venue, dataset = history.pair_user, history.pair_venue, history.dataset
        recency, days = history.recency_weights, np.log1p(history.pairs["days"])
        first_visits = apply_decay(history.first_age, RECENT_HALF_LIFE)
        weights = np.array([np.ones(len(user)), recency, days, first_visits])
        norms = [history.sum_by_user(row) + 1 for row in (weights[0], recency, days**2, weights[3])]
        visitor_weights = weights / np.sqrt(norms).take(user, axis=1)
        totals = np.array([history.sum_by_venue(row) for row in visitor_weights])
        totals += 0.3 * visitor_weights.mean(axis=1, keepdims=True)
        discounts = totals ** np.array(POPULARITY_EXPONENTS)[:, None]
        user_weights = (weights + 0.02) / discounts.take(venue, axis=1)

        # Each venue's pairs, most recent first.
        since_last, counts = history.pairs["since last"], history.venues["pairs"]
        pairs = np.argsort(venue + since_last / (2 * since_last.max()), kind="stable")
        recency_rank = np.arange(len(pairs)) - (np.cumsum(counts) - counts)[venue[pairs]]
        pairs = pairs[recency_rank < MAX_VISITORS_PER_VENUE]
        offsets = np.r_[0, np.cumsum(np.minimum(counts, MAX_VISITORS_PER_VENUE))]
        kept = visitor_weights.take(pairs, axis=1)
        shares = np.array([np.bincount(user[pairs], row, dataset.n_users) for row in kept])
        shares /= shares.sum(axis=1, keepdims=True)
        totals = np.array([np.bincount(venue[pairs], row, dataset.n_venues) for row in kept])
        # Each mean is smoothed with one visitor of average weight and similarity.
        self.smoothing = kept.mean(axis=1, keepdims=True).astype(np.float32)
        self.totals = totals.astype(np.float32) + self.smoothing
        self.graph = (
            *(history.user_offsets, venue.astype(np.int32), user_weights.T.astype("f4", "C")),
            *(offsets, user[pairs].astype(np.int32), kept.T.astype("f4", "C")),
            shares.T.astype("f4", "C"),
        )

    def __call__(self, batch: PairBatch) -> Columns:
        """Return the columns for a `batch` from `PairBatch.from_sorted(venues, users)`."""
        users, venues = batch.venues.astype(np.int64), batch.users
        sums = sum_visitor_similarities(users, batch.offsets, venues, *self.graph)
        lifts = (sums.T.reshape(2, 4, len(venues)) + self.smoothing) / self.totals.take(venues, 1)
        return {f"covisits {index}": lift for index, lift in enumerate(np.vstack(list(lifts)))}
