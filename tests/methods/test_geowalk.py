"""Geowalk's graph and the probability score against brute force, and its quality."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from lbsn_core.data.synthetic import City
from lbsn_core.embedding.venue_neighbours import build_nearest_venue_graph
from lbsn_core.evaluation.backtest import RankingProtocol, RankingTrial
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

RUN = Run(threads=1)
SMALL = {"dimensions": 8, "walks_per_node": 2, "walk_length": 10}


def create_incomplete_network():
    """Return a network with an unvisited venue, one without coordinates and one uncategorised."""
    dataset = make_random_dataset(users=25, venues=60, checkins=400, ties=15)
    venues = dataset.venues.copy()
    venues.loc[venues.index[1], ["lat", "lon"]] = np.nan
    venues.loc[venues.index[2], "category"] = None
    return replace(dataset, venues=venues).with_checkins(dataset.checkins["venue"] != 0)


NETWORK = create_incomplete_network()
AGE_DAYS = (NETWORK.seconds.max() - NETWORK.seconds) / 86_400


def find_neighbours(count, same_category):
    venues = NETWORK.venues.reset_index()
    venues = venues[venues["lat"].notna() & (NETWORK.visitor_counts > 0)]
    edges = np.zeros((NETWORK.n_venues,) * 2, bool)
    for _, group in venues.groupby("category") if same_category else [(None, venues)]:
        distances = haversine_distances(np.radians(group[["lat", "lon"]]))
        for venue, row in zip(group.index, distances, strict=True):
            edges[venue, group.index[np.argsort(row)[1 : count + 1]]] = True
    return edges | edges.T


def sum_by_pair(weights):
    sums = np.zeros((NETWORK.n_users, NETWORK.n_venues))
    np.add.at(sums, (NETWORK.checkins["user"], NETWORK.checkins["venue"]), weights)
    return sums


def normalise(weights):
    return weights / weights.sum() if weights.any() else weights * 0.0


@pytest.mark.parametrize(
    ("parameters", "half_life"),
    [({}, 1.5 * AGE_DAYS.mean()), ({"half_life": 30}, 30), ({"target": "missing"}, np.inf)],
)
def test_step_probabilities_match_brute_force(parameters, half_life):
    visits = np.log1p(sum_by_pair(0.5 ** (AGE_DAYS / half_life)))
    friends, user_count = NETWORK.follows.toarray(), NETWORK.n_users
    assert not friends.any(axis=1).all()
    expected = np.zeros((user_count + NETWORK.n_venues,) * 2)
    for user in range(user_count):
        alpha = 0.8 if friends[user].any() else 1
        expected[user] = np.r_[
            (1 - alpha) * normalise(friends[user]), alpha * normalise(visits[user])
        ]
    nearest, nearest_in_category = find_neighbours(20, False), find_neighbours(10, True)
    for venue in range(NETWORK.n_venues):
        to_venues = 0.3 * normalise(nearest[venue] * visits.sum(axis=0))
        to_venues += 0.15 * normalise(nearest_in_category[venue] * visits.sum(axis=0))
        to_visitors = (1 - to_venues.sum()) * normalise(visits[:, venue])
        expected[user_count + venue] = np.r_[to_visitors, to_venues]
    graph = create_method("geowalk", **parameters).build_walker(NETWORK).graph
    np.testing.assert_allclose(graph.toarray(), expected, atol=1e-12)


def test_venues_at_one_point_are_not_their_own_neighbours():
    dataset = replace(NETWORK, venues=NETWORK.venues.assign(lat=1.0, lon=2.0))
    graph = build_nearest_venue_graph(dataset, 3).toarray()
    assert not graph.diagonal().any() and graph[1:].sum(axis=1).min() >= 3


@pytest.mark.parametrize(("name", "sharpness"), [("geowalk", 1.6), ("node2vec", 1)])
def test_probability_scores_match_the_documented_formula(name, sharpness):
    user_count, rng = NETWORK.n_users, np.random.default_rng(0)
    inputs, outputs = rng.normal(size=(2, user_count + NETWORK.n_venues, 4)).astype(np.float32)
    method = create_method(name, scoring="probability")
    model = method.model(NETWORK, {"inputs": inputs, "outputs": outputs})

    table = NETWORK.checkins.assign(age=AGE_DAYS / AGE_DAYS.mean(), day=NETWORK.seconds // 86_400)
    firsts = table.drop_duplicates(["user", "venue"])
    same_day_counts = firsts.groupby(["user", "day"])["venue"].transform("size")
    assert same_day_counts.max() > 1
    user_rates = np.bincount(firsts["user"], 0.5 ** (firsts["age"] / 0.2) / same_day_counts**0.5)
    venue_rates = np.bincount(firsts["venue"], 0.5 ** (firsts["age"] / 0.5))
    products = inputs @ outputs.T
    affinities = np.exp(sharpness * (products + products.T)[:user_count, user_count:] / 2)
    shares = affinities * (user_rates + 0.05 * user_rates.mean())[:, None]
    odds = shares / shares.sum(axis=0) * (venue_rates + 0.1 * venue_rates.mean())
    odds += 0.2 * sum_by_pair(0.5 ** (table["age"] / 0.5))

    scores = model.scores(np.arange(user_count), np.arange(NETWORK.n_venues))
    np.testing.assert_allclose(scores, odds / (1 + odds), rtol=1e-4)
    total = inputs + outputs
    np.testing.assert_allclose(model.vectors, total - total.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", ["lbsn2vec", "plbsn2vec", "node2vec", "geowalk"])
def test_scoring_does_not_change_the_training(name):
    cosine, probability = (
        create_method(name, scoring=scoring, **SMALL).learn(NETWORK, RUN)
        for scoring in ("cosine", "probability")
    )
    np.testing.assert_array_equal(cosine["vectors"], probability["inputs"])
    assert probability["outputs"].any()


def test_scoring_can_be_swept_from_its_default():
    sweep = SweepSettings(method="node2vec", vary={"scoring": "cosine,probability"})
    assert [method.scoring for method in sweep.list_candidates()] == ["cosine", "probability"]


CHANGES = {"alpha": 0.3, "social_weight": 5, "covisit_weight": 5, "rho": 0.1, "half_life": 3}
CHANGES |= {"geographic_step": 0, "category_step": 0, "sharpness": 1, "target": "missing"}
DATASETS = {
    "complete": make_random_dataset(),
    "no ties": make_random_dataset(ties=0),
    "no categories": replace(NETWORK, venues=NETWORK.venues.assign(category=None)),
    "no venue details": parse_dataset("a:x a:y b:x b:y b:z c:z c:x d:y", "a-b b-c a-c c-d"),
    "no times": replace(NETWORK, checkins=NETWORK.checkins[["user", "venue"]]),
}


@pytest.mark.parametrize("label", DATASETS)
def test_a_parameter_is_reported_inactive_exactly_if_it_changes_no_score(label):
    dataset = DATASETS[label]

    def compute_scores(**parameters):
        model = create_method("geowalk", **SMALL, **parameters).fit(dataset, RUN)
        return model.scores(np.arange(dataset.n_users), np.arange(dataset.n_venues))

    default = compute_scores()
    expected = {
        name
        for name, value in CHANGES.items()
        if (compute_scores(**{name: value}) == default).all()
    }
    assert create_method("geowalk").find_inactive_parameters(dataset).keys() == expected


def test_geowalk_finds_new_customers_better_than_lbsn2vec_in_a_synthetic_city():
    dataset = City(users=300, venues=150, checkins=6000).generate_dataset()

    def compute_ndcg(name):
        method = create_method(name, dimensions=32, walk_length=40)
        trial = RankingTrial(method, 0, RankingProtocol(), 0, ("new-customers",))
        outcome = trial.compute_outcome(dataset)
        return trial.score_outcome(dataset, outcome, "new-customers", "ndcg", 50).mean()

    assert compute_ndcg("geowalk") > 1.3 * compute_ndcg("lbsn2vec")
