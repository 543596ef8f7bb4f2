import gzip
import io
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.limits import Limits
from lbsn_core.io.reading import read, read_with_report
from lbsn_core.io.values import encode_labels, parse_amounts
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.io.files import ROWS, assert_datasets_equal, make_upload, zipped

MALFORMED_CSV = """Export

user,venue,time,name
a,x,2020-01-01,"Two
lines"
a,y,2020-01-02,12" pizza
b,y,2020-01-03

,x,2020-01-04,
b,x,never,
b,z,,"Fine, really"
user,venue,time,name
9.0072E+15,x,2020-01-05,
b,z,2020-01-06,"Fine, really"
b,z,2020-01-06,"Fine, really"
"""


def test_every_row_is_loaded_or_rejected_with_its_line():
    dataset, report = read_with_report(make_upload(MALFORMED_CSV), columns={"name": "name"})
    assert dict(zip(report.rejected["line"], report.rejected["reason"], strict=True)) == {
        7: "3 cell(s) in place of 4",
        9: "no user",
        10: "the time cannot be read",
        11: "no time",
        12: "repeats the header",
        13: "a spreadsheet has rounded the user id: save ids as text",
    }
    assert (report.files[0].rows, len(dataset.checkins)) == (10, 4)
    assert list(dataset.venues["name"]) == ["Two\nlines", '12" pizza', "Fine, really"]
    assert report.counts["repeated_checkins"] == 1
    assert "title line" in report.files[0].notes[0]
    with pytest.warns(UserWarning, match="Rejected 6"):
        read(make_upload(MALFORMED_CSV))


@pytest.mark.parametrize("latitude", ["1.5", "north"])
def test_line_numbers_are_correct_across_csv_blocks(latitude):
    # The invalid rows start after the first 1 MiB block of the CSV parser.
    rows = ["1\t2020-01-01T00:00:00Z\t1.5\t2.5\t3"] * 40_000
    rows[36_000], rows[37_000], rows[38_000] = "cut short", "", "1\tnever\t1.5\t2.5\t3"
    rows[-1] = f"1\t2020-01-01T09:00:00+09:00\t{latitude}\t2.5\t4"
    dataset, report = read_with_report(make_upload("\n".join(rows)))
    assert list(report.rejected["line"]) == [36_001, 38_001]
    assert len(dataset.checkins) == 39_997
    assert dataset.checkins["utc_offset"].sum() == 540
    assert report.counts["missing_coordinates"] == (latitude == "north")


def test_checkins_with_invalid_coordinates_are_loaded():
    rows = (
        "user,venue,lat,lon\na,blank,,5\na,null,0,0\na,far,91,5\na,ok,0,5\na,typed,1.5° S,(2.5)\n"
    )
    dataset, report = read_with_report(make_upload(rows))
    assert len(dataset.checkins) == 5
    assert dataset.venues[["lat", "lon"]].dropna(how="all").to_numpy().tolist() == [
        [0, 5],
        [-1.5, -2.5],
    ]
    keys = "missing_coordinates", "impossible_coordinates", "unplaced_venues"
    assert [report.counts[key] for key in keys] == [1, 2, 3]


def test_modal_venue_details_are_independent_of_row_order():
    rows = pd.DataFrame(
        {
            "user": "a",
            "venue": "x",
            "lat": [1, 3, 3, 1, 2],
            "lon": [9, 4, 4, 8, 9],
            "category": list("zyxyz"),
        }
    )
    assert read(rows).venues.loc["x", ["category", "lat", "lon"]].tolist() == ["y", 3, 4]
    assert_datasets_equal(read(rows), read(rows[::-1]))


def test_ties_and_listings_that_do_not_join_are_counted():
    dataset, report = read_with_report(
        make_upload("user,venue\na,x\nb,x\nb,y\n"),
        make_upload("user,friend\na,b\nb,a\na,a\na,ghost\n"),
        make_upload("venue,name\nx,One\nx,One\nx,Other\nnew,New\n"),
        make_upload("user,name\nghost,G\n"),
    )
    assert {key: count for key, count in report.counts.items() if count} == dict.fromkeys(
        [
            "repeated_ties",
            "self_ties",
            "unknown_ties",
            "repeated_listings",
            "unlisted_venues",
            "unvisited_venues",
            "unknown_users",
        ],
        1,
    )
    assert list(report.rejected["line"]) == [4]
    assert dataset.venues["name"].dropna().to_dict() == {"new": "New", "x": "One"}


def test_user_columns_appear_in_rankings():
    users = make_upload(
        "Member ID;Full name;E-mail;Fee;Zip\nb;Bo;b@example.org;1.200,50 €;01234\na;Al;;-3;\n"
    )
    dataset, report = read_with_report(make_upload("user,venue\na,x\nb,x\nb,y\n"), users=users)
    ranking = rank_users(
        create_method("nbi").fit(dataset, Run()), ["customers"], ["y"], 2
    ).set_index("user")
    assert ranking.loc["b", ["name", "contact", "cost", "Zip"]].tolist() == [
        "Bo",
        "b@example.org",
        1200.5,
        "01234",
    ]
    assert np.isnan(ranking.loc["a", "cost"])
    assert report.counts["unusable_costs"] == 1


def test_ambiguous_decimal_mark_raises():
    with pytest.raises(InputError, match=r"1200 or 1\.2"):
        parse_amounts(pd.Series(["1,200", "15"]), None)
    assert list(parse_amounts(pd.Series(["1,200", "15"]), "comma")) == [1.2, 15]
    assert list(parse_amounts(pd.Series(["$1,200", "7.50"]), None)) == [1200, 7.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"user,venue\n", "empty"),
        (b"venue,time\nx,2020-01-01\n", "No user column"),
        (b"user,venue,time\na,x,soon\nb,x,later\n", "cannot be read as times"),
        (b"user,venue\n1,a,x\n2,b,x\n", "No row can be used"),
        (gzip.compress(b"user,venue\na,x\n" * 50)[:-12], "cannot be read|cut short"),
        (b"PK\x03\x04 not a zip", "cannot be read"),
        (b"PAR1 not parquet", "cannot be read"),
        (zipped({"README": "words"}), "empty"),
        (b"[{]", "cannot be read"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table|No user"),
        (b"x" * 2_000_000, "cell on line 1 is too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_raise(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_limits_apply_to_uncompressed_size_and_row_count(tmp_path):
    rows = b"user,venue\n" + b"a,x\n" * 5000
    (tmp_path / "rows.csv").write_bytes(rows)
    understated = gzip.compress(rows) + gzip.compress(b"a,x\n")
    for source in (
        rows,
        tmp_path / "rows.csv",
        gzip.compress(rows),
        understated,
        zipped({"a.csv": rows}),
    ):
        with pytest.raises(InputError, match="too large"):
            read(source, limits=Limits(max_bytes=10_000))
    for source in (ROWS, ROWS.to_parquet(), ROWS.to_csv().encode()):
        assert len(read(source, limits=Limits(max_rows=6)).checkins) == 6
        with pytest.raises(InputError, match="too large"):
            read(source, limits=Limits(max_rows=5))


def test_oversized_sheet_range_raises_before_allocation():
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD1000000"] = "user"
    workbook.save(buffer)
    with pytest.raises(InputError, match="too large"):
        read(buffer.getvalue())


@given(
    st.lists(st.sampled_from(["0", "00", "1", "01", "10", "100", "11", "2", "19", "9"]), min_size=1)
)
def test_integer_ids_are_encoded_as_text(ids):
    encoded = encode_labels(pd.Series(ids * 30, dtype="str"))
    assert list(encoded) == ids * 30
    assert list(encoded.cat.categories) == sorted(set(ids))


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(-2, 2)), min_size=1
    )
)
def test_checkins_are_sorted_by_time_user_and_venue(rows):
    table = pd.DataFrame(rows, columns=["user", "venue", "time"])
    dataset = Dataset.from_tables(table.assign(time=pd.to_datetime(table["time"], unit="s")))
    users, venues = dataset.users.index, dataset.venues.index
    actual = zip(
        dataset.seconds,
        users[dataset.checkins["user"]],
        venues[dataset.checkins["venue"]],
        strict=True,
    )
    assert list(actual) == sorted((time, user, venue) for user, venue, time in rows)


FUZZ_TEXT = st.text('ab1.,;"\n\t -/:é{', max_size=60)


@settings(max_examples=25)
@given(st.sampled_from(["", "user,venue\n", "user;venue;time;lat;lon\n"]), FUZZ_TEXT)
def test_arbitrary_text_is_accounted_for_or_raises_input_error(header, body):
    try:
        dataset, report = read_with_report(make_upload(header + body))
    except InputError as error:
        assert error.message.startswith("file.csv")
    else:
        assert report.files[0].rows == len(dataset.checkins) + len(report.rejected)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from("uvw"), st.sampled_from("xyz")), min_size=1, max_size=4),
    st.lists(st.text("ab1.,; -/:é{", max_size=12), max_size=4),
)
def test_valid_rows_are_loaded_whatever_lines_follow_them(pairs, arbitrary_lines):
    lines = ["user,venue", *(f"{user},{venue}" for user, venue in pairs), *arbitrary_lines]
    dataset, report = read_with_report(make_upload("\n".join(lines)), separator="comma")
    users = dataset.users.index[dataset.checkins["user"]]
    venues = dataset.venues.index[dataset.checkins["venue"]]
    assert Counter(zip(users, venues, strict=True)) >= Counter(pairs)
    assert (report.rejected["line"] > 1 + len(pairs)).all()
    assert report.files[0].rows == len(dataset.checkins) + len(report.rejected)


def test_only_text_beyond_ascii_gets_a_note_on_its_encoding():
    rows = "".join(f"u{n:04}, v{n * 7:03}, 2024-01-{n % 28 + 1:02} 07:{n:02}\n" for n in range(60))
    content = f"user, venue, time\n{rows}"
    assert read_with_report(content.encode())[1].list_findings() == []
    legacy = content.replace(" v0", " Café Müller ").encode("cp1252")
    assert "The text was read as" in read_with_report(legacy)[1].list_findings()[0]
