from dataclasses import replace

import pandas as pd
import pytest
from sklearn.model_selection import ParameterGrid

import lbsn
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.search_space import Axis, suggest_values
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.registry import list_methods
from lbsn_core.services.experiments import tabulate_finished_trials
from lbsn_core.services.runs import RunRepository
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset
from tests.evaluation.recording import record_trials
from tests.experiments import compute_result

NETWORK = make_random_dataset(users=150, venues=60, checkins=2000)
SWEEP = SweepSettings(method="recent", vary={"half_life": "1, 10, 100, 1000"})


@pytest.fixture(scope="module")
def result():
    return compute_result(SWEEP, NETWORK)


def test_the_best_in_validation_is_scored_on_the_test_period(result):
    assert result.best.half_life == result.trials.set_index("half_life")["score"].idxmax()

    def compute_ndcg(dataset):
        settings = ComparisonSettings(methods=[result.best], tasks=["new-customers"])
        return compute_result(settings, dataset).values("new-customers", "ndcg", 10)[0].mean()

    assert result.trials["score"].max() == pytest.approx(
        compute_ndcg(split_by_share(NETWORK).history)
    )
    assert result.record.about["test"]["best"] == pytest.approx(compute_ndcg(NETWORK))


def test_validation_scores_do_not_depend_on_the_test_period(result):
    checkins = NETWORK.checkins.copy()
    checkins.loc[NETWORK.seconds >= split_by_share(NETWORK).cutoff, "user"] %= 7
    altered = compute_result(SWEEP, replace(NETWORK, checkins=checkins))
    pd.testing.assert_series_equal(result.trials["score"], altered.trials["score"])
    assert result.record.about["test"] != altered.record.about["test"]


def test_an_interrupted_sweep_keeps_finished_trials_and_resumes(result, tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    workspace.add_dataset(NETWORK, "Random")

    def raise_after_third_trial(fraction, message):
        if message.startswith("Fitted 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compute_result(SWEEP, NETWORK, Run(report=raise_after_third_trial), workspace)
    finished = tabulate_finished_trials(RunRepository(workspace, NETWORK.digest), SWEEP, NETWORK)
    assert list(finished["half_life"]) == [1, 10, 100]
    fitted = record_trials(monkeypatch)
    resumed = compute_result(SWEEP, NETWORK, Run(), workspace)
    assert [trial.method.half_life for trial in fitted if trial.validation] == [1000]
    assert list(resumed.trials["score"]) == list(result.trials["score"])


def test_grid_order_equals_scikit_learn():
    settings = SweepSettings(method="lbsn2vec", vary={"window": "4,2", "alpha": "0.1:0.9"})
    expected = list(ParameterGrid({"window": [4, 2], "alpha": [0.1, 0.3, 0.5, 0.7, 0.9]}))
    candidates = settings.list_candidates()
    assert [method.model_dump(include=set(settings.vary)) for method in candidates] == expected


def test_random_search_is_seeded_distinct_and_in_range():
    options = {"vary": {"alpha": "0.1:0.9", "window": "2,4"}, "search": "random", "tries": 9}
    first, same_seed, other_seed = (
        SweepSettings(method="lbsn2vec", seed=seed, **options).list_candidates()
        for seed in (1, 1, 2)
    )
    assert first == same_seed != other_seed and len(set(first)) == 9
    assert all(0.1 <= method.alpha <= 0.9 for method in first)


def test_a_wide_range_is_logarithmic():
    assert Axis((1, 10_000), is_range=True).list_grid_values() == [1, 10, 100, 1000, 10_000]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"colour": "1"}, "not a parameter of lbsn2vec"),
        ({"alpha": "much"}, "cannot use 'much'"),
        ({"window": "1.5"}, "cannot use '1.5'"),
        ({"alpha": ""}, "cannot use ''"),
        ({"alpha": "0.5:0.1"}, "LOW:HIGH"),
        ({"alpha": "0:inf"}, "LOW:HIGH"),
        ({"alpha": "0.5, 7"}, "alpha"),
        ({"dimensions": ",".join(map(str, range(2, 200))), "window": "1,2,3"}, "594 combinations"),
    ],
)
def test_an_invalid_search_raises_on_construction(vary, message):
    with pytest.raises(InputError, match=message):
        SweepSettings(method="lbsn2vec", vary=vary)


@pytest.mark.parametrize("method", [cls for cls in list_methods().values() if cls.parameters()])
def test_suggested_values_are_valid(method):
    for parameter in method.parameters():
        sweep = SweepSettings(method=method.name, vary={parameter.name: suggest_values(parameter)})
        assert len(sweep.list_candidates()) > 1, parameter.name


def test_equal_scores_give_no_best():
    result = lbsn.sweep(NETWORK, "nbi-time", {"trend_days": [10, 20]}, threads=1)
    assert result.best is None and result.record.about["test"] is None
    assert result.verdict.startswith("No setting is best: 2 of 2")
    assert "★" not in result._repr_html_()


def test_the_api_optimises_venues_for_a_user_and_reports_progress():
    fractions, options = [], {"task": "venues", "depth": 70, "threads": 1}
    result = lbsn.sweep(
        NETWORK,
        {"method": "nearby", "half_life": 9},
        {"half_distance": "0.1,5"},
        metric="map",
        progress=lambda fraction, message: fractions.append(fraction),
        **options,
    )
    expected = lbsn.evaluate(NETWORK, result.best, **options).values("venues", "map")[0].mean()
    assert result.record.about["test"]["best"] == pytest.approx(expected)
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)
    assert "half\\_life=9.0" in result.to_latex()


def test_a_method_with_random_training_is_tested_on_three_fits(monkeypatch):
    monkeypatch.setattr(list_methods()["recent"], "learn", lambda *_: {})
    trials = record_trials(monkeypatch)
    result = compute_result(SWEEP, NETWORK, Run(threads=1))
    assert [trial.seed for trial in trials if not trial.validation] == [0, 1, 2] * 2
    assert "claimed" not in result.verdict
    del result.record.about["test"]["fits"]  # As earlier versions stored it.
    assert "no difference is claimed from fewer than 3 fits" in result.verdict
