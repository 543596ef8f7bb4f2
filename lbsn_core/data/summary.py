"""Summary statistics of a dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import ISOLATED_DATE, SHARED_ID
from lbsn_core.data.schema import Feature
from lbsn_core.data.screening_report import count_quarantined

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MISSING_FEATURE_MESSAGES: dict[Feature, str] = {
    "friendships": "No friendships: customers can be ranked, but propagators cannot.",
    "times": "No times: there are no backtests, forecasts or charts over time.",
    "coordinates": "No coordinates: there are no maps, and no methods that use distance.",
    "categories": "No categories: nothing can be filtered or compared by type of venue.",
}


@dataclass(frozen=True)
class Summary:
    """Counts and ranges of a dataset.

    `checkins` includes `anonymous_checkins` (those of shared ids), and nothing else includes
    `isolated_checkins`. `venues`, `categories` and `bounds` (south, west, north, east) cover
    visited venues only. `first` and `last` are ISO 8601 times in UTC.
    """

    users: int
    venues: int
    checkins: int
    friendships: int
    directed: bool
    ties_inferred: bool
    first: str | None
    last: str | None
    categories: list[str]
    bounds: list[float] | None
    anonymous_checkins: int
    isolated_checkins: int


def summarise_dataset(dataset: Dataset) -> Summary:
    trade = dataset.trade.checkins
    venues = dataset.venues[np.bincount(trade["venue"], minlength=dataset.n_venues) > 0]
    points = venues[["lat", "lon"]].dropna()
    times = trade.get("time")
    return Summary(
        users=dataset.n_users,
        venues=len(venues),
        checkins=len(trade),
        friendships=len(dataset.ties),
        directed=dataset.directed,
        ties_inferred=dataset.ties_inferred,
        first=None if times is None else times.iloc[0].isoformat(),
        last=None if times is None else times.iloc[-1].isoformat(),
        categories=sorted(venues["category"].dropna().unique()),
        bounds=None if points.empty else [*points.min(), *points.max()],
        anonymous_checkins=count_quarantined(dataset, SHARED_ID),
        isolated_checkins=count_quarantined(dataset, ISOLATED_DATE),
    )


def describe_missing_features(dataset: Dataset) -> list[str]:
    """Return, for each absent feature, a sentence on what is unavailable without it."""
    features = dataset.features
    return [text for feature, text in MISSING_FEATURE_MESSAGES.items() if feature not in features]


def count_by_weekday_and_hour(local_times: pd.Series) -> pd.DataFrame:
    """Return the 7 × 24 counts of `local_times` by weekday (from Monday) and hour."""
    slots = (local_times.dt.day_of_week * 24 + local_times.dt.hour).to_numpy(int)
    return pd.DataFrame(np.bincount(slots, minlength=7 * 24).reshape(7, 24), index=WEEKDAYS)
