"""A clean synthetic city, and copies of its tables with isolated dates or a shared id."""

from functools import cache

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.synthetic import City
from lbsn_core.io.archive import export_tables

GUEST_ROW_COUNT = 2000  # 40% of the rows.


@cache
def build_clean_dataset():
    return City(users=120, venues=40, checkins=3000).generate_dataset()


def get_clean_tables():
    """Return the check-ins, friends and venues, as `lbsn.read` takes them."""
    tables = export_tables(build_clean_dataset())
    checkins = tables["checkins"].astype({"user": "str", "venue": "str"})
    return checkins, tables["friends"].astype("str"), tables["venues"]


def add_dated_rows(checkins, *times, **columns):
    """Append a copy of the last row for each of `times`, with any other `columns` replaced."""
    rows = checkins.iloc[[-1] * len(times)].assign(time=pd.to_datetime(times, utc=True), **columns)
    return pd.concat([checkins, rows], ignore_index=True)


def add_guest_rows(checkins, user_id="GUEST", row_count=GUEST_ROW_COUNT):
    """Append rows of `user_id`, each at the venue and time of a random clean row."""
    clean_count = len(build_clean_dataset().checkins)
    rows = checkins.iloc[np.random.default_rng(0).integers(clean_count, size=row_count)]
    return pd.concat([checkins, rows.assign(user=user_id)], ignore_index=True)


def get_dirty_tables():
    """Return tables with both faults, and a user, a venue and ties that only those rows have."""
    checkins, friends, venues = get_clean_tables()
    checkins = add_guest_rows(add_dated_rows(checkins, "2025-12-30"))
    checkins = add_dated_rows(checkins, "2000-01-01", user="a tester", venue="a test till")
    checkins = add_dated_rows(checkins, "1970-01-02", user="GUEST", venue=checkins["venue"][0])
    ties = pd.DataFrame({"user": ["GUEST", "a tester"], "friend": checkins["user"][0]})
    return checkins, pd.concat([friends, ties]), venues


def build_dataset(checkins, friends=None, venues=None, **overrides):
    venues = None if venues is None else venues.set_index("venue")
    return Dataset.from_tables(checkins, friends, venues, **overrides)
