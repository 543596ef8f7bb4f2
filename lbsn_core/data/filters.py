"""Filters, each of which returns a subset of a `Dataset`."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from lbsn_core.data.activity import ActivityRule
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.screening import screen_subset
from lbsn_core.utils.arrays import Floats, Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


def apply_paper_filter(dataset: Dataset, min_checkins: int = 20, max_share: float = 0.9) -> Dataset:
    """Keep the venues with at least `min_checkins`, at most `max_share` of them by one user.

    Raises `InputError` if no venue qualifies.
    """
    mask = _select_paper_venues(dataset, min_checkins, max_share)
    return dataset.with_checkins(mask[dataset.checkins["venue"]]).compacted()


def _select_paper_venues(dataset: Dataset, min_checkins: int = 20, max_share: float = 0.9) -> Mask:
    totals = dataset.visits.sum(axis=0, dtype="float64")
    max_user_counts = dataset.visits.max(axis=0).toarray()
    mask = (totals >= min_checkins) & (max_user_counts / totals.clip(1) <= max_share)
    if not mask.any():
        raise InputError(
            f"No venue has {min_checkins} check-ins with at most {max_share:.0%} of them by one "
            "user."
        )
    return mask


class Filter(Settings):
    """Conditions on check-ins, applied in the order of the fields.

    Attributes:
        first_day, last_day: Inclusive local dates.
        area: South, west, north and east, in degrees. West exceeds east across the antimeridian.
        around: Latitude and longitude in degrees, and a radius in km.
        categories: The venue categories to keep. Empty keeps all.
        min_user_checkins, min_venue_checkins: Minimum counts, which hold simultaneously.
        paper: Whether to finish with `apply_paper_filter`.
    """

    first_day: date | None = None
    last_day: date | None = None
    area: tuple[Latitude, Longitude, Latitude, Longitude] | None = None
    around: tuple[Latitude, Longitude, Annotated[float, Field(gt=0)]] | None = None
    categories: tuple[str, ...] = ()
    min_user_checkins: int = Field(default=1, ge=1)
    min_venue_checkins: int = Field(default=1, ge=1)
    paper: bool = False

    @model_validator(mode="after")
    def _validate_ranges(self) -> Self:
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise ValueError("The first day is after the last.")
        if self.area and self.area[0] > self.area[2]:
            raise ValueError("The area's south edge is above its north edge.")
        return self

    def __str__(self) -> str:
        parts = [
            self.first_day and f"from {self.first_day}",
            self.last_day and f"until {self.last_day}",
            self.area and "in the box {:g}, {:g} to {:g}, {:g}".format(*self.area),
            self.around and "within {2:g} km of {0:g}, {1:g}".format(*self.around),
            self.categories and f"in {', '.join(self.categories)}",
            *self._activity_rule.describe_minimums(),
            self.paper and "the link-prediction paper's venue filter",
        ]
        return "; ".join(part for part in parts if part)

    @property
    def _activity_rule(self) -> ActivityRule:
        return ActivityRule(**self.model_dump(include=set(ActivityRule.model_fields)))

    def apply(self, dataset: Dataset) -> Dataset:
        """Return the compacted dataset of the check-ins that satisfy every condition.

        The result keeps the activity conditions, with any earlier ones, as its `activity_rule`.
        Quarantined rows that satisfy them stay in quarantine, and count towards no minimum. Raises
        `InputError` if no other row does, a category is unknown, or a needed feature is absent.
        """
        whole = restore_quarantined_rows(dataset)
        venue = whole.checkins["venue"].to_numpy()
        in_scope = self._select_by_date(whole) & self._select_venues(whole)[venue]
        is_quarantined = np.logical_or(*dataset.screening.classify_checkins(whole))
        mask = self._activity_rule.select_checkins(whole.checkins, in_scope & ~is_quarantined)
        if not mask.any():
            raise InputError("No check-in passes these filters. Loosen one of them.")
        if self.paper:
            mask &= _select_paper_venues(whole.with_checkins(mask))[venue]
        if self.paper or self.min_venue_checkins > 1:
            in_scope &= np.bincount(venue[mask], minlength=whole.n_venues)[venue] > 0
        subset = whole.with_checkins(mask | (in_scope & is_quarantined)).compacted()
        rule = self._activity_rule.merge(dataset.activity_rule)
        return screen_subset(replace(subset, activity_rule=rule), dataset)

    def _select_by_date(self, dataset: Dataset) -> Mask:
        if not (self.first_day or self.last_day):
            return np.ones(len(dataset.checkins), bool)
        dataset.require("times", "Filtering by date")
        return select_period(dataset, self.first_day, self.last_day)

    def select_points(self, lat: Floats, lon: Floats) -> Mask:
        """Return which points, in degrees, are within `area` and `around`."""
        mask = np.ones(len(lat), bool)
        if self.area:
            south, west, north, east = self.area
            combine = np.logical_and if west <= east else np.logical_or
            mask &= (lat >= south) & (lat <= north) & combine(lon >= west, lon <= east)
        if self.around:
            *centre, radius = self.around
            mask &= compute_distance_km(lat, lon, *np.array(centre)) <= radius
        return mask

    def _select_venues(self, dataset: Dataset) -> Mask:
        if self.area or self.around:
            dataset.require("coordinates", "Filtering by place")
        mask = self.select_points(*dataset.venues[["lat", "lon"]].to_numpy().T)
        if self.categories:
            dataset.require("categories", "Filtering by category")
            if unknown := set(self.categories) - set(dataset.venues["category"].unique()):
                raise InputError(f"No venue has the category {min(unknown)!r}.")
            mask &= dataset.venues["category"].isin(self.categories).to_numpy()
        return mask


def select_period(dataset: Dataset, first_day: date | None, last_day: date | None) -> Mask:
    """Return which check-ins have a local date within the inclusive range. None is unbounded."""
    times = dataset.local_times.to_numpy()
    start, end = np.datetime64(first_day or date.min), np.datetime64(last_day or date.max)
    return (times >= start) & (times < end + np.timedelta64(1, "D"))
