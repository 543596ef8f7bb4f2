"""Layouts that could be misread without an error."""

import gzip
import io
import json
import struct

import openpyxl
import pandas as pd
import pytest

from lbsn_core.io import formats
from lbsn_core.io.lists import read_columns, read_list
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.io.values import encode_id_labels
from lbsn_core.services.sites import read_site_list
from lbsn_core.utils.errors import InputError
from tests.io.files import assert_datasets_equal, zipped

CHECKINS = b"user,venue\n1,x\n2,x\n3,x\n4,x\n"


def list_ties(dataset):
    return [tuple(map(int, dataset.users.index[pair])) for pair in dataset.ties.to_numpy()]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("12.0 12 12,00 007 7 7.0 GUEST 1e+05", "12 12 12 007 7 7 GUEST 100000"),
        ("1.234567e+06 1.2e1 1.23457e+11", "1234567 12 1.23457e+11"),
        ("1.0 1.1 1.10 2.0 2", "1.0 1.1 1.10 2 2"),
        ("1 1.000 007.0 9007199254740993.0", "1 1.000 007.0 9007199254740993.0"),
    ],
)
def test_whole_floats_are_integers(ids, expected):
    assert list(encode_id_labels(pd.Series(ids.split()))) == expected.split()


@pytest.mark.parametrize(
    "friends",
    [
        b"follower,followee\n2.0,1\n3,1\n",
        b"Followed ID,Follower ID\n1,2\n1,3\n",
        b"followee_handle,follower_handle\n1,2\n1,3\n",
        b"user,follower_of\n2,1\n3,1\n",
        b"creator_id,subscriber_id\n1,2\n1,3\n",
        b"user,follows\n2,1\n3,1\n",
        b'user,followers\n1,"2;3"\n',
    ],
)
def test_headers_that_state_a_direction_set_it(friends):
    dataset = read(CHECKINS, friends)
    assert (dataset.directed, list_ties(dataset)) == (True, [(2, 1), (3, 1)])


def test_friendships_stay_mutual():
    follows, friends = b"follower,followee\n2,1\n", b"source,target\n3,4\n"
    assert not read(CHECKINS, friends).directed
    assert not read(CHECKINS, follows, mutual=True).directed
    assert list_ties(read(CHECKINS, [follows, friends])) == [(2, 1), (3, 4), (4, 3)]


@pytest.mark.parametrize(
    "friends", [b"1 2 3 4\n2 3\n4\n", b"1: 2, 3, 4\n2: 3\n", b"# Graph\n1,2,3,4\n2,3,,\n4,,,\n"]
)
def test_adjacency_lists(friends):
    assert list_ties(read(CHECKINS, friends)) == [(1, 2), (1, 3), (1, 4), (2, 3)]


def test_rows_of_equal_length_are_adjacency_lists_only_if_all_cells_are_users():
    assert list_ties(read(CHECKINS, b"1 2 3\n2 3 4\n3 4 1\n4 1 2\n"))[:3] == [
        (1, 2),
        (1, 3),
        (1, 4),
    ]
    assert list_ties(read(CHECKINS, b"1 2 1\n3 4 1\n")) == [(1, 2), (3, 4)]


def test_a_broken_row_does_not_make_pairs_an_adjacency_list():
    dataset, report = read_with_report(CHECKINS, b"1 2\n1 3\n2 3 4\n")
    assert (list_ties(dataset), list(report.rejected["line"])) == ([(1, 2), (1, 3)], [3])


def test_each_row_is_local_to_its_zone():
    utc_hours = {
        "Asia/Tokyo": 3,
        "Eastern Time (US & Canada)": 16,
        "GMT Standard Time": 11,
        "(UTC+01:00) Amsterdam, Berlin": 10,
        "Beijing": 4,
        "PDT": 19,
        "UTC+02:00": 10,
    }
    rows = pd.DataFrame({"user": [*utc_hours, "Mars"], "venue": "x", "time": "2023-07-01 12:00"})
    dataset, report = read_with_report(rows.assign(tz=rows["user"]))
    users = dataset.users.index[dataset.checkins["user"]]
    assert dict(zip(users, dataset.checkins["time"].dt.hour, strict=True)) == utc_hours
    assert set(dataset.local_times.dt.hour) == {12}
    assert list(report.rejected["line"]) == [8]
    with pytest.raises(InputError, match="'IST' on line 1"):
        read(rows.assign(tz="IST"))


@pytest.mark.parametrize(("header", "value"), [("Olson", "Asia/Tokyo"), ("tz_offset_min", 540)])
def test_other_spellings_of_a_zone(header, value):
    dataset = read(f"user,venue,time,{header}\na,x,2024-01-05 12:00,{value}\n".encode())
    assert dataset.checkins["time"][0] == pd.Timestamp("2024-01-05 03:00Z")


def test_float32_ids_that_lost_digits_are_rejected():
    rows = pd.DataFrame({"user": pd.array([12, 20_000_001], "float32"), "venue": "x"})
    dataset, report = read_with_report(rows.to_parquet())
    assert (list(dataset.users.index), len(report.rejected)) == (["12"], 1)


def test_a_serial_date_beside_a_time_of_day():
    dataset = read(b"user,venue,Date,Time\na,x,45059,09:05:00\n")
    assert dataset.local_times[0] == pd.Timestamp("2023-05-13 09:05")


def test_the_first_day_of_1970_is_a_date_among_others_of_that_year():
    assert len(read(b"user,venue,time\na,x,1970-01-01 00:00\na,x,1970-01-02 09:00").checkins) == 2


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("shape", "SRID=4326;POINT Z (-8.5 41.25 3)"),
        ("coordinates", [-8.5, 41.25]),
        ("location", "(41.25, -8.5)"),
        ("lat_lng", "[41.25,-8.5]"),
        ("geometry", {"type": "Point", "coordinates": [-8.5, 41.25]}),
        ("geom", struct.pack("<BI2d", 1, 1, -8.5, 41.25)),
        ("geocodes", {"main": {"latitude": 41.25, "longitude": -8.5}}),
    ],
)
def test_a_point_in_one_cell(header, value):
    dataset = read(pd.DataFrame([{"user": "a", "location_id": "x", header: value}]))
    assert dataset.venues.loc["x"].dropna().to_dict() == {"lat": 41.25, "lon": -8.5}


def test_geojson_and_nested_swarm_records():
    expected = {"name": "Amber", "category": "Bar", "lat": 41.25, "lon": -8.5}
    point = {"type": "Point", "coordinates": [-8.5, 41.25]}
    properties = {"name": "Amber", "category": "Bar"}
    feature = {"type": "Feature", "id": "x", "properties": properties, "geometry": point}
    venues = json.dumps({"type": "FeatureCollection", "features": [feature]}).encode()
    assert read(CHECKINS, venues=venues).venues.loc["x"].to_dict() == expected
    categories = [{"name": "Pub"}, {"name": "Bar", "primary": True}]
    location = {"lat": 41.25, "lng": -8.5}
    venue = {"id": "x", "name": "Amber", "location": location, "categories": categories}
    items = [{"type": "checkin", "user": {"id": 1}, "venue": venue}]
    swarm = json.dumps({"checkins": {"count": 1, "items": items}}, indent=1).encode()
    assert read(swarm).venues.loc["x"].to_dict() == expected


def test_hidden_sheets_are_named_and_not_read():
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for sheet in (workbook.active, workbook.create_sheet("Old")):
        sheet.append(["user", "venue"])
        sheet.append([sheet.title, "x"])
    workbook["Old"].sheet_state = "hidden"
    workbook.save(buffer)
    dataset, report = read_with_report(buffer.getvalue())
    assert list(dataset.users.index) == ["Sheet"]
    assert report.files[0].notes == ["Hidden sheets were not read: Old."]


@pytest.mark.parametrize(
    "rows",
    [
        '1,a,"large\n2,b,small"\n',
        '1,a,"large\n2,b,ok\n\n3,b,"ok, fine"\n',
        '1,"a,x\n2,b,y\n3,c",z\n',
        '"1,a,x\n2,b,y\n3",c,z\n',
    ],
)
def test_stray_quotes_that_enclose_rows_are_refused(rows):
    content = f"user,venue,note\n0,a,ok\n{rows}".encode()
    with pytest.raises(InputError, match="Line 3 has a stray quote"):
        read(content)
    assert len(read_with_report(content, quotes="text")[0].checkins) >= 3


def test_a_quote_that_encloses_nothing_is_text():
    dataset = read(b'user\tvenue\n1\t"The Spot" Bar\n2\t"Joe\n3\tx\n')
    assert list(dataset.venues.index) == ['"Joe', '"The Spot" Bar', "x"]


def test_multi_line_cells_are_read_whatever_the_block_size(monkeypatch):
    name = 'Café, ""Ann""\r\nFlat 2, Leeds, UK\r\nred,green,blue\r\n'
    rows = "".join(f'{user},{user % 3},"{name}"\r\n' for user in range(6))
    content = f"user,venue,venue name\r\n{rows}short\r\n".encode("utf-16")
    expected, _ = read_with_report(content)
    assert set(expected.venues["name"]) == {'Café, "Ann"\nFlat 2, Leeds, UK\nred,green,blue'}
    for block_bytes in (301, 350):
        monkeypatch.setattr(formats, "BLOCK_BYTES", block_bytes)
        dataset, report = read_with_report(content)
        assert_datasets_equal(dataset, expected)
        assert list(report.rejected["line"]) == [26]


def test_truncated_archives_and_overlong_cells_are_named():
    parquet = pd.DataFrame({"user": [1], "venue": [2]}).to_parquet()
    for content in (gzip.compress(CHECKINS), zipped({"a.csv": CHECKINS}), parquet):
        with pytest.raises(InputError, match="truncated"):
            read(content[:-12])
    assert read(CHECKINS + b"5," + b"y" * 200_000).n_users == 5
    with pytest.raises(InputError, match="cell on line 6 is too long"):
        read(CHECKINS + b"5," + b"y" * 1_000_001)


@pytest.mark.parametrize(
    ("content", "roles", "expected"),
    [
        (b"", ["user"], []),
        (b"user1\n#2\n12.0\n007\n", ["user"], ["user1", "#2", "12", "007"]),
        (b"Store name\nAmber Kiosk\nCafe\n", ["venue"], ["Amber Kiosk", "Cafe"]),
        (b"rank;user;score\n1;a;3\n", ["user"], ["a"]),
        (b"Leavers\nID,Name,E-mail\n1,Ann,a@x.org\n", ["user", "contact"], ["1", "a@x.org"]),
        (b"ann\n1,b@x.org\n", ["user", "contact"], ["ann", "1", "b@x.org"]),
    ],
)
def test_lists(content, roles, expected):
    assert read_list(content, *roles) == expected


def test_columns_are_found_by_header_or_position():
    names = ["user", "venue", "score"]
    for content in (b"Score;Store;Customer ID\n0.5;x;7.0\n", b"7 x 0.5\n"):
        assert read_columns(content, names).to_numpy().tolist() == [["7", "x", "0.5"]]
    with pytest.raises(InputError, match="Line 3"):
        read_columns(b"user,venue,score\n1,x,2\n1,y\n", names)


def test_a_site_list_may_be_saved_by_a_spreadsheet(tmp_path):
    (tmp_path / "sites.csv").write_text("Site;Longitude;Latitude\nCafé;-1,9;52,5\n", "cp1252")
    (site,) = read_site_list(tmp_path / "sites.csv")
    assert (site.lat, site.lon, site.name) == (52.5, -1.9, "Café")
