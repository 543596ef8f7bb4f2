"""Each closed-form method against a dense implementation of its formula."""

import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import haversine_distances

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods import ease
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

NETWORK = make_random_dataset(users=25, venues=20, checkins=110)
LINKS = NETWORK.visited.toarray().astype(float)
USERS, VENUES = map(range, LINKS.shape)
DEGREE = LINKS.sum(axis=0)
CATEGORY = NETWORK.venues["category"].to_numpy()
COORDINATES = NETWORK.venues[["lat", "lon"]].to_numpy()
CHECKIN_VENUES = NETWORK.checkins.groupby("user")["venue"].agg(list)


def compute_scores(name, dataset=NETWORK, seed=0, **parameters):
    model = create_method(name, **parameters).fit(dataset, Run(seed))
    return model.scores(np.arange(dataset.n_users), np.arange(dataset.n_venues))


def assert_formula(name, formula, tolerance=1e-6, **parameters):
    expected = [[formula(user, venue) for venue in VENUES] for user in USERS]
    np.testing.assert_allclose(compute_scores(name, **parameters), expected, rtol=tolerance)


def compute_km(origins, destinations):
    return 6371 * haversine_distances(np.radians(origins), np.radians(destinations))


PROXIMITY = 1 / (1 + compute_km(COORDINATES, COORDINATES))


def spread_resource(at_venues, at_users=0):
    at_users = at_users + LINKS @ (at_venues / np.maximum(DEGREE, 1))
    return (at_users / LINKS.sum(axis=1)) @ LINKS


def compute_similarities(user):
    graph = nx.Graph((u, f"v{v}") for u, v in np.argwhere(LINKS).tolist())
    weights = np.zeros(len(USERS))
    for _, other, index in nx.adamic_adar_index(graph, [(user, u) for u in USERS if u != user]):
        weights[other] = index
    return weights / (weights.sum() or 1)


def compute_initial_resource(user, venue):
    same_category = CATEGORY[venue] == CATEGORY
    return LINKS[user] * (1 + DEGREE / DEGREE.max()) * (1 + same_category) * (1 + PROXIMITY[venue])


def test_grm_matches_its_formula():
    assert_formula("grm", lambda user, venue: DEGREE[venue])


def test_assortativity_matches_its_formula():
    assert_formula(
        "assortativity", lambda u, v: 1 / (1 + abs(DEGREE[LINKS[u] > 0].mean() - DEGREE[v]))
    )


def test_cf_matches_its_formula():
    similar = list(map(compute_similarities, USERS))
    assert_formula("cf", lambda user, venue: similar[user] @ LINKS[:, venue])


def test_nbi_and_nbi_2step_match_their_formulas():
    assert_formula("nbi", lambda user, venue: spread_resource(LINKS[user])[venue])
    assert_formula("nbi-2step", lambda u, v: spread_resource(spread_resource(LINKS[u]))[v])


def test_nbi_on_a_worked_example():
    scores = compute_scores("nbi", parse_dataset("ann:x ann:x bob:x bob:y"))
    np.testing.assert_allclose(scores, [[3 / 4, 1 / 4], [5 / 4, 3 / 4]])


def test_nbi_mod_matches_its_formula():
    assert_formula("nbi-mod", lambda u, v: spread_resource(compute_initial_resource(u, v))[v])


def test_nbi_us_matches_its_formula():
    similar = [compute_similarities(user) * LINKS[user].sum() for user in USERS]
    assert_formula(
        "nbi-us", lambda u, v: spread_resource(compute_initial_resource(u, v), similar[u])[v]
    )


@pytest.mark.parametrize("period", [None, (1_610_000_000, 1_612_000_000)])
def test_nbi_time_matches_its_formula(period):
    start, end = period or [NETWORK.seconds.max()] * 2
    days = np.maximum(start - NETWORK.seconds, NETWORK.seconds - end) / 86_400
    venues = NETWORK.checkins["venue"].to_numpy()
    trend = [(np.sum(days[venues == v] <= 30) + 1) / (np.sum(venues == v) + 1) for v in VENUES]
    assert_formula("nbi-time", lambda u, v: spread_resource(LINKS[u])[v] * trend[v], period=period)


def test_location_matches_its_formula():
    centres = [COORDINATES[CHECKIN_VENUES[user]].mean(0) for user in USERS]
    distances = compute_km(centres, COORDINATES)
    assert_formula("location", lambda user, venue: 1 / (1 + distances[user, venue]), 5e-3)


def test_location_handles_the_antimeridian_and_missing_coordinates():
    dataset = parse_dataset("ann:a ann:b bob:c cat:d")
    venues = dataset.venues.assign(lat=[-17, -17, -17, np.nan], lon=[179.9, -179.9, 180, np.nan])
    scores = compute_scores("location", replace(dataset, venues=venues))
    assert scores[0, 2] > 0.99
    assert not scores[2].any() and not scores[:, 3].any()


def test_venue_type_matches_its_formula():
    assert_formula("venue-type", lambda u, v: np.mean(CATEGORY[CHECKIN_VENUES[u]] == CATEGORY[v]))


def test_activity_matches_its_formula():
    assert_formula("activity", lambda user, venue: LINKS[user].sum())


def test_recent_counts_first_visits_only():
    scores = compute_scores("recent", parse_dataset("ann:x bob:x bob:y ann:x"), half_life=1)
    np.testing.assert_allclose(scores[:, 0], [1 / 8, 1 / 4 + 1 / 2])


def test_random_is_uniform_and_depends_on_the_seed():
    first, second = compute_scores("random", seed=1), compute_scores("random", seed=2)
    assert len(np.unique(first)) == first.size
    assert first.mean() == pytest.approx(0.5, abs=0.05)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.15


@pytest.mark.parametrize(("users", "venues"), [(40, 12), (12, 40)])
def test_ease_is_a_ridge_regression_on_the_other_venues(users, venues):
    dataset = make_random_dataset(users=users, venues=venues, checkins=150)
    links = dataset.visited.toarray().astype(float)
    scores = compute_scores("ease", dataset, ridge=3)
    for venue in range(venues):
        others = np.delete(links, venue, axis=1)
        fit = Ridge(alpha=3, fit_intercept=False).fit(others, links[:, venue])
        np.testing.assert_allclose(scores[:, venue], fit.predict(others), atol=1e-5)


def test_ease_rejects_a_dataset_above_max_side(monkeypatch):
    monkeypatch.setattr(ease, "MAX_SIDE", 19)
    with pytest.raises(InputError, match="at most 19 users or at most 19 venues"):
        create_method("ease").fit(NETWORK)


@pytest.fixture(scope="module")
def large_network():
    """A dense users × venues matrix would take gigabytes, and one venue has 20,000 visitors."""
    network = make_random_dataset(users=30_000, venues=30_000, checkins=60_000)
    hub = pd.DataFrame(
        {"user": np.arange(20_000), "venue": 0, "time": network.checkins["time"].max()}
    )
    checkins = pd.concat([network.checkins, hub], ignore_index=True)
    return Dataset(network.users, network.venues, checkins, network.ties)


@pytest.mark.parametrize("name", [name for name, m in list_methods().items() if not m.trains()])
def test_memory_is_linear_in_the_links(large_network, name):
    tracemalloc.start()
    model = create_method(name).fit(large_network)
    model.scores(np.arange(large_network.n_users), np.array([0, 1]))
    model.scores(np.array([0]), np.arange(large_network.n_venues))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
