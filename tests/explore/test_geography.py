import numpy as np
import pandas as pd
import pytest
from scipy.spatial import Delaunay

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.explore.geography import aggregate_tie_arcs, bin_hexagons, find_areas, find_cities


def sample_coordinates(lat, lon, count, spread=0.05, seed=0):
    offsets = np.random.default_rng(seed).normal(0, spread, (count, 2))
    return pd.DataFrame(offsets + np.array([lat, lon]), columns=["lat", "lon"])


def test_cities_are_ordered_by_total_checkins():
    missing = pd.DataFrame({"lat": [np.nan], "lon": [np.nan]})
    venues = pd.concat(
        [sample_coordinates(35.7, 139.7, 300), sample_coordinates(30.3, -97.7, 1), missing]
    )
    tokyo, austin = find_cities(venues, np.r_[np.ones(300, int), 100, 5000])
    assert (tokyo.share, austin.share) == (0.75, 0.25)
    assert tokyo.contains(venues).tolist() == [True] * 300 + [False] * 2


def test_each_hexagon_sums_the_weights_inside_its_outline():
    coordinates = sample_coordinates(52, -2, 500, 0.01)
    weights = np.random.default_rng(1).integers(1, 9, 500)
    cells, points = bin_hexagons(coordinates, weights, 0.5), coordinates[["lon", "lat"]]
    masks = (Delaunay(outline).find_simplex(points) >= 0 for outline in cells["outline"])
    expected = [weights[mask].sum() for mask in masks]
    assert cells["weight"].tolist() == expected and sum(expected) == weights.sum()


@pytest.mark.parametrize("radius_km", [0.076, 1.4, 26, 480])
@pytest.mark.parametrize(("lat", "lon"), [(3, 101), (64, -22), (-17, 180), (-17, -179.9999)])
def test_hexagon_outlines_have_the_radius_and_do_not_wrap(lat, lon, radius_km):
    cell = bin_hexagons(pd.DataFrame({"lat": [lat], "lon": [lon]}), np.ones(1), radius_km).iloc[0]
    corner_lon, corner_lat = cell["outline"].T
    radii = compute_distance_km(corner_lat, corner_lon, cell["lat"], cell["lon"])
    assert radii.mean() == pytest.approx(radius_km, rel=0.25)
    assert np.ptp(corner_lon) < 30


def test_hexagons_skip_missing_coordinates_and_zero_weights():
    coordinates = pd.DataFrame({"lat": [np.nan, 10], "lon": [np.nan, 10]})
    assert bin_hexagons(coordinates, np.array([3, 0]), 1).empty


def test_areas_match_separated_clusters():
    venues = pd.concat([sample_coordinates(10, 10, 4, 0.001), sample_coordinates(10, 11, 2, 0.001)])
    venues.index = list("abcdef")
    checkins = pd.DataFrame({"user": list("uuuuuuvv"), "venue": list("abcdefcg")})
    dataset = Dataset.from_tables(checkins, venues=venues)
    areas = find_areas(dataset, 2)
    assert areas.assign_points(dataset.venues).tolist() == [0, 0, 0, 0, 1, 1, -1]
    assert areas.top_venues.tolist() == [2, 4]


def test_arcs_merge_ties_and_drop_zero_lengths():
    centres = pd.DataFrame({"lat": [1, 2, 2, 1, np.nan], "lon": [5, 6, 6, 5, np.nan]})
    arcs = aggregate_tie_arcs(centres, np.zeros(4, int), np.arange(1, 5))
    assert arcs.to_numpy().tolist() == [[1, 5, 2, 6, 2]]
