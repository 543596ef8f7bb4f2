"""The fitted forecast: each user's probability of visiting each venue."""

from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from lbsn_core.data.dataset import Dataset
from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.mlp import BATCH_ROWS, MlpEnsemble, limit_blas_threads, scale_features
from lbsn_core.forecast.pace import Pace
from lbsn_core.forecast.paths import PairBatch
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import BLOCK_CELLS

PAIRS_PER_BATCH = 50_000


class VisitPredictor:
    """Predicts the probability of a visit within `horizon_days` of the last check-in.

    `learned` comes from `train_forecast`; `dataset` may have venues added or merged since.
    `horizon_days` is None for a model trained on random hold-outs, whose probabilities rank users
    but refer to no period.
    """

    def __init__(self, dataset: Dataset, learned: Arrays) -> None:
        self.dataset = dataset
        horizon = float(learned["horizon"])
        self.horizon_days = None if np.isnan(horizon) else horizon
        self.period = _get_period(dataset, learned)
        use_neighbourhoods = bool(learned.get("neighbourhoods", False))
        with limit_blas_threads():
            self.features = FeatureExtractor(dataset, float(learned["daily"]), use_neighbourhoods)
        self.newcomer_head = MlpEnsemble.from_arrays(learned, "newcomers")
        self.arrival_head = MlpEnsemble.from_arrays(learned, "arrivals")
        # A model of missing links has no return head: a known link has probability 1.
        has_returns = "returns_0" in learned
        self.return_head = MlpEnsemble.from_arrays(learned, "returns") if has_returns else None
        self._cache: tuple[Indices, Floats] = np.empty(0, int), np.empty((0, dataset.n_users))

    def predict_visits(self, users: Indices, venues: Indices) -> Floats:
        """Return float32 probabilities of shape `len(users)` × `len(venues)`."""
        probabilities = np.empty((len(venues), len(users)), np.float32)
        block_size = max(1, BLOCK_CELLS // self.dataset.n_users)
        for start in range(0, len(venues), block_size):
            rows = slice(start, start + block_size)
            probabilities[rows] = self._predict_block(venues[rows])[:, users]
        return probabilities.T

    def _predict_block(self, venues: Indices) -> Floats:
        """Return `venues` × all users. The last block is cached, since every task requests it."""
        cached_venues, probabilities = self._cache
        if not np.array_equal(venues, cached_venues):
            distinct, rows = np.unique(venues.astype(np.int64), return_inverse=True)
            batch_size = max(1, PAIRS_PER_BATCH // self.dataset.n_users)
            with limit_blas_threads():
                batches = np.split(distinct, range(batch_size, len(distinct), batch_size))
                probabilities = np.vstack([self._predict_batch(batch) for batch in batches])[rows]
            self._cache = venues.copy(), probabilities
        return probabilities

    def _predict_batch(self, venues: Indices) -> Floats:
        """Return `venues` × all users, for distinct `venues`.

        A softmax distributes each venue's expected newcomers over the users who have not visited.
        """
        days = self.period
        row, visitor = self.dataset.visitors[venues].nonzero()
        logits = self._compute_newcomer_logits(venues) + np.log(self.features.newcomer_prior)
        logits[row, visitor] = -1e9
        features, prior = self.features.compute_arrival_inputs(venues, np.full(len(venues), days))
        expected_counts = np.exp(self.arrival_head(features) + prior)
        probabilities = -np.expm1(-expected_counts[:, None] * softmax(logits, axis=1))

        probabilities[row, visitor] = 1
        if self.return_head:
            pairs = PairBatch.from_sorted(visitor, venues[row])
            features, prior = self.features.compute_return_inputs(pairs, np.full(len(row), days))
            probabilities[row, visitor] = expit(self.return_head(features) + prior)
        return probabilities.astype(np.float32)

    def _compute_newcomer_logits(self, venues: Indices) -> Floats:
        """Return `venues` × all users: the newcomer head's output plus its prior.

        Users' and venues' features are scaled once rather than per pair, and the inputs are
        assembled `BATCH_ROWS` pairs at a time, so that they stay in the CPU cache.
        """
        n_users, head = self.dataset.n_users, self.newcomer_head
        users = np.tile(np.arange(n_users), len(venues))
        pairs = PairBatch(users, venues, n_users * np.arange(len(venues) + 1))
        columns, prior = self.features.compute_newcomer_columns(pairs)
        user_inputs = self._scaled_user_features
        start, end = len(user_inputs), head.scaling.shape[1] - len(columns)
        venue_features = self.features.venue_features[:, venues]
        venue_inputs = scale_features(venue_features.T, head.scaling[:, start:end]).T
        venue_rows = pairs.repeat_per_pair(np.arange(len(venues)))
        outputs = np.empty(len(users), np.float32)
        for first in range(0, len(users), BATCH_ROWS):
            rows = slice(first, first + BATCH_ROWS)
            inputs = np.empty((head.scaling.shape[1], len(users[rows])), np.float32)
            # The default mode would copy `out` to check the indices.
            user_inputs.take(users[rows], axis=1, out=inputs[:start], mode="clip")
            venue_inputs.take(venue_rows[rows], axis=1, out=inputs[start:end], mode="clip")
            for index, column in enumerate(columns.values(), end):
                inputs[index] = column[rows]
            scale_features(inputs[end:].T, head.scaling[:, end:], in_place=True)
            outputs[rows] = head(inputs.T, is_scaled=True)
        return (outputs + prior).reshape(-1, n_users)

    @cached_property
    def _scaled_user_features(self) -> Floats:
        """Features × users, as the newcomer head takes them."""
        features = self.features.user_features
        return scale_features(features.T, self.newcomer_head.scaling[:, : len(features)]).T


def _get_period(dataset: Dataset, learned: Arrays) -> float:
    """Return the horizon in activity days, or 1 without a horizon."""
    if "period" in learned:
        return float(learned["period"])
    # Revision 2 took activity days to equal calendar days, and estimated `daily` across gaps.
    horizon = float(learned["horizon"])
    if np.isnan(horizon):
        return 1.0
    pace = Pace.from_seconds(dataset.seconds)
    if pace.exposure.all():
        return horizon
    return horizon * pace.estimate_rate(horizon) / float(learned["daily"])
