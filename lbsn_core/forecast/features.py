"""The feature matrix and the prior for each prediction head."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.forecast.affinities import AffinityFeatures
from lbsn_core.forecast.history import RECENT_HALF_LIFE, Columns, History
from lbsn_core.forecast.neighbourhoods import NeighbourhoodFeatures
from lbsn_core.forecast.paths import PairBatch
from lbsn_core.utils.arrays import Floats, Indices

# Bounds the memory of the venues × nodes similarity matrices.
VENUES_PER_BATCH = 1000


class FeatureExtractor:
    """Computes each head's inputs: a rows × features matrix, and a prior that its MLP corrects.

    Stored models depend on the order of the features. `days` are activity days (see `History`).

    Args:
        use_neighbourhoods: Whether the newcomer features end with `NeighbourhoodFeatures`.

    Attributes:
        newcomer_prior: For each user, the prior probability of being a venue's next first-time
            visitor. It sums to 1.
    """

    def __init__(self, dataset: Dataset, daily_checkins: float, use_neighbourhoods: bool) -> None:
        self.history = history = History(dataset, daily_checkins)
        self.affinities = AffinityFeatures(history)
        self.neighbourhoods = None
        if use_neighbourhoods:
            self.neighbourhoods = NeighbourhoodFeatures(history, self.affinities.geography)
        self.user_features = _stack_columns(history.users | self.affinities.geography.users)
        self.venue_features = _stack_columns(history.venues | self.affinities.geography.venues)
        rate = history.users["first visits 10"] + history.users[f"first visits {RECENT_HALF_LIFE}"]
        weights = (rate + 0.05 * rate.mean()) ** 0.75 * (history.users["pairs"] > 0)
        weights += 0.01 * weights.mean()
        self.newcomer_prior = weights / weights.sum()

    def compute_newcomer_inputs(self, pairs: PairBatch) -> tuple[Floats, Floats]:
        """Return features and prior logits of a first visit, relative to `newcomer_prior`."""
        columns, prior = self.compute_newcomer_columns(pairs)
        return self._build_pair_features(pairs, columns), prior

    def compute_newcomer_columns(self, pairs: PairBatch) -> tuple[Columns, Floats]:
        """Return `compute_newcomer_inputs` without its leading user and venue features."""
        affinities = self._compute_affinities(pairs)
        prior = 0.5 * np.log(affinities["diffusion 0"] * affinities["within 2.5 0"])
        if self.neighbourhoods:
            affinities |= self.neighbourhoods(pairs)
        return affinities, prior

    def compute_arrival_inputs(self, venues: Indices, days: Floats) -> tuple[Floats, Floats]:
        """Return features and the prior log count of first-time visitors within `days`."""
        rate = self.history.venues[f"first visits {RECENT_HALF_LIFE}"]
        mean_rate = rate.sum() / np.count_nonzero(rate)
        geography = self.affinities.geography
        density = [geography.compute_density(venues, radius)[1] for radius in (0.15, 2.5)]
        features = np.vstack([self.venue_features[:, venues], *density, days], dtype=np.float32).T
        visited_share = self.history.dataset.visitors[venues] @ self.newcomer_prior
        unvisited_share = np.maximum(1 - visited_share, 1e-3)
        return features, np.log(0.5 * (rate[venues] + 0.3 * mean_rate) * unvisited_share * days)

    def compute_return_inputs(self, pairs: PairBatch, days: Floats) -> tuple[Floats, Floats]:
        """Return features and prior log odds of a return within `days`, for visited `pairs`."""
        history = self.history
        keys = history.encode_pairs(pairs.users, pairs.repeat_per_pair(pairs.venues))
        rows = np.searchsorted(history.pair_keys, keys)
        columns = {name: values[rows] for name, values in history.pairs.items()}
        user_since_last = history.users["since last"][pairs.users]
        columns["days active elsewhere"] = columns["since last"] - user_since_last
        rate = history.compute_rate(columns[f"visits {RECENT_HALF_LIFE}"] + 0.05, RECENT_HALF_LIFE)
        # A rate that is estimated from few days is shrunk towards 0.
        shrinkage = columns["days"] / (columns["days"] + 4)
        columns = self._compute_affinities(pairs) | columns | {"horizon": days}
        return self._build_pair_features(pairs, columns), np.log(shrinkage * rate * days)

    def _compute_affinities(self, pairs: PairBatch) -> Columns:
        batches = [self.affinities(batch) for batch in pairs.split_by_venue(VENUES_PER_BATCH)]
        if len(batches) == 1:
            return batches[0]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def _build_pair_features(self, pairs: PairBatch, columns: Columns) -> Floats:
        users = self.user_features.take(pairs.users, axis=1)
        venues = pairs.repeat_per_pair(self.venue_features[:, pairs.venues])
        return np.vstack([users, venues, *columns.values()], dtype=np.float32).T


def _stack_columns(columns: Columns) -> Floats:
    return np.array(list(columns.values()), np.float32)
