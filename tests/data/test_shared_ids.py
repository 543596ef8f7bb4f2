"""Which ids cannot be one person."""

import numpy as np
import pandas as pd
import pytest

from tests.builders import parse_dataset
from tests.dirty import add_guest_rows, build_dataset, get_clean_tables

START = pd.Timestamp("2024-01-01", tz="UTC")
# Venues 0 to 19 are in one town, and 20 to 39 are 100 km apart.
VENUES = pd.DataFrame(
    {
        "venue": [f"v{index}" for index in range(40)],
        "lat": np.r_[np.linspace(40, 40.01, 20), 41 + 0.9 * np.arange(20)],
        "lon": 10.0,
    }
)


def build_rows(users, minutes, venues):
    times = START + pd.to_timedelta(np.asarray(minutes), unit="min") + pd.Timedelta(seconds=7)
    return pd.DataFrame({"user": users, "venue": [f"v{index}" for index in venues], "time": times})


def build_background(row_count):
    """Return a year of check-ins in the town, 10 for each user, who are numbered from 1."""
    rng = np.random.default_rng(0)
    users = (1 + np.arange(row_count) // 10).astype(str)
    minutes = rng.integers(365 * 1440, size=row_count)
    return build_rows(users, minutes, rng.integers(20, size=row_count))


def build_daily_rows(user_id, day_count, per_day, venues=range(20), minutes_apart=3):
    minutes = (np.arange(day_count)[:, None] * 1440 + np.arange(per_day) * minutes_apart).ravel()
    return build_rows(user_id, 490 + minutes, np.random.default_rng(1).choice(venues, len(minutes)))


def find_shared(*tables):
    return build_dataset(pd.concat(tables), venues=VENUES).screening.shared


@pytest.mark.parametrize("user_id", ["GUEST", "0", "c-81723"])
@pytest.mark.parametrize("columns", ["all", "dates", "no times"])
def test_an_id_with_40_percent_of_the_rows_is_shared_whatever_its_name(user_id, columns):
    checkins = add_guest_rows(get_clean_tables()[0], user_id)
    if columns == "dates":
        checkins = checkins.assign(time=checkins["time"].dt.floor("D"), venue="shop")
    elif columns == "no times":
        checkins = checkins[["user", "venue"]]
    shared = build_dataset(checkins).screening.shared
    assert list(shared) == [user_id]
    assert shared[user_id].startswith("40% of all rows")


def test_a_sustained_rate_suffices_for_each_of_several_tills():
    tills = [build_daily_rows(f"till {number}", 60, 40) for number in range(3)]
    shared = find_shared(build_background(60_000), *tills)
    assert shared == {f"till {number}": "40 check-ins on a typical day" for number in range(3)}


def test_being_at_distant_venues_at_once_suffices():
    rows = build_daily_rows("x", 60, 4, range(20, 40))
    assert find_shared(build_background(10_000), rows) == {"x": "often at distant venues at once"}


@pytest.mark.parametrize(
    ("user_id", "is_shared"),
    [
        *[(name, True) for name in ("GUEST", "Walk-in customer", "guest_07", "000000", "-1")],
        *[(name, False) for name in ("0", "Nancy", "Cashmore", "81723")],
    ],
)
def test_a_placeholder_name_supports_a_large_share(user_id, is_shared):
    shared = find_shared(build_background(5000), build_daily_rows(user_id, 300, 2))
    assert list(shared) == ([user_id] if is_shared else [])


@pytest.mark.parametrize(
    "rows",
    [
        build_daily_rows("GUEST", 30, 1),
        build_daily_rows("x", 365, 10),
        build_daily_rows("x", 13, 130),
        build_daily_rows("x", 200, 2, range(20, 40), minutes_apart=600),
        build_daily_rows("x", 100, 4, [0, 1, 2, 39]),
        build_daily_rows("x", 100, 4, range(20, 30)).assign(time=lambda t: t["time"].dt.floor("D")),
    ],
    ids=["name alone", "enthusiast", "burst", "traveller", "misplaced venue", "dates only"],
)
def test_heavy_real_users_stay(rows):
    assert find_shared(build_background(20_000), rows) == {}


def test_a_daily_regular_of_a_small_shop_stays():
    assert find_shared(build_background(400), build_daily_rows("x", 365, 1)) == {}


def test_a_person_who_dominates_small_data_at_their_own_venues_stays():
    assert find_shared(build_background(600), build_daily_rows("x", 150, 4, [0, 1, 2])) == {}
    assert list(find_shared(build_background(600), build_daily_rows("x", 150, 4))) == ["x"]


def test_a_row_for_each_item_is_one_visit():
    visits = pd.concat([build_background(1000), build_daily_rows("x", 100, 1)], ignore_index=True)
    assert find_shared(visits.loc[visits.index.repeat(45)]) == {}


def test_tiny_datasets_are_not_judged():
    assert parse_dataset("GUEST:x " * 500 + "a:x b:x c:x").quarantine is None
    assert (
        parse_dataset("GUEST:x " * 60 + " ".join(f"u{n}:x" for n in range(60))).quarantine is None
    )
