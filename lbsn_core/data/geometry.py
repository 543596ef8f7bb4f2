"""Spherical distances, and users' approximate positions."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lbsn_core.utils.arrays import Floats, Indices

if TYPE_CHECKING:
    from lbsn_core.data.dataset import Dataset

EARTH_RADIUS_KM = 6371.0
# About 550 m of latitude, so that a user with one check-in is not located at its address.
CENTRE_GRID_DEGREES = 0.005


def compute_distance_km(lat: Floats, lon: Floats, other_lat: Floats, other_lon: Floats) -> Floats:
    """Return great-circle distances between points in degrees. The arguments broadcast."""
    lat, lon, other_lat, other_lon = map(np.radians, (lat, lon, other_lat, other_lon))
    haversine = np.sin((lat - other_lat) / 2) ** 2
    haversine = haversine + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def convert_to_unit_vectors(lat: Floats, lon: Floats) -> Floats:
    """Return n × 3 points on the unit sphere, which have no seam at the poles or the date line."""
    lat, lon = np.radians(lat), np.radians(lon)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def compute_coarse_centres(dataset: Dataset, users: Indices | None = None) -> pd.DataFrame:
    """Return the median `lat` and `lon` of each user's venues, rounded to the grid.

    There is one row per index in `users` (default: all), NaN if no visited venue has coordinates.
    """
    visited = dataset.visited if users is None else dataset.visited[users]
    rows, venues = visited.nonzero()
    points = pd.DataFrame(dataset.venues[["lat", "lon"]].to_numpy()[venues], columns=["lat", "lon"])
    medians = points.groupby(rows).median().reindex(range(visited.shape[0]))
    return ((medians / CENTRE_GRID_DEGREES).round() * CENTRE_GRID_DEGREES).round(3)
