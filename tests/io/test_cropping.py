"""A crop while streaming must equal the same filter on the whole dataset."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from lbsn_core.cli import main
from lbsn_core.data.filters import Filter
from lbsn_core.io import formats, validation
from lbsn_core.io.limits import Limits
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from tests.io.files import assert_datasets_equal, zipped

RNG = np.random.default_rng(0)
VENUES = pd.DataFrame({"venue": range(40), "lat": np.arange(40) + 0.5, "lon": 5.5})
CHECKINS = pd.DataFrame(
    {
        "user": RNG.integers(60, size=600),
        "venue": RNG.integers(40, size=600),
        "time": pd.date_range("2020-01-01", periods=600, freq="2h"),
    }
)
FRIENDS = pd.DataFrame(RNG.integers(60, size=(300, 2)), columns=["user", "friend"])
CROP = Filter(area=(0, 0, 10, 10), first_day="2020-02-02", last_day="2020-02-11")
LIMITS = Limits(max_bytes=5_000, max_rows=100)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 8_000)


def write_csv(table, **options):
    return table.to_csv(index=False, **options).encode()


def write_json_lines(table):
    return table.to_json(orient="records", lines=True, date_format="iso").encode()


def make_sources(layout):
    if layout == "headerless":
        tables = CHECKINS.assign(offset=540), FRIENDS, VENUES
        return [write_csv(table, sep="\t", header=False) for table in tables]
    if layout == "json":
        lists = FRIENDS.astype(str).groupby("user")["friend"].agg(", ".join).rename("friends")
        tables = CHECKINS.assign(text="word " * 30), lists.reset_index(), VENUES
        return list(map(write_json_lines, tables))
    if layout == "parquet":
        return [CHECKINS.to_parquet(), FRIENDS, VENUES]
    # Some rows of each venue lack its position, and the kept dates alone are ambiguous.
    rows = CHECKINS.merge(VENUES).assign(lat=lambda rows: rows["lat"].mask(rows.index % 5 == 0))
    return [zipped({"a.csv": write_csv(rows, date_format="%m/%d/%Y %H:%M")})]


@pytest.mark.parametrize("layout", ["headerless", "json", "parquet", "zip"])
def test_limits_bind_the_kept_rows(layout):
    sources = make_sources(layout)
    dataset, report = read_with_report(*sources, crop=CROP, limits=LIMITS)
    assert_datasets_equal(dataset, CROP.apply(read(*sources)))
    assert "of 600 rows while reading" in report.files[0].notes[0]


@pytest.mark.parametrize(
    ("crop", "message"),
    [
        (Filter(first_day="2020-01-01"), "within the area and dates is too large"),
        (Filter(first_day="2021-01-01"), "No check-in passes"),
        (Filter(around=(1, 1, 5)), "needs coordinates"),
    ],
)
def test_a_crop_that_keeps_too_much_or_nothing_raises(crop, message):
    with pytest.raises(InputError, match=message):
        read(write_csv(CHECKINS), crop=crop, limits=LIMITS)


def test_prepare_streams_and_saves_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "_MAX_UNSTREAMED", LIMITS)
    CHECKINS.merge(VENUES).to_csv(tmp_path / "all.csv", index=False)
    options = ["--area", "0", "0", "10", "10", "--save", "City", "--workspace", str(tmp_path / "w")]
    result = CliRunner().invoke(main, ["prepare", str(tmp_path / "all.csv"), *options])
    expected_count = (CHECKINS["venue"] < 10).sum()
    assert result.stdout.startswith(f"{expected_count} check-ins")
    workspace = Workspace(tmp_path / "w")
    report = workspace.load_import_report(workspace.find_dataset("City").digest)
    assert report.files[0].rows == expected_count
