"""Cities, areas, hexagonal bins and arcs, computed from coordinates."""

from dataclasses import dataclass
from itertools import repeat

import h3.api.basic_int as h3
import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import EARTH_RADIUS_KM, compute_distance_km, convert_to_unit_vectors
from lbsn_core.utils.arrays import Floats, Indices, Mask

CITY_RADIUS_KM = 50
_CANDIDATE_CELLS = 1500
_H3_EDGES_KM = np.array([h3.average_hexagon_edge_length(resolution) for resolution in range(16)])


@dataclass(frozen=True)
class City:
    """A disc of radius `CITY_RADIUS_KM`, and its `share` of the check-ins that have coordinates."""

    lat: float
    lon: float
    share: float

    def contains(self, coordinates: pd.DataFrame) -> Mask:
        """Return whether each row of `coordinates` (`lat` and `lon`, in degrees) is in the disc."""
        lat, lon = coordinates["lat"].to_numpy(), coordinates["lon"].to_numpy()
        distances = compute_distance_km(lat, lon, np.array(self.lat), np.array(self.lon))
        return distances <= CITY_RADIUS_KM


def find_cities(venues: pd.DataFrame, checkin_counts: Indices, max_cities: int = 20) -> list[City]:
    """Select the densest discs greedily, by descending share. `checkin_counts` is by venue."""
    rounded = venues[["lat", "lon"]].round(1).assign(checkins=checkin_counts)
    cells = rounded.groupby(["lat", "lon"], as_index=False).sum()
    total = max(1, cells["checkins"].sum())
    lat, lon, counts = cells.nlargest(_CANDIDATE_CELLS, "checkins").to_numpy().T
    distances = compute_distance_km(lat[:, None], lon[:, None], lat, lon)
    # The kernel decays with distance, so that a city is centred on its densest part.
    closeness = np.maximum(0, 1 - (distances / CITY_RADIUS_KM) ** 2)
    cities: list[City] = []
    while counts.any() and len(cities) < max_cities:
        centre = np.argmax(closeness @ counts * (counts > 0))
        inside = distances[centre] <= CITY_RADIUS_KM
        cities.append(City(lat[centre], lon[centre], counts[inside].sum() / total))
        counts = counts * ~inside
    return sorted(cities, key=lambda city: -city.share)


def bin_hexagons(coordinates: pd.DataFrame, weights: Indices, radius_km: float) -> pd.DataFrame:
    """Sum `weights` by H3 cell, skipping rows with no weight or no coordinates.

    Args:
        coordinates: `lat` and `lon` in degrees, with a row for each weight.
        radius_km: Selects the H3 resolution with the nearest mean edge length. Consecutive
            resolutions differ by a factor of √7.

    Returns:
        Each cell's centre `lat` and `lon`, `weight`, and `outline` as corners × [lon, lat].
    """
    resolution = int(np.abs(np.log(_H3_EDGES_KM / radius_km)).argmin())
    mask = (weights > 0) & coordinates["lat"].notna().to_numpy()
    lat, lon = coordinates[["lat", "lon"]].to_numpy()[mask].T.tolist()
    cells = np.fromiter(map(h3.latlng_to_cell, lat, lon, repeat(resolution)), np.int64)
    totals = pd.Series(weights[mask]).groupby(cells).sum()
    table = pd.DataFrame(map(h3.cell_to_latlng, totals.index), columns=["lat", "lon"])
    outlines = list(map(_compute_outline, totals.index, table["lon"], strict=True))
    return table.assign(weight=totals.to_numpy(), outline=outlines)


def _compute_outline(cell: int, centre_lon: float) -> Floats:
    # Longitudes are unwrapped, or a cell on the antimeridian would be drawn across the whole map.
    corners = h3.cell_to_boundary(cell)
    return np.array([(lon + 360 * round((centre_lon - lon) / 360), lat) for lat, lon in corners])


@dataclass(frozen=True)
class Areas:
    """Clusters of venues, by descending visitor count.

    Attributes:
        centres: Cartesian coordinates in km, as areas × 3.
        landmarks: The index of each area's most visited venue.
    """

    centres: Floats
    top_venues: Indices

    def assign_points(self, coordinates: pd.DataFrame) -> Indices:
        """Return the nearest area for each row of `coordinates`, or -1 where they are missing."""
        points = _convert_to_cartesian_km(coordinates)
        distances = ((points[:, None] - self.centres) ** 2).sum(axis=2)
        return np.where(np.isnan(points[:, 0]), -1, distances.argmin(axis=1))


def find_areas(dataset: Dataset, count: int) -> Areas:
    """Cluster the 20,000 most visited venues into at most `count` areas, by weighted k-means.

    Raises `InputError` if `dataset` has no coordinates.
    """
    from sklearn.cluster import KMeans

    dataset.require("coordinates", "Finding areas")
    located = np.flatnonzero(dataset.venues["lat"].notna())
    venues = located[np.argsort(-dataset.visitor_counts[located], kind="stable")[:20_000]]
    points = _convert_to_cartesian_km(dataset.venues.iloc[venues])
    weights = np.maximum(dataset.visitor_counts[venues], 0.01)
    kmeans = KMeans(min(count, len(np.unique(points, axis=0))), random_state=0)
    labels = kmeans.fit_predict(points, sample_weight=weights)
    used_labels, first_indices = np.unique(labels, return_index=True)
    order = np.argsort(-np.bincount(labels, weights)[used_labels], kind="stable")
    return Areas(kmeans.cluster_centers_[used_labels[order]], venues[first_indices[order]])


def _convert_to_cartesian_km(coordinates: pd.DataFrame) -> Floats:
    return EARTH_RADIUS_KM * convert_to_unit_vectors(*coordinates[["lat", "lon"]].to_numpy(float).T)


def aggregate_tie_arcs(centres: pd.DataFrame, users: Indices, friends: Indices) -> pd.DataFrame:
    """Count `ties` from `lat`, `lon` to `to_lat`, `to_lon`, in descending order.

    `users` and `friends` index the rows of `centres`. Ties with equal or missing ends are dropped.
    """
    coordinates = centres[["lat", "lon"]].to_numpy()
    columns = ["lat", "lon", "to_lat", "to_lon"]
    pairs = pd.DataFrame(np.hstack([coordinates[users], coordinates[friends]]), columns=columns)
    distinct = pairs[(coordinates[users] != coordinates[friends]).any(axis=1)]
    return distinct.value_counts().rename("ties").reset_index()
