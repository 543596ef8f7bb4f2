from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from lbsn_core.evaluation.backtest import RankingProtocol, RankingTrial
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.evaluation.tuning import Validation, compute_auc_terms, estimate_difference
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

NETWORK = make_random_dataset()
GEOWALK = create_method("geowalk", dimensions=8, walks_per_node=2, walk_length=10)
NBI = create_method("nbi")


def compute_scores(dataset, method):
    validation, run = Validation.from_dataset(dataset), Run(threads=1)
    return validation.score_model(validation.fit_model(method, run), run)


def list_id_pairs(dataset, users, venues):
    return set(zip(dataset.users.index[users], dataset.venues.index[venues], strict=True))


def list_visited_pairs(dataset):
    return list_id_pairs(dataset, dataset.checkins["user"], dataset.checkins["venue"])


def shuffle_venues(dataset, start, end):
    """Return `dataset` with random venues for its check-ins in [`start`, `end`) Unix seconds."""
    checkins = dataset.checkins.copy()
    is_changed = (dataset.seconds >= start) & (dataset.seconds < end)
    venues = np.random.default_rng(0).permutation(checkins["venue"][is_changed])
    checkins.loc[is_changed, "venue"] = venues
    return replace(dataset, checkins=checkins)


@pytest.mark.parametrize("method", [GEOWALK, NBI], ids=lambda method: method.name)
def test_scores_depend_on_the_validation_period_and_not_on_the_test_period(method):
    test_cutoff = split_by_share(NETWORK).cutoff
    expected = compute_scores(NETWORK, method)
    assert set(expected) == {"propagators", "new-customers", "links"}
    changed = shuffle_venues(NETWORK, test_cutoff, np.inf)
    assert list_visited_pairs(changed) != list_visited_pairs(NETWORK)
    np.testing.assert_equal(compute_scores(changed, method), expected)

    validation_cutoff = Validation.from_dataset(NETWORK).split.cutoff
    actual = compute_scores(shuffle_venues(NETWORK, validation_cutoff, test_cutoff), method)
    assert all(actual[measure].mean() != expected[measure].mean() for measure in expected)


@pytest.mark.parametrize("method", [GEOWALK, NBI], ids=lambda method: method.name)
def test_ndcg_equals_that_of_a_sweep(method):
    tasks = "propagators", "new-customers"
    trial = RankingTrial(method, 0, RankingProtocol(), 0, tasks, True)
    outcome = trial.compute_outcome(NETWORK)
    scores = compute_scores(NETWORK, method)
    for task in tasks:
        expected = trial.score_outcome(NETWORK, outcome, task, "ndcg", 10).mean()
        assert scores[task].mean() == pytest.approx(expected)


def test_link_pairs_are_first_visits_and_pairs_unvisited_by_the_end_of_validation():
    validation = Validation.from_dataset(NETWORK)
    history, known = validation.history, list_visited_pairs(split_by_share(NETWORK).history)
    positives, negatives = (list_id_pairs(history, *pairs) for pairs in validation.link_pairs)
    assert positives == {
        (user, venue)
        for user, venue in known - list_visited_pairs(history)
        if user in history.users.index and venue in history.venues.index
    }
    assert len(negatives) == len(positives) > 0 and not negatives & known


def test_auc_terms_give_the_auc_and_its_standard_error():
    rng = np.random.default_rng(0)
    samples = [(rng.normal(1, 1, 200).round(1), rng.normal(0, 1, 200).round(1)) for _ in range(400)]
    terms = np.array([compute_auc_terms(*sample) for sample in samples])
    expected_auc = roc_auc_score([1] * 200 + [0] * 200, np.concatenate(samples[0]))
    assert terms[0].mean() == pytest.approx(expected_auc)
    standard_error = terms.std(axis=1, ddof=1).mean() / np.sqrt(200)
    assert standard_error == pytest.approx(terms.mean(axis=1).std(), rel=0.1)


def test_difference_is_paired():
    reference = np.linspace(0, 1, 50)
    gains = np.tile([0.01, 0.02], 25)
    difference = estimate_difference({"links": reference + gains}, {"links": reference}, "links")
    assert difference.mean == pytest.approx(0.015) and difference.p < 1e-6


def test_hidden_pairs_replace_the_period_without_times():
    dataset = replace(NETWORK, checkins=NETWORK.checkins[["user", "venue"]])
    validation = Validation.from_dataset(dataset)
    hidden = list_visited_pairs(dataset) - list_visited_pairs(validation.history)
    assert hidden == list_id_pairs(dataset, *validation.link_pairs[0])
    assert len(hidden) == round(0.2 * dataset.visited.nnz)
    assert validation.describe() == {"cutoff": None, "end": None}
    assert compute_scores(dataset, GEOWALK)["links"].mean() == pytest.approx(0.5, abs=0.12)


def test_measures_without_relevant_users_are_omitted():
    no_ties = replace(NETWORK, ties=NETWORK.ties[:0])
    assert set(compute_scores(no_ties, NBI)) == {"new-customers", "links"}
    assert compute_scores(parse_dataset("a:x b:y " * 10, "a-b"), NBI) == {}
