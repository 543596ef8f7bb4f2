"""The fitted forecast's order of new venues for a user: cheap candidates, then a small MLP."""

import numpy as np
from scipy.special import softmax

from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.mlp import MlpEnsemble, limit_blas_threads
from lbsn_core.forecast.venue_features import VenueFeatureExtractor
from lbsn_core.utils.arrays import Arrays, Floats, Indices

CANDIDATE_COUNT = 400
USERS_PER_BATCH = 32  # Keeps a batch's features in the processor's cache.


class VenueRanker:
    """Scores venues by their estimated share of a user's next first visits.

    `learned` comes from `train_forecast`, with the head "venues", and `features` must use its
    `daily`. The MLP scores the `CANDIDATE_COUNT` most probable venues of `CandidateSampler`. The
    others follow them, in the sampler's order.
    """

    def __init__(self, features: FeatureExtractor, learned: Arrays) -> None:
        self.dataset = features.history.dataset
        self.head = MlpEnsemble.from_arrays(learned, "venues")
        with limit_blas_threads():
            self.features = VenueFeatureExtractor(features)

    def score_venues(self, users: Indices, venues: Indices) -> Floats:
        """Return float32 `users` × `venues`, which is 0 at visited venues."""
        distinct, rows = np.unique(users, return_inverse=True)
        scores = np.empty((len(distinct), len(venues)), np.float32)
        with limit_blas_threads():
            for start in range(0, len(distinct), USERS_PER_BATCH):
                batch = slice(start, start + USERS_PER_BATCH)
                scores[batch] = self._score_batch(distinct[batch]).take(venues, axis=1)
        return scores[rows]

    def _score_batch(self, users: Indices) -> Floats:
        """Return distinct `users` × all venues."""
        mixture = self.features.candidates.compute_probabilities(users)
        mixture[self.dataset.visited[users].nonzero()] = 0
        count = min(CANDIDATE_COUNT, self.dataset.n_venues)
        # A threshold, unlike `argpartition`, never chooses among equal probabilities by index.
        thresholds = np.zeros(len(users), np.float32)
        if count < self.dataset.n_venues:
            thresholds = np.sort(mixture, axis=1)[:, -count - 1]
        rows, venues = np.nonzero(mixture > thresholds[:, None])
        if not len(rows):
            return mixture
        probabilities = mixture[rows, venues]
        features, prior = self.features.compute_inputs(users[rows], venues, probabilities)
        logits = np.full((len(users), count), -1e9, np.float32)
        columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
        logits[rows, columns] = self.head(features) + prior
        candidate_mass = np.bincount(rows, probabilities, len(users))
        total_mass = mixture.sum(axis=1).clip(1e-30)
        shares = softmax(logits, axis=1)[rows, columns] * (candidate_mass / total_mass)[rows]
        # Every other venue scores below the user's lowest candidate.
        ceilings = 1 / total_mass
        np.minimum.at(ceilings, rows, 0.5 * shares / thresholds[rows].clip(1e-30))
        mixture *= ceilings[:, None]
        mixture[rows, venues] = shares
        return mixture
