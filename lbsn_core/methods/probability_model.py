"""Visit scores from both matrices of a skip-gram. docs/embeddings.md derives the formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.recency import (
    compute_decay_weights,
    compute_mean_age_days,
    find_first_visits,
)
from lbsn_core.utils.arrays import Floats, Indices, Mask

# Half-lives, as multiples of the mean check-in age.
USER_HALF_LIFE, VENUE_HALF_LIFE = 0.2, 0.5
# Added to every rate, as multiples of the mean rate.
USER_PSEUDOCOUNT, VENUE_PSEUDOCOUNT = 0.05, 0.1


@dataclass(frozen=True)
class ProbabilityRule:
    """The terms of the score.

    Attributes:
        uses_times: Whether older check-ins weigh less. Requires a dataset with times.
        sharpness: The inverse temperature, which multiplies the dot products.
        activity_weight: The exponent of the user's rate of first visits.
        revisit_weight: The odds added for each of the user's own check-ins at the venue.
        normalises_venues: Whether a venue's odds are scaled to sum to its rate of new visitors.
    """

    uses_times: bool
    sharpness: float = 1.0
    activity_weight: float = 1.0
    revisit_weight: float = 0.2
    normalises_venues: bool = True


class ProbabilityModel(EmbeddingModel):
    """A model whose visit scores are odds / (1 + odds), and whose tie strengths are 1.

    `inputs` and `outputs` are the skip-gram's matrices, nodes × dimensions, users first. `vectors`
    is their centred sum, which is for projection and export and does not determine the scores.
    """

    def __init__(
        self, dataset: Dataset, inputs: Floats, outputs: Floats, rule: ProbabilityRule
    ) -> None:
        vectors = inputs + outputs
        is_linked = vectors.any(axis=1, keepdims=True)
        np.subtract(vectors, vectors.mean(axis=0, where=is_linked), out=vectors, where=is_linked)
        super().__init__(dataset, vectors)
        self.inputs, self.outputs, self.rule = inputs, outputs, rule
        # NaN until needed, since each venue's term costs one pass over all users.
        self._venue_terms = np.full(dataset.n_venues, np.nan if rule.normalises_venues else 0.0)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        odds = self._compute_logits(users, venues)
        odds += self._get_venue_terms(venues)
        np.exp(np.minimum(odds, 700, out=odds), out=odds)
        revisits = self._revisit_odds[venues][:, users].tocoo()
        odds[revisits.col, revisits.row] += revisits.data
        odds /= 1 + odds
        return odds

    pair_scores = Model.pair_scores

    @cached_property
    def tie_strengths(self) -> sp.csr_array:
        return self.dataset.followers

    def _compute_logits(self, users: Indices | slice, venues: Indices) -> Floats:
        nodes = self.dataset.n_users + venues
        logits = self._user_factors[users] @ np.c_[self.outputs[nodes], self.inputs[nodes]].T
        logits += self._user_terms[users, None]
        return logits

    def _get_venue_terms(self, venues: Indices) -> Floats:
        """Return the log of each venue's rate, less the log-sum-exp of its logits."""
        for block in self.blocks(np.unique(venues[np.isnan(self._venue_terms[venues])])):
            logits = self._compute_logits(slice(None), block)
            logits -= (largest := logits.max(axis=0))
            totals = np.exp(logits, out=logits).sum(axis=0)
            self._venue_terms[block] = np.log(self._venue_rates[block] / totals) - largest
        return self._venue_terms[venues]

    @cached_property
    def _user_factors(self) -> Floats:
        users = slice(self.dataset.n_users)
        factors = np.c_[self.inputs[users], self.outputs[users]].astype(np.float64)
        return factors * (self.rule.sharpness / 2)

    @cached_property
    def _user_terms(self) -> Floats:
        """The weighted log of each user's rate of first visits."""
        dataset, is_first = self.dataset, self._is_first_visit
        users = dataset.checkins["user"].to_numpy(np.int64)[is_first]
        weights = self._compute_weights(USER_HALF_LIFE)[is_first]
        if self.rule.uses_times:
            # n first visits on one day count as √n: a day trip says less than a habit.
            days = dataset.seconds[is_first] // SECONDS_PER_DAY
            user_days, _ = pd.factorize((days - days[0]) * dataset.n_users + users)
            weights /= np.sqrt(np.bincount(user_days))[user_days]
        rates = np.bincount(users, weights, dataset.n_users)
        return self.rule.activity_weight * np.log(rates + USER_PSEUDOCOUNT * rates.mean())

    @cached_property
    def _venue_rates(self) -> Floats:
        weights = self._compute_weights(VENUE_HALF_LIFE) * self._is_first_visit
        rates = np.bincount(self.dataset.checkins["venue"], weights, self.dataset.n_venues)
        return rates + VENUE_PSEUDOCOUNT * rates.mean()

    @cached_property
    def _revisit_odds(self) -> sp.csr_array:
        """Venues × users."""
        weights = self.rule.revisit_weight * self._compute_weights(VENUE_HALF_LIFE)
        return self.dataset.weighted_visits(weights).T.tocsr()

    @cached_property
    def _is_first_visit(self) -> Mask:
        return find_first_visits(self.dataset)

    def _compute_weights(self, relative_half_life: float) -> Floats:
        if not self.rule.uses_times:
            return np.ones(len(self.dataset.checkins))
        half_life_days = relative_half_life * compute_mean_age_days(self.dataset)
        return compute_decay_weights(self.dataset, half_life_days)
