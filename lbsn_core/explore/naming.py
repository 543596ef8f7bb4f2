"""Readable, distinct names for areas and other groups. No name contains an id."""

from collections.abc import Callable, Iterable
from itertools import count

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import EARTH_RADIUS_KM, convert_to_unit_vectors
from lbsn_core.explore.geography import CITY_RADIUS_KM, Areas, find_cities
from lbsn_core.utils.arrays import Floats, Indices, Mask

# Shortens a name from the dataset for display.
type Truncate = Callable[[str], str]

# Such as "17", "c126", "venue_17", a hexadecimal digest or a UUID; but not "Pier 17".
_CODE_PATTERN = r"[a-z]*[-_.:#]?\d[-_.\d]*|(?=.*\d)[-_a-z\d]{16,}|\s*"
_DIRECTIONS = [
    *("north", "north-east", "east", "south-east"),
    *("south", "south-west", "west", "north-west"),
]
# The radius of "Centre", as a fraction of the median distance of the city's venues from it.
_CENTRE_RADIUS = 0.25
# Venues are localised if the radius that holds `_SPREAD_QUANTILE` of them, around their centre, is
# under `_MAX_RELATIVE_SPREAD` of the radius that holds the same share of all venues.
_SPREAD_QUANTILE = 0.75
_MAX_RELATIVE_SPREAD = 0.6


def is_readable(names: pd.Series) -> Mask:
    """Return whether each of `names` is present and is not a code, such as "c126"."""
    is_code = names.fillna("").astype("str").str.fullmatch(_CODE_PATTERN, case=False)
    return ~is_code.to_numpy(bool)


def make_distinct(names: Iterable[str]) -> list[str]:
    """Return `names`, with " (2)", " (3)" and so on appended to repeats."""
    distinct: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
        distinct.append(next(candidate for candidate in numbered if candidate not in distinct))
    return distinct


class AreaNamer:
    """Names the location of a weighted set of venues. `dataset` must have coordinates."""

    def __init__(self, dataset: Dataset, truncate: Truncate = str) -> None:
        self.dataset, self.truncate = dataset, truncate
        coordinates = dataset.venues[["lat", "lon"]].to_numpy(float)
        self._points = EARTH_RADIUS_KM * convert_to_unit_vectors(*coordinates.T)
        self._is_located = ~np.isnan(self._points[:, 0])
        weights = dataset.visitor_counts + 1
        (city,) = find_cities(dataset.venues, weights, max_cities=1)
        city_weights = np.where(city.contains(dataset.venues), weights, 0.0)
        self._city_centre = self._find_centre(city_weights)
        self._city_radius_km = self._measure_spread(city_weights, self._city_centre)

    def is_localised(self, weights: Floats, baseline_weights: Floats) -> bool:
        """Return whether `weights` is much more compact than `baseline_weights`; both by venue."""
        if not weights[self._is_located].any():
            return False
        centre = self._find_centre(weights)
        baseline_spread = self._measure_spread(baseline_weights, centre, _SPREAD_QUANTILE)
        spread = self._measure_spread(weights, centre, _SPREAD_QUANTILE)
        return spread < _MAX_RELATIVE_SPREAD * baseline_spread

    def is_outlying(self, weights: Floats, baseline_weights: Floats) -> bool:
        """Return whether `weights` is much further from the city's centre than the baseline."""
        if not weights[self._is_located].any():
            return False
        baseline_spread = self._measure_spread(baseline_weights, self._city_centre)
        spread = self._measure_spread(weights, self._city_centre)
        return baseline_spread < _MAX_RELATIVE_SPREAD * spread

    def name_area(self, weights: Floats) -> str:
        """Return "Near" a central, named venue, or else a bearing such as "3 km north-east".

        `weights` is by venue, and must be positive for some venue with coordinates.
        """
        centre, venues = self._find_centre(weights), self._select_venues(weights)
        distances = np.linalg.norm(self._points[venues] - centre, axis=1)
        central = venues[distances <= self._measure_spread(weights, centre)]
        names = self.dataset.venues["name"].iloc[central]
        is_named = is_readable(names) & (names != names.index).to_numpy()
        if not is_named.any():
            return self._describe_bearing(centre)
        landmark = np.argmax(np.where(is_named, self.dataset.visitor_counts[central], -1))
        return f"Near {self.truncate(names.iloc[landmark])}"

    def _describe_bearing(self, point: Floats) -> str:
        """Describe the Cartesian `point` from the busiest city's centre, or by its coordinates."""
        offset = point - self._city_centre
        distance_km = float(np.linalg.norm(offset))
        if distance_km <= _CENTRE_RADIUS * self._city_radius_km:
            return "Centre"
        if distance_km > CITY_RADIUS_KM:
            x, y, z = point
            lat, lon = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
            return f"{abs(lat):.2f}°{'NS'[int(lat < 0)]} {abs(lon):.2f}°{'EW'[int(lon < 0)]}"
        east = np.cross([0, 0, 1], self._city_centre)
        north = np.cross(self._city_centre / EARTH_RADIUS_KM, east)
        octant = round(float(np.arctan2(offset @ east, offset @ north)) / (np.pi / 4))
        return f"{round(distance_km, int(distance_km < 3)):g} km {_DIRECTIONS[octant]}"

    def _select_venues(self, weights: Floats) -> Indices:
        return np.flatnonzero(self._is_located & (weights > 0))

    def _find_centre(self, weights: Floats) -> Floats:
        """Return the weighted median of each Cartesian coordinate, in km."""
        venues = self._select_venues(weights)
        return _compute_weighted_quantile(self._points[venues], weights[venues], 0.5)

    def _measure_spread(self, weights: Floats, centre: Floats, quantile: float = 0.5) -> float:
        """Return the weighted `quantile` of the distances from `centre`, in km."""
        venues = self._select_venues(weights)
        distances = np.linalg.norm(self._points[venues] - centre, axis=1)
        return float(_compute_weighted_quantile(distances, weights[venues], quantile))


def name_areas(dataset: Dataset, areas: Areas, truncate: Truncate = str) -> list[str]:
    """Return a distinct name for each of `areas`, which were found in `dataset`."""
    namer, assignments = AreaNamer(dataset, truncate), areas.assign_points(dataset.venues)
    weights = dataset.visitor_counts + 0.01
    return make_distinct(
        namer.name_area(weights * (assignments == area)) for area in range(len(areas.centres))
    )


def _compute_weighted_quantile(values: Floats, weights: Floats, quantile: float) -> Floats:
    return np.quantile(values, quantile, axis=0, weights=weights, method="inverted_cdf")
