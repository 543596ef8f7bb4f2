"""A seeded synthetic city: a year of check-ins with revisits, exploration and peer influence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic_venues import (
    CATEGORIES,
    TIME_ZONE,
    WEEKS,
    SyntheticVenues,
    make_ids,
    make_venues,
    sample_from_groups,
    sample_from_rows,
)
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.files import open_atomic
from lbsn_core.utils.settings import Settings

FIRST_MONDAY = np.datetime64("2024-01-01T00:00")
SEGMENT_COUNT = 8
HISTORY_LENGTH = 24
# The shares of check-ins that copy a friend's recent venue, and a friend's venue and time.
IMITATION_RATE, CO_VISIT_RATE = 0.14, 0.08


class City(Settings):
    users: int = Field(default=2000, ge=2, le=2_000_000, title="Users")
    venues: int = Field(default=900, ge=2, le=5_000_000, title="Venues")
    checkins: int = Field(default=60_000, ge=2, le=30_000_000, title="Check-ins")
    ties_per_user: float = Field(default=4.75, ge=0, le=50, title="Friendships per user")
    seed: int = Field(default=0, ge=0, title="Seed")

    @model_validator(mode="after")
    def _validate_checkin_count(self) -> City:
        if self.checkins < self.users:
            raise ValueError("A city needs at least one check-in for each user.")
        return self

    def generate_tables(self, extra_weeks: int = 0) -> dict[str, pd.DataFrame]:
        """Generate `checkins`, `friends` and `venues`, as `Dataset.from_tables` takes them.

        The check-ins of `extra_weeks` after the year follow the year's rows, which do not change.
        """
        rng = np.random.default_rng(self.seed)
        venues = make_venues(self.venues, rng)
        users = _make_users(self.users, venues, rng)
        friends = _make_friends(users, round(self.users * self.ties_per_user), rng)
        user, weeks = _sample_users_and_weeks(users, self.checkins, rng)
        user, weeks = _extend_weeks(user, weeks, extra_weeks, np.random.default_rng([self.seed, 1]))
        venue, naive_times = _simulate_visits(users, venues, friends, user, weeks, rng)

        local = pd.DatetimeIndex(naive_times).tz_localize(
            TIME_ZONE, ambiguous=np.zeros(len(naive_times), bool), nonexistent="shift_forward"
        )
        offset = (local.tz_localize(None) - local.tz_convert(None)).total_seconds() // 60
        ids = make_ids("u", self.users)
        checkins = {"user": ids[user], "venue": venues.table.index[venue], "time": local}
        first, second = sp.triu(friends).nonzero()
        return {
            "checkins": pd.DataFrame({**checkins, "utc_offset": offset.astype("int16")}),
            "friends": pd.DataFrame({"user": ids[first], "friend": ids[second]}),
            "venues": venues.table,
        }

    def generate_dataset(self) -> Dataset:
        tables = self.generate_tables()
        return Dataset.from_tables(tables["checkins"], tables["friends"], tables["venues"])

    def write_csv_files(self, directory: Path) -> None:
        """Write checkins.csv, friends.csv and venues.csv to `directory`."""
        checkins, friends, venues = self.generate_tables().values()
        checkins = checkins.drop(columns="utc_offset").sort_values(["time", "user", "venue"])
        for name, table in {"checkins": checkins, "friends": friends, "venues": venues}.items():
            with open_atomic(directory / f"{name}.csv") as file:
                table.to_csv(file, index=name == "venues")


@dataclass(frozen=True)
class _SyntheticUsers:
    home: Indices
    work: Indices
    segment: Indices
    category_weights: Floats  # Users × categories.
    activity: Floats
    sociability: Floats
    return_rate: Floats  # The probability of revisiting a venue in the user's history.


def _make_users(count: int, venues: SyntheticVenues, rng: np.random.Generator) -> _SyntheticUsers:
    n_areas = len(venues.area_weight)
    home = rng.integers(n_areas, size=count)
    centres = venues.area_centres_km
    nearby = KDTree(centres).query(centres, k=min(12, n_areas))[1][home]
    work = nearby[np.arange(count), sample_from_rows(venues.area_weight[nearby] ** 2, rng)]
    segment = rng.integers(SEGMENT_COUNT, size=count)
    shares = np.array([category.share for category in CATEGORIES])
    category_weights = rng.gamma(12 * rng.dirichlet(shares / 8, SEGMENT_COUNT)[segment] + 0.05)
    activity = rng.lognormal(0, 1.1, count)
    sociability = activity**0.4 * rng.lognormal(0, 0.8, count)
    rates = activity, sociability, rng.beta(3, 4, count)
    return _SyntheticUsers(home, work, segment, category_weights, *rates)


def _make_friends(users: _SyntheticUsers, count: int, rng: np.random.Generator) -> sp.csr_array:
    """Sample about `count` ties within shared areas and segments, then by triadic closure."""
    n_users, weight = len(users.home), users.sociability

    def sample_users(share: float) -> Indices:
        return rng.choice(n_users, round(count * share), p=weight / weight.sum())

    def build_adjacency(first: Indices, second: Indices) -> sp.csr_array:
        first, second = first[first != second], second[first != second]
        indices = np.r_[first, second], np.r_[second, first]
        return sp.csr_array((np.ones(len(indices[0])), indices), shape=(n_users, n_users))

    groupings = [
        (0.3, users.home * SEGMENT_COUNT + users.segment),
        (0.15, users.home),
        (0.2, users.work * SEGMENT_COUNT + users.segment),
        (0.12, users.segment),
    ]
    friends = sp.csr_array((n_users, n_users))
    for share, group in groupings:
        first = sample_users(share)
        friends += build_adjacency(first, sample_from_groups(group, weight, group[first], rng))
    first = sample_users(0.35)
    second = _sample_friends(friends, _sample_friends(friends, first, rng), rng)
    return (friends + build_adjacency(first, second)).sign()


def _sample_friends(friends: sp.csr_array, users: Indices, rng: np.random.Generator) -> Indices:
    """Sample one friend of each of `users` uniformly, or the user itself if it has none."""
    counts, sampled = np.diff(friends.indptr)[users], users.copy()
    mask = counts > 0
    sampled[mask] = friends.indices[friends.indptr[users[mask]] + rng.integers(counts[mask])]
    return sampled


def _compute_season(week: Indices | int) -> Floats:
    """Return a cosine of `week` that is -1 in midwinter and 1 in midsummer."""
    return -np.cos(2 * np.pi * (week - 2) / WEEKS)


def _sample_users_and_weeks(
    users: _SyntheticUsers, count: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Sample the user and week of `count` check-ins, within each user's active period."""
    n_users = len(users.home)
    other_users = rng.choice(n_users, count - n_users, p=users.activity / users.activity.sum())
    user = np.r_[np.arange(n_users), other_users]
    start = rng.uniform(-1.5, 0.9, n_users).clip(0)
    end = np.minimum(1, start + 0.1 + rng.exponential(1.6, n_users))
    cumulative = np.cumsum(1 + 0.15 * _compute_season(np.arange(WEEKS)))
    return user, np.searchsorted(cumulative / cumulative[-1], rng.uniform(start[user], end[user]))


def _extend_weeks(
    user: Indices, weeks: Indices, extra_weeks: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Append `extra_weeks` of check-ins by users who are sampled from the last quarter's."""
    recent = user[weeks >= WEEKS - WEEKS // 4]
    count = extra_weeks * np.count_nonzero(weeks == WEEKS - 1)
    later_weeks = WEEKS + np.arange(count) % max(extra_weeks, 1)
    return np.r_[user, rng.choice(recent, count)], np.r_[weeks, later_weeks]


def _simulate_visits(
    users: _SyntheticUsers,
    venues: SyntheticVenues,
    friends: sp.csr_array,
    all_users: Indices,
    weeks: Indices,
    rng: np.random.Generator,
) -> tuple[Indices, np.ndarray]:
    """Return the venue and naive local time of each check-in, given its user and week."""
    all_venues, all_minutes = np.empty(len(weeks), int), np.empty(len(weeks), int)
    history = np.full((len(users.home), HISTORY_LENGTH), -1)
    visit_counts = np.zeros(len(users.home), int)
    seasonality = np.array([category.seasonality for category in CATEGORIES])

    def sample_history(user: Indices, depth: int) -> Indices:
        lag = rng.integers(np.clip(visit_counts[user], 1, depth))
        return history[user, (visit_counts[user] - 1 - lag) % HISTORY_LENGTH]

    for week in range(max(WEEKS, weeks.max() + 1)):
        rows = np.flatnonzero(weeks == week)
        user, season = all_users[rows], 1 + seasonality * _compute_season(week)
        is_open = (venues.first_week <= week) & (min(week, WEEKS) <= venues.last_week)
        venue = _sample_new_venues(users, venues, user, season, venues.popularity * is_open, rng)

        uniform, friend = rng.random(len(user)), _sample_friends(friends, user, rng)
        friend_venue, own_venue = sample_history(friend, 5), sample_history(user, HISTORY_LENGTH)
        past_venue = np.where(uniform < IMITATION_RATE, friend_venue, own_venue)
        in_season = rng.random(len(user)) < season[venues.category[past_venue]]
        revisits = uniform < IMITATION_RATE + users.return_rate[user] * (1 - IMITATION_RATE)
        revisits &= (past_venue >= 0) & is_open[past_venue] & in_season
        venue = np.where(revisits, past_venue, venue)
        minute = _sample_minutes_of_week(venues.category[venue], rng)

        row_by_user = np.full(len(visit_counts), -1)
        row_by_user[user] = np.arange(len(user))
        joins = rng.random(len(user)) < CO_VISIT_RATE
        joins &= (row_by_user[friend] >= 0) & (friend != user)
        friend_rows = row_by_user[friend[joins]]
        venue[joins] = venue[friend_rows]
        minute[joins] = minute[friend_rows] + rng.integers(10, size=len(friend_rows))

        ordinal = pd.Series(user).groupby(user).cumcount().to_numpy()
        history[user, (visit_counts[user] + ordinal) % HISTORY_LENGTH] = venue
        visit_counts += np.bincount(user, minlength=len(visit_counts))
        all_venues[rows], all_minutes[rows] = venue, minute + week * 7 * 24 * 60
    return all_venues, FIRST_MONDAY + all_minutes.astype("timedelta64[m]")


def _sample_new_venues(
    users: _SyntheticUsers,
    venues: SyntheticVenues,
    user: Indices,
    season: Floats,
    popularity: Floats,
    rng: np.random.Generator,
) -> Indices:
    """Sample a category and an area (home, work or random), then a venue by `popularity`."""
    category = sample_from_rows(users.category_weights[user] * season, rng)
    random_area = venues.area[rng.integers(len(venues.area), size=len(user))]
    area_source = rng.choice(3, len(user), p=[0.45, 0.35, 0.2])
    area = np.choose(area_source, [users.home[user], users.work[user], random_area])
    cell = venues.area * len(CATEGORIES) + venues.category
    return sample_from_groups(cell, popularity, area * len(CATEGORIES) + category, rng)


def _sample_minutes_of_week(category: Indices, rng: np.random.Generator) -> Indices:
    weekend_ratio = np.array([profile.weekend_ratio for profile in CATEGORIES])
    exponents = np.array([0, 0, 0, 0.1, 0.6, 1, 0.7])
    day = sample_from_rows(weekend_ratio[category, None] ** exponents, rng)
    peaks = np.array([profile.peak_hours for profile in CATEGORIES])
    hour = rng.normal(peaks[category, rng.integers(2, size=len(category))], 1.2)
    return ((day * 24 + hour) * 60).astype(int)
