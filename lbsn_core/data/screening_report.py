"""Sentences that report what screening quarantined."""

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import ISOLATED_DATE, SHARED_ID
from lbsn_core.utils.formatting import format_count, join_names

_MAX_LISTED_IDS = 5


def count_quarantined(dataset: Dataset, reason: str) -> int:
    """Return the number of check-ins in quarantine for `reason`."""
    return int((dataset.quarantine.checkins["reason"] == reason).sum()) if dataset.quarantine else 0


def list_isolated_dates(dataset: Dataset) -> list[str]:
    """Return the distinct local dates of the isolated check-ins, ascending, as YYYY-MM-DD."""
    if not dataset.quarantine or "times" not in dataset.features:
        return []
    rows = dataset.quarantine.select_checkins(ISOLATED_DATE)
    offsets = pd.to_timedelta(rows.get("utc_offset", 0), unit="min")
    return sorted(map(str, (rows["time"] + offsets).dt.date.unique()))


def describe_isolated_dates(dataset: Dataset) -> str | None:
    """Return a sentence on the isolated dates, or None if there is none."""
    if not (count := count_quarantined(dataset, ISOLATED_DATE)):
        return None
    return (
        f"Isolated dates: {format_count(count, 'check-in')} far from the rest "
        f"({join_names(list_isolated_dates(dataset))}), left out of every result and chart."
    )


def describe_shared_ids(dataset: Dataset) -> str | None:
    """Return a sentence on the shared ids, or None if there is none."""
    if not (dataset.quarantine and (shared := dataset.screening.shared)):
        return None
    names = [f"{user_id!r} ({evidence})" for user_id, evidence in shared.items()]
    checkins = format_count(count_quarantined(dataset, SHARED_ID), "check-in")
    return (
        f"Shared {'id' if len(names) == 1 else 'ids'}: {join_names(names, _MAX_LISTED_IDS)}. "
        f"Counted as anonymous trade ({checkins}), and left out of lists, ties and models."
    )


def describe_quarantine(dataset: Dataset) -> list[str]:
    """Return a sentence for each kind of finding."""
    return list(filter(None, [describe_isolated_dates(dataset), describe_shared_ids(dataset)]))
