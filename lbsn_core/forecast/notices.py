"""Sentences for users on collection gaps and on an unusual recent check-in rate."""

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.forecast.pace import SHIFT_WINDOW_DAYS, Pace, RateShift
from lbsn_core.utils.formatting import format_count, join_names


def list_pace_notices(dataset: Dataset) -> list[str]:
    """Describe the gaps that ended within `SHIFT_WINDOW_DAYS`, and the latest rate shift.

    The check-in times must not all be equal.
    """
    pace, last_time = Pace.from_seconds(dataset.seconds), dataset.local_times.iloc[-1]

    def format_date(day_index: int) -> str:
        time = last_time - pd.Timedelta(days=day_index)
        return f"{time.day} {time:%B %Y}"

    notices = []
    periods = [
        f"from {format_date(stop - 1)} to {format_date(start)} ({stop - start:,} days)"
        for start, stop in pace.gaps[::-1]
        if start < SHIFT_WINDOW_DAYS
    ]
    if periods:
        notices.append(
            f"There are few or no check-ins {join_names(periods)}. The forecast takes "
            f"{'this as a gap' if len(periods) == 1 else 'these as gaps'} in the records, and "
            "expects the pace of the other days."
        )
    if pace.shift:
        notices.append(_describe_shift(pace.shift))
    return notices


def _describe_shift(shift: RateShift) -> str:
    period = "day" if shift.days == 1 else format_count(shift.days, "day")
    size = f"{shift.ratio:.0%} of" if shift.ratio < 1 else f"{shift.ratio:.1f} times"
    if not shift.is_temporary:
        response = "The forecast leans on the recent pace, but the totals are less sure than usual."
    elif shift.ratio < 1:
        response = (
            "The forecast takes the latest records as incomplete, and expects the earlier pace. "
            "If the fall is real and lasts, the totals are too high."
        )
    else:
        response = (
            "The forecast takes this as a passing peak, and expects the earlier pace. "
            "If the rise lasts, the totals are too low."
        )
    return f"Check-ins in the last {period} ran at {size} the pace before. {response}"
