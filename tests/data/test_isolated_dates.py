"""Which dates are isolated. Times are in days from the start of the bulk."""

import numpy as np
import pytest

from lbsn_core.data.isolated_dates import find_bulk_period

START_DAY = 19_723  # 1 January 2024.
YEAR_1970, YEAR_2000, YEAR_2099 = -START_DAY, 10_957 - START_DAY, 47_117 - START_DAY


def spread_rows(row_count, first_day, last_day, seed=0):
    return np.random.default_rng(seed).uniform(first_day, last_day, row_count)


def list_isolated_days(*groups):
    days = np.sort(np.concatenate(groups))
    seconds = ((days + START_DAY) * 86_400).astype(np.int64)
    start, end = find_bulk_period(seconds) or (seconds[0], seconds[-1] + 1)
    return days[(seconds < start) | (seconds >= end)].tolist()


@pytest.mark.parametrize(
    ("row_count", "span"), [(12, 10), (60, 1), (60, 365), (2000, 3), (2000, 3650), (200_000, 365)]
)
@pytest.mark.parametrize("day", ["a year late", -365, YEAR_1970, YEAR_2000, YEAR_2099])
def test_one_distant_row_is_isolated_at_any_size_and_span(row_count, span, day):
    day = span + 365 if day == "a year late" else day
    assert list_isolated_days(spread_rows(row_count, 0, span), [day]) == [day]


@pytest.mark.parametrize(
    "days",
    [
        [YEAR_1970, YEAR_2000, -400, 430, 730, YEAR_2099],
        [730, 731, 732, 733, 734],
        [YEAR_1970] * 2000,
        sorted(spread_rows(200, YEAR_2000, YEAR_2000 + 60)),
        sorted(spread_rows(20, 730, 1095)),
        [410],
    ],
    ids=["mixed", "consecutive", "placeholder", "reset clock", "wrong year", "six weeks late"],
)
def test_several_distant_rows_are_isolated(days):
    assert list_isolated_days(spread_rows(10_000, 0, 365), days) == days


def test_isolated_dates_on_both_sides_of_a_single_day():
    days = [YEAR_1970, YEAR_2099]
    assert list_isolated_days(spread_rows(100, 0, 1), days) == days


@pytest.mark.parametrize(
    "days",
    [
        -(2.0 ** np.arange(10)),
        365 + 2.0 ** np.arange(10),
        365 + 35 * np.arange(1, 13),
        spread_rows(30, -365, 0),
        [*spread_rows(60, -200, 0), -250, -251, -252],
        spread_rows(5000, 730, 900),
        spread_rows(25, 730, 744),
        spread_rows(400, 730, 731),
        spread_rows(3000, 3650, 3900),
        [385],
    ],
    ids=[
        "slow start",
        "fading tail",
        "monthly tail",
        "sparse pilot",
        "burst in a slow start",
        "second season",
        "quiet reopening",
        "busy reopening day",
        "relaunch after nine years",
        "three weeks late",
    ],
)
def test_real_activity_beyond_the_bulk_is_not_isolated(days):
    assert list_isolated_days(spread_rows(10_000, 0, 365), days) == []


def test_isolated_date_after_a_second_season():
    seasons = spread_rows(5000, 0, 120), spread_rows(300, 365, 368)
    assert list_isolated_days(*seasons, [733]) == [733]


def test_monthly_dates_are_regular_and_can_have_an_isolated_one():
    months = np.repeat(np.arange(24) * 30.5, 50)
    assert list_isolated_days(months) == []
    assert list_isolated_days(months, [1067]) == [1067]


@pytest.mark.parametrize("row_count", [10, 30, 100])
def test_sparse_uniform_dates_are_almost_never_isolated(row_count):
    samples = (spread_rows(row_count, 0, 3650, seed) for seed in range(200))
    assert np.mean([bool(list_isolated_days(days)) for days in samples]) <= 0.02


def test_too_few_rows_have_no_bulk():
    assert list_isolated_days([0, 1, 2, 3, YEAR_2000]) == []
