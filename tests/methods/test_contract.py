"""The contract of `Method` and `Model`, checked for every registered method."""

import io
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import RankingProtocol, RankingTrial
from lbsn_core.evaluation.holdout import sample_holdout
from lbsn_core.evaluation.links import LinkProtocol, LinkTrial
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import TASKS, rank_users
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import MatrixChain
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset
from tests.methods.small import NAMES, create_small_method

SEED = 3
RUN = Run(SEED, threads=1)
NETWORK = make_random_dataset()
# The dataset under evaluation, held-out check-ins included: the side channel of `LeakingMethod`.
FULL_DATASET = ContextVar("FULL_DATASET")


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def compute_all_scores(model):
    return model.scores(np.arange(model.dataset.n_users), np.arange(model.dataset.n_venues))


@cache
def get_fitted_model(name):
    return create_small_method(name).fit(NETWORK, RUN)


def test_scores_are_finite_varied_and_of_the_expected_sign(name):
    scores = compute_all_scores(get_fitted_model(name))
    assert scores.shape == (NETWORK.n_users, NETWORK.n_venues)
    assert np.isfinite(scores).all() and np.ptp(scores) > 0
    is_signed = name in ("bpr", "ease", "ials", "lightgcn")
    assert scores.min() >= 0 or is_signed or create_small_method(name).family == "embedding"


def test_a_score_does_not_depend_on_the_other_indices_requested(name):
    model = get_fitted_model(name)
    all_scores = compute_all_scores(model)
    rng = np.random.default_rng(0)
    shapes = (1, NETWORK.n_venues), (NETWORK.n_users, 1), (3, 7), (7, 3), (1, 1)
    for user_count, venue_count in shapes:
        users = rng.permutation(NETWORK.n_users)[:user_count]
        venues = rng.permutation(NETWORK.n_venues)[:venue_count]
        expected = all_scores[np.ix_(users, venues)]
        np.testing.assert_allclose(model.scores(users, venues), expected, rtol=1e-5, atol=1e-6)
    users, venues = rng.integers(NETWORK.n_users, size=99), rng.integers(NETWORK.n_venues, size=99)
    pair_scores = model.pair_scores(users, venues)
    np.testing.assert_allclose(pair_scores, all_scores[users, venues], rtol=1e-5, atol=1e-6)


def test_every_task_ranks_all_of_its_candidates(name):
    table = rank_users(get_fitted_model(name), TASKS, ["v3"], top=500)
    lengths = table.groupby("task")["user"].nunique()
    non_visitor_count = NETWORK.n_users - NETWORK.visitor_counts[NETWORK.venue_indices(["v3"])[0]]
    expected = dict.fromkeys(TASKS, NETWORK.n_users) | {"new-customers": non_visitor_count}
    assert lengths.to_dict() == expected


def test_a_stored_fit_with_the_same_seed_gives_the_same_scores(name):
    method = create_method(**create_small_method(name).describe())
    if method.trains():
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **method.learn(NETWORK, RUN))
        model = method.model(NETWORK, dict(np.load(io.BytesIO(file.getvalue()))))
    else:
        model = method.fit(NETWORK, RUN)
    np.testing.assert_array_equal(
        compute_all_scores(model), compute_all_scores(get_fitted_model(name))
    )


def test_users_and_venues_with_no_checkins_are_scored(name):
    last = NETWORK.n_users - 1
    keep = (NETWORK.checkins["user"] != last) & (NETWORK.checkins["venue"] != 0)
    model = create_small_method(name).fit(NETWORK.with_checkins(keep), RUN)
    assert np.isfinite(compute_all_scores(model)).all()


def test_a_dataset_without_features_is_ranked_or_rejected(name):
    minimal = parse_dataset("ann:cafe bob:cafe bob:bar")
    minimal = replace(minimal, checkins=minimal.checkins[["user", "venue"]])
    if create_small_method(name).needs:
        with pytest.raises(InputError, match=f"{name} needs"):
            create_small_method(name).fit(minimal, RUN)
    else:
        table = rank_users(create_small_method(name).fit(minimal, RUN), ["customers"], ["bar"])
        assert sorted(table["user"]) == ["ann", "bob"]


def run_trial(trial, dataset):
    """Return the trial's arrays, its AUC if it has one, and every score of its fitted model."""
    models, fit = [], type(trial.method).fit

    def record_fit(*arguments):
        models.append(fit(*arguments))
        return models[-1]

    # A new `Dataset` object, so that no split is served from a cache.
    with FULL_DATASET.set(dataset), patch.object(type(trial.method), "fit", record_fit):
        outcome = trial.compute_outcome(replace(dataset))
    (model,) = models
    assert outcome.arrays
    return {**outcome.arrays, "auc": outcome.about.get("auc"), "scores": compute_all_scores(model)}


def list_differences(trial, checkins):
    """Return the names of the results that change if `NETWORK` has `checkins` instead."""
    assert not checkins.equals(NETWORK.checkins)
    expected, actual = (run_trial(trial, d) for d in (NETWORK, replace(NETWORK, checkins=checkins)))
    return {key for key in expected if not np.array_equal(expected[key], actual[key])}


def find_future_leaks(method):
    """Return the results of a ranking trial that depend on the check-ins after the cutoff."""
    protocol, checkins = RankingProtocol(), NETWORK.checkins.copy()
    future = NETWORK.seconds >= np.quantile(NETWORK.seconds, protocol.train_share)
    checkins.loc[future, "user"] = checkins.loc[future, "user"].to_numpy()[::-1]
    checkins.loc[future, "venue"] %= 5
    return list_differences(RankingTrial(method, SEED, protocol, SEED, TASKS), checkins)


def find_hidden_pair_leaks(method):
    """Return the results of a link trial that depend on the check-ins of the hidden pairs."""
    hidden_pairs = sample_holdout(NETWORK, 0.2, seed=SEED).positives
    pairs = pd.MultiIndex.from_frame(NETWORK.checkins[["user", "venue"]])
    hidden = NETWORK.checkins[pairs.isin(pd.MultiIndex.from_arrays(hidden_pairs))]
    # Every check-in of a hidden pair is repeated at the latest time.
    repeated = hidden.assign(time=NETWORK.checkins["time"].max())
    checkins = pd.concat([NETWORK.checkins, repeated], ignore_index=True)
    unfiltered = LinkProtocol(keep_from=1, one_user_share=1)
    return list_differences(LinkTrial(method, SEED, unfiltered, "random", 0.2), checkins)


@pytest.mark.parametrize("find_leaks", [find_future_leaks, find_hidden_pair_leaks])
def test_held_out_checkins_do_not_affect_an_evaluation(name, find_leaks):
    assert find_leaks(create_small_method(name)) == set()


class LeakingMethod(Nbi):
    """Runs NBI on the check-in counts of `FULL_DATASET`, in place of its training data."""

    def model(self, dataset, learned):
        full = FULL_DATASET.get()
        users = full.users.index.get_indexer(dataset.users.index)
        venues = full.venues.index.get_indexer(dataset.venues.index)
        visits = full.visits[users][:, venues]
        model = super().model(dataset, learned)
        model.flow = MatrixChain(visits, visits.T, visits)
        return model


LEAK_CHECKS = [
    (find_future_leaks, {"scores", *TASKS}),
    (find_hidden_pair_leaks, {"scores", "auc", "roc"}),
]


@pytest.mark.parametrize(("find_leaks", "expected"), LEAK_CHECKS)
def test_the_leak_checks_detect_a_leaking_method(find_leaks, expected):
    assert find_leaks(LeakingMethod()) == expected


@pytest.mark.parametrize(("find_leaks", "expected"), LEAK_CHECKS)
def test_the_leak_checks_detect_a_split_that_removes_nothing(monkeypatch, find_leaks, expected):
    monkeypatch.setattr(Dataset, "with_checkins", lambda dataset, keep: dataset)
    assert find_leaks(create_small_method("lbsn2vec")) == expected
