import pandas as pd
import pytest

from lbsn_core.data.filters import Filter
from lbsn_core.data.schema import COLUMNS, NUMBER, TEXT, Column, get_column_label
from lbsn_core.io.archive import export_tables, export_zip
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.layouts import ROLES
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.storage.workspace import Workspace
from tests.io.files import FRIENDS, ROWS, assert_datasets_equal, make_upload

CHECKINS = """user;venue;time;Tip;Sales channel;Seats
a;x;2020-01-01;12,50 €;app;40
a;x;2020-01-01;3;;40
b;x;2020-01-02;free;till;45
b;y;2020-01-03;;till;
"""


@pytest.fixture
def added_columns(monkeypatch):
    """Declare a number and a text column in each table, as a developer would in the source."""
    for kind, name, dtype, spelling in [
        ("checkins", "gratuity", NUMBER, "tip"),
        ("checkins", "channel", TEXT, "saleschannel"),
        ("venues", "capacity", NUMBER, "seats"),
        ("venues", "district", TEXT, "borough"),
        ("users", "age", NUMBER, "ageinyears"),
        ("users", "tier", TEXT, "level"),
    ]:
        monkeypatch.setitem(COLUMNS, kind, (*COLUMNS[kind], Column(name, dtype, name.title())))
        for file_kind in ("venues", "checkins") if kind == "venues" else (kind,):
            monkeypatch.setitem(ROLES[file_kind], name, [name, spelling])


def list_values(table, *names):
    return table[list(names)].astype(object).fillna("").to_numpy().tolist()


@pytest.mark.parametrize("kind", COLUMNS)
def test_header_spellings_match_the_schema(kind):
    columns = COLUMNS[kind] + (COLUMNS["venues"][1:] if kind == "checkins" else ())
    assert sorted(ROLES[kind]) == sorted(column.name for column in columns)
    for column in columns:
        assert normalise_name(column.name) in ROLES[kind][column.name]
        assert get_column_label(column.name) == column.label


@pytest.mark.usefixtures("added_columns")
def test_added_columns_are_read_stored_filtered_and_exported(tmp_path):
    venues = make_upload("venue,Borough\nx,Soho\ny,Bow\n")
    users = make_upload("user,Level,Age in years\na,Gold,31\nb,,52\n")
    dataset, report = read_with_report(make_upload(CHECKINS), venues=venues, users=users)
    expected = [[3, ""], [12.5, "app"], ["", "till"], ["", "till"]]
    assert list_values(dataset.checkins, "gratuity", "channel") == expected
    assert list_values(dataset.venues, "capacity", "district") == [[40, "Soho"], ["", "Bow"]]
    assert list_values(dataset.users, "age", "tier") == [[31, "Gold"], [52, ""]]
    assert "file.csv: Left 1 non-numeric gratuity value(s) blank." in report.list_findings()

    workspace = Workspace(tmp_path)
    stored = workspace.load_dataset(workspace.add_dataset(dataset, "Mine").digest)
    assert_datasets_equal(stored, dataset)
    assert_datasets_equal(read(export_zip(dataset)), dataset)

    tables = export_tables(Filter(last_day="2020-01-01").apply(dataset))
    assert list_values(tables["checkins"], "gratuity", "channel") == expected[:2]
    assert list_values(tables["venues"], "capacity", "district") == [[40, "Soho"]]
    assert list_values(tables["users"], "age", "tier") == [[31, "Gold"]]


@pytest.mark.usefixtures("added_columns")
def test_added_columns_keep_the_digest_independent_of_row_order():
    header, *rows = CHECKINS.splitlines(keepends=True)
    shuffled = [make_upload(header + "".join(part)) for part in (rows[1:], rows[:1])]
    assert_datasets_equal(read(shuffled), read(make_upload(CHECKINS)))


def test_added_columns_do_not_change_the_digest_of_files_without_them(request):
    users = pd.DataFrame({"user": ["7"], "name": ["Ann"], "Zip": ["01234"]})
    expected = read(ROWS, FRIENDS, users=users)
    request.getfixturevalue("added_columns")
    assert_datasets_equal(read(ROWS, FRIENDS, users=users), expected)
