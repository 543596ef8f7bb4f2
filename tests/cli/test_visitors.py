import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.methods.forecast import Forecast
from tests.builders import make_random_dataset


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """Holds `in.csv`, which has a gap shortly before its end, and variants without a time span."""
    dataset, path = make_random_dataset(), tmp_path_factory.mktemp("visitors")
    table = dataset.checkins.assign(venue=dataset.checkins["venue"].map("{:03d}".format))
    table.drop(index=range(520, 590)).to_csv(path / "in.csv", index=False)
    table[["user", "venue"]].to_csv(path / "untimed.csv", index=False)
    table.assign(time="2024-01-01").to_csv(path / "instant.csv", index=False)
    (path / "list.txt").write_text("007\n\n002\n007\n")
    (path / "empty.txt").write_text("\n")
    return path


@pytest.fixture
def run_command(directory, monkeypatch):
    monkeypatch.chdir(directory)
    return lambda arguments: CliRunner().invoke(
        main, ["visitors", *arguments.split()], catch_exceptions=False
    )


@pytest.fixture(scope="module")
def model(directory):
    return lbsn.fit(lbsn.read(directory / "in.csv"), horizon=30, workspace=directory / "workspace")


@pytest.fixture
def forbid_training(monkeypatch):
    monkeypatch.setattr(Forecast, "learn", lambda *_: pytest.fail("Trained a forecast"))


def test_expected_visitors_are_the_sum_of_the_customer_scores(model):
    table = lbsn.visitors(model).set_index("venue")
    assert list(table.index) == list(model.dataset.venues.index)
    scores = lbsn.rank(model, "customers", "007", top=100)["score"]
    assert table["expected"]["007"] == pytest.approx(scores.sum(), rel=1e-4)
    assert np.all((table["low"] < table["expected"]) & (table["expected"] < table["high"]))


@pytest.mark.usefixtures("forbid_training")
def test_command_equals_the_api_and_names_the_gap_on_standard_error(model, run_command):
    result = run_command("in.csv --horizon 30 --workspace workspace")
    table, expected = pd.read_csv(io.StringIO(result.stdout), dtype={0: str}), lbsn.visitors(model)
    assert list(table) == ["venue", "expected", "low", "high"]
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert "gap in the records" in expected.attrs["notices"][0]
    assert expected.attrs["notices"][0] in result.stderr


@pytest.mark.usefixtures("model", "forbid_training")
def test_command_writes_each_named_venue_once_in_order(run_command, directory):
    options = "--venue 011 --venue-list list.txt --out out.csv"
    result = run_command(f"in.csv --horizon 30 --workspace workspace {options}")
    assert (result.exit_code, result.stdout) == (0, "")
    assert list(pd.read_csv(directory / "out.csv", dtype=str)["venue"]) == ["011", "007", "002"]


@pytest.mark.usefixtures("forbid_training")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv --venue 7", "no venue with the id '7'"),
        ("in.csv --venue-list empty.txt", "names no venue"),
        ("in.csv --horizon 0", "horizon"),
        ("in.csv --venue-list list.txt --out list.txt", "is an input file"),
        ("untimed.csv", "needs times"),
        ("instant.csv", "more than one time"),
    ],
)
def test_bad_input_is_rejected_before_training(run_command, arguments, message):
    result = run_command(arguments)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("method", "message"),
    [("nbi", "method forecast"), (Forecast(target="missing"), "target future")],
)
def test_api_rejects_a_model_without_a_horizon(model, method, message):
    with pytest.raises(lbsn.InputError, match=message):
        lbsn.visitors(lbsn.fit(model.dataset, method))


def test_a_venue_without_checkins_has_no_total(model):
    dataset = model.dataset.with_checkins(model.dataset.checkins["venue"] != 0)
    unvisited_model = Forecast().model(dataset, model.learned)
    assert list(lbsn.visitors(unvisited_model)["venue"]) == list(dataset.venues.index[1:])
    with pytest.raises(lbsn.InputError, match="'000' has no check-ins"):
        lbsn.visitors(unvisited_model, ["001", "000"])
