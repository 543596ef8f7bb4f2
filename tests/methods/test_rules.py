"""`repeat`, `nearby` and `nearby-nbi` against loops over the check-ins."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from lbsn_core.methods import nearby
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from tests.builders import make_random_dataset, parse_dataset

NETWORK = make_random_dataset(users=25, venues=20, checkins=200)
SHAPE = NETWORK.n_users, NETWORK.n_venues
DISTANCES_KM = 6371 * haversine_distances(np.radians(NETWORK.venues[["lat", "lon"]].to_numpy()))


def compute_scores(name, dataset=NETWORK, **parameters):
    model = create_method(name, **parameters).fit(dataset)
    return model.scores(np.arange(dataset.n_users), np.arange(dataset.n_venues))


def sum_decayed_visits(half_life, first_only=False):
    sums, end = np.zeros(SHAPE), NETWORK.checkins["time"].max()
    for user, venue, time in NETWORK.checkins.sort_values("time").itertuples(index=False):
        if not (first_only and sums[user, venue]):
            sums[user, venue] += 0.5 ** ((end - time).total_seconds() / 86_400 / half_life)
    return sums


def compute_nearby(half_life=30, half_distance=0.5):
    first_visits, scores = sum_decayed_visits(half_life, first_only=True), np.zeros(SHAPE)
    for user, source, target in np.ndindex(*SHAPE, SHAPE[1]):
        proximity = 1 / (1 + (DISTANCES_KM[source, target] / half_distance) ** 2)
        scores[user, target] += first_visits[user, source] * proximity
    return scores


def compute_recent_nbi():
    visits, scores = np.log1p(sum_decayed_visits(60)), np.zeros(SHAPE)
    for user, source in np.argwhere(visits):
        for other in np.flatnonzero(visits[:, source]):
            resource = visits[user, source] * visits[other, source] / visits[:, source].sum()
            scores[user] += resource * visits[other] / visits[other].sum()
    return scores


def test_repeat_matches_its_formula():
    exploration = sum_decayed_visits(14, first_only=True).sum(axis=1, keepdims=True)
    expected = np.log1p(sum_decayed_visits(60)) + 0.01 * exploration / exploration.max()
    np.testing.assert_allclose(compute_scores("repeat"), expected, rtol=1e-5)


def test_repeat_on_a_worked_example():
    scores = compute_scores("repeat", parse_dataset("ann:x ann:x bob:y"), half_life=1)
    assert scores[0, 0] - scores[0, 1] == pytest.approx(math.log(1 + 1 / 4 + 1 / 2))
    assert scores[1, 0] == pytest.approx(0.01)


@pytest.mark.parametrize("parameters", [{}, {"half_life": 90, "half_distance": 2}])
def test_nearby_matches_its_formula_in_any_block_size(monkeypatch, parameters):
    monkeypatch.setattr(nearby, "_DISTANCE_CELLS", 3 * NETWORK.n_venues)
    expected = compute_nearby(**parameters)
    np.testing.assert_allclose(compute_scores("nearby", **parameters), expected, rtol=1e-5)


def test_nearby_handles_the_antimeridian_and_missing_coordinates():
    dataset = parse_dataset("bob:c ann:a")
    dataset = replace(dataset, venues=dataset.venues.assign(lat=[-17, np.nan], lon=[180, np.nan]))
    np.testing.assert_array_equal(compute_scores("nearby", dataset), [[1, 0], [0, 0]])
    dataset = replace(dataset, venues=dataset.venues.assign(lat=-17.0, lon=[179.9999, -179.9999]))
    assert compute_scores("nearby", dataset)[0, 1] > 0.99


def test_nearby_nbi_matches_the_formula_of_each_blend():
    proximity, flow = compute_nearby(), compute_recent_nbi()
    product, total = np.sqrt(proximity * flow), proximity / proximity.sum(0) + flow / flow.sum(0)
    np.testing.assert_allclose(compute_scores("nearby-nbi"), product, rtol=1e-5)
    np.testing.assert_allclose(compute_scores("nearby-nbi", blend="sum"), total, rtol=1e-5)
    for blend, expected in (None, total), ("product", product):
        model = create_method("nearby-nbi", blend=blend).fit(NETWORK)
        table = rank_users(model, ["customers"], [NETWORK.venues.index[3]], top=5)
        np.testing.assert_allclose(table["score"], np.sort(expected[:, 3])[:-6:-1], rtol=1e-5)


def test_nearby_nbi_counts_every_venue_as_near_without_coordinates():
    dataset = replace(NETWORK, venues=NETWORK.venues.assign(lat=np.nan, lon=np.nan))
    exploration = sum_decayed_visits(30, first_only=True).sum(axis=1, keepdims=True)
    expected = np.sqrt(exploration * compute_recent_nbi())
    np.testing.assert_allclose(compute_scores("nearby-nbi", dataset), expected, rtol=1e-5)
