import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.data.synthetic import City
from lbsn_core.evaluation.metrics import compute_ranking_metrics, pad_lists
from lbsn_core.evaluation.splits import split_at, split_by_share
from lbsn_core.evaluation.truth import build_ground_truth, compute_relevance
from lbsn_core.forecast import examples
from lbsn_core.forecast.paths import PairBatch
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.nbi import Nbi
from lbsn_core.ranking.tasks import TASKS, generate_rankings, rank_users
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

pytestmark = pytest.mark.filterwarnings("error")


def score_all_pairs(model):
    return model.scores(np.arange(model.dataset.n_users), np.arange(model.dataset.n_venues))


@pytest.fixture(scope="module")
def city():
    return City(users=500, venues=300, checkins=15_000).generate_dataset()


@pytest.fixture(scope="module")
def split(city):
    return split_by_share(city)


@pytest.fixture(scope="module")
def model(split):
    return Forecast(horizon=split.days).fit(split.history)


@pytest.fixture(scope="module")
def probabilities(model):
    return score_all_pairs(model)


@pytest.fixture
def three_splits(monkeypatch):
    """Shortens training for tests that do not depend on the number of splits."""
    monkeypatch.setattr(examples, "CUTOFF_QUANTILES", np.linspace(0.35, 0.95, 3))
    monkeypatch.setattr(examples, "FOLD_COUNT", 3)


@pytest.mark.parametrize("task", ["customers", "new-customers"])
def test_ndcg_exceeds_nbi_on_the_test_period(split, model, task):
    venues = np.flatnonzero(split.history.visitor_counts >= 5)
    truth = build_ground_truth(split, task, venues)
    venues, truth = venues[truth.counts > 0], truth.select_rows(truth.counts > 0)

    def compute_ndcg(model):
        rankings = generate_rankings(model, [task], venues, 20)
        lists = pad_lists((ranking.users for ranking in rankings), 20)
        return compute_ranking_metrics(lists, truth, [20])["ndcg"].mean()

    assert compute_ndcg(model) > 1.1 * compute_ndcg(Nbi().fit(split.history))


def assert_calibrated(probabilities, split):
    actual = compute_relevance(split, "customers", np.arange(split.history.n_venues)).toarray().T
    visited = split.history.visited.toarray() > 0
    for mask in (visited, ~visited):
        assert probabilities[mask].sum() == pytest.approx(actual[mask].sum(), rel=0.25)


def test_totals_are_calibrated_for_a_long_horizon(split, probabilities):
    assert split.days > 50
    assert_calibrated(probabilities, split)


def test_totals_are_calibrated_for_a_short_horizon(city, split):
    split = split_at(city, split.cutoff, split.cutoff + 14 * 86_400)
    assert_calibrated(score_all_pairs(Forecast(horizon=14).fit(split.history)), split)


def test_intervals_cover_most_venues_and_are_narrow(split, model, probabilities):
    venues = np.argsort(-split.history.visitor_counts)[:100]
    actual = compute_relevance(split, "customers", venues).sum(axis=1)
    expected = probabilities[:, venues].sum(axis=0)
    low, high = model.compute_interval(expected)
    assert 0.7 <= np.mean((low <= actual) & (actual <= high)) <= 0.97
    assert (high - low).sum() < 1.2 * expected.sum()
    assert model.list_notices() == []


@pytest.mark.parametrize(
    ("start_day", "stop_day", "kept_share", "notice"),
    [(0, 21, 0.2, "incomplete"), (2, 45, 0, "gap")],
)
def test_totals_with_missing_rows_match_the_clean_totals(
    split, probabilities, start_day, stop_day, kept_share, notice
):
    clean = split.history
    days_ago = (clean.seconds[-1] - clean.seconds) / 86_400
    is_kept = np.random.default_rng(0).random(len(days_ago)) < kept_share
    dirty = clean.with_checkins(is_kept | (days_ago < start_day) | (days_ago >= stop_day))
    model = Forecast(horizon=split.days).fit(dirty)
    assert score_all_pairs(model).sum() == pytest.approx(probabilities.sum(), rel=0.1)
    assert notice in " ".join(model.list_notices())


def test_scores_accept_unordered_repeated_and_empty_indices(model, probabilities):
    users, venues = np.array([7, 3, 7]), np.array([5, 0, 5, model.dataset.n_venues - 1])
    expected = probabilities[np.ix_(users, venues)]
    assert model.scores(users, venues) == pytest.approx(expected, rel=1e-4)
    assert model.scores(users, venues[:0]).shape == (3, 0)
    model.scores(users, venues)[:] = -1  # Must not write through to the cache.
    assert model.scores(users, venues).min() >= 0


def test_advocate_score_is_the_expected_later_newcomers_among_followers(model, probabilities):
    probability, visited = probabilities[:, 4], model.dataset.visited.toarray()[:, 4] > 0
    expected = [
        sum(probability[follower] for follower in np.flatnonzero(row) if not visited[follower])
        * (1 if visited[user] else probability[user] / 2)
        for user, row in enumerate(model.dataset.followers.toarray())
    ]
    assert model.own_estimate("advocates", np.array([4]))[:, 0] == pytest.approx(expected, rel=1e-4)


def test_a_new_venue_ranks_nearby_users_and_changes_no_other_score(model, probabilities):
    dataset = model.dataset
    new_venue = dataset.venues.loc[[dataset.venues["lat"].idxmax()]].set_axis(["new"])
    venues = pd.concat([dataset.venues, new_venue])
    extended = Forecast().model(replace(dataset, venues=venues), model.learned)
    top_ids = rank_users(extended, ["customers"], ["new"], top=20)["user"].tolist()
    lat, lon = venues[["lat", "lon"]].to_numpy().T
    distances = compute_distance_km(lat[:-1], lon[:-1], lat[-1], lon[-1])
    mean_distances = dataset.visited @ distances / dataset.visited.sum(1)
    assert mean_distances[dataset.user_indices(top_ids)].mean() < np.quantile(mean_distances, 0.3)
    np.testing.assert_allclose(score_all_pairs(extended)[:, :-1], probabilities, 1e-3, 1e-12)


def test_merged_venues_expect_about_the_union_of_their_visitors(model, probabilities):
    dataset = model.dataset
    chain = np.argsort(dataset.visitor_counts)[-60:-55]
    venue = dataset.checkins["venue"].mask(dataset.checkins["venue"].isin(chain), chain[0])
    merged = replace(dataset, checkins=dataset.checkins.assign(venue=venue))
    actual = Forecast().model(merged, model.learned).scores(np.arange(dataset.n_users), chain[:1])
    expected = 1 - np.prod(1 - probabilities[:, chain], axis=1)
    assert actual.sum() == pytest.approx(expected.sum(), rel=0.3)


# For each variant, the `Dataset` fields to replace.
DATASET_VARIANTS = {
    "directed ties": lambda _: {"ties": make_random_dataset(directed=True).ties, "directed": True},
    "no ties": lambda data: {"ties": data.ties[:0]},
    "no coordinates": lambda data: {"venues": data.venues.assign(lat=np.nan, lon=np.nan)},
    "partial coordinates": lambda data: {"venues": data.venues.assign(lat=data.venues["lat"][5:])},
    "no categories": lambda data: {"venues": data.venues.assign(category=data.venues.category[:0])},
    "no times": lambda data: {"checkins": data.checkins[["user", "venue"]]},
    "equal times": lambda data: {"checkins": data.checkins.assign(time=data.checkins["time"][0])},
    "idle users": lambda data: {
        "checkins": data.checkins.query("user < 55").reset_index(drop=True)
    },
}


@pytest.mark.usefixtures("three_splits")
@pytest.mark.parametrize("target", ["future", "missing"])
@pytest.mark.parametrize("variant", DATASET_VARIANTS)
def test_incomplete_datasets_give_valid_probabilities(variant, target):
    dataset = make_random_dataset()
    dataset = replace(dataset, **DATASET_VARIANTS[variant](dataset))
    model = Forecast(horizon=30, target=target).fit(dataset)
    probabilities = score_all_pairs(model)
    assert ((probabilities > 0) & (probabilities <= 1)).all()
    untimed = target == "missing" or variant in ("no times", "equal times")
    assert model.horizon_days == (None if untimed else 30)
    assert (model.compute_interval(3) is None) == untimed


@pytest.mark.parametrize("target", ["future", "missing"])
@pytest.mark.parametrize("checkins", ["a:x", "a:x a:x a:x", "a:x b:x a:y", "a:x b:y c:z"])
def test_minimal_datasets_give_valid_probabilities(checkins, target):
    probabilities = score_all_pairs(Forecast(target=target).fit(parse_dataset(checkins, "a-b")))
    assert ((probabilities > 0) & (probabilities <= 1)).all()


def test_a_small_dataset_ranks_the_regular_first():
    model = Forecast().fit(parse_dataset("a:x b:y a:x c:x a:x b:y a:x c:y a:x", "a-b"))
    table = rank_users(model, TASKS, ["x"], top=50).groupby("task")["user"].agg(list)
    assert table["customers"][0] == "a"
    assert table["new-customers"] == ["b"]
    assert table["advocates"][0] == "a"
    assert model.horizon_days == 2


@pytest.mark.usefixtures("three_splits")
def test_learned_arrays_are_storable_and_depend_on_the_seed_but_not_on_threads():
    runs = Run(1, threads=1), Run(1, threads=3), Run(2, threads=1)
    serial, threaded, reseeded = (Forecast().learn(make_random_dataset(), run) for run in runs)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **serial)
    stored = np.load(io.BytesIO(file.getvalue()))
    assert all(np.array_equal(stored[name], threaded[name]) for name in threaded)
    assert not all(np.array_equal(serial[name], reseeded[name]) for name in serial)


@pytest.mark.usefixtures("three_splits")
def test_progress_rises_to_one_and_raising_from_the_callback_cancels():
    fractions = []
    Forecast().learn(
        make_random_dataset(), Run(report=lambda fraction, _: fractions.append(fraction))
    )
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel_after_start(fraction, message):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Forecast().learn(make_random_dataset(), Run(report=cancel_after_start))


def compute_link_auc(dataset, method):
    held_out = np.random.default_rng(0).random((dataset.n_users, dataset.n_venues)) < 0.2
    observed = dataset.with_checkins(~held_out[dataset.checkins["user"], dataset.checkins["venue"]])
    scores = score_all_pairs(method.fit(observed))
    return roc_auc_score(dataset.visited.toarray()[held_out], scores[held_out])


def test_link_auc_exceeds_nbi_on_structured_data():
    city = City(users=250, venues=150, checkins=6000).generate_dataset()
    assert compute_link_auc(city, Forecast(target="missing")) > compute_link_auc(city, Nbi())


def test_link_auc_is_one_half_on_random_data():
    noise = make_random_dataset(users=150, venues=100, checkins=4000)
    assert compute_link_auc(noise, Forecast(target="missing")) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("horizon", [0, -1, float("nan"), 1e9])
def test_an_out_of_range_horizon_is_rejected(horizon):
    with pytest.raises(InputError, match="horizon"):
        Forecast(horizon=horizon)


def test_newcomer_logits_in_batches_equal_those_of_the_training_inputs(model):
    predictor, user_count, venues = model.predictor, model.dataset.n_users, np.arange(3, 14)
    users = np.tile(np.arange(user_count), len(venues))
    pairs = PairBatch.from_sorted(users, np.repeat(venues, user_count))
    features, prior = predictor.features.compute_newcomer_inputs(pairs)
    expected = predictor.newcomer_head(np.ascontiguousarray(features)) + prior
    assert predictor._compute_newcomer_logits(venues).ravel() == pytest.approx(expected, abs=1e-4)
