"""Check-in statistics by user-venue pair, by user and by venue, as of the last check-in."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.utils.arrays import Floats, Indices

HALF_LIVES = (2, 10, 45, 180)  # In activity days.
RECENT_HALF_LIFE = 45
type Values = NDArray[Any]  # Counts, weights or flags.
type Columns = dict[str, Values]


def apply_decay(age: Floats, half_life: float) -> Floats:
    """Return `2 ** (-age / half_life)`, but at least `2 ** -20`."""
    # The bound keeps products of weights out of the denormal range, which is slow.
    return np.exp2(-np.minimum(age / half_life, 20))


def divide_safely(numerator: Values, denominator: Values | np.floating[Any]) -> Floats:
    """Divide by a non-negative `denominator`, which is raised to at least 1e-12."""
    return numerator / np.maximum(denominator, 1e-12)


class History:
    """Aggregates of a dataset's check-ins. Stored models depend on the order of the columns.

    A *pair* is a user and a venue that they have visited; pairs are in `dataset.visits` order.
    Ages are in *activity days*: one passes with every `daily_checkins` check-ins in the whole
    dataset, so gaps in collection and growth of the service do not change anyone's rates. Without
    times, every age is 0. A number that ends a column's name is the half-life of its decay.

    Attributes:
        user, venue, pair: Indices for each check-in.
        age, days_ago: For each check-in, activity days and calendar days before the last one.
        pair_keys, pair_user, pair_venue: For each pair, its sorted key and its two indices.
        first_age: For each pair, the age of its first check-in.
        user_offsets: The pairs of user `u` are `user_offsets[u]:user_offsets[u + 1]`.
    """

    def __init__(self, dataset: Dataset, daily_checkins: float) -> None:
        self.dataset = dataset
        self.timed = "times" in dataset.features
        self.user = dataset.checkins["user"].to_numpy()
        self.venue = dataset.checkins["venue"].to_numpy()
        seconds = dataset.seconds if self.timed else np.zeros(len(self.user))
        self.days_ago = (seconds[-1] - seconds) / SECONDS_PER_DAY
        self.age = (len(seconds) - np.searchsorted(seconds, seconds, "right")) / daily_checkins
        keys = self.encode_pairs(self.user, self.venue)
        self.pair_keys, first, self.pair = np.unique(keys, return_index=True, return_inverse=True)
        self.pair_user, self.pair_venue = self.user[first], self.venue[first]
        self.user_offsets = np.searchsorted(self.pair_user, np.arange(dataset.n_users + 1))
        self.first_age = self.age[first]

    def encode_pairs(self, users: Indices, venues: Indices) -> Indices:
        """Return one int64 key per pair. Keys sort by user, then by venue."""
        return users.astype(np.int64) * self.dataset.n_venues + venues

    def build_matrix(self, pair_values: Values) -> sp.csr_array:
        """Return `pair_values` as a float32 users × venues matrix."""
        shape = self.dataset.n_users, self.dataset.n_venues
        return sp.csr_array((pair_values.astype("f4"), self.pair_venue, self.user_offsets), shape)

    def sum_by_user(self, pair_values: Values) -> Values:
        return np.bincount(self.pair_user, pair_values, self.dataset.n_users)

    def sum_by_venue(self, pair_values: Values) -> Values:
        return np.bincount(self.pair_venue, pair_values, self.dataset.n_venues)

    def compute_rate(self, decayed_count: Values, half_life: float) -> Floats:
        """Convert a count that was decayed with `half_life` to events per activity day."""
        return decayed_count / _integrate_decay(max(self.age[0], 1), half_life)

    @cached_property
    def recency_weights(self) -> Floats:
        """Each pair's decayed check-in count, on a log scale so that no pair dominates."""
        return np.log1p(self.pairs[f"visits {RECENT_HALF_LIFE}"])

    @cached_property
    def pairs(self) -> Columns:
        """Feature columns with one value per pair."""
        last_age = self._compute_last_age(self.pair, len(self.pair_keys))
        columns = {
            "visits": np.bincount(self.pair).astype(float),
            "days": np.bincount(self.pair, self._mark_first_in_period(self.pair)),
            "since first": self.first_age + 0.5,
            "since last": last_age + 0.5,
            "span": self.first_age - last_age,
            "weeks": np.bincount(self.pair, self._mark_first_in_period(self.pair, 7)),
        }
        for half_life in HALF_LIVES:
            weights = apply_decay(self.age, half_life)
            columns[f"visits {half_life}"] = np.bincount(self.pair, weights)
        return columns

    @cached_property
    def users(self) -> Columns:
        """Feature columns with one value per user."""
        n_users, follows = self.dataset.n_users, self.dataset.follows
        columns = self._compute_activity(self.user, self.pair_user, n_users)
        first_in_day = self._mark_first_in_period(self.user)
        for half_life in HALF_LIVES:
            days = np.bincount(self.user, first_in_day * apply_decay(self.age, half_life), n_users)
            columns[f"days {half_life}"] = self.compute_rate(days, half_life)
        weeks = np.bincount(self.user, self._mark_first_in_period(self.user, 7), n_users)
        return_counts = self.sum_by_user(self.pairs["days"] > 1)
        log_popularity = self.sum_by_user(np.log(self.dataset.visitor_counts[self.pair_venue]))
        return columns | {
            "weeks": weeks,
            "active week share": weeks / (columns["since first"] / 7 + 1),
            "follows": np.diff(follows.indptr),
            "followers": self.dataset.follower_counts,
            "friend first visits": follows @ np.sqrt(columns[f"first visits {RECENT_HALF_LIFE}"]),
            "return rate": (return_counts + 0.2) / (columns["pairs"] + 1),
            "venue popularity": np.exp(divide_safely(log_popularity, columns["pairs"])),
        }

    @cached_property
    def venues(self) -> Columns:
        """Feature columns with one value per venue."""
        columns = self._compute_activity(self.venue, self.pair_venue, self.dataset.n_venues)
        user_degree = self.users["pairs"][self.pair_user]
        tenure = self.users["since first"][self.pair_user] - self.first_age
        user_recency = apply_decay(self.users["since last"][self.pair_user], 10)

        def compute_smoothed_mean(pair_values: Values) -> Floats:
            return (self.sum_by_venue(pair_values) + pair_values.mean()) / (columns["pairs"] + 1)

        returned = self.pairs["days"] > 1
        # Venues without a category form one more category.
        category = self.dataset.venues["category"].factorize(use_na_sentinel=False)[0]
        category_pairs = np.bincount(category, columns["pairs"]) + 5
        category_returns = np.bincount(category, self.sum_by_venue(returned)) + 5 * returned.mean()
        rate, visited = columns[f"first visits {RECENT_HALF_LIFE}"], columns["pairs"] > 0
        category_rate = np.bincount(category, rate) + 3 * rate[visited].mean()
        category_rate /= np.bincount(category, visited) + 3
        return columns | {
            "category first visits": category_rate[category],
            "category return rate": (category_returns / category_pairs)[category],
            "visitor degree": np.exp(compute_smoothed_mean(np.log(user_degree))),
            "visitor tenure": np.exp(compute_smoothed_mean(np.log(tenure))),
            "visitor recency": compute_smoothed_mean(user_recency),
            "return rate": compute_smoothed_mean(returned),
        }

    def _compute_activity(self, group: Indices, pair_group: Indices, group_count: int) -> Columns:
        """Return the columns that users and venues share.

        `group` and `pair_group` give the user, or the venue, of each check-in and of each pair.
        """
        max_age = np.zeros(group_count)
        np.maximum.at(max_age, group, self.age)
        columns = {
            "visits": np.bincount(group, minlength=group_count),
            "pairs": np.bincount(pair_group, minlength=group_count),
            "since first": 0.5 + max_age,
            "since last": 0.5 + self._compute_last_age(group, group_count),
        }
        for half_life in HALF_LIVES:
            visits = np.bincount(pair_group, self.pairs[f"visits {half_life}"], group_count)
            first = np.bincount(pair_group, apply_decay(self.first_age, half_life), group_count)
            columns[f"visits {half_life}"] = self.compute_rate(visits, half_life)
            columns[f"first visits {half_life}"] = self.compute_rate(first, half_life)
        return columns

    def _compute_last_age(self, group: Indices, group_count: int) -> Floats:
        """Return the age of each group's last check-in; the maximum age for an empty group."""
        min_age = np.full(group_count, self.age[0])
        np.minimum.at(min_age, group, self.age)
        return min_age

    def _mark_first_in_period(self, group: Indices, days: int = 1) -> Floats:
        """Return 1 for each group's first check-in in each period of `days` days, else 0."""
        period = (self.days_ago // days).astype(np.int64)
        keys = group * (period[0] + 1) + period
        is_first = np.zeros(len(group))
        is_first[np.unique(keys, return_index=True)[1]] = 1
        return is_first


def _integrate_decay(span: float, half_life: float) -> float:
    """Return the integral of `2 ** (-age / half_life)` over ages from 0 to `span`."""
    return half_life / np.log(2) * (1 - 0.5 ** (span / half_life))
