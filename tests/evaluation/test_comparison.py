import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_report import build_comparison_report
from lbsn_core.evaluation.experiment import format_settings_file
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.io.sample import load_sample
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import TASKS, rank_users
from lbsn_core.services.runs import TRIALS, RunRepository
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset
from tests.evaluation.recording import record_trials
from tests.experiments import compute_result

NETWORK = make_random_dataset(users=150, venues=60, checkins=2000, ties=300)


def run_comparison(*methods, dataset=NETWORK, workspace=None, **options):
    settings = ComparisonSettings(methods=methods, **options)
    return compute_result(settings, dataset, Run(threads=1), workspace)


@pytest.fixture(scope="module")
def result():
    return run_comparison("nbi", "cf", seed=4)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add_dataset(NETWORK, "Random")
    return workspace


def test_floors_and_all_tasks_are_included_by_default(result):
    assert result.floors == ["activity", "nearby", "nearby-nbi", "random", "recent", "repeat"]
    assert result.methods == ["nbi", "cf", *result.floors]
    assert result.tasks == [*TASKS, "venues"]


@pytest.mark.parametrize("task", TASKS)
def test_scored_lists_equal_rank_users(result, task):
    model = Nbi().fit(split_by_share(NETWORK).history)
    expected = rank_users(model, [task], ["v7"], 20, run=Run(4))
    lists = result.venue_lists(task, "v7", 20)
    assert list(lists[lists["method"] == "nbi"]["user"]) == list(expected["user"])


def test_relevance_overlap_and_precision_match_the_test_period(result):
    split = split_by_share(NETWORK)
    future = split.future.assign(
        user=split.history.users.index[split.future["user"]],
        venue=split.history.venues.index[split.future["venue"]],
    )
    precisions = []
    for venue, visitors in future.groupby("venue")["user"]:
        lists = result.venue_lists("customers", venue, 10)
        assert list(lists["relevance"] > 0) == list(lists["user"].isin(visitors))
        precisions.append(lists[lists["method"] == "cf"]["relevance"].mean())
    table = result.table("customers", 10).set_index(["method", "metric"])
    assert table.loc[("cf", "precision"), "mean"] == pytest.approx(np.mean(precisions))
    users_by_method = lists.groupby("method")["user"].agg(set)
    assert result.overlap("customers", venue, 10).loc["nbi", "cf"] == len(
        users_by_method.nbi & users_by_method.cf
    )


def test_p_values_are_paired_and_corrected(result):
    tests = result.differences("customers", 10)
    assert len(tests) == 3 * 28
    first = tests.loc[tests["p"].idxmin()]
    values = result.values("customers", first["metric"], 10)[:, 0]
    pair = (values[result.methods.index(first[side])] for side in ("method", "other"))
    assert first["p"] == pytest.approx(min(1, 3 * 28 * stats.ttest_rel(*pair).pvalue))


def test_repeated_venues_do_not_narrow_intervals():
    results = (run_comparison("nbi", tasks=["customers"], protocol={"draws": n}) for n in (1, 50))
    pd.testing.assert_frame_equal(*(result.curves("customers") for result in results))


def test_more_draws_add_venues():
    one_draw, four_draws = (
        run_comparison("grm", tasks=["customers"], protocol={"targets": 5, "draws": count}).venues
        for count in (1, 4)
    )
    assert len(one_draw) == 5 < len(four_draws) <= 20


def test_verdict_has_no_winner_on_a_random_network(result):
    assert result.verdict("new-customers", 10).startswith("No method clearly wins")


def test_verdict_names_a_significant_winner():
    options = {"tasks": ["customers"], "fits": 2, "protocol": {"draws": 2}, "rules": []}
    result = run_comparison("nbi", dataset=load_sample(), **options)
    assert result.verdict("customers", 20).startswith("nbi wins with NDCG@20")
    assert result.values("customers", "ndcg", 20).shape[1] == 2


def test_tied_scores_give_chance_precision_when_visitors_have_the_lowest_ids():
    rng = np.random.default_rng(0)
    past = [(f"{user:03}", venue) for user in range(400) for venue in rng.choice(30, 4, False)]
    future = [(f"{user:03}", venue) for user in range(10) for venue in range(30)]
    table = pd.DataFrame(past + future, columns=["user", "venue"])
    dataset = Dataset.from_tables(table.assign(time=pd.to_datetime(table.index, unit="s")))
    options = {"tasks": ["customers"], "fits": 10, "protocol": {"train_share": 1600 / 1900}}
    result = run_comparison("grm", dataset=dataset, **options)
    assert result.values("customers", "precision", 10)[0].mean() < 0.08


def test_weighted_breakdown_means_equal_the_overall_mean(result):
    overall_mean = result.values("customers", "ndcg", 10)[0].mean()
    for by in ("popularity", "category"):
        parts = result.breakdown("customers", "ndcg", 10, by).query("method == 'nbi'")
        assert len(parts) > 1
        assert np.average(parts["mean"], weights=parts["venues"]) == pytest.approx(overall_mean)


def test_coverage_measures_overlap_between_venues(result):
    coverage = result.coverage("customers", 10).set_index("method")
    assert list(coverage.loc["activity", ["users_named", "most_listed", "overlap"]]) == [10, 1, 1]
    assert coverage.loc["random", "overlap"] == pytest.approx(10 / 150, abs=0.02)


def test_an_unsupported_method_is_skipped():
    without_coordinates = replace(NETWORK, venues=NETWORK.venues.assign(lat=np.nan, lon=np.nan))
    result = run_comparison("location", "nbi", dataset=without_coordinates, tasks=["customers"])
    assert "nbi" in result.methods and "needs coordinates" in result.skipped["location"]
    with pytest.raises(InputError, match="needs coordinates"):
        run_comparison("location", dataset=without_coordinates, tasks=["customers"])


def test_an_unsupported_rule_is_reported_only_if_it_was_selected():
    dataset = replace(NETWORK, venues=NETWORK.venues.assign(lat=np.nan, lon=np.nan))
    result = run_comparison("nbi", dataset=dataset, tasks=["customers"])
    assert result.skipped == {} and "nearby" not in result.methods and "repeat" in result.methods
    result = run_comparison("nbi", "nearby", dataset=dataset, tasks=["customers"])
    assert list(result.skipped) == ["nearby"]


def test_unscorable_requests_raise():
    with pytest.raises(InputError, match="No venue has 5 visitors"):
        run_comparison("nbi", dataset=parse_dataset("a:x b:x c:x a:x"))
    with pytest.raises(InputError, match="needs friendships"):
        run_comparison("nbi", dataset=make_random_dataset(ties=0), tasks=["advocates"])


def test_a_minimal_dataset_gives_short_lists_and_no_significance():
    result = run_comparison(
        "nbi", dataset=parse_dataset(" ".join(f"{user}:x" for user in "abcdefghab"))
    )
    assert len(result.venue_lists("customers", "x", 50)) == 8 * 6
    assert "too few venues" in build_comparison_report(result, "customers", 50).format_text()


def test_default_horizon_is_the_test_period_length(monkeypatch):
    horizons = []

    def fit(method, dataset, run):
        horizons.append(method.horizon)
        return Nbi().fit(dataset)

    monkeypatch.setattr(Forecast, "fit", fit)
    result = run_comparison("forecast", create_method("forecast", horizon=9), tasks=["customers"])
    assert horizons == [split_by_share(NETWORK).days] * 3 + [9] * 3
    assert len(result.methods) == 8


def test_trials_are_cached_by_method_and_protocol(workspace, monkeypatch):
    trials = record_trials(monkeypatch)

    def list_fitted_methods(*methods, **options):
        trials.clear()
        run_comparison(*methods, workspace=workspace, **options)
        return [trial.method.name for trial in trials]

    assert "ease" in list_fitted_methods("nbi", "ease")
    assert list_fitted_methods("nbi", "ease", "cf") == ["cf"]
    assert "ease" in list_fitted_methods("ease", tasks=["advocates"])
    assert "ease" not in list_fitted_methods("ease", tasks=["customers"])
    assert "ease" in list_fitted_methods("ease", tasks=["customers"], protocol={"train_share": 0.7})
    assert len(RunRepository(workspace, NETWORK.digest).list_runs(ComparisonSettings)) == 5


def test_method_revision_changes_the_key(monkeypatch):
    before = ComparisonSettings(methods=["nbi"]).key
    monkeypatch.setattr(Nbi, "revision", 2)
    assert ComparisonSettings(methods=["nbi"]).key != before


def test_deleting_a_run_keeps_the_trials_of_other_runs(workspace):
    for name in ("nbi", "cf"):
        run_comparison(name, workspace=workspace, tasks=["customers"])
    repository = RunRepository(workspace, NETWORK.digest)
    repository.delete_run(repository.list_runs(ComparisonSettings)[0])
    assert [run.title for run in repository.list_runs(ComparisonSettings)] == ["Comparing nbi"]
    trials = ComparisonSettings(methods=["nbi"], tasks=["customers"]).list_trials()
    assert set(workspace.list_results(NETWORK.digest, TRIALS)) == {trial.key for trial in trials}


def test_a_run_stored_from_a_settings_file_equals_the_original(workspace, result):
    comparison = ComparisonSettings.parse_settings(json.loads(format_settings_file(result.record)))
    compute_result(comparison, NETWORK, Run(threads=1), workspace)
    stored = compute_result(comparison, NETWORK, Run(threads=1), workspace)
    pd.testing.assert_frame_equal(stored.curves("advocates"), result.curves("advocates"))


def test_tied_methods_share_the_best_mark_and_the_caption_is_unrounded():
    dataset, protocol = (
        make_random_dataset(users=40, venues=12, checkins=400),
        {"train_share": 0.855},
    )
    result = run_comparison("nbi", dataset=dataset, tasks=["customers"], protocol=protocol)
    report = build_comparison_report(result, "customers", 50)  # Every method lists every user.
    assert report.cells["Recall@50"].str.endswith("★").all()
    assert "first 85.5% of" in report.caption
