import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.forecast.notices import list_pace_notices
from lbsn_core.forecast.pace import Pace
from lbsn_core.forecast.volume import forecast_volume
from tests.builders import parse_dataset

pytestmark = pytest.mark.filterwarnings("error")


def simulate_seconds(daily_rates, seed=0):
    """Return Poisson check-in times for `daily_rates`, which start on 1 January 1970."""
    rng = np.random.default_rng(seed)
    days = np.repeat(np.arange(len(daily_rates)), rng.poisson(daily_rates))
    return np.sort(days * SECONDS_PER_DAY + rng.integers(SECONDS_PER_DAY, size=len(days)))


def build_dataset(seconds, users=0):
    table = pd.DataFrame({"time": pd.to_datetime(seconds, unit="s"), "user": users, "venue": "x"})
    return Dataset.from_tables(table)


def build_rates(*segments):
    """Concatenate (day count, daily rate) segments."""
    return np.concatenate([np.full(day_count, rate) for day_count, rate in segments])


@pytest.mark.parametrize("horizon", [1, 30, 400])
def test_rate_of_one_checkin_a_day_is_one(horizon):
    pace = Pace.from_seconds(parse_dataset("a:x " * 200).seconds)
    assert pace.estimate_rate(horizon) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    "rates",
    [
        pytest.param(build_rates((200, 50), (21, 10)), id="incomplete three weeks"),
        pytest.param(build_rates((200, 50), (21, 0.5)), id="nearly empty three weeks"),
        pytest.param(build_rates((200, 50), (3, 10)), id="incomplete three days"),
        pytest.param(build_rates((200, 50), (40, 0), (2, 50)), id="gap"),
        pytest.param(build_rates((200, 50), (40, 1), (2, 50)), id="gap with a few rows"),
        pytest.param(build_rates((60, 50), (300, 0), (5, 50)), id="gap of most of the span"),
        pytest.param(build_rates((200, 50), (30, 0), (20, 50), (14, 15)), id="gap and incomplete"),
        pytest.param(build_rates((200, 50), (3, 400)), id="spike"),
    ],
)
def test_rate_ignores_a_fault_and_a_notice_names_it(rates):
    seconds = simulate_seconds(rates)
    assert Pace.from_seconds(seconds).estimate_rate(30) == pytest.approx(50, rel=0.08)
    assert list_pace_notices(build_dataset(seconds))


def test_rate_ignores_an_incomplete_period_that_fades_out():
    seconds = simulate_seconds(np.r_[np.full(200, 50), np.linspace(50, 2, 21)])
    assert Pace.from_seconds(seconds).estimate_rate(30) == pytest.approx(50, rel=0.12)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "rates",
    [
        pytest.param(np.full(300, 50), id="steady"),
        pytest.param(np.full(900, 0.5), id="sparse"),
        pytest.param(np.tile([200, 200, 20, 20, 20, 20, 20], 30), id="busy weekends"),
        pytest.param(np.tile([0, 0, 0, 0, 0, 0, 350], 30), id="weekly market"),
    ],
)
def test_regular_patterns_keep_their_mean_rate_and_give_no_notice(rates, seed):
    seconds = simulate_seconds(rates, seed)
    assert Pace.from_seconds(seconds).estimate_rate(365) == pytest.approx(rates.mean(), rel=0.25)
    assert list_pace_notices(build_dataset(seconds)) == []


def test_a_lasting_fall_becomes_the_rate():
    seconds = simulate_seconds(build_rates((200, 50), (60, 20)))
    assert Pace.from_seconds(seconds).estimate_rate(30) == pytest.approx(20, rel=0.15)
    assert "leans on the recent pace" in list_pace_notices(build_dataset(seconds))[0]


def test_notices_give_the_dates_of_a_gap_and_the_size_of_a_fall():
    counts = build_rates((59, 40), (31, 0), (30, 40), (10, 10))
    dataset = build_dataset(np.repeat(np.arange(len(counts)), counts) * SECONDS_PER_DAY)
    gap, fall = list_pace_notices(dataset)
    assert "from 1 March 1970 to 31 March 1970 (31 days)" in gap
    assert "in the last 10 days ran at 2" in fall
    assert "incomplete" in fall


def test_volume_allows_for_users_who_leave_while_others_join():
    rng = np.random.default_rng(0)
    joined, lifetime = rng.uniform(-300, 460, 6000), rng.exponential(60, 6000)
    users = np.repeat(np.arange(6000), rng.poisson(0.3 * lifetime))
    days = joined[users] + rng.random(len(users)) * lifetime[users]
    is_past, is_future = (days > 0) & (days <= 400), (days > 400) & (days <= 460)
    actual = np.isin(users[is_future], users[is_past]).sum()
    assert actual < 0.7 * is_future.sum()
    dataset = build_dataset((days[is_past] * SECONDS_PER_DAY).astype(int), users[is_past])
    volume = forecast_volume(dataset, 60)
    assert volume.daily_checkins * 60 * volume.retention == pytest.approx(actual, rel=0.12)


def test_volume_variance_is_learned_from_the_history():
    steady, erratic = np.full(360, 50), np.repeat([50, 15, 80, 20, 90, 15, 70, 25, 50], 40)
    steady_variance, erratic_variance = (
        forecast_volume(build_dataset(simulate_seconds(rates)), 30).log_variance
        for rates in (steady, erratic)
    )
    assert erratic_variance > 4 * steady_variance


@pytest.mark.parametrize("day_count", [3, 200])
def test_volume_rises_with_the_horizon(day_count):
    seconds = simulate_seconds(np.full(day_count, 100))
    dataset = build_dataset(seconds, np.arange(len(seconds)) // 20 + seconds % 3)
    horizons = [0.01, 1, 30, 36_500]
    retentions = np.array([forecast_volume(dataset, horizon).retention for horizon in horizons])
    assert retentions[2] < 0.5
    assert (np.diff(retentions * horizons)[:2] > 0).all()
    assert retentions[3] * horizons[3] > 0.8 * retentions[2] * horizons[2]
