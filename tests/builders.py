"""Small datasets for tests."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset


def parse_dataset(checkins, friends="", directed=False):
    """Parse `checkins` like "ann:cafe bob:bar", a day apart, and `friends` like "ann-bob"."""
    table = pd.DataFrame([pair.split(":") for pair in checkins.split()], columns=["user", "venue"])
    table["time"] = pd.date_range("2020-01-01", periods=len(table), freq="D", tz="UTC")
    ties = pd.DataFrame([pair.split("-") for pair in friends.split()], columns=["user", "friend"])
    return Dataset.from_tables(table, ties, directed=directed)


def make_random_dataset(seed=0, users=60, venues=30, checkins=600, ties=120, directed=False):
    """Return a uniformly random dataset with times, ties, coordinates and categories."""
    rng = np.random.default_rng(seed)

    def sample_ids(prefix, count, size):
        return [f"{prefix}{index}" for index in rng.integers(count, size=size)]

    times = pd.to_datetime(1_600_000_000 + rng.integers(365 * 86_400, size=checkins), unit="s")
    pairs = {"user": sample_ids("u", users, checkins), "venue": sample_ids("v", venues, checkins)}
    table = pd.DataFrame(pairs | {"time": times})
    friends = pd.DataFrame(
        {"user": sample_ids("u", users, ties), "friend": sample_ids("u", users, ties)}
    )
    venue_table = pd.DataFrame(
        {
            "category": sample_ids("c", 4, venues),
            "lat": rng.uniform(40.7, 40.8, venues),
            "lon": rng.uniform(-74, -73.9, venues),
        },
        index=[f"v{index}" for index in range(venues)],
    )
    return Dataset.from_tables(table, friends, venue_table, directed=directed)
