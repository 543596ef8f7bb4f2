import json

import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from lbsn_core.storage.workspace import Workspace


@pytest.fixture
def lbsn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(
        "Wer;venue;time\na;x;01/02/2020 10:00\nb;x;03/02/2020 10:00\n"
        "=1+1;;03/02/2020 10:00\nb;y;04/02/2020 10:00\n"
    )
    (tmp_path / "venues.csv").write_text(
        "venue,category,lat,lon\nx,Bar,1,2\ny,Gym,3,4\nunvisited,Zoo,50,60\n"
    )
    return lambda arguments: CliRunner().invoke(main, arguments.split())


DATA_OPTIONS = (
    "in.csv --venues venues.csv --column user=Wer --date-order day-first --time-zone Europe/Paris"
)


def test_inspect_reports_summary_and_rejected_rows(lbsn, tmp_path):
    summary = json.loads(lbsn(f"inspect {DATA_OPTIONS} --json --rejected bad.csv").stdout)
    expected = {"users": 2, "venues": 2, "checkins": 3, "friendships": 0, "rejected": 1}
    expected |= {"first": "2020-02-01T09:00:00+00:00", "last": "2020-02-04T09:00:00+00:00"}
    expected |= {"categories": ["Bar", "Gym"], "bounds": [1, 2, 3, 4]}
    assert summary.items() >= expected.items()
    assert "in.csv,4,no venue,'=1+1" in (tmp_path / "bad.csv").read_text()
    assert "No friendships" in lbsn(f"inspect {DATA_OPTIONS}").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect in.csv", "No user column"),
        ("inspect in.csv --column user=1", "--date-order day-first or month-first"),
        ("inspect in.csv --column user", "ROLE=COLUMN"),
        ("inspect absent.csv", "no file absent.csv"),
        (f"inspect {DATA_OPTIONS} --rejected in.csv", "is an input file"),
        ("campaign sample --venue v196 --out plan --brief ./plan", "--out and --brief both name"),
        ("evaluate sample --csv table --latex table", "--csv and --latex both name"),
    ],
)
def test_invalid_input_exits_with_status_2(lbsn, arguments, message):
    result = lbsn(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_prepare_filters_exports_and_saves(lbsn):
    result = lbsn(
        f"prepare {DATA_OPTIONS} --category Bar --area -1 -1 9 9 --out bars.zip --save Bars"
    )
    assert "2 check-ins by 2 users at 1 venues" in result.stdout
    assert "line 4 of in.csv" in result.stderr
    assert [entry.name for entry in Workspace().list_datasets()] == ["Bars"]
    assert json.loads(lbsn("inspect bars.zip --json").stdout)["categories"] == ["Bar"]


def test_inferred_ties_are_labelled(lbsn):
    result = lbsn(f"prepare {DATA_OPTIONS} --infer-ties --tie-days 2")
    assert "inferred ties" in result.stdout and "2 or more days" in result.stderr


def test_unmatched_ids_are_reported(lbsn, tmp_path):
    (tmp_path / "venues.csv").write_text("venue,category\nX,Bar\nY,Gym\n")
    (tmp_path / "users.csv").write_text("user,name\nA,Ann\n")
    (tmp_path / "ties.csv").write_text("user,friend\nA,B\n")
    message = lbsn(f"prepare {DATA_OPTIONS} --users users.csv --friends ties.csv").stderr
    assert "venues file lacks: 2" in message
    assert message.count("with no check-in (left out): 1") == 2
