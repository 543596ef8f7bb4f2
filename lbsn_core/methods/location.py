"""Distance as a predictor: section 4.2 of "Link prediction in Foursquare network"."""

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_distance_km, convert_to_unit_vectors
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import round_scores


class Location(Method):
    name = "location"
    title = "Location"
    summary = "How close a venue is to the average place of a user's check-ins."
    family = "metadata"
    needs = ("coordinates",)
    revision = 2
    min_revision = 1

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return LocationModel(dataset)


class LocationModel(Model):
    """Scores 1 / (1 + km from the centroid of the user's check-ins), or 0 without coordinates."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.lat, self.lon = dataset.venues[["lat", "lon"]].to_numpy().T
        # Averaged on the sphere, so that both sides of the 180th meridian are neighbours.
        points = convert_to_unit_vectors(self.lat, self.lon)
        located = np.isfinite(points).all(axis=1)
        sums = dataset.visits @ np.where(located[:, None], points, 0)
        sums[dataset.visited @ located == 0] = np.nan
        x, y, z = sums.T
        self.user_lat = np.degrees(np.arctan2(z, np.hypot(x, y)))
        self.user_lon = np.degrees(np.arctan2(y, x))

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self.pair_scores(users[:, None], venues)

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        centre = self.user_lat[users], self.user_lon[users]
        distances_km = compute_distance_km(*centre, self.lat[venues], self.lon[venues])
        return round_scores(np.nan_to_num(1 / (1 + distances_km)))
