import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import ndcg_score, roc_auc_score, roc_curve

from lbsn_core.evaluation.metrics import (
    compute_auc,
    compute_ranking_metrics,
    compute_roc_curve,
    pad_lists,
)
from lbsn_core.evaluation.splits import split_at, split_by_share
from lbsn_core.evaluation.truth import Truth, build_ground_truth, compute_relevance
from lbsn_core.ranking.tasks import TASKS, shuffle_indices
from lbsn_core.utils.errors import InputError
from tests.builders import make_random_dataset, parse_dataset


def test_a_split_drops_users_and_venues_first_seen_after_the_cutoff():
    dataset = parse_dataset("bob:cafe cat:bar ann:cafe cat:cafe bob:attic", "ann-bob bob-cat")
    split = split_at(dataset, dataset.seconds[2])
    assert list(split.history.users.index) == ["bob", "cat"]
    assert list(split.history.venues.index) == ["bar", "cafe"]
    assert split.history.ties.to_numpy().tolist() == [[0, 1]]
    assert split.future[["user", "venue"]].to_numpy().tolist() == [[1, 1]]
    assert split.days == 3


def test_a_split_by_share_and_a_bounded_future():
    dataset = make_random_dataset(checkins=1000)
    split = split_by_share(dataset, 0.7)
    assert len(split.history.checkins) == 700
    assert split.history.seconds.max() < split.cutoff <= split.future["seconds"].min()
    week = split_at(dataset, split.cutoff, split.cutoff + 7 * 86_400)
    assert week.days == 7
    assert len(week.future) == (split.future["seconds"] < week.end).sum() > 0


def test_a_split_with_an_empty_history_raises():
    with pytest.raises(InputError, match="no check-ins on one side"):
        split_by_share(parse_dataset("ann:cafe"))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_relevance_equals_its_definition(task, directed):
    split = split_by_share(make_random_dataset(ties=300, directed=directed), 0.6)
    history = split.history
    first_times = {}
    past = zip(history.checkins["user"], history.checkins["venue"], history.seconds, strict=True)
    for user, venue, seconds in [*past, *split.future.to_numpy()]:
        first_times.setdefault((user, venue), seconds)
    future_pairs = set(zip(split.future["user"], split.future["venue"], strict=True))
    new_pairs = {pair for pair in future_pairs if first_times[pair] >= split.cutoff}
    ties = {tuple(tie) for tie in history.ties.to_numpy()}
    ties |= set() if directed else {(b, a) for a, b in ties}

    def compute_expected(user, venue):
        followers = [a for a, b in ties if b == user and (a, venue) in new_pairs]
        return {
            "customers": (user, venue) in future_pairs,
            "new-customers": (user, venue) in new_pairs,
            "propagators": len(followers),
            "advocates": sum(
                first_times[a, venue] > first_times.get((user, venue), np.inf) for a in followers
            ),
        }[task]

    venues = np.array([7, 0, 21, 3])
    expected = np.array([[compute_expected(u, v) for u in range(history.n_users)] for v in venues])
    actual = compute_relevance(split, task, venues)
    assert np.array_equal(actual.toarray(), expected)
    assert actual.nnz == np.count_nonzero(expected) > 0


def test_true_customers_are_ordered_by_future_checkins():
    dataset = parse_dataset("a:v b:v c:v d:v  a:v c:v c:v c:v d:v d:v")
    truth = build_ground_truth(split_at(dataset, dataset.seconds[4]), "customers", np.array([0]))
    assert truth.ranks.toarray().tolist() == [[3, 0, 1, 2]]


def test_the_true_ranking_does_not_share_the_methods_shuffle():
    visits = " ".join(f"u{n}:v" for n in range(200))
    dataset = parse_dataset(f"{visits} {visits}")
    truth = build_ground_truth(split_at(dataset, dataset.seconds[200]), "customers", np.array([0]))
    lists = shuffle_indices(200, 0)[None, :20]
    assert compute_ranking_metrics(lists, truth, [20])["paper-precision"][0, 0] <= 0.3


def test_metrics_of_a_worked_example():
    truth = Truth(
        sp.csr_array(np.array([[3.0, 0, 1, 2, 0, 1], [0] * 6])),
        sp.csr_array(np.array([[1, 0, 4, 2, 0, 3], [0] * 6])),
    )
    actual = compute_ranking_metrics(pad_lists([[3, 1, 2], [0]], 3), truth, [3, 5])
    second_discount = 1 / np.log2(3)
    assert {metric: values[0, 0] for metric, values in actual.items()} == pytest.approx(
        {
            "precision": 2 / 3,
            "recall": 2 / 4,
            "ndcg": (2 + 1 / 2) / (3 + 2 * second_discount + 1 / 2),
            "hit-rate": 1,
            "mrr": 1,
            "map": (1 / 1 + 2 / 3) / 4,
            "paper-precision": 1 / 3,
            "paper-recall": 2 / 3,
            "paper-ndcg": 2 / (3 + 2 * second_discount + 1 / 2),
        }
    )
    assert actual["precision"][0, 1] == 2 / 5
    assert all(np.isnan(values[1]).all() for values in actual.values())


@pytest.mark.parametrize("task", TASKS)
def test_ndcg_equals_scikit_learn(task):
    split = split_by_share(make_random_dataset(ties=300), 0.6)
    truth = build_ground_truth(split, task, np.arange(20))
    truth = truth.select_rows(truth.counts > 0)
    scores = np.random.default_rng(0).random(truth.gains.shape)
    actual = compute_ranking_metrics(np.argsort(-scores), truth, [10])["ndcg"].mean()
    assert actual == pytest.approx(ndcg_score(truth.gains.toarray(), scores, k=10))


def test_auc_and_roc_equal_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(1, 6, 300), rng.integers(5, size=200)
    labels, scores = np.repeat([1, 0], [300, 200]), np.r_[positives, negatives]
    assert compute_auc(positives, negatives) == pytest.approx(roc_auc_score(labels, scores))
    rates = np.linspace(0, 1, 2001)
    expected = np.interp(rates, *roc_curve(labels, scores)[:2])
    assert compute_roc_curve(positives, negatives, rates) == pytest.approx(expected)
