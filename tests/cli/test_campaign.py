import json

import pandas as pd
from click.testing import CliRunner

from lbsn_core.campaign import backtest
from lbsn_core.cli import main
from lbsn_core.data.synthetic import City


def test_campaign_writes_the_lists_the_brief_and_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backtest, "SAMPLED_VENUE_COUNT", 2)
    City(users=60, venues=20, checkins=600).write_csv_files(tmp_path)
    venue = pd.read_csv("checkins.csv")["venue"].value_counts().index[5]
    command = "campaign checkins.csv --friends friends.csv --venues venues.csv --budget 200 --json"
    command += f" --venue {venue} --horizon 30 --out lists.csv --brief brief.html"
    output = json.loads(CliRunner().invoke(main, command.split(), catch_exceptions=False).stdout)
    lists = pd.read_csv("lists.csv")
    assert list(lists["user"]) == [person["user"] for person in output["people"]]
    assert 0 < lists["fee"].sum() <= 200
    assert output["horizon_days"] == output["backtest"]["days"] == 30
    assert "How far to trust it" in (tmp_path / "brief.html").read_text(encoding="utf-8")
    visitors = output["totals"]["visitors"]
    assert visitors["low"] < visitors["expected"] == output["expected_visitors"] < visitors["high"]


def test_a_new_venue_has_sites_and_openings_and_no_total(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backtest, "SAMPLED_VENUE_COUNT", 2)
    City(users=60, venues=20, checkins=600).write_csv_files(tmp_path)
    checkins = pd.read_csv("checkins.csv").sort_values("time", ignore_index=True)
    opening = checkins["venue"].mode()[0]
    is_kept = (checkins["venue"] != opening) | (checkins.index >= 500)
    checkins[is_kept].to_csv("checkins.csv", index=False)
    lat, lon = pd.read_csv("venues.csv")[["lat", "lon"]].iloc[0]
    command = f"campaign checkins.csv --venues venues.csv --lat {lat} --lon {lon} --store {opening}"
    command += " --site 30,-40,Atlantic --horizon 120 --workspace workspace"

    def run_command(*options):
        return CliRunner().invoke(main, [*command.split(), *options], catch_exceptions=False).stdout

    output, text = json.loads(run_command("--json")), run_command()
    assert output["expected_visitors"] is output["expected_newcomers"] is None
    assert {person["chance"] for person in output["people"]} == {None}
    assert [row["site"] for row in output["site_comparison"]["sites"]] == ["This site", "Atlantic"]
    assert output["backtest"]["openings"]["venues"] >= 1
    assert (
        "Atlantic: Nobody is near." in text
        and "first seen after" in text
        and "strongest rule" in text
    )
    assert "expected" not in text
