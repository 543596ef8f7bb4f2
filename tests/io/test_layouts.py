import gzip
import io

import pandas as pd
import pytest

from lbsn_core.io.kinds import infer_kinds
from lbsn_core.io.reading import preview_table, read, read_with_report
from lbsn_core.io.sources import Upload, unpack_source
from lbsn_core.io.table import TableOptions
from lbsn_core.utils.errors import InputError
from tests.io.files import (
    FRIENDS,
    ROWS,
    VENUES,
    assert_datasets_equal,
    build_expected,
    make_upload,
    render_rows,
    zipped,
)

TWITTER_TIME = "{time:%a %b %d %H:%M:%S +0000 %Y}"
CSV = render_rows(
    "{user},{venue},{time:%Y-%m-%dT%H:%M:%SZ},{lat},{lon},{category}",
    "user,venue,time,lat,lon,category",
)
PAIRS = render_rows("{user}\t{friend}", rows=FRIENDS)
EXPECTED, EXPECTED_WITHOUT_DETAILS = build_expected(), build_expected([])
TOKYO = build_expected(utc_offset=pd.array([540] * 6, "int16").to_numpy())


def test_snap_layout():
    checkins = render_rows("{user}\t{time:%Y-%m-%dT%H:%M:%SZ}\t{lat}\t{lon}\t{venue}")
    edges = b"# Undirected graph: a, b\n# FromNodeId\tToNodeId\n" + PAIRS.content
    assert_datasets_equal(
        read(gzip.compress(checkins.content), edges), build_expected(["lat", "lon"], FRIENDS)
    )


def test_foursquare_2014_layout_applies_utc_offset():
    template = "{user}\t{venue}\t4bf58\t{category}\t{lat}\t{lon}\t540\t" + TWITTER_TIME
    dataset = read(render_rows(template, encoding="latin-1"))
    assert_datasets_equal(dataset, TOKYO)
    assert dataset.local_times[0] == pd.Timestamp("2012-04-04 12:05")
    header = (
        "userId,venueId,venueCategoryId,venueCategory,latitude,longitude,"
        "timezoneOffset,utcTimestamp"
    )
    assert_datasets_equal(read(render_rows(template.replace("\t", ","), header)), TOKYO)


def test_foursquare_2015_layout():
    venues = render_rows("{venue}\t{lat}\t{lon}\t{category}\tJP", rows=VENUES)
    assert_datasets_equal(
        read(render_rows("{user}\t{venue}\t" + TWITTER_TIME + "\t540"), venues=venues), TOKYO
    )


def test_yelp_layout():
    reviews = render_rows('{{"user_id":"{user}","business_id":"{venue}","date":"{time:%F %T}"}}')
    businesses = render_rows(
        '{{"business_id":"{venue}","latitude":{lat},"longitude":{lon},"hours":{{"Mon":"9"}},'
        '"categories":"{category}, Other"}}',
        rows=VENUES,
    )
    users = make_upload(
        '{"user_id":"7","friends":"007, 9007199254740993"}\n{"user_id":"NA","friends":"None"}\n{"us'
    )
    dataset, report = read_with_report(reviews, users, businesses)
    assert_datasets_equal(dataset, build_expected(friends=FRIENDS))
    assert list(report.rejected["line"]) == [3]
    assert report.counts["unknown_ties"] == 0


@pytest.mark.parametrize(
    ("header", "template"),
    [
        (
            "userid,placeid,datetime,lat,lon,city,category",
            "{user},{venue},{time:%FT%T},{lat},{lon},X,{category}",
        ),
        (
            "user_id:token\titem_id:token\ttimestamp:float\tlatitude:float\tlongitude:float\tcategory:token",
            "{user}\t{venue}\t{epoch}.0\t{lat}\t{lon}\t{category}",
        ),
        (
            "Visits, spring\n\nLng|Item ID|Store type|Time|Lat|Date|Store|"
            "Date of birth|Loyalty card no.|Cashier",
            "{lon}|p1|{category}|{time:%I:%M %p}|{lat}|{time:%m/%d/%Y}|{venue}|"
            "1980-01-02|{user}|N{user}",
        ),
        (
            "sep=;\nKunde;Filiale;Besucht am;Kategorie;Lat;Lon",
            "{user};{venue};{time:%d.%m.%y %R};{category};{lat};{lon};",
        ),
        (
            "user, venue, time, lat, lon, category",
            '"{user}", "{venue}", "{time:%b %d, %Y %R}", {lat}, {lon}, "{category}"',
        ),
    ],
)
def test_tables_with_headers(header, template):
    assert_datasets_equal(read(render_rows(template, header)), EXPECTED)


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\r"), ("cp1252", "\r")],
)
def test_semicolons_decimal_commas_and_encodings(encoding, line_end):
    content = CSV.content.decode().replace(",", ";").replace(".", ",").replace("\n", line_end)
    assert_datasets_equal(read((content + ";;;;;" + line_end).encode(encoding)), EXPECTED)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Кофейня на углу", "cp1251"),
        ("ラーメン屋", "cp932"),
        ("Müller Bäckerei", "cp1252"),
        ("☕", "utf-8"),
    ],
)
def test_encoding_is_detected_from_a_late_non_ascii_cell(name, encoding):
    content = "user,venue,venue name\n" + "1,a,Plain\n" * 13_000 + f"1,b,{name}\n"
    assert read(content.encode(encoding)).venues.loc["b", "name"] == name


def test_dataframes_parquet_and_json():
    assert_datasets_equal(read(ROWS), EXPECTED)
    assert_datasets_equal(read(ROWS.set_index("user").to_parquet()), EXPECTED)
    assert_datasets_equal(
        read(ROWS.to_json(orient="records", date_format="iso").encode()), EXPECTED
    )
    assert_datasets_equal(read(ROWS.assign(time=ROWS["time"].dt.tz_convert("Asia/Tokyo"))), TOKYO)
    numbers = pd.DataFrame({"user": [2**62 + 1, 2**62], "venue": [7.0, 8.0]})
    dataset = read(numbers)
    assert list(dataset.users.index) == [str(2**62), str(2**62 + 1)]
    assert list(dataset.venues.index) == ["7", "8"]


def test_each_workbook_sheet_is_a_table():
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Blank")
        FRIENDS.to_excel(writer, sheet_name="Ties", index=False)
        rows = ROWS.assign(time=ROWS["time"].dt.tz_localize(None))
        rows = pd.concat([rows, rows[:1].assign(user=None)])
        rows.to_excel(writer, sheet_name="Visits", index=False, startrow=2, startcol=1)
    dataset, report = read_with_report(workbook.getvalue())
    assert_datasets_equal(dataset, build_expected(friends=FRIENDS))
    assert list(report.rejected["line"]) == [10]


def test_zip_members_of_one_kind_are_concatenated():
    header, *rows = CSV.content.splitlines(keepends=True)
    members = {
        "data/april.csv": b"".join([header, *rows[:3]]),
        "data/may.csv.gz": gzip.compress(b"".join([header, *rows[3:]])),
        "data/edges.txt": PAIRS.content,
        "README.txt": "Some words",
        "__MACOSX/._april.csv": "\0",
    }
    assert_datasets_equal(read(zipped(members)), build_expected(friends=FRIENDS))


def test_ids_that_look_like_column_names_are_data():
    checkins = make_upload("user,venue\nuser1,a\nuser2,a\nuser3,a\n")
    assert len(read(checkins, make_upload("user1,user2\nuser2,user3\nuser1,user3\n")).ties) == 3


@pytest.mark.parametrize(
    "header", ["user,follower", "user,followed_by", "user_id,follower_user_id", "Influencer,Fan"]
)
def test_tie_direction_depends_on_header_not_column_order(header):
    dataset = read(
        make_upload("user,venue\na,x\nb,x\n"), make_upload(f"{header}\na,b\n"), directed=True
    )
    assert dataset.ties.to_numpy().tolist() == [[1, 0]]


def test_headerless_ratings_are_not_offsets():
    assert_datasets_equal(read(render_rows("{user},{venue},{epoch},4")), EXPECTED_WITHOUT_DETAILS)


def test_kinds_are_inferred_from_content():
    files = {
        "checkins": CSV,
        "friends": PAIRS,
        "venues": make_upload("id,name,latitude,longitude\n1,Cafe,1.5,2.5\n"),
        "users": make_upload("Customer ID,Customer name,Email,Store\n1,Ann,a@example.org,3\n"),
        None: make_upload("a,b,c,d\nw,x,y,z\n"),
    }
    heads = [
        (preview_table(unpack_source(file)[0], TableOptions()), "file") for file in files.values()
    ]
    assert infer_kinds(heads) == list(files)
    assert infer_kinds(heads[1:2]) == ["checkins"]


def test_corrections_override_inference():
    unrecognised = render_rows("{venue},{user},{time:%F %T},nonsense", "Wo,Wer,Wann,time")
    with pytest.raises(InputError, match="No user or venue column"):
        read(unrecognised)
    assert_datasets_equal(
        read(unrecognised, columns={"user": "wer", "venue": 1, "time": "Wann"}),
        EXPECTED_WITHOUT_DETAILS,
    )
    assert "times" not in read(unrecognised, columns={"user": 2, "venue": 1, "time": None}).features
    upload = make_upload("who,where\nann,bar\n")
    assert read(upload, columns={"user": 1, "venue": 2}, headers={"checkins": True}).n_users == 1
    upload = Upload("f", "user,venue\na,Café".encode("mac-roman"))
    assert read(upload, encoding="mac-roman").venues.index[0] == "Café"


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ({"columns": {"user": "nobody"}}, "no column 'nobody'"),
        ({"columns": {"colour": "user"}}, "not a role"),
        ({"columns": {"shops.user": "user"}}, "the file must be"),
        ({"time_zone": "Mars/Olympus"}, "no time zone"),
        ({"encoding": "zip"}, "no encoding"),
        ({"separator": "ab"}, "separator must be"),
    ],
)
def test_invalid_corrections_raise(corrections, message):
    with pytest.raises(InputError, match=message):
        read(CSV, **corrections)


def test_space_aligned_columns():
    assert_datasets_equal(
        read(render_rows("{user:>17} {venue:8} {epoch}")), EXPECTED_WITHOUT_DETAILS
    )


def test_nested_json_below_a_comment():
    template = '{{"user":{{"id":"{user}"}},"venue":{{"id":"{venue}"}},"createdAt":{epoch}}},'
    dataset, report = read_with_report(render_rows(template, "// Exported"))
    assert_datasets_equal(dataset, EXPECTED_WITHOUT_DETAILS)
    assert list(report.rejected["line"]) == [1]


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("Customer,Store,Sale date,Sale time", "{time:%F},{time:%R}"),
        ("Customer,Store,Date,Duration,Arrived,Left", "{time:%F},00:45,{time:%R},23:00"),
        ("Customer,Store,Date,Time", "{time:%d %b %Y} 12:00:00 AM,{time:%R}"),
        ("Customer,Store,Date,Time", "{time:%Y/%m/%d} 0:00,{time:%R}"),
        ("Customer,Store,Date,Time", "{time:%F} 00:00:00.000,{time:%R}"),
        ("Customer,Store,Last modified,Business date,At", "2020-01-01,{time:%Y%m%d},{time:%R}"),
        ("", "{time:%F},{time:%R}"),
        ("user,venue,timestamp,shown as", "{epoch},{time:%R}"),
    ],
)
def test_separate_clock_column_is_combined_with_date(header, template):
    assert_datasets_equal(
        read(render_rows("{user},{venue}," + template, header)), EXPECTED_WITHOUT_DETAILS
    )


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("Item name,Category,Member,Cafe", "{epoch},{epoch},{user},{venue}"),
        ("Merchant ID,Account ID,Customer,Store", "M1,A1,{user},{venue}"),
        ("Card number,Customer email,Item,Gym", "**** 1234,{user},Tea,{venue}"),
        ("Member,Customer name,Store", "Yes,{user},{venue}"),
        ("Customer,Store", '="{user}",{venue}'),
    ],
)
def test_product_and_account_columns_get_no_role(header, template):
    rows = ROWS[ROWS["user"] != "NA"]
    dataset = read(render_rows(template, header, rows))
    assert list(dataset.users.index) == sorted(set(rows["user"]))
    assert list(dataset.venues.index) == sorted(set(rows["venue"]))
    assert dataset.venues.isna().all(axis=None)


def test_product_column_does_not_replace_missing_venue():
    with pytest.raises(InputError, match="No venue column"):
        read(make_upload("Customer,Till,Item\nann,1,Tea\n"))


def test_null_markers_are_rejected_as_ids():
    dataset, report = read_with_report(make_upload("user,venue\n#N/A,x\n#1,x\nNA,x\nNA,\\N\n"))
    assert list(dataset.users.index) == ["#1", "NA"]
    assert list(report.rejected["reason"]) == ["no user", "no venue"]


def test_detail_tables_join_on_the_checkins_id_column():
    checkins = make_upload("Loyalty card,Store\n1,1\n2,2\n")
    users = make_upload("Customer ID,Loyalty card,Name\n1,2,Bob\n2,1,Ann\n")
    dataset = read(checkins, venues=make_upload("Store ID,Store\n1,North\n2,South\n"), users=users)
    assert dataset.users["name"].to_dict() == {"1": "Ann", "2": "Bob"}
    assert dataset.venues["name"].to_dict() == {"1": "North", "2": "South"}
    overridden = read(checkins, users=users, columns={"users.user": "Customer ID"})
    assert overridden.users.loc["1", "name"] == "Bob"


def test_bracketed_headers_and_location_column():
    checkins = render_rows(
        "{user},{venue},{epoch},Paris", "[user],[restaurant],[check-in time],Location"
    )
    friends = render_rows(
        "{user},{friend},2020-01-01", "first_user_id,second_user_id,since", FRIENDS
    )
    assert_datasets_equal(read(checkins, friends), build_expected([], FRIENDS))


def test_pandas_index_column_is_not_a_user_id(tmp_path):
    pd.DataFrame([[2, 1], [2, 0]]).to_csv(tmp_path / "friends.csv")
    checkins = pd.DataFrame({"user": [0, 1, 2], "venue": "cafe"})
    with pytest.raises(InputError, match="user"):
        read(checkins, tmp_path / "friends.csv")


def test_a_list_of_sources_is_concatenated(tmp_path):
    ROWS[:3].to_csv(tmp_path / "april.csv", index=False)
    dataset = read([tmp_path / "april.csv", ROWS[3:]], friends=(FRIENDS[:1], FRIENDS[1:]))
    assert_datasets_equal(dataset, build_expected(friends=FRIENDS))
