"""Parsing of timestamps. The date, time of day and zone of a value are parsed separately."""

import contextlib
import re
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.data.dataset import SECONDS_PER_DAY
from lbsn_core.io.dates import DateOrder, convert_to_epoch_seconds, parse_dates
from lbsn_core.io.offsets import (
    MAX_OFFSET_MINUTES,
    apply_zone,
    group_by_zone,
    parse_clock_offsets,
    parse_offsets,
)
from lbsn_core.io.values import (
    convert_to_text,
    extract_groups,
    is_ascii,
    map_distinct,
    parse_numbers,
)
from lbsn_core.io.zones import ZONE_HOURS, find_time_zone
from lbsn_core.utils.arrays import Floats

# 1901 to 2100.
_MIN_SECONDS, _MAX_SECONDS = -2_177_452_800, 4_102_444_800
_SERIAL_DAYS = 20_000, 80_000
_SPREADSHEET_EPOCH = -25_569 * SECONDS_PER_DAY
_BLOCK_ROWS = 250_000
_CLOCK = (
    r"(?P<hour>\d{1,2})[:H](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[AP])\.?M\.?)?"
    rf" ?(?P<zone>{'|'.join(ZONE_HOURS)})? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)?"
)
_SUBSTITUTIONS = {
    r"^((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d+)?$": r"\1-\2-\3 \4:\5:\6\7",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)T?(\d\d)(\d\d)$": r"\1-\2-\3 \4:\5",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)( .*)?$": r"\1-\2-\3\4",
    r"(\d+) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]": r"\1-\2-\3 ",
    r"([ ,]\d\d?) ?([AP]M)$": r"\1:00 \2",
    r"(\d{4},? \d\d?)\.(\d\d)$": r"\1:\2",
    r"( [+-]\d{4}) [A-Z]{3,4}$| \([A-Z ]+\)$|\[.*\]$| UHR$": r"\1",
}
_MIDNIGHT = r"[ T](0?0:00(:00(\.0+)?)?(Z|\+00:00)?|12:00(:00)? ?[Aa][Mm])$"
_NAMED_AS_UTC = r"(?<![a-z])(utc|gmt)(?! ?[+-])|(utc|gmt)\W*$"
# A spreadsheet saves a long number as 1.70526E+12, which loses hours or months.
_ROUNDED_NUMBER = r"\d([.,]\d{1,5})?E\+\d\d"


def parse_times(
    column: pd.Series,
    order: DateOrder | None = None,
    zone: str | None = None,
    offsets: pd.Series | None = None,
    zone_names: pd.Series | None = None,
) -> pd.DataFrame:
    """Return Unix `seconds` (NaN where unreadable) and the UTC `offset` in minutes, per row.

    A time that states no zone is local to its row's offset, else to its row's zone, else to `zone`.
    It is in UTC if none is given, if `zone` is "UTC", or if the name of `column` says UTC or GMT.

    Args:
        column: The times, indexed by line number.
        order: The order of numeric dates. None infers it.
        zone: An IANA zone.
        offsets: Each row's UTC offset.
        zone_names: Each row's zone, under any name that `zones.resolve_zone_name` knows.

    Raises:
        InputError: `order` is None and the dates are ambiguous, or the zones are unknown.
    """
    wall, explicit = _parse_wall_clock(column, order, zone)
    _mask_invalid_times(wall)
    name = str(column.name).lower()
    # The headerless layouts that have an offset are in UTC.
    is_unnamed = offsets is not None and not zone and re.fullmatch(r"column \d+", name)
    is_utc = re.search(_NAMED_AS_UTC, name) or is_unnamed or (zone == "UTC" and "local" not in name)
    if is_utc:
        explicit = np.nan_to_num(explicit)
    if offsets is not None:
        column_offset = parse_offsets(offsets).to_numpy()
        explicit = np.where(np.isnan(explicit), column_offset, explicit)
    is_naive = np.isnan(explicit)
    offset = np.where(is_naive, 0, explicit)
    seconds = wall - offset * 60 if offset.any() else wall
    for row_zone, mask in group_by_zone(zone_names, zone, is_naive):
        if row_zone is None:
            seconds[mask] = np.nan
        else:
            apply_zone(row_zone, seconds, offset, mask & is_naive, mask & (offset == 0))
    if offsets is not None:
        offset = np.where(np.isnan(column_offset), offset, column_offset)
    return pd.DataFrame(
        {"seconds": seconds, "offset": offset.astype(np.int16)}, column.index, copy=False
    )


def _mask_invalid_times(wall: Floats) -> None:
    """Set times that are out of range to NaN, and those that stand for null.

    Many databases write 1 January 1970 for null, so it is a date only among others of that year.
    """
    wall[~((wall >= _MIN_SECONDS) & (wall < _MAX_SECONDS))] = np.nan
    days = np.floor(wall[wall < 365 * SECONDS_PER_DAY] / SECONDS_PER_DAY)
    if len(days) and not (days > 0).any():
        wall[(wall >= 0) & (wall < SECONDS_PER_DAY)] = np.nan


def match_times(text: pd.Series) -> pd.Series:
    """Return whether each value parses as a time in some date order. Short numbers do not."""
    candidates = text[text.str.contains(r"\d") & ~text.str.fullmatch(r"-?\d{1,8}([.,]\d+)?")]
    matches = pd.Series(False, text.index)
    for order in ("day-first", "month-first"):
        if len(candidates):
            parsed = parse_times(candidates, order)["seconds"].notna()
            matches[parsed.index[parsed]] = True
            candidates = candidates[~parsed]
    return matches


def match_clock_times(text: pd.Series) -> pd.Series:
    """Return whether each value is a time of day without a date."""
    return text.str.upper().str.fullmatch(rf"{_CLOCK}|\d\d? ?[AP]M")


def format_dates(column: pd.Series) -> pd.Series:
    """Return dates as text to which a time of day can be appended."""
    text = strip_midnight(convert_to_text(column))
    serial_days = parse_numbers(text).where(lambda days: days.between(*_SERIAL_DAYS))
    dates = pd.to_datetime(serial_days * SECONDS_PER_DAY + _SPREADSHEET_EPOCH, unit="s")
    return text.mask(dates.notna(), dates.dt.strftime("%Y-%m-%d"))


def strip_midnight(text: pd.Series) -> pd.Series:
    """Remove a trailing midnight, which programs append to dates that have no time of day."""
    return text.str.replace(_MIDNIGHT, "", regex=True)


def _parse_wall_clock(column: pd.Series, order: DateOrder | None, zone: str | None) -> np.ndarray:
    """Return a 2 × n array: wall-clock seconds, and the explicit offset in minutes or NaN."""
    if pd.api.types.is_datetime64_any_dtype(column):
        wall = convert_to_epoch_seconds(column.dt.tz_localize(None))
        offset = (wall - convert_to_epoch_seconds(column)) // 60 if column.dt.tz else wall * np.nan
        return np.array([wall, offset], float)
    text = column if column.dtype == "str" else convert_to_text(column)
    parsed = np.empty((2, len(text)))
    for start in range(0, len(text), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        _parse_iso_block(text.iloc[block], parsed[:, block])
    if (unparsed := np.isnan(parsed[0])).any():
        codes, distinct = pd.factorize(text[unparsed].fillna(""))
        lines = text.index[unparsed][np.unique(codes, return_index=True)[1]]
        values = _parse_free_form(pd.Series(distinct, lines), order, zone)
        parsed[:, unparsed] = values.to_numpy()[codes].T
    return parsed


def _parse_iso_block(text: pd.Series, out: np.ndarray) -> None:
    """Fill the 2 × n `out` if `text` is all ISO 8601, all UTC or all naive; else with NaN."""
    in_utc = bool(text.str.endswith("Z").all() or text.str.endswith("+00:00").all())
    out[:] = np.nan
    with contextlib.suppress(pa.ArrowInvalid):
        times = pc.cast(pa.array(text), pa.timestamp("us", "UTC" if in_utc else None))
        out[0] = times.cast(pa.int64()).to_numpy(zero_copy_only=False) // 1_000_000
        out[1] = 0 if in_utc else np.nan


def _parse_free_form(raw: pd.Series, order: DateOrder | None, zone: str | None) -> pd.DataFrame:
    text = raw.str.strip()
    if not is_ascii(text).all():
        text = text.str.normalize("NFKC").str.replace("−", "-")
    text = text.str.upper().str.replace(r"\s\s+", " ", regex=True)
    for pattern, replacement in (_SUBSTITUTIONS | _build_zone_substitutions(zone)).items():
        text = text.str.replace(pattern, replacement, regex=True)
    numbers = parse_numbers(text.str.replace(",", "."))
    rounded = text[numbers.notna()].str.fullmatch(_ROUNDED_NUMBER).sum() > len(text) / 2
    parsed = _parse_numeric_times(numbers * np.nan if rounded else numbers)
    if (is_text := numbers.isna()).any():
        parsed[is_text] = _parse_date_and_clock(text[is_text], order)
    return parsed


def _build_zone_substitutions(zone: str | None) -> dict[str, str]:
    """Map the ambiguous abbreviations of `zone`, such as CST or BST, to its offsets."""
    seasons = [datetime(2020, month, 1, tzinfo=find_time_zone(zone)) for month in (1, 7) if zone]
    return {
        rf" {season:%Z}\b": f" {season:%z}"
        for season in seasons
        if f"{season:%Z}".isalpha() and f"{season:%Z}" not in ZONE_HOURS
    }


def _parse_numeric_times(numbers: pd.Series) -> pd.DataFrame:
    """Parse spreadsheet serial days, or Unix seconds to nanoseconds, by their magnitude."""
    serial_days = numbers.where(numbers.between(*_SERIAL_DAYS))
    wall = (serial_days * SECONDS_PER_DAY).round() + _SPREADSHEET_EPOCH
    explicit = pd.Series(np.nan, numbers.index)
    for per_second in (1, 1e3, 1e6, 1e9):
        in_range = (numbers / per_second).between(1e8, _MAX_SECONDS)
        wall[in_range], explicit[in_range] = numbers[in_range] // per_second, 0
    return pd.DataFrame({"wall": wall, "explicit": explicit})


def _parse_date_and_clock(text: pd.Series, order: DateOrder | None) -> pd.DataFrame:
    parts = extract_groups(
        text, rf"^(?:(?P<before>.*?)(?:T|,? AT |[ ,_]+))?{_CLOCK}(?P<after>[ ,].*)?$"
    )
    has_clock = parts["hour"] != ""
    dates = (parts["before"] + parts["after"]).where(has_clock, text).str.strip(" ,-")
    distinct = dates.drop_duplicates()
    days = parse_dates(distinct, order).set_axis(distinct).reindex(dates).set_axis(text.index)

    hour, minute, second = (
        map_distinct(parts[name], parse_numbers).fillna(0) for name in ("hour", "minute", "second")
    )
    is_12_hour = parts["half"] != ""
    valid = (hour <= np.where(is_12_hour, 12, 24)) & (minute < 60) & (second <= 60)
    valid &= (hour < 24) | (minute + second == 0)
    hour = hour.mask(is_12_hour, hour % 12 + 12 * (parts["half"] == "P"))
    zone_hours = map_distinct(parts["zone"], lambda zones: zones.map(ZONE_HOURS).astype(float))
    explicit = map_distinct(parts["offset"], parse_clock_offsets).fillna(zone_hours * 60)
    valid &= ~(explicit.abs() > MAX_OFFSET_MINUTES)
    wall = (days + hour * 3600 + minute * 60 + second).where(valid)
    return pd.DataFrame({"wall": wall, "explicit": explicit})
