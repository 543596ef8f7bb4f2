import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.campaign.request import Site
from lbsn_core.cli import main
from lbsn_core.utils.errors import InputError

# On the equator, 0.001° of longitude is 111 m.
VENUES = pd.DataFrame(
    [
        ("cafe", "Café", 0, 10.000),
        ("bar", "Bar", 0, 10.008),
        ("empty", "Café", 0, 10.002),
        ("store", "Café", 0, 10.020),
        ("closed", "Bar", 0, 10.500),
        ("unplaced", "Café", None, None),
    ],
    columns=["venue", "category", "lat", "lon"],
)
CHECKINS = pd.DataFrame(
    [
        ("ann", "store", "2020-01-01"),
        ("dan", "cafe", "2020-01-02"),
        ("dan", "closed", "2020-01-03"),
        ("ann", "cafe", "2020-12-01"),
        ("ann", "bar", "2020-12-02"),
        ("bob", "bar", "2020-12-03"),
        ("cat", "store", "2020-12-04"),
        ("cat", "unplaced", "2020-12-05"),
    ],
    columns=["user", "venue", "time"],
)
DATASET = lbsn.read(CHECKINS, venues=VENUES)
SITES = [(0, 10, "Centre"), (0, 10.5), (30, -40, "Atlantic")]


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CHECKINS.to_csv("checkins.csv", index=False)
    VENUES.to_csv("venues.csv", index=False)
    prefix = ["sites", "checkins.csv", "--venues", "venues.csv"]
    return lambda *options: CliRunner().invoke(main, [*prefix, *options], catch_exceptions=False)


def test_facts_match_a_worked_example():
    table = lbsn.sites(DATASET, SITES, category="CAFÉ", store=["store", "unplaced"])
    assert list(table["site"]) == ["Centre", "0.0000, 10.5000", "Atlantic"]
    counts = ["active_people", "checkins", "venues", "same_category_venues", "chain_customers"]
    assert table[counts].to_numpy().tolist() == [[2, 3, 3, 2, 1], [0, 0, 1, 0, 0], [0] * 5]
    np.testing.assert_array_equal(table["chain_share"], [0.5, np.nan, np.nan])
    np.testing.assert_allclose(table["nearest_store_km"][:2], [2.224, 53.37], rtol=1e-3)
    assert table["summary"][0].startswith(
        "2 people checked in within 1 km in the last 90 days, 50%"
    )
    assert table["summary"][1] == "Nobody has checked in within 1 km in the last 90 days."
    assert table["summary"][2].startswith("Nobody is near.")


def test_the_radius_and_the_period_select_the_checkins():
    def count_people(dataset=DATASET, **options):
        return lbsn.sites(dataset, (0, 10), **options)["active_people"].item()

    assert count_people(radius=0.5) == 1
    assert count_people(radius=3) == count_people(active_days=365) == 3
    assert count_people(replace(DATASET, checkins=DATASET.checkins[["user", "venue"]])) == 3


def test_facts_without_a_category_or_stores_are_missing_and_not_zero():
    row = lbsn.sites(DATASET, "0, 10").iloc[0]
    assert row[["same_category_venues", "chain_customers", "nearest_store_km"]].isna().all()


def test_sites_can_be_a_table():
    names = ["Centre", None, "Atlantic"]
    table = pd.DataFrame({"lat": [0, 0, 30], "lon": [10, 10.5, -40], "name": names, "rent": 1})
    pd.testing.assert_frame_equal(lbsn.sites(DATASET, table), lbsn.sites(DATASET, SITES))


@pytest.mark.parametrize(
    ("site", "options", "message"),
    [
        ([], {}, "at least one site"),
        ("High Street", {}, "not a latitude, a longitude"),
        ("91, 0", {}, "less than or equal to 90"),
        ("nan, 0", {}, "finite"),
        ((0, 10), {"category": "Zoo"}, "Zoo"),
        ((0, 10), {"store": "nowhere"}, "nowhere"),
        ((0, 10), {"radius": 0}, "radius"),
    ],
)
def test_invalid_queries_name_the_cause(site, options, message):
    with pytest.raises(lbsn.InputError, match=message):
        lbsn.sites(DATASET, site, **options)


def test_a_dataset_without_coordinates_is_rejected():
    with pytest.raises(lbsn.InputError, match="needs coordinates"):
        lbsn.sites(lbsn.read(CHECKINS), (0, 10))


def test_the_command_equals_the_api(run_command, tmp_path):
    (tmp_path / "list.csv").write_text("lat,lon,name\n0,10.5,\n\n30,-40,Atlantic\n", "utf-8-sig")
    options = ["--site", "0,10,Centre", "--site-list", "list.csv"]
    options += ["--store", "store", "--category", "café"]
    expected = lbsn.sites(DATASET, SITES, store="store", category="café")
    rows = json.loads(run_command(*options, "--json", "--out", "out.csv").stdout)["sites"]
    for table in pd.DataFrame(rows), pd.read_csv("out.csv"):
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert "Atlantic: Nobody is near." in run_command(*options).stdout


def test_the_command_rejects_a_bad_list_and_does_not_overwrite_it(run_command, tmp_path):
    (tmp_path / "list.csv").write_text("0,10\nHigh Street\n")
    assert "Line 2 of list.csv" in run_command("--site-list", "list.csv").stderr
    assert "is an input file" in run_command("--site-list", "list.csv", "--out", "list.csv").stderr


@pytest.mark.parametrize("text", ["52,48,-1,9", "52,48, -1,9, High Street"])
def test_decimal_commas_are_rejected_and_not_read_as_another_position(text):
    with pytest.raises(InputError, match="decimal commas"):
        Site.parse_text(text)


def test_whole_degrees_can_be_followed_by_a_name_with_a_number():
    assert Site.parse_text("52,-2,10 High Street") == Site(lat=52, lon=-2, name="10 High Street")
