"""`lbsn split`, and the results that come back through `--scores`, `--vectors` and `--test`."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from lbsn_core.evaluation.truth import EVALUATION_TASKS
from lbsn_core.io.archive import export_zip
from tests.builders import make_random_dataset
from tests.external_model import compute_activity_scores, compute_nbi_scores, read_split_file

SPARSE = make_random_dataset(users=150, venues=60, checkins=500, ties=400)
# Ids that a careless reader would merge, drop or escape.
USER_IDS = pd.Index(sorted(["007", "7", "NA", "=1+1", "a b", *SPARSE.users.index[5:]]), name="user")
DATASET = replace(SPARSE, users=SPARSE.users.set_axis(USER_IDS))
PROTOCOL = ["--min-past-venues", 2]
LINKS = ["--links", "--keep-from", 5, "--sample", 0.2]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A function that runs a command on `DATASET` in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.zip").write_bytes(export_zip(DATASET))

    def run_command(command, *options, data="data.zip", status=0):
        arguments = [command, data, *map(str, options)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in options and not status else result.output

    return run_command


def write_scores(directory, compute_scores=compute_nbi_scores):
    path = directory / f"{compute_scores.__name__}.csv"
    compute_scores(read_split_file(directory, "train")).to_csv(path, index=False)
    return path


def select_curves(task, method):
    return [row | {"method": ""} for row in task["curves"] if row["method"] == method]


def test_external_scores_reproduce_built_in_rows_exactly(run, tmp_path):
    run("split", "--out", "split", *PROTOCOL)
    nbi, activity = (
        write_scores(tmp_path / "split", compute)
        for compute in (compute_nbi_scores, compute_activity_scores)
    )
    scores = ["--scores", f"sparse={nbi}", "--scores", f"tied={activity}"]
    result = run("evaluate", "--method", "nbi", *scores, *PROTOCOL, "--json")
    assert tuple(result["tasks"]) == EVALUATION_TASKS
    for task in result["tasks"].values():
        assert select_curves(task, "sparse") == select_curves(task, "nbi") != []
        assert select_curves(task, "tied") == select_curves(task, "activity")
        assert select_curves(task, "tied") != select_curves(task, "nbi")


def test_the_files_partition_the_check_ins_at_the_cutoff(run, tmp_path):
    run("split", "--out", "a/split", "--cutoff", "2021-06-01T02:00+02:00")
    directory = tmp_path / "a/split"
    train, test = (read_split_file(directory, name) for name in ("train", "test"))
    manifest = json.loads((directory / "manifest.json").read_text())
    assert len(train) + len(test) == len(DATASET.checkins)
    assert train["time"].max() < manifest["cutoff"] == "2021-06-01T00:00:00Z" <= test["time"].min()
    assert (train["time"] < manifest["validation_cutoff"]).mean() == pytest.approx(0.8, abs=0.01)
    is_known = test["user"].isin(train["user"]) & test["venue"].isin(train["venue"])
    assert list(test["known"] == "1") == list(is_known) and not is_known.all()
    assert set(read_split_file(directory, "friends").stack()) <= set(train["user"])
    visitors = train.groupby("venue")["user"].nunique()
    assert list(read_split_file(directory, "targets")["venue"]) == list(
        visitors.index[visitors >= 5]
    )


def test_files_that_are_already_split_give_the_same_results(run):
    run("split", "--out", "split")
    options = ["--method", "nbi", "--task", "advocates", "--json"]
    files = ["--test", "split/test.csv", "--friends", "split/friends.csv"]
    supplied = run("evaluate", *options, *files, data="split/train.csv")
    expected = select_curves(run("evaluate", *options)["tasks"]["advocates"], "nbi")
    assert select_curves(supplied["tasks"]["advocates"], "nbi") == expected
    assert "is an input file" in run("split", "--out", "split", data="split/train.csv", status=2)
    assert "supplied" in supplied["split"]["notes"][0]


def test_link_prediction_takes_only_scores_of_its_own_samples(run, tmp_path):
    options = ["--method", "nbi"]
    for seed in (3, 4):
        run("split", "--out", seed, "--seed", seed, *LINKS)
        options += ["--split", seed, "--scores", f"mine={write_scores(tmp_path / str(seed))}"]
    result = run("links", *options, "--json")
    assert result["auc"]["mine"] == result["auc"]["nbi"]
    assert (result["sample"], result["settings"]["repeats"]) == (0.2, 2)
    pairs, test = (read_split_file(tmp_path / "3", name) for name in ("pairs", "test"))
    assert list(pairs) == ["user", "venue"] and not test["linked"].is_monotonic_decreasing
    assert pairs.merge(read_split_file(tmp_path / "3", "train")).empty

    run("split", "--out", "later")
    scores = ["--scores", f"mine={write_scores(tmp_path / 'later')}"]
    assert "lbsn split --links" in run("links", *scores, status=2)
    assert "is for lbsn evaluate" in run("links", *scores, "--split", "later", status=2)
    assert "other options" in run("links", *options, "--seed", 4, status=2)
    assert "1 file for 2 samples" in run("links", *options[:-2], status=2)


def test_vectors_from_embed_reproduce_their_method(run):
    run("split", "--out", "split")
    method = ["--method", "lbsn2vec", "--dimensions", 8, "--walks-per-node", 2, "--threads", 1]
    files = ["--friends", "split/friends.csv", "--out", "vectors.xz"]
    run("embed", *method, *files, data="split/train.csv")
    options = ["--vectors", "mine=vectors.xz", "--fits", 1, "--task", "propagators", "--json"]
    task = run("evaluate", *method, *options)["tasks"]["propagators"]
    label = "lbsn2vec dimensions=8 walks_per_node=2"
    assert select_curves(task, "mine") == select_curves(task, label) != []


def test_a_settings_file_needs_the_same_scores_or_a_workspace(run, tmp_path):
    run("split", "--out", "split")
    scores = ["--scores", f"mine={write_scores(tmp_path / 'split')}"]
    first = run("evaluate", *scores, "--task", "customers", "--save-settings", "s.json", "--json")
    again = run("evaluate", "--settings", "s.json", *scores, "--json")
    assert again["tasks"]["customers"]["curves"] == first["tasks"]["customers"]["curves"]
    assert "--scores mine=FILE" in run("evaluate", "--settings", "s.json", status=2)
    other = f"mine={write_scores(tmp_path / 'split', compute_activity_scores)}"
    assert "other results" in run("evaluate", "--settings", "s.json", "--scores", other, status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("split --out s --cutoff 2021-06-01 --train-share 0.5", "not both"),
        ("split --out s --cutoff 01/06/2021", "not a date"),
        ("split --out s --cutoff 2030-01-01", "they run from 2020-09"),
        ("split --out s --sample 0.1", "'sample' is not an option"),
        ("split --out s --links --sample 2", "between 0 and 1"),
        ("split --out .", "train.csv exists, and is not from lbsn split"),
        ("evaluate --scores train.csv", "NAME=FILE"),
        ("evaluate --scores nbi=train.csv", "name of a method"),
        ("evaluate --scores a=train.csv --vectors a=train.csv", "two names"),
        ("evaluate --scores a=train.csv --csv train.csv", "is an input file"),
        ("evaluate --scores a=train.csv --split .", "no manifest.json"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(run, tmp_path, arguments, message):
    (tmp_path / "train.csv").write_text("mine")
    assert message in " ".join(run(*arguments.split(), status=2).split())
    assert (tmp_path / "train.csv").read_text() == "mine" and not (tmp_path / "s").exists()
