"""Check-in counts by period and category, and degree distributions."""

from datetime import date

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Indices, Mask

# Each timeline unit, its pandas frequency, and the maximum span in days for which it is used.
_UNITS = (("day", "D", 120), ("week", "W-MON", 1500), ("month", "MS", 7500), ("year", "YS", np.inf))


def count_by_period(local_times: pd.Series) -> pd.Series:
    """Return check-in counts by period start. The name is the unit: day, week, month or year."""
    days = local_times.dt.floor("D").value_counts().sort_index()
    span = (days.index[-1].date() - days.index[0].date()).days
    unit, frequency = next((unit, code) for unit, code, max_days in _UNITS if span <= max_days)
    return days.resample(frequency, label="left", closed="left").sum().rename(unit)


def get_date_range(dataset: Dataset) -> tuple[date, date]:
    """Return the local dates of the first and last check-in, anonymous or not."""
    times = dataset.trade.local_times
    return times.min().date(), times.max().date()


def count_checkins(dataset: Dataset, kind: str, mask: Mask | slice = slice(None)) -> Indices:
    """Count the check-ins that `mask` selects by index of `kind`, which is "user" or "venue"."""
    size = dataset.n_users if kind == "user" else dataset.n_venues
    return np.bincount(dataset.checkins[kind].to_numpy()[mask], minlength=size)


def count_by_category(dataset: Dataset) -> pd.Series:
    """Return check-in counts by category, with anonymous trade, in descending order."""
    counts = pd.Series(count_checkins(dataset.trade, "venue"), dataset.venues.index)
    totals = counts.groupby(dataset.venues["category"]).sum()
    return totals.sort_values(ascending=False, kind="stable")


def compute_degrees(dataset: Dataset) -> dict[str, Indices]:
    """Return each user's `venues` and `followers`, and each visited venue's `visitors`, counted."""
    return {
        "venues": np.diff(dataset.visited.indptr),
        "visitors": dataset.visitor_counts[dataset.visitor_counts > 0],
        "followers": dataset.follower_counts,
    }


def compute_survival_shares(counts: Indices) -> pd.Series:
    """Return, for each positive value in `counts`, the share of `counts` that are at least it."""
    values, frequencies = np.unique(counts, return_counts=True)
    shares = pd.Series(frequencies[::-1].cumsum()[::-1] / len(counts), values)
    return shares[values > 0]
