from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lbsn_core.evaluation.metrics import METRICS, compute_auc, compute_ranking_metrics
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.evaluation.truth import build_ground_truth
from lbsn_core.ranking.tasks import TASKS
from tests.builders import make_random_dataset

seeds = st.integers(0, 1000)
scores = st.lists(st.integers(-3, 3).map(float), min_size=1, max_size=20)


@given(seeds, st.integers(10, 300), st.floats(0.2, 0.8))
def test_a_split_drops_only_unknown_ids_and_leaks_no_checkin(seed, checkin_count, share):
    dataset = make_random_dataset(seed, checkins=checkin_count)
    split = split_by_share(dataset, share)
    history, future = split.history, dataset.checkins[dataset.seconds >= split.cutoff]
    assert history.seconds.max() < split.cutoff
    assert len(history.checkins) + len(future) == checkin_count
    assert history.visited.sum(axis=1).all() and history.visitor_counts.all()
    is_known = dataset.users.index[future["user"]].isin(history.users.index)
    is_known &= dataset.venues.index[future["venue"]].isin(history.venues.index)
    assert len(split.future) == is_known.sum()


@cache
def create_split(seed):
    return split_by_share(make_random_dataset(seed), 0.6)


@given(seeds, st.sampled_from(TASKS), st.integers(1, 20))
def test_the_true_ranking_maximises_every_metric(seed, task, depth):
    split = create_split(seed % 8)
    truth = build_ground_truth(split, task, np.arange(split.history.n_venues))
    truth = truth.select_rows(truth.counts > 0)
    rng = np.random.default_rng(seed)
    order = np.argsort(np.where((ranks := truth.ranks.toarray()) > 0, ranks, np.inf))
    ideal = order[:, :depth]
    shuffled = rng.permuted(order, axis=1)
    best, actual = (compute_ranking_metrics(lists, truth, [depth]) for lists in (ideal, shuffled))
    np.testing.assert_allclose(best["ndcg"], 1)
    for metric in METRICS:
        assert ((actual[metric] >= 0) & (actual[metric] <= best[metric] + 1e-12)).all()
        assert (best[metric] <= 1 + 1e-12).all()


@given(scores, scores)
def test_auc_is_the_share_of_pairs_in_order_with_ties_as_halves(positives, negatives):
    outcomes = [(high > low) + (high == low) / 2 for high in positives for low in negatives]
    assert np.isclose(compute_auc(np.array(positives), np.array(negatives)), np.mean(outcomes))
