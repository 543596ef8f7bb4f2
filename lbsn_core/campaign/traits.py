"""The categories, hours and areas that are over-represented in an audience's check-ins."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_venues
from lbsn_core.utils.arrays import Indices

# A statistic over fewer users could identify one of them.
MIN_GROUP_SIZE = 5
AREA_DEGREES = 0.015
_DAY_PARTS = np.repeat(["nights", "mornings", "afternoons", "evenings", "nights"], [5, 7, 5, 5, 2])
_MAX_TRAITS_PER_KIND = 3
_MIN_LIFT = 1.1
_MIN_EXCESS_SHARE = 0.005


def find_common_traits(dataset: Dataset, audience: Indices) -> pd.DataFrame:
    """Return the most over-represented traits of the users in `audience`.

    The columns are `kind` (tastes, hours, days or areas), `trait`, and the mean share of a user's
    check-ins that have the trait, in the `audience` and among `everyone`.
    """
    user, venue = (dataset.checkins[column].to_numpy() for column in ("user", "venue"))
    groupings = {}
    if "categories" in dataset.features:
        codes, names = pd.factorize(dataset.venues["category"])
        groupings["Tastes"] = codes[venue], np.asarray(names)
    if has_times_of_day(dataset):
        times = dataset.local_times.dt
        labels = [f"{days} {part}" for days in ("Weekday", "Weekend") for part in _DAY_PARTS]
        codes, names = pd.factorize(np.array(labels))
        hour = 24 * (times.day_of_week >= 5) + times.hour
        groupings["Hours" + get_time_zone_suffix(dataset)] = codes[hour], names
    elif "times" in dataset.features:
        is_weekend = (dataset.local_times.dt.day_of_week >= 5).to_numpy(int)
        groupings["Days"] = is_weekend, np.array(["Weekdays", "Weekends"])
    if "coordinates" in dataset.features:
        codes, names = _assign_areas(dataset)
        groupings["Areas"] = codes[venue], names

    # Each user's check-ins have a total weight of 1.
    weight, in_audience = 1 / np.bincount(user)[user], np.isin(user, audience)
    rows = []
    for kind, (codes, names) in groupings.items():
        valid = codes >= 0
        baseline = np.bincount(codes[valid], weight[valid], len(names)) / dataset.n_users
        valid &= in_audience
        share = np.bincount(codes[valid], weight[valid], len(names)) / max(len(audience), 1)
        pair_keys = pd.unique(user[valid].astype(np.int64) * len(names) + codes[valid])
        has_support = np.bincount(pair_keys % len(names), minlength=len(names)) >= MIN_GROUP_SIZE
        excess = (share - baseline) * (has_support & (share > _MIN_LIFT * baseline))
        for code in np.argsort(-excess, kind="stable")[:_MAX_TRAITS_PER_KIND]:
            if excess[code] > _MIN_EXCESS_SHARE:
                rows.append((kind, names[code], share[code], baseline[code]))
    return pd.DataFrame(rows, columns=["kind", "trait", "audience", "everyone"])


def has_times_of_day(dataset: Dataset) -> bool:
    """Return whether most check-ins have a time of day. A date alone is stored as midnight."""
    if "times" not in dataset.features:
        return False
    return bool((dataset.local_times != dataset.local_times.dt.normalize()).mean() > 0.5)


def get_time_zone_suffix(dataset: Dataset) -> str:
    """Return the suffix for headings about hours: " (UTC)", or "" if times are local."""
    return "" if "utc_offset" in dataset.checkins else " (UTC)"


def _assign_areas(dataset: Dataset) -> tuple[Indices, np.ndarray]:
    """Return each venue's grid cell code or -1, and the cells' names, after their top venues."""
    venues = dataset.venues
    row, column = (np.floor(venues[axis] / AREA_DEGREES) for axis in ("lat", "lon"))
    codes, _ = pd.factorize(row * (720 / AREA_DEGREES) + column)
    top_venues = pd.Series(dataset.visitor_counts).groupby(codes).idxmax().loc[0:].to_numpy()
    names = "Around " + label_venues(venues.iloc[top_venues]).to_numpy()
    # A venue with few visitors may be a home, so it must not name a cell.
    is_public = dataset.visitor_counts[top_venues] >= MIN_GROUP_SIZE
    return np.where((codes >= 0) & is_public[codes], codes, -1), names
