"""Isolated dates and shared ids in the commands' reports and options."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from tests.dirty import get_dirty_tables

CHECKINS = get_dirty_tables()[0]
RANK = f"rank in.csv --method activity --task customers --top 1 --venue {CHECKINS['venue'][0]}"


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CHECKINS.to_csv("in.csv", index=False)
    return lambda arguments: CliRunner().invoke(main, arguments.split())


def test_inspect_accounts_for_every_row(run_command):
    summary = json.loads(run_command("inspect in.csv --json --set-aside aside.csv").stdout)
    expected = {"users": 120, "checkins": 5000, "anonymous_checkins": 2000, "isolated_checkins": 3}
    assert summary.items() >= expected.items()
    assert summary["isolated_dates"] == ["1970-01-02", "2000-01-01", "2025-12-30"]
    assert list(summary["shared_ids"]) == ["GUEST"]
    rows = pd.read_csv("aside.csv")
    assert rows["reason"].value_counts().to_dict() == {"shared id": 2000, "isolated date": 3}
    text = run_command("inspect in.csv").stdout
    assert text.count("Isolated dates: 3 check-ins") == text.count("Shared id: 'GUEST'") == 1


def test_commands_give_notices_and_take_overrides(run_command):
    result = run_command(RANK)
    assert "GUEST" not in result.stdout
    assert "--keep-isolated-dates" in result.stderr
    assert "--person-id" in result.stderr
    result = run_command(f"{RANK} --person-id GUEST --keep-isolated-dates")
    assert ("GUEST" in result.stdout, result.stderr) == (True, "")


def test_prepare_keeps_an_override_in_its_export(run_command):
    user_id = CHECKINS["user"][0]
    run_command(f"prepare in.csv --shared-id {user_id} --person-id GUEST --out out.zip")
    summary = json.loads(run_command("inspect out.zip --json").stdout)
    assert summary["shared_ids"] == {user_id: "set by you"}


def test_an_unknown_id_is_an_input_error(run_command):
    result = run_command("inspect in.csv --shared-id nobody")
    assert (result.exit_code, "no user with the id 'nobody'" in result.stderr) == (2, True)
