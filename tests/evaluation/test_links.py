from dataclasses import replace

import numpy as np
import pytest

from lbsn_core.evaluation.holdout import sample_holdout
from lbsn_core.evaluation.links import (
    LinkProtocol,
    LinksSettings,
    build_paper_settings,
    compute_degree_distributions,
)
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.metrics import compute_auc
from lbsn_core.evaluation.reports import build_links_report
from lbsn_core.methods.geowalk import Geowalk
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.utils.errors import InputError
from tests.builders import make_random_dataset, parse_dataset
from tests.experiments import compute_result
from tests.methods.small import create_small_method

NETWORK = make_random_dataset(users=80, venues=50, checkins=2500)


@pytest.mark.parametrize("sampling", ["random", "time"])
@pytest.mark.parametrize("sample_of", ["pairs", "checkins"])
@pytest.mark.parametrize("seed", range(3))
def test_holdout_removes_all_checkins_of_positives_and_negatives_are_unlinked(
    sampling, sample_of, seed
):
    holdout = sample_holdout(NETWORK, 0.2, sampling, sample_of, seed)
    count = round(0.2 * (NETWORK.visited.nnz if sample_of == "pairs" else 2500))
    for pairs in (holdout.positives, holdout.negatives):
        assert np.unique(pairs, axis=1).shape == pairs.shape == (2, count)
    expected = NETWORK.visits.toarray()
    assert expected[*holdout.positives].all() and not expected[*holdout.negatives].any()
    expected[*holdout.positives] = 0
    assert np.array_equal(holdout.remaining.visits.toarray(), expected)


@pytest.mark.parametrize("share", [0.05, 0.99])
def test_a_time_sample_is_the_pairs_of_one_window(share):
    holdout = sample_holdout(NETWORK, share, "time")
    start, end = holdout.period
    inside = NETWORK.checkins[(NETWORK.seconds >= start) & (NETWORK.seconds <= end)]
    assert set(map(tuple, holdout.positives.T)) == set(zip(inside.user, inside.venue, strict=True))


def test_a_time_trial_fits_the_remaining_network_with_the_window_as_period():
    settings = LinksSettings(methods=["nbi-time"], samplings=["time"], repeats=1)
    holdout = sample_holdout(NETWORK, 0.1, "time")
    model = create_method("nbi-time", period=holdout.period).fit(holdout.remaining)
    expected = compute_auc(
        model.pair_scores(*holdout.positives), model.pair_scores(*holdout.negatives)
    )
    assert compute_result(settings, NETWORK).trials["auc"].item() == expected


def test_untrained_methods_score_at_chance_on_a_random_network_with_repeats():
    network = make_random_dataset(users=300, venues=100, checkins=4000, ties=600)
    tripled = network.checkins.loc[network.checkins.index.repeat(3)].reset_index(drop=True)
    network = type(network)(network.users, network.venues, tripled, network.ties)
    untrained = [name for name, method in list_methods().items() if not method.trains()]
    settings = LinksSettings(methods=[*untrained, "ease"], samplings=["random", "time"])
    result = compute_result(settings, network)
    for sampling in ("random", "time"):
        assert result.summary(sampling)["auc"].between(0.45, 0.55).sum() == len(untrained) + 1


def test_nbi_separates_two_planted_communities():
    rng = np.random.default_rng(0)
    visits = [f"u{u}:v{u % 2}-{v}" for u in range(60) for v in rng.choice(12, 10, replace=False)]
    settings = LinksSettings(methods=["nbi", "grm"], samples=[0.2, 0.1], protocol={"keep_from": 1})
    result = compute_result(settings, parse_dataset(" ".join(visits)))
    means = result.summary("random").set_index(["sample", "method"])["auc"]
    assert means[0.1, "nbi"] > 0.88 and means[0.1, "grm"] < 0.6
    roc = result.roc("random", 0.1)
    assert np.trapezoid(roc["nbi"], roc.index) == pytest.approx(means[0.1, "nbi"], abs=0.01)
    report = build_links_report(result, "random")
    assert "nbi has the highest AUC" in report.heading and "3 of 3" in report.heading
    assert list(report.cells) == ["Method", "AUC at 10%", "AUC at 20%", "Fit (s)"]


def test_a_sample_that_is_too_large_is_skipped_or_refused():
    protocol = {"sample_of": "checkins"}
    result = compute_result(
        LinksSettings(methods=["nbi"], samples=[0.1, 0.9], protocol=protocol), NETWORK
    )
    assert result.samples("random") == [0.1] and "Choose a smaller sample" in result.skipped[0]
    with pytest.raises(InputError, match="Choose a smaller sample"):
        compute_result(LinksSettings(methods=["nbi"], samples=[0.9], protocol=protocol), NETWORK)
    with pytest.raises(InputError, match="no link to predict"):
        sample_holdout(parse_dataset("a:x b:x"), 0.5)


def test_degrees_count_checkins():
    expected = [["user", 1, 1], ["user", 3, 1], ["venue", 2, 2]]
    assert (
        compute_degree_distributions(parse_dataset("a:x a:x a:y b:y")).to_numpy().tolist()
        == expected
    )


def test_two_step_nbi_cost_grows_with_venues_times_pairs():
    settings = LinksSettings(
        methods=["nbi", "nbi-2step"], protocol=LinkProtocol(keep_from=1), repeats=1
    )
    many_venues = make_random_dataset(users=500, venues=10_000, checkins=60_000)
    one_step, two_step = (
        trial.estimate_cost(many_venues).seconds for trial in settings.list_trials()
    )
    assert 4 * one_step < two_step < 10 * one_step


SMALL_GEOWALK = {"method": "geowalk", "dimensions": 8, "walks_per_node": 1, "walk_length": 5}


def test_the_recorded_target_is_the_fitted_one(monkeypatch):
    fitted, fit = [], Geowalk.fit
    monkeypatch.setattr(Geowalk, "fit", lambda *args: fitted.append(args[0]) or fit(*args))
    settings = LinksSettings(methods=[SMALL_GEOWALK, "nbi"], repeats=1)
    result = compute_result(settings, NETWORK)
    recorded = result.record.about["settings"]
    assert fitted[0].target == recorded["methods"][0]["target"] == "missing"
    assert result.trials["target"].tolist() == ["missing", ""]
    assert "Fitted with target=missing: geowalk" in result.protocol("random")
    assert LinksSettings.parse_settings(recorded).key == settings.key


def test_versions_of_a_method_are_labelled_in_every_table():
    result = compute_result(
        LinksSettings(methods=["ease", {"method": "ease", "ridge": 5}]), NETWORK
    )
    assert set(result.trials["method"]) == {"ease", "ease ridge=5.0"}
    assert "EASE (ridge=5.0)" in result.to_latex() and "as published" in result.to_latex()


def test_a_tuned_method_stored_under_its_bare_name_is_relabelled():
    record = compute_result(LinksSettings(methods=[{"method": "ease", "ridge": 5}]), NETWORK).record
    stored = replace(record, tables={"trials": record.tables["trials"].assign(method="ease")})
    assert set(LinksResult(stored).trials["method"]) == {"ease ridge=5.0"}


@pytest.mark.parametrize(
    ("method", "repeats", "is_claimed"), [("bpr", 2, False), ("bpr", 3, True), ("ease", 1, True)]
)
def test_a_win_needs_three_fits_of_a_randomly_trained_method(method, repeats, is_claimed):
    settings = LinksSettings(methods=[create_small_method(method), "nbi"], repeats=repeats)
    verdict = compute_result(settings, NETWORK).verdict("random", 0.1)
    assert ("has the highest AUC" in verdict) == is_claimed != ("No win is claimed" in verdict)


def test_equal_scores_name_no_winner():
    # Both windows cover all the data.
    methods = [{"method": "nbi-time", "trend_days": days} for days in (3000, 3650)]
    verdict = compute_result(LinksSettings(methods=methods), NETWORK).verdict("random", 0.1)
    assert "share the highest AUC" in verdict


def test_the_papers_run_samples_a_share_of_the_checkins_with_the_usable_methods():
    dataset = replace(NETWORK, checkins=NETWORK.checkins[["user", "venue"]])
    settings = build_paper_settings(dataset, LinkProtocol(keep_from=5))
    assert settings.protocol == LinkProtocol(keep_from=5, sample_of="checkins")
    assert settings.samplings == ("random",) and len(settings.methods) == 9
