"""Synthetic check-ins, and helpers that write them in many layouts."""

import io
import zipfile

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.sources import Upload

VENUES = pd.DataFrame(
    {
        "venue": ["7", "4b0a1", "007"],
        "category": ["Café", "Arts & Crafts", "Park"],
        "lat": [35.6581, 35.7012, 35.5],
        "lon": [139.7017, 139.75, -0.125],
    }
)
ROWS = pd.DataFrame(
    {
        "user": ["007", "7", "NA", "9007199254740993", "9007199254740992", "7"],
        "venue": ["7", "7", "4b0a1", "007", "4b0a1", "007"],
        "time": pd.date_range("2012-04-04 03:05", periods=6, freq="101h", tz="UTC"),
    }
).merge(VENUES)
FRIENDS = pd.DataFrame({"user": ["007", "7"], "friend": ["7", "9007199254740993"]})


def build_expected(details=("category", "lat", "lon"), friends=None, **columns):
    """Return the dataset of `ROWS`, with the venue `details` and extra check-in `columns`."""
    venues = VENUES.set_index("venue")[list(details)]
    return Dataset.from_tables(ROWS.assign(**columns), friends, venues)


def render_rows(template, header="", rows=ROWS, encoding="utf-8"):
    """Return an upload with `template` formatted for each row. `epoch` is the Unix time."""
    lines = [header] if header else []
    lines += [
        template.format(**row, epoch=int(row["time"].timestamp()) if "time" in row else 0)
        for row in rows.to_dict("records")
    ]
    return Upload("file.txt", "\n".join([*lines, ""]).encode(encoding))


def make_upload(content, name="file.csv"):
    return Upload(name, content.encode())


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def assert_datasets_equal(actual, expected):
    for table in ("users", "venues", "checkins", "ties"):
        pd.testing.assert_frame_equal(getattr(actual, table), getattr(expected, table))
    assert actual.digest == expected.digest
