import numpy as np
import pandas as pd
import pytest

from lbsn_core.io.offsets import parse_offsets
from lbsn_core.io.times import parse_times
from lbsn_core.utils.errors import InputError


def parse_values(*values, **options):
    parsed = parse_times(pd.Series(values, range(2, len(values) + 2), "str"), **options)
    formatted = pd.to_datetime(parsed["seconds"], unit="s").dt.strftime("%F %T").fillna("")
    return list(formatted), list(parsed["offset"])


@pytest.mark.parametrize(
    ("value", "offset"),
    [
        *[
            (time_format, 0)
            for time_format in [
                "2012-04-23T18:05:00Z",
                "2012-04-23 18:05:00.250",
                "2012/4/23 18:05",
                "23/04/2012 18:05",
                "4/23/12 6:05 PM",
                "23.04.2012, 18:05 Uhr",
                "23.4.2012 18.05",
                "Mon Apr 23 18:05:00 +0000 2012",
                "April 23rd, 2012 at 6:05 p.m.",
                "23-Apr-12 18:05",
                "Mon, 23 Apr 2012 18:05:00 GMT",
                "18:05 23/04/2012",
                "20120423T180500Z",
                "20120423180500",
                "2012年4月23日 18:05",
                "1335204300",
                "1335204300.0",
                "1335204300000",
                "1335204300000000000",
                "41022.753472222",
                "2012-04-23 18:05:00 UTC",
                "2012-04-23 18:05:00 +0000 UTC",
                "23 avr. 2012 18h05",
                "23 de abril de 2012 18:05",
                "1.3352043e+09",
            ]
        ],
        ("2012-04-24T03:05:00+09:00", 540),
        ("2012-04-23T20:05+02:00[Europe/Paris]", 120),
        ("2012-04-23T23:35:00+0530", 330),
        ("2012-04-23 14:05:00-04", -240),
        ("2012-04-23 2:05 PM EDT", -240),
        ("Mon Apr 23 2012 14:05:00 GMT-0400 (Eastern Daylight Time)", -240),
    ],
)
def test_formats_of_one_timestamp(value, offset):
    assert parse_values(value) == (["2012-04-23 18:05:00"], [offset])


@pytest.mark.parametrize(
    "value",
    [
        "",
        "soon",
        "12",
        "2012",
        "April 2012",
        "23 April",
        "18:05",
        "2012-02-30",
        "2012-04-23 25:00",
        "0",
        "1970-01-01",
        "9999-12-31",
        "2012-04-23 18:05 IST",
        "23 Apr 2012 18:05 IST",
        "2012-04-23T18:05+99:00",
        "23/04/2012 13:05 PM",
    ],
)
def test_incomplete_or_invalid_times_are_nan(value):
    assert parse_values("2012-04-23", value)[0] == ["2012-04-23 00:00:00", ""]


def test_ambiguous_date_order_raises():
    with pytest.raises(
        InputError, match="'06/04/2012' on line 3 could be 06 April 2012 or 04 June"
    ):
        parse_values("04/04/2012 10:00", "06/04/2012 10:00")
    with pytest.raises(InputError, match="mix orders"):
        parse_values("13/04/2012", "04/14/2012")
    with pytest.raises(InputError, match="date order"):
        parse_values("12-04-25", "12-04-26", "12-05-01")
    assert parse_values("06/04/2012", order="month-first")[0] == ["2012-06-04 00:00:00"]
    assert parse_values("12-04-25", order="year-first")[0] == ["2012-04-25 00:00:00"]
    assert parse_values("04/04/2012")[0] == ["2012-04-04 00:00:00"]


def test_date_order_is_inferred_from_one_date_and_tolerates_an_outlier():
    assert parse_values(*["06/04/2012"] * 5000, "13/04/2012")[0][0] == "2012-04-06 00:00:00"
    parsed, _ = parse_values(*[f"{day}/04/2012" for day in range(10, 25)], "04/30/2012")
    assert (parsed[0], parsed[-1]) == ("2012-04-10 00:00:00", "")


def test_time_zone_localises_naive_times():
    parsed, offsets = parse_values(
        "2012-01-15 12:00",
        "2012-07-15 12:00",
        "2012-07-15T12:00Z",
        "2012-07-15T12:00+02:00",
        "2012-11-04 01:30",
        "2012-03-11 02:30",
        zone="America/New_York",
    )
    assert [time[11:16] for time in parsed] == [
        "17:00",
        "16:00",
        "12:00",
        "10:00",
        "05:30",
        "07:00",
    ]
    assert offsets == [-300, -240, -240, 120, -240, -240]


@pytest.mark.parametrize(
    ("name", "value", "zone", "utc_hour"),
    [
        ("visit time", "2012-04-04 12:00", None, 3),
        ("Local time", "2012-04-04 12:00", "UTC", 3),
        ("utc_time", "2012-04-04 12:00", None, 12),
        ("time", "2012-04-04 12:00", "UTC", 12),
        ("time", "2012-04-04T12:00Z", None, 12),
        ("time", "1333540800", None, 12),
        ("column 3", "2012-04-04 12:00", None, 12),
    ],
)
def test_a_time_beside_an_offset_is_local_unless_it_is_stated_as_utc(name, value, zone, utc_hour):
    parsed = parse_times(pd.Series([value], name=name), zone=zone, offsets=pd.Series(["540"]))
    assert (parsed["seconds"][0] // 3600 % 24, parsed["offset"][0]) == (utc_hour, 540)


@pytest.mark.parametrize("value", ["-210", "-3.5", "-12600", "-03:30", "-0330", "UTC-3:30"])
def test_offset_formats(value):
    assert parse_offsets(pd.Series([value]))[0] == -210


def test_the_unit_of_offsets_follows_most_rows():
    assert parse_offsets(pd.Series(["-240"] * 3 + ["-17280"]))[0] == -240


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/St_Johns", "UTC"])
@pytest.mark.parametrize(
    "time_format", ["%FT%T%z", "%d/%m/%Y %T %z", "%a %b %d %T %z %Y", "%d %B %Y %I:%M:%S %p %z"]
)
def test_timestamps_round_trip(time_format, zone):
    seconds = [10**9, 2 * 10**9, *np.random.default_rng(0).integers(10**9, 2 * 10**9, 40)]
    timestamps = pd.to_datetime(pd.Series(seconds), unit="s", utc=True).dt.tz_convert(zone)
    parsed = parse_times(timestamps.dt.strftime(time_format), "day-first")
    assert list(parsed["seconds"]) == seconds
    assert list(parsed["offset"]) == [
        timestamp.utcoffset().total_seconds() / 60 for timestamp in timestamps
    ]


def test_month_names_in_german_french_and_spanish():
    parsed, _ = parse_values(
        "5. März 2024", "5 août 2024", "5-dic-2024", "5 juil. 2024", "5. Mai 2024"
    )
    assert [day[:10] for day in parsed] == [f"2024-{month:02}-05" for month in (3, 8, 12, 7, 5)]


def test_time_zone_resolves_its_abbreviations():
    summer = "2012-07-15 12:00 BST"
    assert parse_values(summer, zone="Europe/London") == (["2012-07-15 11:00:00"], [60])
    assert parse_values(summer, zone="Asia/Tokyo")[0] == [""]
    assert parse_values("Sun Jan 15 12:00:00 CST 2012", zone="America/Chicago")[1] == [-360]


@pytest.mark.parametrize(
    ("name", "hour"), [("Time (UTC)", 3), ("utcTimestamp", 3), ("timeGMT", 3), ("Outcome time", 18)]
)
def test_a_column_named_as_utc_is_not_shifted_by_a_named_zone(name, hour):
    parsed = parse_times(pd.Series(["2012-04-04 03:00"], name=name), zone="Asia/Tokyo")
    assert (parsed["seconds"][0] // 3600 % 24, parsed["offset"][0]) == (hour, 540)


def test_rounded_epoch_times_are_nan():
    assert parse_values("1.70526E+12", "1,71E+12")[0] == ["", ""]


def test_partially_converted_dates_raise():
    swapped = [f"2024-{day:02}-01" for day in range(8, 13)]
    typed = [f"{day}/01/2024" for day in range(13, 18)]
    with pytest.raises(InputError, match="swapped day and month"):
        parse_values(*swapped, *typed)
    assert parse_values(*swapped, *typed, order="day-first")[0][0] == "2024-08-01 00:00:00"
    assert parse_values(*swapped, "2024-01-20", *typed)[0][-1] == "2024-01-17 00:00:00"
