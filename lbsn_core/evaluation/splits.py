"""Splits of a dataset into training and test check-ins, by time or as they were supplied."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.data.held_out import HELD_OUT, find_held_out_checkins
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

DEFAULT_TRAIN_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Split:
    """A dataset split at `cutoff`. Times are Unix seconds, as in `Dataset.seconds`.

    For a dataset that is already split, `cutoff` and `end` bound its test rows, and are 0 if it has
    no times.

    Attributes:
        history: The check-ins before `cutoff`, with only the users and venues that occur in them.
        future: `user`, `venue` and `seconds` of the check-ins in [`cutoff`, `end`), oldest first,
            as indices into `history`. Users and venues that are not in `history` are dropped.
        notes: Sentences on how the split was made, to be shown with its results.
    """

    history: Dataset
    future: pd.DataFrame
    cutoff: int
    end: int
    notes: tuple[str, ...] = ()

    @property
    def days(self) -> int:
        """The length of the test period in days, rounded up."""
        return math.ceil((self.end - self.cutoff) / SECONDS_PER_DAY)


class SplitRule(Settings):
    """Where a dataset is split: after `train_share` of its check-ins, or at `cutoff`.

    `cutoff` accepts a date, a datetime or ISO 8601 text, in UTC unless it has an offset, and is
    normalised to text in UTC.
    """

    train_share: float = Field(
        default=DEFAULT_TRAIN_SHARE,
        ge=0.05,
        le=0.99,
        title="Training share",
        description="The earliest share of the check-ins, which is all that methods see.",
    )
    cutoff: str | None = Field(
        default=None,
        exclude_if=lambda cutoff: cutoff is None,  # Keeps the keys of older stored results.
        title="Cutoff",
        description="When the test period starts, in place of the training share: "
        "2024-06-01 or 2024-06-01T18:00, in UTC.",
    )

    @field_validator("cutoff", mode="before")
    @classmethod
    def _normalise_cutoff(cls, cutoff: Any) -> str | None:
        text = cutoff.isoformat() if isinstance(cutoff, date) else str(cutoff or "").strip()
        if not text:
            return None
        try:
            time = datetime.fromisoformat(text)
            return format_time(math.ceil(time.replace(tzinfo=time.tzinfo or UTC).timestamp()))
        except ValueError, OverflowError:
            raise ValueError(
                f"The cutoff {text!r} is not a date such as 2024-06-01 or 2024-06-01T18:00."
            ) from None

    @model_validator(mode="after")
    def _validate_choice(self) -> Self:
        if self.cutoff and self.train_share != DEFAULT_TRAIN_SHARE:
            raise ValueError("Give a training share or a cutoff, not both.")
        return self

    def split_dataset(
        self, dataset: Dataset, validation: bool = False, *, keep_new_venues: bool = False
    ) -> Split:
        """Return the test split or, if `validation`, its history split again by `train_share`.

        A dataset that is already split keeps its own test rows, and a `cutoff` is then an error.
        See `split_at` for `keep_new_venues` and other errors.
        """
        if validation:
            history = self.split_dataset(dataset).history
            return split_by_share(history, self.train_share, keep_new_venues=keep_new_venues)
        if (is_test := find_held_out_checkins(dataset)) is not None:
            if self.cutoff:
                raise InputError("This dataset is already split, so it takes no cutoff.")
            return _split_as_supplied(dataset, is_test, keep_new_venues)
        if self.cutoff:
            cutoff = int(datetime.fromisoformat(self.cutoff).timestamp())
            return split_at(dataset, cutoff, keep_new_venues=keep_new_venues)
        return split_by_share(dataset, self.train_share, keep_new_venues=keep_new_venues)


def format_time(seconds: int) -> str:
    """Return the Unix time `seconds` as ISO 8601 text in UTC."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def split_by_share(
    dataset: Dataset, share: float = DEFAULT_TRAIN_SHARE, *, keep_new_venues: bool = False
) -> Split:
    """Split after the first `share` of the check-ins, keeping equal timestamps on one side.

    Raises `InputError` if `share` is not in (0, 1), and as `split_at` does.
    """
    dataset.require("times", "A chronological split")
    if not 0 < share < 1:
        raise InputError("The share of check-ins before the cutoff must be between 0 and 1.")
    cutoff = math.ceil(np.quantile(dataset.seconds, share))
    return split_at(dataset, cutoff, keep_new_venues=keep_new_venues)


def split_at(
    dataset: Dataset, cutoff: int, end: int | None = None, *, keep_new_venues: bool = False
) -> Split:
    """Split at `cutoff`. The test period stops at `end` or after the last check-in, if earlier.

    The minimums of `dataset.activity_rule` are applied to the check-ins before `cutoff` alone.
    With `keep_new_venues`, the history also lists, without check-ins, the venues that only the test
    period has and that one of its users visits.

    Raises `InputError` if `dataset` has no times, or `cutoff` is not inside its time range.
    """
    dataset.require("times", "A chronological split")
    seconds = dataset.seconds
    data_end = int(seconds[-1]) + 1
    end = data_end if end is None else min(int(end), data_end)
    if not seconds[0] < cutoff < end:
        raise InputError(
            "The cutoff leaves no check-ins on one side of it: they run from "
            f"{format_time(int(seconds[0]))} to {format_time(data_end - 1)}. "
            "Move it, or use data that covers a longer time."
        )
    is_test = (seconds >= cutoff) & (seconds < end)
    history, future = _divide_checkins(dataset, seconds < cutoff, is_test, keep_new_venues)
    return Split(history, future, int(cutoff), end, _list_notes(dataset, keep_new_venues))


def _split_as_supplied(dataset: Dataset, is_test: Mask, keep_new_venues: bool) -> Split:
    if is_test.all() or not is_test.any():
        raise InputError(f"The column {HELD_OUT} must be 1 for some check-ins, and 0 for others.")
    note, cutoff, end = "The training and test check-ins are those that were supplied.", 0, 0
    if "times" in dataset.features:
        test_seconds = dataset.seconds[is_test]
        cutoff, end = int(test_seconds[0]), int(test_seconds[-1]) + 1
        if later_count := np.count_nonzero(dataset.seconds[~is_test] > cutoff):
            note += (
                f" This is not a forecast: {later_count:,} of the training check-ins are later "
                "than the first test check-in."
            )
    unmarked = replace(dataset, checkins=dataset.checkins.drop(columns=HELD_OUT))
    history, future = _divide_checkins(unmarked, ~is_test, is_test, keep_new_venues)
    return Split(history, future, cutoff, end, (note, *_list_notes(dataset, keep_new_venues)))


def _list_notes(dataset: Dataset, keep_new_venues: bool) -> tuple[str, ...]:
    """Return sentences on what the test period did, or did not, contribute to the history."""
    rule, notes = dataset.activity_rule, []
    if rule and (minimums := " and ".join(rule.describe_minimums())):
        notes.append(f"The activity filter ({minimums}) counts the training check-ins alone.")
    if rule and rule.paper:
        notes.append(
            "The link-prediction paper's venue filter was applied as published, to all check-ins, "
            "so the test period helped to choose the venues."
        )
    if keep_new_venues:
        notes.append(
            "Venues with no history are those that a known user first visits in the test period. "
            "Methods see their location and category, and none of their check-ins."
        )
    return tuple(notes)


def _divide_checkins(
    dataset: Dataset, is_train: Mask, is_test: Mask, keep_new_venues: bool
) -> tuple[Dataset, pd.DataFrame]:
    """Return `Split.history` and `Split.future` for two masks over the check-ins."""
    active = is_train
    if rule := dataset.activity_rule:
        active = rule.select_checkins(dataset.checkins, is_train)
        if not active.any():
            raise InputError(
                "No training check-in passes this dataset's activity filter "
                f"({' and '.join(rule.describe_minimums())}). Split later, or filter less."
            )
    history = dataset.with_checkins(active).compacted()
    users, venues = (dataset.checkins[role].to_numpy()[is_test] for role in ("user", "venue"))
    users = history.users.index.get_indexer(dataset.users.index)[users]
    if keep_new_venues:
        train_venues = dataset.checkins["venue"].to_numpy()[is_train]
        new_venues = np.setdiff1d(venues[users >= 0], train_venues)
        history = _add_venues(history, dataset.venues.iloc[new_venues])
    venues = history.venues.index.get_indexer(dataset.venues.index)[venues]
    seconds = dataset.seconds[is_test] if "times" in dataset.features else 0
    future = pd.DataFrame({"user": users, "venue": venues, "seconds": seconds})
    return history, future[(users >= 0) & (venues >= 0)].reset_index(drop=True)


def _add_venues(history: Dataset, added: pd.DataFrame) -> Dataset:
    venues = pd.concat([history.venues, added]).sort_index()
    indices = venues.index.get_indexer(history.venues.index).astype(np.int32)
    checkins = history.checkins.assign(venue=indices[history.checkins["venue"]])
    return replace(history, venues=venues, checkins=checkins)
