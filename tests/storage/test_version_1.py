"""Records stored in format 1 must open with the same values and must not be computed again.

`version-1/` is a workspace with every kind of record. `version-1-exports/` has the settings files
and dataset archives exported from it. All data is synthetic, including the download cache and the
dataset named after Gowalla. Never regenerate either directory.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pooch
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.explore.projection import EmbeddingSpace, UmapSettings
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.services.campaigns import BacktestJob
from lbsn_core.services.downloads import DownloadJob
from lbsn_core.services.experiments import ExperimentJob
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import TrainJob, list_stored_models, load_or_fit_model
from lbsn_core.services.projections import UmapJob
from lbsn_core.services.runs import RunRepository
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run

DIGEST = "b44cdbf3db5a42f6"
# These now score over check-ins, so the stored link prediction that includes them is stale.
REVISED_METHODS = ["location", "nbi-time", "venue-type"]
REVISED_LINKS_KEY, REVISED_LINKS_JOB_KEY = "9d2b6693fc42e4f0", "4cd184f30ee84f49"
INFERRED_TIES_DIGEST = "957a15a3ee763826"
DOWNLOAD_DIGEST = "4c608458ed641abf"
EMBEDDING_KEY = "e45c74c5d2fe0fa5"
EMBEDDING_FINGERPRINT = "9d99eb6d9a4cd78f"
EXPORTS_DIRECTORY = Path(__file__).with_name("version-1-exports")
VERSION_1 = {"rules": [], "fits": 1, "revision": 1}
DATASET_ARCHIVE = EXPORTS_DIRECTORY / "dataset.zip"


@pytest.fixture
def workspace(tmp_path):
    return Workspace(shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "copy"))


@pytest.fixture(autouse=True)
def forbid_training_and_downloads(monkeypatch):
    """Every trained model and downloaded file that these tests need is already stored."""
    for method in list_methods().values():
        if method.trains():
            monkeypatch.setattr(method, "learn", lambda self, *_: pytest.fail(f"Trained {self!r}"))
    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", lambda *_: pytest.fail("HTTP request"))


@pytest.fixture
def fitted_methods(monkeypatch):
    """The description of each method that is fitted during the test, in call order."""
    descriptions = []
    original_fits = {method: method.fit for method in list_methods().values()}

    def record_fit(self, *args, **kwargs):
        descriptions.append(self.describe())
        return original_fits[type(self)](self, *args, **kwargs)

    for method in original_fits:
        monkeypatch.setattr(method, "fit", record_fit)
    return descriptions


def run_command(workspace, *arguments):
    """Return the standard output. `--threads 1` keeps every fit in this process."""
    arguments = [*arguments, "--workspace", workspace.root, "--threads", 1]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "different data" not in result.stderr
    return result.stdout


def run_json_command(workspace, command, *options):
    return json.loads(run_command(workspace, command, DATASET_ARCHIVE, *options, "--json"))


def list_records(workspace):
    return set(workspace.root.glob("datasets/**/about.json"))


def get_ndcg_by_method(output):
    rows = output["tasks"]["new-customers"]["table"]
    return {row["method"]: round(row["mean"], 3) for row in rows if row["metric"] == "ndcg"}


def test_datasets_and_import_report_open(workspace):
    assert {entry.digest: entry.name for entry in workspace.list_datasets()} == {
        DIGEST: "Tiny city (synthetic)",
        INFERRED_TIES_DIGEST: "Inferred ties (synthetic)",
        DOWNLOAD_DIGEST: "Gowalla, Austin",
    }
    dataset = workspace.load_dataset(DIGEST)
    assert repr(dataset) == "Dataset(30 users, 10 venues, 399 check-ins, 53 ties)"
    assert dataset.checkins.iloc[0].tolist() == [23, 7, pd.Timestamp("2024-01-01 07:32Z"), 0]
    assert dataset.venues.iloc[0].tolist() == ["Jolly Anchor Records", "Shop", 52.46672, -1.90228]
    assert dataset.users.loc["u01"].tolist() == ["First user", 2.5]
    assert len(workspace.load_import_report(DIGEST).rejected) == 1
    tie_rule = workspace.load_dataset(INFERRED_TIES_DIGEST).tie_rule
    assert tie_rule.model_dump() == {"minutes": 720, "days": 2, "venues": 1}


@pytest.mark.parametrize(
    ("file_name", "digest", "tie_count"),
    [("dataset.zip", DIGEST, 53), ("inferred-ties.zip", INFERRED_TIES_DIGEST, 10)],
)
def test_archive_has_the_digest_of_the_stored_dataset(file_name, digest, tie_count):
    dataset = lbsn.read(EXPORTS_DIRECTORY / file_name)
    assert (dataset.digest, len(dataset.checkins), len(dataset.ties)) == (digest, 399, tie_count)


def test_trained_models_give_the_same_rankings(workspace):
    dataset, rankings = workspace.load_dataset(DIGEST), {}
    for entry in list_stored_models(workspace, DIGEST):
        if entry.method.trains():
            model = load_or_fit_model(workspace, dataset, entry.method, Run(entry.seed))
            rankings[entry.method.name] = list(lbsn.rank(model, "new-customers", "v01", 3)["user"])
    assert rankings == {
        "plbsn2vec": ["u23", "u04", "u18"],
        "forecast": ["u14", "u05", "u08"],
        "ease": ["u14", "u02", "u09"],
    }


def test_forecast_of_revision_2_gives_intervals_and_a_notice_to_train_again(workspace):
    model = lbsn.fit(workspace.load_dataset(DIGEST), "forecast", workspace=workspace.root)
    table = lbsn.visitors(model, "v06")
    assert table.iloc[0].tolist() == ["v06", pytest.approx(5.5555, abs=1e-3), 1, 11]
    assert "earlier version" in table.attrs["notices"][0]


def test_adopted_untrained_model_keeps_its_parameters_and_key(workspace):
    (entry,) = (
        entry for entry in list_stored_models(workspace, DIGEST) if not entry.method.trains()
    )
    assert entry.method.describe() == {"method": "recent", "half_life": 60}
    assert entry.key == "recent-95647f"


def test_runs_without_stored_trials_open(workspace):
    comparison = ComparisonResult(workspace.load_result(DIGEST, "evaluate", "4076506ee6a58025"))
    means = comparison.table("customers", 10).set_index(["method", "metric"])["mean"]
    assert means["nbi", "precision"] == pytest.approx(0.3)
    links = LinksResult(workspace.load_result(DIGEST, "links", "820eee58d0f5ee7b"))
    assert links.summary("random")["auc"].item() == pytest.approx(52 / 81)


@pytest.mark.parametrize(
    ("settings_class", "finished_keys", "unfinished_key"),
    [
        (ComparisonSettings, {"4076506ee6a58025", "57d02f5700511172"}, "f88951d2a63b2dbe"),
        (LinksSettings, {"820eee58d0f5ee7b", "9d2b6693fc42e4f0"}, "4e2054d3e18e8aac"),
        (SweepSettings, {"bd2ffb83def8f3ff"}, "b2cd69d6d727cf18"),
    ],
)
def test_runs_are_listed_with_settings_that_give_their_keys(
    workspace, settings_class, finished_keys, unfinished_key
):
    runs = RunRepository(workspace, DIGEST).list_runs(settings_class)
    assert {run.key for run in runs if run.ended} == finished_keys
    assert [run.key for run in runs if not run.ended] == [unfinished_key]
    stale_keys = {run.key for run in runs if run.settings.key != run.key}
    assert stale_keys == finished_keys & {REVISED_LINKS_KEY}


@pytest.fixture(params=["stored run", "stored trials"])
def run_settings_file(request, workspace, fitted_methods):
    """Run an exported settings file, from the stored run or from its trials alone, with no fit."""

    def run_without_fitting(command):
        expected_records = list_records(workspace)
        run_key = {"evaluate": "57d02f5700511172", "sweep": "bd2ffb83def8f3ff"}[command]
        deleted_directory = f"{command}/{run_key}" if request.param == "stored trials" else "trials"
        shutil.rmtree(workspace.root / "datasets" / DIGEST / deleted_directory)
        settings_path = EXPORTS_DIRECTORY / f"{command}.json"
        output = run_json_command(workspace, command, "--settings", settings_path)
        assert fitted_methods == []
        assert list_records(workspace) <= expected_records
        assert output["settings"] == json.loads(settings_path.read_bytes())
        return output

    return run_without_fitting


def test_evaluate_settings_file_reuses_stored_results(run_settings_file):
    expected = {"nbi": 0.542, "recent": 0.536, "activity": 0.483, "ease": 0.458, "random": 0.4}
    assert get_ndcg_by_method(run_settings_file("evaluate")) == expected


def test_links_settings_file_refits_only_the_revised_methods(workspace, fitted_methods):
    output = run_json_command(workspace, "links", "--settings", EXPORTS_DIRECTORY / "links.json")
    assert sorted(method["method"] for method in fitted_methods) == REVISED_METHODS
    auc_by_name = {name: round(auc, 3) for name, auc in output["auc"].items()}
    assert {name: auc for name, auc in auc_by_name.items() if name not in REVISED_METHODS} == {
        "activity": 0.352,
        "assortativity": 0.691,
        "cf": 0.605,
        "ease": 0.642,
        "forecast": 0.642,
        "graphgan": 0.506,
        "grm": 0.772,
        "lbsn2vec": 0.556,
        "line": 0.556,
        "nbi": 0.642,
        "nbi-2step": 0.63,
        "nbi-mod": 0.605,
        "nbi-us": 0.63,
        "node2vec": 0.506,
        "plbsn2vec": 0.617,
        "random": 0.272,
        "recent": 0.278,
    }


def test_sweep_settings_file_reuses_stored_results(run_settings_file):
    output = run_settings_file("sweep")
    scores = {trial["half_life"]: round(trial["score"], 3) for trial in output["trials"]}
    assert scores == {7: 0.465, 60: 0.583}
    assert output["best"] == {"method": "recent", "half_life": 60}
    assert [round(output["test"][name], 3) for name in ("best", "start")] == [0.63, 0.542]


def test_comparison_with_an_added_method_fits_only_it_and_the_rules(workspace, fitted_methods):
    settings = json.loads((EXPORTS_DIRECTORY / "evaluate.json").read_bytes())
    settings |= {"methods": ["nbi", "ease", "cf"], "rules": ["nearby", "nearby-nbi", "repeat"]}
    (path := workspace.root / "settings.json").write_text(json.dumps(settings))
    ndcg = get_ndcg_by_method(run_json_command(workspace, "evaluate", "--settings", path))
    names = sorted(method["method"] for method in fitted_methods)
    assert names == ["cf", "nearby", "nearby-nbi", "repeat"]
    assert (ndcg["nbi"], ndcg["ease"], ndcg["cf"]) == (0.542, 0.458, 0.42)


def test_unfinished_link_prediction_fits_only_the_missing_repeat(workspace, fitted_methods):
    options = "--method nbi --keep-from 1 --repeats 2"
    output = run_json_command(workspace, "links", *options.split())
    assert fitted_methods == [{"method": "nbi"}]
    assert output["auc"] == {"nbi": pytest.approx(59 / 81)}
    assert workspace.has_result(DIGEST, "links", "4e2054d3e18e8aac")


def test_unfinished_random_sweep_fits_only_the_missing_trials(workspace, fitted_methods):
    options = "--method nbi-time --vary trend_days=10:80 --search random --tries 4"
    output = run_json_command(workspace, "sweep", *options.split())
    assert [trial["trend_days"] for trial in output["trials"]] == [36.75, 48.34, 38.8, 35.82]
    assert [trial["score"] for trial in output["trials"]] == pytest.approx([0.6052602] * 4)
    # Two validation trials are missing. The scores are equal, so nothing is tested.
    assert output["best"] is None
    assert [method["trend_days"] for method in fitted_methods] == [38.8, 35.82]
    assert workspace.has_result(DIGEST, "sweep", "b2cd69d6d727cf18")


def test_campaign_reuses_the_forecast_and_the_backtest(workspace):
    expected_records = list_records(workspace)
    output = run_json_command(workspace, "campaign", "--venue", "v06")
    # The stored forecast is replayed once against the rules that the stored backtest lacks.
    (added,) = list_records(workspace) - expected_records
    assert added.parent.parent.name == "campaign-backtests"
    assert list_records(workspace) > expected_records
    assert output["expected_visitors"] == pytest.approx(5.5555, abs=1e-3)
    backtest = output["backtest"]
    assert (backtest["cutoff"], backtest["venues"]) == ("2024-09-29T21:10:16+00:00", 5)
    assert backtest["this_plan"][-2]["expected"] == pytest.approx(8.7168, abs=1e-3)
    assert "Nearby explorers" in {row["rule"] for row in backtest["totals"]}
    assert {
        (row["question"], row["rule"], round(row["expected"], 2), row["actual"])
        for row in backtest["totals"]
    } > {
        ("recruit", "This team", 3.19, 9),
        ("recruit", "Plain top list", 3.02, 8),
        ("recruit", "Most followed", 2.33, 5),
        ("invite", "This list", 4.54, 12),
        ("invite", "Recent explorers", 4.54, 12),
        ("visitors", "Forecast", 25.39, 27),
        ("visitors", "As before", 37, 27),
    }
    assert backtest["calibration"] == [
        pytest.approx({"chance": 0.1374861, "came": 9 / 31, "pairs": 31})
    ]
    report = run_command(workspace, "campaign", DATASET_ARCHIVE, "--venue", "v06")
    assert "Visitors: 25 were expected and 27 came." in report
    assert "The period before had 37." in report


def test_projection_is_found_from_the_stored_embedding(workspace):
    method = create_method("plbsn2vec", dimensions=4)
    space = EmbeddingSpace(
        load_or_fit_model(workspace, workspace.load_dataset(DIGEST), method, Run(0))
    )
    job = create_umap_job(vectors=space.fingerprint)
    assert job.is_done(workspace)
    positions = job.load(workspace, space).positions
    assert positions.shape == (len(space.nodes), 2)
    assert positions[0].tolist() == pytest.approx([19.294138, 9.43076])


def test_download_reuses_the_stored_dataset_without_the_cache(workspace):
    shutil.rmtree(workspace.root / "downloads")
    output = run_command(workspace, "download", "gowalla", "--city", "Austin")
    assert output.startswith("8 check-ins by 4 users at 2 venues\n2 friendships\n")


def test_download_of_another_area_reuses_the_cache(workspace):
    output = run_command(workspace, "download", "gowalla")
    assert output.startswith("12 check-ins by 4 users at 3 venues\n2 friendships\n")


def create_train_job(method_name, seed):
    return TrainJob(dataset=DIGEST, method=create_method(method_name).describe(), seed=seed)


def create_umap_job(vectors=EMBEDDING_FINGERPRINT, **fields):
    return UmapJob(dataset=DIGEST, model=EMBEDDING_KEY, vectors=vectors, **fields)


def create_settings_job(settings_class):
    settings = json.loads((EXPORTS_DIRECTORY / f"{settings_class.command}.json").read_bytes())
    return ExperimentJob.from_settings(settings_class.parse_settings(settings), DIGEST)


# The state and the start of the message. A killed job is stored as running, with no live process.
DONE, CANCELLED = ("done", "Done"), ("cancelled", "Cancelled")
KILLED, TIMED_OUT = ("failed", "It ended early"), ("failed", "It ran past this server's time limit")
BACKTEST_TITLE = "Testing plans against the past"
# By key: the title, the outcome, and a function that creates an equal job.
STORED_JOBS = {
    "971ae15ab8fd104d": ("Training EASE", DONE, lambda: create_train_job("ease", 0)),
    "dcf7817cc45bc052": (
        "Training Forecast (seed 1)",
        TIMED_OUT,
        lambda: create_train_job("forecast", 1),
    ),
    "bc2d372d4130a07c": ("Training EASE (seed 2)", CANCELLED, lambda: create_train_job("ease", 2)),
    "5c8b06db7d9c334b": ("Training EASE (seed 3)", KILLED, lambda: create_train_job("ease", 3)),
    "809be91c82d8e573": (
        "Comparing nbi and ease",
        DONE,
        lambda: create_settings_job(ComparisonSettings),
    ),
    "4cd184f30ee84f49": (
        "Predicting links with forecast, graphgan, lbsn2vec and 17 more",
        DONE,
        lambda: create_settings_job(LinksSettings),
    ),
    "271cae763af3171b": (
        "Sweeping half_life of recent",
        DONE,
        lambda: create_settings_job(SweepSettings),
    ),
    "9bda936728c0b13c": (
        "Comparing nbi",
        ("failed", "No venue has 1000 visitors"),
        lambda: ExperimentJob.from_settings(
            ComparisonSettings(methods=["nbi"], protocol={"min_visitors": 1000}, **VERSION_1),
            DIGEST,
        ),
    ),
    "ec48233b62d67876": (
        "Comparing nbi and cf",
        CANCELLED,
        lambda: ExperimentJob.from_settings(
            ComparisonSettings(methods=["nbi", "cf"], tasks=["new-customers"], **VERSION_1), DIGEST
        ),
    ),
    "f41d666ffeb9f8f7": (
        "Predicting links with nbi",
        CANCELLED,
        lambda: ExperimentJob.from_settings(
            LinksSettings(methods=["nbi"], protocol={"keep_from": 1}, repeats=2),
            DIGEST,
            may_use_scheduler=True,
        ),
    ),
    "11bf395304354aba": (
        "Sweeping trend_days of nbi-time",
        KILLED,
        lambda: ExperimentJob.from_settings(
            SweepSettings(
                method="nbi-time", vary={"trend_days": "10:80"}, search="random", tries=4
            ),
            DIGEST,
        ),
    ),
    "cac2718d6844a14f": ("UMAP in 2D", DONE, create_umap_job),
    "599f10f1aa2e1513": (
        "UMAP in 2D",
        ("failed", "Its model was deleted"),
        lambda: create_umap_job(vectors="0" * 16),
    ),
    "1b5ab9e4fc867a45": ("UMAP in 3D", CANCELLED, lambda: create_umap_job(dimensions=3)),
    "c09e26a31dc0f71a": (
        "UMAP in 2D",
        KILLED,
        lambda: create_umap_job(settings=UmapSettings(neighbours=5, min_distance=0.5, seed=1)),
    ),
    "ebe57db8727e0788": (BACKTEST_TITLE, DONE, lambda: BacktestJob(dataset=DIGEST)),
    "9d889bbdbe33d578": (BACKTEST_TITLE, TIMED_OUT, lambda: BacktestJob(dataset=DIGEST, seed=1)),
    "c793525fa1d266a3": (
        BACKTEST_TITLE,
        CANCELLED,
        lambda: BacktestJob(dataset=DIGEST, horizon=30),
    ),
    "878d631e27d3b390": (BACKTEST_TITLE, KILLED, lambda: BacktestJob(dataset=DIGEST, horizon=60)),
    "90b0bc320653ce89": (
        "Download Gowalla, Austin",
        DONE,
        lambda: DownloadJob(name="gowalla", city="Austin"),
    ),
    "2dcee563e4c92c0d": (
        "Download Brightkite",
        ("failed", "What arrived is not the Brightkite dataset"),
        lambda: DownloadJob(name="brightkite"),
    ),
    "1813b98a056b46b0": (
        "Download Gowalla, Chicago",
        CANCELLED,
        lambda: DownloadJob(name="gowalla", city="Chicago"),
    ),
    "2950553cf41e6ef6": ("Download Gowalla", KILLED, lambda: DownloadJob(name="gowalla")),
}


def test_jobs_are_listed_with_title_state_and_message(workspace):
    statuses = {status.key: status for status in WorkspaceJobs(workspace).list_statuses()}
    assert statuses.keys() == STORED_JOBS.keys()
    for key, (title, (state, message_prefix), _) in STORED_JOBS.items():
        status = statuses[key]
        assert (status.title, status.state) == (title, state)
        assert status.message.startswith(message_prefix)
        assert status.dataset == ("" if title.startswith("Download") else DIGEST)


@pytest.mark.parametrize("key", STORED_JOBS)
def test_equal_job_has_the_stored_key_and_finds_its_result(workspace, key):
    _, outcome, create_job = STORED_JOBS[key]
    job = create_job()
    assert job.key == key
    is_stale = key == REVISED_LINKS_JOB_KEY
    assert job.is_done(workspace) == (outcome == DONE and not is_stale)
