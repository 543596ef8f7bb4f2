from dataclasses import replace

import numpy as np
import pytest

from lbsn_core.data.synthetic import City
from lbsn_core.forecast import examples, venue_ranker
from lbsn_core.forecast.kernels import sum_visitor_similarities
from lbsn_core.forecast.training import train_forecast
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.venues import generate_recommendations
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

pytestmark = pytest.mark.filterwarnings("error")
NETWORK = make_random_dataset()
BLANK_VENUES = NETWORK.venues.mask(NETWORK.venues.notna())


@pytest.fixture(scope="module", autouse=True)
def three_splits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(examples, "CUTOFF_QUANTILES", np.array([0.5, 0.65, 0.8]))
        patch.setattr(examples, "FOLD_COUNT", 3)
        yield


@pytest.fixture(scope="module")
def model(three_splits):
    return Forecast().fit(NETWORK)


def score_all_pairs(model):
    dataset = model.dataset
    return model.score_new_venues(np.arange(dataset.n_users), np.arange(dataset.n_venues))


def test_more_later_first_visits_are_listed_than_by_nbi():
    city = City(users=500, venues=300, checkins=15_000).generate_dataset()
    history = city.with_checkins(np.arange(len(city.checkins)) < 0.8 * len(city.checkins))
    is_new, users = (city.visited - history.visited).toarray(), np.arange(city.n_users)

    def count_hits(name):
        lists = generate_recommendations(create_method(name).fit(history), users, 10)
        return sum(is_new[best.user, best.venues].sum() for best in lists)

    assert count_hits("forecast") > 1.1 * count_hits("nbi")


def test_scores_are_shares_that_do_not_depend_on_the_request(model):
    scores, users, venues = score_all_pairs(model), np.array([41, 3, 41]), np.array([20, 0, 7])
    assert scores.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not scores[NETWORK.visited.nonzero()].any()
    assert model.score_new_venues(users, venues) == pytest.approx(scores[users][:, venues], 1e-4)


def test_venues_beyond_the_candidates_follow_them_in_the_samplers_order(model, monkeypatch):
    monkeypatch.setattr(venue_ranker, "CANDIDATE_COUNT", 5)
    users = np.arange(NETWORK.n_users)
    mixtures = model.venue_ranker.features.candidates.compute_probabilities(users)
    for best, mixture in zip(generate_recommendations(model, users, 30), mixtures, strict=True):
        probabilities = mixture[best.venues]
        assert probabilities[:5].min() > probabilities[5]
        assert (np.diff(probabilities[5:]) <= 1e-7).all()


def test_sampled_venues_follow_the_stated_probabilities(model):
    sampler, users = model.venue_ranker.features.candidates, np.array([5, 17])
    expected, walks = sampler.compute_probabilities(users), sampler.compute_walks(users)
    draws = sampler.sample_venues(walks, 20_000, np.random.default_rng(0))
    shares = [np.bincount(row, minlength=NETWORK.n_venues) / len(row) for row in draws]
    assert np.array(shares) == pytest.approx(expected, abs=3e-4)
    rows, venues = np.indices(expected.shape).reshape(2, -1)
    assert sampler.get_probabilities(walks, rows, venues) == pytest.approx(expected.ravel(), 1e-4)


def test_visitor_similarities_equal_dense_products(model):
    graph = model.venue_ranker.features.covisits.graph
    user_offsets, user_venues, user_weights, offsets, visitors, weights, shares = graph
    user, venues = 7, np.arange(NETWORK.n_venues)
    own, by_venue = np.zeros((len(venues), 4)), np.zeros((len(venues), NETWORK.n_users, 4))
    edges = slice(*user_offsets[user : user + 2])
    own[user_venues[edges]] = user_weights[edges]
    by_venue[np.repeat(venues, np.diff(offsets)), visitors] = weights
    similarity = np.einsum("vc,vuc->uc", own, by_venue)
    similarity[user] = 0
    expected = [
        np.einsum("vuc,uc->vc", by_venue, values) / (values * shares).sum(axis=0)
        for values in (similarity, similarity**2)
    ]
    actual = sum_visitor_similarities(np.array([user]), np.array([0, len(venues)]), venues, *graph)
    assert actual == pytest.approx(np.hstack(expected), 1e-4)


def test_a_forecast_stored_without_the_head_is_unchanged_and_recommends(model):
    stored = train_forecast(NETWORK, None, False, Run(), ["newcomers", "arrivals", "returns"])
    assert "venues_0" not in stored
    assert all(np.array_equal(array, model.learned[name]) for name, array in stored.items())
    scores = score_all_pairs(Forecast().model(NETWORK, stored))
    assert np.corrcoef(scores.ravel(), score_all_pairs(model).ravel())[0, 1] > 0.95


@pytest.mark.parametrize(
    ("dataset", "target"),
    [
        (parse_dataset("a:x"), "future"),
        (parse_dataset("a:x b:y b:x c:z"), "missing"),
        (replace(NETWORK, checkins=NETWORK.checkins[["user", "venue"]]), "future"),
        (replace(NETWORK, venues=BLANK_VENUES, ties=NETWORK.ties[:0]), "future"),
        (NETWORK.with_checkins((NETWORK.checkins[["user", "venue"]] > 2).all(axis=1)), "future"),
    ],
    ids=["one check-in", "tiny", "no times", "no metadata or ties", "users without check-ins"],
)
def test_every_unvisited_venue_is_scored_on_incomplete_data(dataset, target):
    scores = score_all_pairs(Forecast(target=target).fit(dataset))
    is_listable = (dataset.visited.toarray() == 0) & (dataset.visitor_counts > 0)
    assert np.array_equal(scores > 0, is_listable)
    assert np.isfinite(scores).all()
