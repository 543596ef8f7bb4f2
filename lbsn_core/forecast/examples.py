"""Training examples: features from the observed check-ins, targets from the held-out ones."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.history import Values
from lbsn_core.forecast.mlp import Examples
from lbsn_core.forecast.paths import PairBatch
from lbsn_core.forecast.venue_features import VenueFeatureExtractor
from lbsn_core.utils.arrays import Floats, Indices, Mask

CUTOFF_QUANTILES = np.linspace(0.35, 0.95, 10)
CUTOFF_WEIGHT_HALF_LIFE = 0.15  # As a fraction of the check-ins.
FOLD_COUNT = 10
# Limits per split, which bound the training time whatever the size of the dataset.
MAX_GROUPS = 2500
MAX_ROWS = 40_000
POSITIVES_PER_GROUP = 8
NEGATIVES_PER_GROUP = 32
MAX_USERS = 1200
POSITIVES_PER_USER = 20
NEGATIVES_PER_USER = 48


def make_time_masks(dataset: Dataset) -> list[Mask]:
    """Return, for each of `CUTOFF_QUANTILES`, the mask of earlier check-ins, unless it is empty."""
    cutoffs = np.unique(np.quantile(dataset.seconds, CUTOFF_QUANTILES, method="higher"))
    return [dataset.seconds < cutoff for cutoff in cutoffs if cutoff > dataset.seconds[0]]


def make_random_masks(dataset: Dataset, rng: np.random.Generator, whole_pairs: bool) -> list[Mask]:
    """Return, for each random fold, the mask of check-ins outside it.

    With `whole_pairs`, all check-ins of a user-venue pair are in one fold. The list is empty if
    there is only one check-in or pair to assign.
    """
    unit = np.arange(len(dataset.checkins))
    if whole_pairs:
        unit = dataset.checkins.groupby(["user", "venue"]).ngroup().to_numpy()
    fold = (rng.permutation(unit.max() + 1) % FOLD_COUNT)[unit]
    return [fold != held_out for held_out in np.unique(fold)] if fold.any() else []


class ExampleGenerator:
    """Samples each prediction head's examples from one split of the check-ins.

    Delays and horizons are in activity days (see `History`) from the cutoff, and count only the
    check-ins of users who were observed. How many they will make is left to `forecast_volume`.

    Args:
        observed: Mask of the check-ins that features may use. The others are held out.
        daily_checkins: Check-ins per activity day.
        timed: Whether the split is a time cutoff. If so, users without an observed check-in are
            ignored. If not, all held-out check-ins have delay 0 in a period of one day.

    Attributes:
        new_user, new_venue, new_delay: The held-out pairs that were not observed, with the delay
            of each pair's first check-in.
        return_delay: For each observed pair, the delay of its first held-out check-in, or inf.
        opening_delay: For each venue, the delay of its first check-in; 0 if one was observed.
    """

    def __init__(
        self,
        dataset: Dataset,
        observed: Mask,
        daily_checkins: float,
        timed: bool,
        rng: np.random.Generator,
    ) -> None:
        self.rng, self.timed = rng, timed
        # Visit rates drift, so later cutoffs have more weight.
        self.weight = 0.5 ** ((1 - observed.mean()) / CUTOFF_WEIGHT_HALF_LIFE) if timed else 1.0
        self.features = FeatureExtractor(dataset.with_checkins(observed), daily_checkins, timed)
        history = self.history = self.features.history
        user, venue = (dataset.checkins[name].to_numpy()[~observed] for name in ("user", "venue"))
        is_known = history.users["pairs"][user] > 0
        delay = np.cumsum(is_known).clip(min=1) / daily_checkins if timed else np.zeros(len(user))
        self.held_out_days = float(delay[-1]) if timed else 1.0
        self.min_horizon = len(observed) / len(CUTOFF_QUANTILES) / daily_checkins
        self.opening_delay = np.where(history.venues["pairs"] > 0, 0, np.inf)
        np.minimum.at(self.opening_delay, venue, delay)
        keys, first = np.unique(history.encode_pairs(user, venue), return_index=True)
        included = is_known[first] | (not timed)
        keys, first = keys[included], first[included]
        pair = np.searchsorted(history.pair_keys, keys).clip(max=len(history.pair_keys) - 1)
        is_return = history.pair_keys[pair] == keys
        self.return_delay = np.full(len(history.pair_keys), np.inf)
        self.return_delay[pair[is_return]] = delay[first[is_return]]
        new = first[~is_return]
        self.new_user, self.new_venue, self.new_delay = user[new], venue[new], delay[new]

    def sample_newcomers(self, horizon: float) -> Examples:
        """Return one group per sampled venue: its first-time visitors, and negatives.

        Negatives are sampled in proportion to `FeatureExtractor.newcomer_prior`.
        """
        history, rng = self.history, self.rng
        # A very short horizon would leave most of the check-ins unused.
        rows = rng.permutation(np.flatnonzero(self.new_delay <= max(horizon, self.min_horizon)))
        rows = rows[np.argsort(self.new_venue[rows], kind="stable")]
        user, venue = self.new_user[rows], self.new_venue[rows]
        venues, starts, counts = np.unique(venue, return_index=True, return_counts=True)
        # The smallest exponential keys are a weighted sample without replacement.
        venue_weights = np.sqrt(np.minimum(history.venues["pairs"][venues], 10) + 0.5)
        sort_keys = rng.exponential(size=len(venues)) / venue_weights
        groups = np.sort(np.argsort(sort_keys)[:MAX_GROUPS])
        index_in_group = np.arange(len(user)) - np.repeat(starts, counts)
        positive = (index_in_group < POSITIVES_PER_GROUP) & np.isin(venue, venues[groups])

        negative_venue = np.repeat(venues[groups], NEGATIVES_PER_GROUP)
        prior = self.features.newcomer_prior
        negative_user = rng.choice(history.dataset.n_users, len(negative_venue), p=prior)
        unvisited = ~np.isin(history.encode_pairs(negative_user, negative_venue), history.pair_keys)
        user = np.r_[user[positive], negative_user[unvisited]]
        venue = np.r_[venue[positive], negative_venue[unvisited]]
        order = np.argsort(venue, kind="stable")
        pairs = PairBatch.from_sorted(user[order], venue[order])
        weight = pairs.repeat_per_pair(np.minimum(counts[groups], POSITIVES_PER_GROUP) ** -0.5)
        inputs = self.features.compute_newcomer_inputs(pairs)
        target = order < positive.sum()
        return self._build_examples(inputs, target, weight, venue[order], np.diff(pairs.offsets))

    def sample_new_venues(self, horizon: float) -> Examples:
        """Return one group per sampled user: their first visits to known venues, and negatives.

        Negatives are drawn from `CandidateSampler`, whose log probability the prior subtracts.
        """
        history, rng, features = self.history, self.rng, VenueFeatureExtractor(self.features)
        is_known = history.venues["pairs"][self.new_venue] > 0
        in_period = self.new_delay <= max(horizon, self.min_horizon)
        rows = rng.permutation(np.flatnonzero(is_known & in_period))
        rows = rows[np.argsort(self.new_user[rows], kind="stable")]
        user, venue = self.new_user[rows], self.new_venue[rows]
        positive = np.arange(len(user)) - np.searchsorted(user, user) < POSITIVES_PER_USER
        users, counts = np.unique(user[positive], return_counts=True)
        groups = np.sort(np.argsort(rng.exponential(size=len(users)) / np.sqrt(counts))[:MAX_USERS])
        users, counts = users[groups], counts[groups]
        positive &= np.isin(user, users)

        walks = features.candidates.compute_walks(users)
        negative_venue = features.candidates.sample_venues(walks, NEGATIVES_PER_USER, rng).ravel()
        negative_user = np.repeat(users, NEGATIVES_PER_USER)
        unvisited = ~np.isin(history.encode_pairs(negative_user, negative_venue), history.pair_keys)
        user = np.r_[user[positive], negative_user[unvisited]]
        order = np.argsort(user, kind="stable")
        user, venue = user[order], np.r_[venue[positive], negative_venue[unvisited]][order]
        group = np.searchsorted(users, user)
        probabilities = features.candidates.get_probabilities(walks, group, venue)
        inputs, prior = features.compute_inputs(user, venue, probabilities)
        target, weight = order < positive.sum(), counts[group] ** -0.5
        prior -= np.log(probabilities)
        return self._build_examples((inputs, prior), target, weight, venue, np.bincount(group))

    def sample_arrivals(self, horizon: float) -> Examples:
        """Return venues with their counts of first-time visitors.

        A venue without observed check-ins is included only if it opens within its period.
        """
        days = self._sample_periods(horizon, self.history.dataset.n_venues)
        in_period = self.new_delay <= days[self.new_venue]
        counts = np.bincount(self.new_venue[in_period], minlength=len(days))
        venues = self._sample_rows(np.flatnonzero(self.opening_delay <= days), MAX_ROWS // 4)
        inputs = self.features.compute_arrival_inputs(venues, days[venues])
        return self._build_examples(
            inputs, counts[venues], np.full(len(venues), self.weight), venues
        )

    def sample_returns(self, horizon: float) -> Examples:
        """Return observed pairs, labelled by whether the user returned within the period."""
        history = self.history
        rows = self._sample_rows(np.arange(len(history.pair_keys)), MAX_ROWS)
        rows = rows[np.argsort(history.pair_venue[rows], kind="stable")]
        days = self._sample_periods(horizon, len(rows))
        pairs = PairBatch.from_sorted(history.pair_user[rows], history.pair_venue[rows])
        # Large venues would otherwise dominate the loss.
        weight = self.weight**0.5 * (history.venues["pairs"][history.pair_venue[rows]] + 5) ** -0.5
        inputs = self.features.compute_return_inputs(pairs, days)
        target = self.return_delay[rows] <= days
        return self._build_examples(inputs, target, weight, history.pair_venue[rows])

    def _sample_periods(self, horizon: float, count: int) -> Floats:
        """Return `count` lengths, which vary so that length is not confounded with the cutoff."""
        if not self.timed:
            return np.ones(count)
        return min(horizon, self.held_out_days) * self.rng.uniform(0.3, 1.3, count).clip(max=1)

    def _sample_rows(self, rows: Indices, max_count: int) -> Indices:
        return np.sort(self.rng.choice(rows, min(len(rows), max_count), replace=False))

    def _build_examples(
        self,
        inputs: tuple[Floats, Floats],
        target: Values,
        weight: Floats,
        venues: Indices,
        sizes: Indices | None = None,
    ) -> Examples:
        """Convert to float32 examples. Without group `sizes`, each row is its own group."""
        prior, target, weight = (values.astype("f4") for values in (inputs[1], target, weight))
        sizes = np.ones(len(prior), int) if sizes is None else sizes
        # The number of observed check-ins identifies a time split.
        keys = len(self.history.user) * self.history.dataset.n_venues + venues.astype(np.int64)
        return Examples(inputs[0], prior, target, weight, sizes, keys)
