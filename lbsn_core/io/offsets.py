"""Each row's offset from UTC, from a column of offsets or of zone names."""

from collections.abc import Iterator
from datetime import UTC, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd

from lbsn_core.io.dates import convert_to_epoch_seconds
from lbsn_core.io.values import convert_to_text, extract_groups, normalise_signs, parse_numbers
from lbsn_core.io.zones import find_time_zone, resolve_zone_name
from lbsn_core.utils.arrays import Floats, Mask
from lbsn_core.utils.errors import InputError

MAX_OFFSET_MINUTES = 14 * 60


def parse_offsets(column: pd.Series) -> pd.Series:
    """Return UTC offsets in minutes, NaN where invalid.

    Values are like "+05:30", or numbers whose median magnitude selects hours, minutes or seconds.
    """
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = (
        normalise_signs(pd.Series(distinct))
        .str.replace("^(UTC|GMT) ?", "", regex=True)
        .str.replace(",", ".")
    )
    numbers = parse_numbers(text)
    median = numbers.where(numbers != 0).abs().take(codes).median()
    if median <= 14:
        minutes = numbers * 60
    else:
        minutes = numbers / 60 if median > MAX_OFFSET_MINUTES else numbers
    is_clock = text.str.fullmatch(r"[+-]?\d\d?:\d\d|[+-](0\d|1[0-4])\d\d")
    minutes = parse_clock_offsets(text.where(is_clock, "")).fillna(minutes)
    return (
        minutes.where(minutes.abs() <= MAX_OFFSET_MINUTES)
        .round()
        .take(codes)
        .set_axis(column.index)
    )


def parse_clock_offsets(text: pd.Series) -> pd.Series:
    parts = extract_groups(text, r"^(?P<sign>[+-]?)(?P<hours>\d\d??):?(?P<minutes>\d\d)?$")
    minutes = parse_numbers(parts["hours"]) * 60 + parse_numbers(parts["minutes"]).fillna(0)
    return minutes.mask(parts["sign"] == "-", -minutes)


def group_by_zone(
    names: pd.Series | None, default: str | None, is_naive: Mask
) -> Iterator[tuple[tzinfo | None, Mask]]:
    """Yield each zone with the mask of its rows. None marks naive times in an unknown zone."""
    fallback = find_time_zone(default) if default else None
    if names is None:
        yield from [(fallback, np.ones(len(is_naive), bool))] if fallback else []
        return
    codes, labels = pd.factorize(convert_to_text(names))
    offsets = parse_offsets(pd.Series(labels))
    zones = [
        timezone(timedelta(minutes=minutes)) if pd.notna(minutes) else resolve_zone_name(label)
        for label, minutes in zip(labels, offsets, strict=True)
    ]
    is_unknown = np.array([zone is None for zone in zones], bool) & (labels != "")
    is_unreadable = is_unknown[codes] & is_naive
    if not fallback and is_unreadable.sum() > len(codes) / 2:
        line = names.index[is_unreadable.argmax()]
        raise InputError(
            f"The time zone {names[line]!r} on line {line} is unknown or ambiguous. Name the zone.",
            parameter="time_zone",
            values=["America/New_York"],
        )
    by_frequency = (zones[code] for code in np.argsort(-np.bincount(codes), kind="stable"))
    blank_zone = fallback or next(filter(None, by_frequency), UTC)
    for code, (label, zone) in enumerate(zip(labels, zones, strict=True)):
        if zone := zone or (fallback if label else blank_zone):
            yield zone, codes == code
    if not fallback:
        yield None, is_unreadable


def apply_zone(
    zone: tzinfo, seconds: Floats, offset: Floats, is_naive: Mask, lacks_offset: Mask
) -> None:
    """Convert `seconds` from `zone` to UTC where `is_naive`, and fill in the missing `offset`."""
    is_naive, lacks_offset = is_naive & ~np.isnan(seconds), lacks_offset & ~np.isnan(seconds)
    # An ambiguous time at the end of daylight saving resolves to its first occurrence.
    localised = pd.to_datetime(seconds[is_naive].astype(np.int64), unit="s").tz_localize(
        zone, ambiguous=np.ones(is_naive.sum(), bool), nonexistent="shift_forward"
    )
    seconds[is_naive] = convert_to_epoch_seconds(pd.Series(localised))
    instants = pd.to_datetime(seconds[lacks_offset].astype(np.int64), unit="s", utc=True)
    local = convert_to_epoch_seconds(pd.Series(instants.tz_convert(zone).tz_localize(None)))
    offset[lacks_offset] = (local - seconds[lacks_offset]) // 60
