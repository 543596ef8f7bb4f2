"""Each user's probability of visiting a target, and their past visits to it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.campaign.request import Target
from lbsn_core.campaign.sites import resolve_category
from lbsn_core.campaign.totals import ExpectedTotal, sum_probabilities
from lbsn_core.data.dataset import SECONDS_PER_DAY, VENUE_COLUMNS, Dataset
from lbsn_core.data.labels import label_venues
from lbsn_core.methods.base import Model
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.utils.arrays import Floats, Indices, Mask

MIN_REGULAR_DAYS = 3
LAPSED_AFTER_DAYS = 30
AT_RISK_AFTER_DAYS = 14
_PAIRS_PER_BLOCK = 200_000
_MAX_THREADS = 4  # Each holds about 2 kB of features per pair.


@dataclass(frozen=True, eq=False)
class VisitProbabilities:
    """Predictions and past visits for one target.

    Attributes:
        venues: The target's venue indices in `model.dataset`.
        by_venue: `planned_venues` × users: the model's probability for each venue.
    """

    model: Model
    venues: Indices
    by_venue: Floats

    @classmethod
    def from_model(cls, model: Model, venues: Indices, threads: int = 1) -> VisitProbabilities:
        """Predict visits to `venues`. Those without a check-in are skipped, unless all are such."""
        from lbsn_core.forecast.mlp import limit_blas_threads  # Slow to import.

        users = np.arange(model.dataset.n_users)
        planned = select_planned_venues(model.dataset, venues)
        block_size = max(1, _PAIRS_PER_BLOCK // len(users))
        blocks = np.split(planned, range(block_size, len(planned), block_size))
        # The limit is process-wide, so it must outlast the ones that each block sets and restores.
        with limit_blas_threads(), ThreadPoolExecutor(min(threads, _MAX_THREADS)) as pool:
            scores = list(pool.map(partial(model.scores, users), blocks))
        return cls(model, venues, np.vstack([block.T for block in scores]))

    @cached_property
    def any_visit(self) -> Floats:
        """Each user's probability of a visit to any of `venues`, assuming independent visits.

        Without `has_history` it is a weight instead, and the weights sum to 1: the forecast can
        order a new venue's visitors, but its estimate of their number is unreliable.
        """
        with np.errstate(divide="ignore"):
            log_no_visit = sum(np.log1p(-row.astype(float)) for row in self.by_venue)
        any_visit = 0 - np.expm1(log_no_visit)
        return any_visit if self.has_history else any_visit / (any_visit.sum() or 1)

    @cached_property
    def planned_venues(self) -> Indices:
        return select_planned_venues(self.dataset, self.venues)

    @cached_property
    def stores(self) -> list[VisitProbabilities]:
        """The predictions for each of `planned_venues` alone."""
        if len(self.venues) == 1:
            return [self]
        rows = zip(self.planned_venues[:, None], self.by_venue[:, None], strict=True)
        return [VisitProbabilities(self.model, venue, row) for venue, row in rows]

    @property
    def dataset(self) -> Dataset:
        return self.model.dataset

    @cached_property
    def has_history(self) -> bool:
        """Whether any of `venues` has a check-in."""
        return bool(self.dataset.visitor_counts[self.venues].any())

    def estimate_total(self, users: Indices | Mask | None = None) -> ExpectedTotal | None:
        """Return the expected visitors among `users` (default: all), or None without history."""
        if not self.has_history:
            return None
        return sum_probabilities(self.model, self.any_visit[... if users is None else users])

    def find_new_followers(self, team: Indices) -> Indices:
        """Return the distinct followers of the users `team` who have never visited."""
        followers = np.unique(self.dataset.followers[team].indices)
        return followers[self.is_new[followers]]

    @cached_property
    def venue_table(self) -> pd.DataFrame:
        """The target's rows of `dataset.venues`."""
        return self.dataset.venues.iloc[self.venues]

    @property
    def names(self) -> list[str]:
        """The label of each of `venues`. One that several share is followed by the venue's id."""
        labels = label_venues(self.venue_table)
        return list(
            labels.where(~labels.duplicated(keep=False), labels + " (" + labels.index + ")")
        )

    @property
    def name(self) -> str:
        """The target's display name: for a chain, its first venue and a count of the others."""
        first, *others = self.names
        return f"{first} and {len(others)} more" if others else first

    @cached_property
    def at_target(self) -> Mask:
        """The mask of check-ins at any of `venues`."""
        return np.isin(self.dataset.checkins["venue"].to_numpy(), self.venues)

    @cached_property
    def visit_counts(self) -> Indices:
        """Each user's number of check-ins at the target."""
        users = self.dataset.checkins["user"][self.at_target]
        return np.bincount(users, minlength=self.dataset.n_users).astype(np.int32)

    @cached_property
    def is_new(self) -> Mask:
        """The mask of users who have never visited the target."""
        return self.visit_counts == 0

    @property
    def first_visit(self) -> Floats:
        """`any_visit`, with 0 for past visitors."""
        return self.any_visit * self.is_new

    def compute_ages(self, rows: Indices | Mask) -> Floats:
        """Return the days from the check-ins `rows` to the dataset's last one. Requires times."""
        return (self.dataset.seconds[-1] - self.dataset.seconds[rows]) / SECONDS_PER_DAY

    @cached_property
    def visitor_statistics(self) -> pd.DataFrame:
        """One row per past visitor, by user index. Requires times.

        days:     the number of distinct days with a visit.
        since_first, since_last: days since the first and the last visit.
        mean_gap: the mean number of days between those days; NaN for one day.
        regular:  `days` is at least `MIN_REGULAR_DAYS`.
        lapsed:   a regular who is absent for over `LAPSED_AFTER_DAYS` and twice `mean_gap`.
        decline:  the probability of a visit within the horizon at the rate 1 / `mean_gap`, minus
                  `any_visit`.
        at_risk:  any other regular who is absent for over `AT_RISK_AFTER_DAYS` and `mean_gap`, and
                  whose `any_visit` is below the mean of the regulars who are not overdue.
        """
        days = self.dataset.local_times[self.at_target].dt.floor("D")
        visits = pd.DataFrame({"day": days, "age": self.compute_ages(self.at_target)})
        table = visits.groupby(self.dataset.checkins["user"][self.at_target]).agg(
            days=("day", "nunique"), since_last=("age", "min"), since_first=("age", "max")
        )
        absence, probability = (
            table["since_last"],
            pd.Series(self.any_visit[table.index], table.index),
        )
        mean_gap = (table["since_first"] - absence) / (table["days"] - 1).replace(0, np.nan)
        regular = table["days"] >= MIN_REGULAR_DAYS
        lapsed = regular & (absence > np.maximum(LAPSED_AFTER_DAYS, 2 * mean_gap))
        overdue = regular & (absence > np.maximum(AT_RISK_AFTER_DAYS, mean_gap))
        # With no regular who is on time the mean is NaN, and every overdue one qualifies.
        is_likely = probability >= probability[regular & ~overdue].mean()
        return table.assign(
            mean_gap=mean_gap,
            regular=regular,
            lapsed=lapsed,
            decline=-np.expm1(-(self.model.horizon_days or 0) / mean_gap) - probability,
            at_risk=overdue & ~lapsed & ~is_likely,
        )

    def get_visitor_values(self, column: str, dtype: type = bool) -> Any:
        """Return a `column` of `visitor_statistics` for all users: 0 or False where it has none."""
        values: Any = np.zeros(self.dataset.n_users, dtype)
        if "times" in self.dataset.features:
            values[self.visitor_statistics.index] = self.visitor_statistics[column]
        return values


def get_target_venues(dataset: Dataset, target: Target) -> Indices:
    """Return the distinct indices of `target.venues`. Raise `InputError` for an unknown id."""
    return pd.unique(dataset.venue_indices(list(target.venues)))


def select_planned_venues(dataset: Dataset, venues: Indices) -> Indices:
    """Return those of `venues` that have a check-in, or all of them if none has."""
    visited_venues = venues[dataset.visitor_counts[venues] > 0]
    return visited_venues if len(visited_venues) else venues


def predict_target_visits(
    model: ForecastModel, target: Target, threads: int = 1
) -> VisitProbabilities:
    """Predict visits to a valid `target`. A new venue is appended to a copy of the dataset."""
    dataset = model.dataset
    if target.venues:
        venues = get_target_venues(dataset, target)
    else:
        category = resolve_category(dataset, target.category)
        name = "A new venue"
        if target.lat is not None:
            name += f" at {target.lat:.4f}, {target.lon:.4f}"
        row = {"name": name, "category": category, "lat": target.lat, "lon": target.lon}
        # The reader rejects empty ids, so "" cannot collide with an existing venue.
        new_venue = pd.DataFrame([row], index=pd.Index([""], name="venue")).astype(VENUE_COLUMNS)
        model = ForecastModel(append_venues(dataset, new_venue), model.learned)
        venues = np.array([dataset.n_venues])
    return VisitProbabilities.from_model(model, venues, threads)


def append_venues(dataset: Dataset, venues: pd.DataFrame) -> Dataset:
    """Return `dataset` with the rows `venues`, which have no check-in, at the last indices."""
    return replace(dataset, venues=pd.concat([dataset.venues, venues]))
