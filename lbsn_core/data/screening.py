"""Screening: the one step that decides which check-ins of a new dataset are quarantined."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pandas.api.types import is_list_like
from pydantic import Field, field_validator, model_validator

from lbsn_core.data.isolated_dates import Period, find_bulk_period
from lbsn_core.data.quarantine import quarantine_rows, restore_quarantined_rows
from lbsn_core.data.shared_ids import find_shared_ids
from lbsn_core.data.tables import build_tie_table
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

if TYPE_CHECKING:
    from lbsn_core.data.dataset import Dataset

_OVERRIDE_EVIDENCE = "set by you"


class Overrides(Settings):
    """The user's decisions, which take precedence over detection.

    Attributes:
        shared_ids: User ids to count as anonymous trade.
        person_ids: User ids to count as one person each.
        keep_isolated_dates: Whether to use every date. None keeps an earlier decision, if any.
    """

    shared_ids: tuple[str, ...] = ()
    person_ids: tuple[str, ...] = ()
    keep_isolated_dates: bool | None = None

    @field_validator("shared_ids", "person_ids", mode="before")
    @classmethod
    def _normalise_ids(cls, ids: Any) -> list[str]:
        return sorted(set(map(str, ids if is_list_like(ids) else [ids])))

    @model_validator(mode="after")
    def _validate_disjoint(self) -> Self:
        if both := set(self.shared_ids) & set(self.person_ids):
            raise ValueError(f"The id {min(both)!r} cannot be both shared and one person.")
        return self

    def merge(self, later: Overrides) -> Overrides:
        """Return these decisions and those of `later`, which win a conflict."""
        keep = later.keep_isolated_dates
        return Overrides(
            shared_ids=tuple({*self.shared_ids, *later.shared_ids} - set(later.person_ids)),
            person_ids=tuple({*self.person_ids, *later.person_ids} - set(later.shared_ids)),
            keep_isolated_dates=self.keep_isolated_dates if keep is None else keep,
        )


class Screening(Settings):
    """The outcome of screening.

    Attributes:
        shared: The evidence against each shared id.
        period: The period outside which a person's check-in is isolated, or None if none is.
        anonymous_period: The same for shared ids, whose trade may predate the first known person.
    """

    overrides: Overrides = Field(default_factory=Overrides)
    shared: dict[str, str] = Field(default_factory=dict)
    period: Period | None = None
    anonymous_period: Period | None = None

    def classify_checkins(self, whole: Dataset) -> tuple[Mask, Mask]:
        """Return which check-ins of `whole` have an isolated date, and which others a shared id."""
        is_shared = _select_user_rows(whole, self.shared)
        is_isolated = np.zeros(len(is_shared), bool)
        for period, mask in (self.period, ~is_shared), (self.anonymous_period, is_shared):
            if period:
                is_isolated |= mask & ~_select_period(whole.seconds, period)
        return is_isolated, is_shared & ~is_isolated


def screen_dataset(
    whole: Dataset,
    overrides: Overrides,
    listed_venues: Collection[str],
    earlier: Screening | None = None,
    *,
    has_new_rows: bool = True,
) -> Dataset:
    """Return `whole` with its isolated dates and shared ids in quarantine.

    Args:
        whole: A dataset with no quarantine and no inferred ties.
        listed_venues: The ids of venues that stay even if all their check-ins are isolated.
        earlier: The screening of the dataset that `whole` derives from. Its shared ids and
            overrides carry over.
        has_new_rows: If false, `earlier` saw every row, so it had at least as much evidence: ids
            are not judged again, and its isolated dates stay isolated.

    Raises:
        InputError: `overrides` names an unknown id, or leaves no person.
    """
    for parameter in "shared_ids", "person_ids":
        for user_id in getattr(overrides, parameter):
            if user_id not in whole.users.index:
                message = f"There is no user with the id {user_id!r} in this dataset."
                raise InputError(message, parameter=parameter)
    earlier = earlier or Screening()
    merged = earlier.overrides.merge(overrides)
    evidence = dict.fromkeys(merged.shared_ids, _OVERRIDE_EVIDENCE) | earlier.shared
    evidence |= find_shared_ids(whole) if has_new_rows else {}
    shared = {
        user_id: text
        for user_id, text in sorted(evidence.items())
        if user_id not in merged.person_ids and user_id in whole.users.index
    }
    period = anonymous_period = None
    if "times" in whole.features and not merged.keep_isolated_dates:
        # An id's rows move between the two periods when its status changes.
        changed_ids = shared.keys() ^ earlier.shared.keys()
        is_changed = not changed_ids.isdisjoint(overrides.shared_ids + overrides.person_ids)
        known = Screening() if has_new_rows or is_changed else earlier
        period, anonymous_period = _find_periods(whole, _select_user_rows(whole, shared), known)
    screening = Screening(
        overrides=merged, shared=shared, period=period, anonymous_period=anonymous_period
    )
    masks = screening.classify_checkins(whole)
    return quarantine_rows(replace(whole, screening=screening), *masks, listed_venues)


def screen_subset(subset: Dataset, parent: Dataset) -> Dataset:
    """Screen `subset`, which has some of the restored rows of `parent`, and infer its ties."""
    screened = screen_dataset(subset, Overrides(), (), parent.screening, has_new_rows=False)
    return infer_ties_like(screened, parent)


def rescreen_dataset(dataset: Dataset, overrides: Overrides, *, is_new: bool = False) -> Dataset:
    """Screen `dataset` with further `overrides`. `is_new` means that it was never screened."""
    whole, venue_ids = restore_quarantined_rows(dataset), dataset.venues.index
    screened = screen_dataset(whole, overrides, venue_ids, dataset.screening, has_new_rows=is_new)
    if not (screened.quarantine or dataset.quarantine):
        return replace(dataset, screening=screened.screening)
    return infer_ties_like(screened, dataset)


def infer_ties_like(dataset: Dataset, parent: Dataset) -> Dataset:
    """Return `dataset` with the ties that the rule of `parent` infers, if `parent` has one."""
    if not (rule := parent.tie_rule):
        return dataset
    ties = build_tie_table(rule.infer_pairs(dataset.checkins), False)
    return replace(dataset, ties=ties, tie_rule=rule)


def _find_periods(
    whole: Dataset, is_shared: Mask, known: Screening
) -> tuple[Period | None, Period | None]:
    """Return `Screening.period` and `anonymous_period`, each within that of `known`."""
    seconds = whole.seconds
    if not is_shared.any():
        return _narrow_period(seconds, known.period), None
    period = _narrow_period(seconds[~is_shared], known.period)
    trade_seconds = seconds[is_shared | _select_period(seconds, period)] if period else seconds
    return period, _narrow_period(trade_seconds, known.anonymous_period)


def _narrow_period(seconds: Indices, period: Period | None) -> Period | None:
    if period:
        seconds = seconds[slice(*np.searchsorted(seconds, period))]
    return find_bulk_period(seconds) or period


def _select_period(seconds: Indices, period: Period) -> Mask:
    return (seconds >= period[0]) & (seconds < period[1])


def _select_user_rows(dataset: Dataset, user_ids: Collection[str]) -> Mask:
    if not user_ids:
        return np.zeros(len(dataset.checkins), bool)
    return dataset.users.index.isin(list(user_ids))[dataset.checkins["user"].to_numpy()]
