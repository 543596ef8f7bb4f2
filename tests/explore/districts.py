"""A synthetic city of four districts, and embeddings whose structure is known."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset

DISTRICT_COUNT, DISTRICT_SIZE = 4, 24
# Of each user, and of each venue.
DISTRICTS = np.repeat(np.arange(DISTRICT_COUNT), DISTRICT_SIZE)
# Km north and east of the median venue, which is in no district.
OFFSETS_KM = np.array([(4, 0), (0, 6), (-8, 0), (0, -10)])
CATEGORIES = np.array(["Bar", "Gym", "Park", "Shop"])


def build_district_city(**venue_columns):
    """Return a city where users visit, and have friends in, their own district only.

    Venues have coordinates. `venue_columns` adds or replaces columns, with a row for each venue.
    """
    rng, indices = np.random.default_rng(0), np.arange(len(DISTRICTS))
    user_ids, venue_ids = (np.array([f"{prefix}{n:03}" for n in indices]) for prefix in "uv")

    def pair_within_districts(other_ids, steps):
        others = [DISTRICTS * DISTRICT_SIZE + (indices + step) % DISTRICT_SIZE for step in steps]
        return np.c_[np.tile(user_ids, len(steps)), other_ids[np.concatenate(others)]]

    checkins = pd.DataFrame(pair_within_districts(venue_ids, [0, 1, 5]), columns=["user", "venue"])
    friends = pd.DataFrame(pair_within_districts(user_ids, range(1, 9)), columns=["user", "friend"])
    lat, lon = (OFFSETS_KM[DISTRICTS] + rng.normal(0, 0.02, (len(indices), 2))).T / 111.2
    venues = pd.DataFrame({"lat": lat, "lon": lon} | venue_columns, venue_ids)
    return Dataset.from_tables(checkins, friends, venues)


def build_grouped_vectors(user_groups, venue_groups=DISTRICTS, seed=0):
    """Return 8-dimensional vectors in one tight cluster for each group, spaced on a circle."""
    groups = np.r_[user_groups, venue_groups]
    angles = 2 * np.pi * groups / (groups.max() + 1)
    vectors = np.random.default_rng(seed).normal(0, 0.08, (len(groups), 8))
    vectors[:, :2] += np.c_[np.cos(angles), np.sin(angles)]
    return vectors.astype(np.float32)
