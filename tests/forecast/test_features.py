from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.forecast import graphs
from lbsn_core.forecast.affinities import UserBasedFeatures
from lbsn_core.forecast.examples import ExampleGenerator, make_random_masks
from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.geography import GeographicFeatures
from lbsn_core.forecast.history import History
from lbsn_core.forecast.neighbourhoods import NeighbourhoodFeatures
from lbsn_core.forecast.paths import PairBatch
from tests.builders import make_random_dataset, parse_dataset


@pytest.fixture(scope="module")
def dataset():
    return make_random_dataset()


def build_all_pairs(dataset):
    venues, users = np.indices((dataset.n_venues, dataset.n_users))
    return PairBatch.from_sorted(users.ravel(), venues.ravel())


def test_history_columns_match_a_worked_example():
    history = History(parse_dataset("ann:cafe bob:cafe ann:bar ann:cafe"), daily_checkins=0.5)
    # The pairs are ann:bar, ann:cafe and bob:cafe. Check-ins are two activity days apart.
    assert history.pairs["visits"].tolist() == [1, 2, 1]
    assert history.pairs["visits 2"] == pytest.approx([1 / 2, 1 / 8 + 1, 1 / 4])
    assert history.pairs["span"].tolist() == [0, 6, 0]
    assert history.users["pairs"].tolist() == [2, 1]
    assert history.venues["since last"].tolist() == [2.5, 0.5]


def test_a_gap_in_collection_does_not_change_ages(dataset):
    gap = pd.to_timedelta(200 * (np.arange(len(dataset.checkins)) > 500), unit="D").as_unit("s")
    gapped = replace(dataset, checkins=dataset.checkins.assign(time=dataset.checkins["time"] + gap))
    for name in ("since last", "first visits 45"):
        assert History(gapped, 2).users[name] == pytest.approx(History(dataset, 2).users[name])


@pytest.mark.parametrize("directed", [False, True])
def test_friend_feature_counts_followed_visitors(directed):
    dataset = make_random_dataset(directed=directed)
    actual = UserBasedFeatures(History(dataset, 2))(build_all_pairs(dataset))["friends 0"]
    assert actual.tolist() == (dataset.follows @ dataset.visited).toarray().T.ravel().tolist()


@pytest.mark.parametrize("lon_shift", [0, 253.95])  # The second straddles the date line.
def test_proximity_feature_matches_great_circle_distances(dataset, lon_shift):
    lat = dataset.venues["lat"].to_numpy()
    lon = (dataset.venues["lon"].to_numpy() + lon_shift + 180) % 360 - 180
    dataset = replace(dataset, venues=dataset.venues.assign(lon=lon))
    kernel = (1 + (compute_distance_km(lat[:, None], lon[:, None], lat, lon) / 2.5) ** 2) ** -2
    visited = dataset.visited.toarray()
    sums = visited @ kernel
    expected = (sums / (sums.sum(0) / visited.sum()) + 1) / (visited.sum(1, keepdims=True) + 1)
    actual = GeographicFeatures(History(dataset, 2))(build_all_pairs(dataset))["within 2.5 0"]
    assert actual == pytest.approx(expected.T.ravel(), rel=0.01)


def test_nearest_venues_match_brute_force(dataset):
    venues = dataset.venues.assign(lat=dataset.venues["lat"][1:])
    dataset = replace(dataset, venues=venues).with_checkins(dataset.checkins["venue"] != 1)
    history = History(dataset, 2)
    features = NeighbourhoodFeatures(history, GeographicFeatures(history))
    lat, lon = venues[["lat", "lon"]].to_numpy().T
    distances = compute_distance_km(lat[:, None], lon[:, None], lat, lon)
    np.fill_diagonal(distances, np.nan)
    distances[:, 1] = np.nan  # An unvisited venue has neighbours, but is not one.
    category = venues["category"].to_numpy()
    for index, is_eligible in [
        (features.nearest, True),
        (features.nearest_in_category, category[:, None] == category),
    ]:
        ranks = pd.DataFrame(np.where(is_eligible, distances, np.nan)).rank(axis=1)
        actual = index.find_neighbours(np.arange(dataset.n_venues)).toarray()
        np.testing.assert_array_equal(actual, ranks <= index.count)


def test_four_first_visits_on_one_day_count_as_two():
    dataset = parse_dataset("ann:a ann:b ann:c ann:d bob:a")
    checkins = dataset.checkins.assign(time=dataset.checkins["time"][0])
    history = History(replace(dataset, checkins=checkins), 1)
    for ann, bob in NeighbourhoodFeatures(history, GeographicFeatures(history)).rates.values():
        assert ann == pytest.approx(2 * bob)


def test_similar_user_graph_matches_brute_force(dataset):
    history = History(dataset, 2)
    weights = history.build_matrix(np.log1p(history.pairs["days"])).toarray()
    weights = weights * (history.venues["pairs"] + 2.0) ** -0.25
    weights /= np.sqrt((weights**2).sum(1, keepdims=True) + 0.5)
    cosines = weights @ weights.T
    np.fill_diagonal(cosines, 0)
    actual = graphs.build_similar_user_graph(history).toarray()
    assert actual[actual > 0] == pytest.approx(cosines[actual > 0], rel=1e-5)
    top_cosines = np.sort(cosines)[:, -graphs.NEIGHBOUR_COUNT :]
    assert actual.sum(1) == pytest.approx(top_cosines.sum(1), rel=1e-5)


def test_transition_and_copresence_edges_need_a_short_time_gap():
    dataset = parse_dataset("ann:cafe bob:cafe ann:bar cy:cafe cy:gym")
    minutes = pd.to_timedelta([0, 5, 90, 3000, 9000], unit="m").as_unit("s")
    times = dataset.checkins["time"][0] + minutes
    history = History(replace(dataset, checkins=dataset.checkins.assign(time=times)), 1)
    # One edge, between indices 0 and 1: the users ann and bob, or the venues bar and cafe.
    expected = [[False, True, False], [True, False, False], [False] * 3]
    assert (graphs.build_copresence_graph(history).toarray() > 0).tolist() == expected
    assert (graphs.build_transition_graph(history).toarray() > 0).tolist() == expected


def test_similar_user_graph_stays_sparse_at_a_hub_venue():
    history = History(parse_dataset(" ".join(f"u{index}:station" for index in range(2000))), 100)
    assert 0 < graphs.build_similar_user_graph(history).nnz <= 2000 * graphs.NEIGHBOUR_COUNT


def test_features_do_not_depend_on_the_batch_size(dataset, monkeypatch):
    extractor, pairs = FeatureExtractor(dataset, 2, True), build_all_pairs(dataset)
    expected = extractor.compute_newcomer_inputs(pairs)[0]
    monkeypatch.setattr("lbsn_core.forecast.features.VENUES_PER_BATCH", 7)
    np.testing.assert_allclose(extractor.compute_newcomer_inputs(pairs)[0], expected, 1e-5, 1e-12)


def test_examples_separate_newcomers_from_returns_and_ignore_later_users():
    dataset = parse_dataset("ann:cafe bob:bar ann:cafe cy:cafe bob:cafe bob:cafe")
    generator = ExampleGenerator(dataset, np.arange(6) < 2, 1, True, np.random.default_rng(0))
    assert generator.return_delay.tolist() == [1, np.inf]
    assert generator.new_user.tolist() == generator.new_venue.tolist() == [1]
    assert generator.new_delay.tolist() == [2]  # The check-in of cy is not counted.
    assert generator.sample_newcomers(horizon=2).target.sum() == 1
    assert generator.sample_newcomers(horizon=1).target.sum() == 0


def test_whole_pair_folds_hold_out_every_checkin_of_a_pair(dataset):
    masks = make_random_masks(dataset, np.random.default_rng(0), whole_pairs=True)
    assert len(masks) > 1
    assert (np.sum(masks, axis=0) == len(masks) - 1).all()
    for mask in masks:
        observed, held_out = dataset.with_checkins(mask), dataset.with_checkins(~mask)
        assert (observed.visited * held_out.visited).nnz == 0
