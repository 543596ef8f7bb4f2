"""The period in which visits count towards a campaign, and how much of it a dataset covers.

A campaign's clock is the data's, not the machine's, so a historical export behaves as a live one.
"""

from dataclasses import dataclass
from datetime import UTC, date, timedelta, timezone

import pandas as pd

from lbsn_core.data.dataset import Dataset

_DAY = pd.Timedelta(days=1)
# From this horizon, a check-in at any hour shows that the data covers that whole day.
_MIN_DAYS_FOR_WHOLE_DAY_COVERAGE = 2


@dataclass(frozen=True)
class Window:
    """`days` days from `start`, inclusive of `start`. `days` is 0 for data without times."""

    start: pd.Timestamp
    days: float

    @classmethod
    def create(cls, dataset: Dataset, days: float | None, launch_date: date | None) -> Window:
        """Return the window that starts on `launch_date`, but not before the data ends."""
        start = find_data_end(dataset)
        if launch_date:
            start = max(start, pd.Timestamp(launch_date, tz=start.tz))
        return cls(start, days or 0)

    @property
    def end(self) -> pd.Timestamp:
        return self.start + timedelta(days=self.days)

    def count_covered_days(self, dataset: Dataset) -> float:
        """Return how many of `days` lie before the end of `dataset`."""
        if "times" not in dataset.features or (last := find_last_time(dataset)) < self.start:
            return 0
        if self.days >= _MIN_DAYS_FOR_WHOLE_DAY_COVERAGE:
            last = last.normalize() + _DAY
        return min((max(last, find_data_end(dataset)) - self.start) / _DAY, self.days)


def find_last_time(dataset: Dataset) -> pd.Timestamp:
    """Return the time of the last check-in, at its own offset from UTC. Requires times."""
    checkins = dataset.checkins
    offset = int(checkins["utc_offset"].iloc[-1]) if "utc_offset" in checkins else 0
    return checkins["time"].iloc[-1].tz_convert(timezone(timedelta(minutes=offset)))


def find_data_end(dataset: Dataset) -> pd.Timestamp:
    """Return the first instant after the data: the present, if it has no times.

    A last check-in at local midnight is taken as a date, which stands for that whole day.
    """
    if "times" not in dataset.features:
        return pd.Timestamp.now(UTC).floor("s")
    last = find_last_time(dataset)
    has_dates_only = last == last.normalize() and (dataset.local_times[-100:].dt.hour == 0).all()
    return last + (_DAY if has_dates_only else pd.Timedelta(seconds=1))


def format_date(time: pd.Timestamp) -> str:
    """Return the local date of `time`, such as "3 March 2025"."""
    return f"{time.day} {time:%B %Y}"
