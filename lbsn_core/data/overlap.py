"""The multiset union of two exports' check-ins."""

import numpy as np
import pandas as pd

from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError

_DAY = pd.Timedelta(days=1)
_PAIR = ["user", "venue"]


def unite_checkins(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Return `stored`, followed by the rows of `new` that it lacks.

    Rows with one user, venue and time are counted as often as the table with more of them has
    them. A matched row takes its amount from `new`. Within a day of either end of `new`, where a
    receipt may be cut off, it takes the larger amount.

    Args:
        stored, new: Check-ins with default indexes and the same integer codes for ids.

    Raises:
        InputError: The tables' times cannot be compared.
    """
    keys, candidates = _PAIR, stored
    if ("time" in stored) != ("time" in new):
        raise InputError(
            "The dataset has times and this export has none. Give it a date column."
            if "time" in stored
            else "This export has times and the dataset has none. Load it as a new dataset."
        )
    if "time" in new:
        keys, first, last = [*_PAIR, "time"], new["time"].min(), new["time"].max()
        candidates = stored[stored["time"].between(first - 2 * _DAY, last + 2 * _DAY)]
    stored_rows: Indices = np.empty(0, np.int64)
    new_rows = stored_rows
    if "amount" in stored and "amount" in new:
        # Equal amounts pair first, so that two purchases on one date keep their own.
        stored_rows, new_rows = _match_rows(candidates, new, [*keys, "amount"])
    rest = _match_rows(candidates.drop(stored_rows), new.drop(new_rows), keys)
    stored_rows, new_rows = np.r_[stored_rows, rest[0]], np.r_[new_rows, rest[1]]
    if "time" in new:
        _validate_times(stored, candidates, new, len(new_rows))

    united = pd.concat([stored, new.drop(new_rows)], ignore_index=True)
    matched = new.loc[new_rows].set_axis(stored_rows)
    if "amount" in stored and "amount" in new and "time" in new:
        is_inside = matched["time"].between(first + _DAY, last - _DAY)
        larger = np.fmax(matched["amount"], stored.loc[stored_rows, "amount"])
        matched["amount"] = matched["amount"].where(is_inside, larger)
    for name in new.columns.difference(keys):
        united[name] = matched[name].reindex(united.index).fillna(united[name])
    united = united.fillna({"utc_offset": 0, "held_out": 0})
    return united.astype(dict(new.dtypes) | dict(stored.dtypes))


def _match_rows(
    left: pd.DataFrame, right: pd.DataFrame, keys: list[str]
) -> tuple[Indices, Indices]:
    """Pair the n-th row of each key in `left` with the n-th in `right`. Return their labels."""
    numbered_left, numbered_right = (
        table[keys].assign(occurrence=table.groupby(keys, dropna=False).cumcount(), row=table.index)
        for table in (left, right)
    )
    pairs = numbered_left.merge(numbered_right, on=[*keys, "occurrence"])
    return pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy()


def _validate_times(
    stored: pd.DataFrame, candidates: pd.DataFrame, new: pd.DataFrame, match_count: int
) -> None:
    """Raise `InputError` if the tables state the same visits with different times."""
    if "utc_offset" in stored and "utc_offset" not in new and stored["utc_offset"].all():
        raise InputError(
            "The dataset's times have a time zone and this export's have none. Choose its zone.",
            parameter="time_zone",
            values=["ZONE"],
        )
    local = [table.assign(time=_get_local_times(table)) for table in (candidates, new)]
    keys = [*_PAIR, "time"]
    has_offsets = "utc_offset" in stored or "utc_offset" in new
    if has_offsets and len(_match_rows(local[0], local[1], keys)[0]) > 2 * match_count:
        raise InputError(
            "This export repeats stored check-ins in another time zone, so they would count twice. "
            "Read it with the time zone setting that the dataset was read with."
        )
    days = [table.assign(time=table["time"].dt.normalize()) for table in local]
    has_only_dates = {a["time"].equals(b["time"]) for a, b in zip(local, days, strict=True)}
    if len(has_only_dates) > 1 and len(_match_rows(days[0], days[1], keys)[0]) > 2 * match_count:
        raise InputError(
            "Of the dataset and this export, one has times of day and the other only dates, so "
            "the days that both cover would count twice. Export both alike, or without overlap."
        )


def _get_local_times(checkins: pd.DataFrame) -> pd.Series:
    return checkins["time"] + pd.to_timedelta(checkins.get("utc_offset", 0), unit="min")
