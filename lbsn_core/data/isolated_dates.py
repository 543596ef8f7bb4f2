"""Detection of isolated dates: a few check-ins that a long gap separates from the bulk."""

import math

import numpy as np

from lbsn_core.utils.arrays import Indices

# The start (inclusive) and end (exclusive), in Unix seconds.
type Period = tuple[int, int]

_SECONDS_PER_DAY = 86_400
MIN_CHECKINS = 10
# A gap is long from 30 days or, in shorter data, from the data's own span, but never below 7.
_LONG_GAP_DAYS, _MIN_GAP_DAYS = 30, 7
# From this length, a gap is no part of a slow start or a sparse tail beside dense data.
_MAX_TAIL_GAP_DAYS = 180
# From this length, a gap is no seasonal closure, so larger groups beyond it are isolated too.
_MAX_CLOSURE_DAYS = 5 * 365
# The number of active days from which the spacing on one side of a gap is estimated.
_WINDOW_DAYS = 5


def count_by_day(seconds: Indices) -> tuple[Indices, Indices]:
    """Return the UTC day numbers that occur in the ascending `seconds`, and their counts."""
    days = np.arange(seconds[0] // _SECONDS_PER_DAY, seconds[-1] // _SECONDS_PER_DAY + 2)
    counts = np.diff(np.searchsorted(seconds, days * _SECONDS_PER_DAY))
    return days[:-1][counts > 0], counts[counts > 0]


def find_bulk_period(seconds: Indices) -> Period | None:
    """Return the period of the ascending `seconds` without isolated dates, or None if none is.

    Both ends are trimmed until neither changes, so an outer date cannot mask an inner one, and the
    rows within the result have no isolated date.
    """
    if len(seconds) < MIN_CHECKINS:
        return None
    days, counts = count_by_day(seconds)
    day_count = len(days)
    while counts.sum() >= MIN_CHECKINS:
        if late := _count_trailing_isolated_days(days, counts):
            days, counts = days[:-late], counts[:-late]
        elif early := _count_trailing_isolated_days(-days[::-1], counts[::-1]):
            days, counts = days[early:], counts[early:]
        else:
            break
    if len(days) == day_count:
        return None
    return int(days[0]) * _SECONDS_PER_DAY, int(days[-1] + 1) * _SECONDS_PER_DAY


def _count_trailing_isolated_days(days: Indices, counts: Indices) -> int:
    """Return how many of the last active `days` lie beyond the outermost isolating gap, or 0."""
    gaps, cumulative = np.diff(days), np.cumsum(counts)
    total = int(cumulative[-1])
    outer_counts = total - cumulative[:-1]  # The rows after each gap.
    max_isolated = max(min(5, total // 10), math.sqrt(total) / 3)
    low, high = np.searchsorted(cumulative, [total / 4, total * 3 / 4])
    typical_gap = float(np.median(gaps[low:high])) if high > low else 0
    bulk_span = 2 * (days[high] - days[low])
    min_gap = max(np.clip(bulk_span, _MIN_GAP_DAYS, _LONG_GAP_DAYS), 10 * typical_gap)
    # A closure with much data beyond it says nothing about the spacing of dates.
    max_spacing = max(_LONG_GAP_DAYS, 3 * typical_gap)
    spacing = np.where(outer_counts > max_isolated, np.minimum(gaps, max_spacing), gaps)

    for index in np.flatnonzero((gaps >= min_gap) & (outer_counts <= total / 3))[::-1]:
        gap, outer_count, outer_gaps = gaps[index], outer_counts[index], gaps[index + 1 :]
        if gap <= 2 * spacing[max(0, index - _WINDOW_DAYS) : index].sum():
            continue  # The dates before the gap are about as sparse.
        if gap >= _MAX_CLOSURE_DAYS:
            # A placeholder such as 1970-01-01 can fill many rows, but only a few days.
            is_isolated = outer_count <= max(max_isolated, total / 20) or len(outer_gaps) < 3
        elif outer_count > max_isolated or _is_season(outer_count, outer_gaps, typical_gap):
            is_isolated = False
        else:
            starts = np.searchsorted(cumulative, cumulative[index] - np.array([total / 100, 20]))
            fade_days = ((days[index] - days[starts]) * [1, 2]).max()
            is_isolated = not _is_tail(gap, fade_days, outer_gaps)
        if is_isolated:
            return len(outer_gaps) + 1
    return 0


def _is_season(row_count: int, gaps: Indices, typical_gap: float) -> bool:
    """Return whether `row_count` rows, on days `gaps` apart, are sustained as the bulk's are."""
    is_sustained = row_count > MIN_CHECKINS and len(gaps) + 1 >= _WINDOW_DAYS
    return is_sustained and bool(np.median(gaps) <= 3 * max(1, typical_gap))


def _is_tail(gap: int, fade_days: int, outer_gaps: Indices) -> bool:
    """Return whether `gap` belongs to a sparse tail.

    `fade_days` is the span of the last 1% of rows before it or, if longer, twice that of the last
    20 rows. `outer_gaps` are the gaps after it.
    """
    has_like_gaps = len(outer_gaps) + 1 >= _WINDOW_DAYS and gap <= 5 * np.median(outer_gaps)
    return bool(gap < _MAX_TAIL_GAP_DAYS and (gap <= fade_days or has_like_gaps))
