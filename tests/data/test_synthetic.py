import numpy as np
import pytest

from lbsn_core.data.synthetic import City
from lbsn_core.data.synthetic_sample import generate_sample_tables
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.resources import SAMPLE_DIRECTORY


@pytest.fixture(scope="module")
def city():
    return City(users=600, venues=300, checkins=20_000).generate_dataset()


@pytest.mark.parametrize(("users", "venues", "checkins"), [(2, 2, 2), (50, 500, 60), (300, 9, 999)])
def test_counts_match_the_settings(users, venues, checkins):
    dataset = City(users=users, venues=venues, checkins=checkins).generate_dataset()
    assert (dataset.n_users, dataset.n_venues, len(dataset.checkins)) == (users, venues, checkins)


def test_seed_determines_the_digest():
    first, repeated, other = (
        City(users=40, checkins=400, seed=seed).generate_dataset() for seed in (1, 1, 2)
    )
    assert first.digest == repeated.digest != other.digest


def test_fewer_checkins_than_users_raises():
    with pytest.raises(InputError, match="one check-in for each user"):
        City(users=10, checkins=5)


def test_activity_is_heavy_tailed(city):
    counts = np.sort(city.visits.sum(axis=1))
    assert counts[-len(counts) // 10 :].sum() > counts.sum() / 3


def test_friends_share_more_venues_than_random_pairs(city):
    first, second = city.ties.to_numpy().T
    shuffled = np.random.default_rng(0).permutation(second)
    shared = [(city.visited[first] * city.visited[other]).sum() for other in (second, shuffled)]
    assert shared[0] > 1.3 * shared[1]


def test_checkins_have_daily_weekly_and_annual_periodicity(city):
    category = city.venues["category"].to_numpy()[city.checkins["venue"]]
    times = city.local_times
    assert times[category == "Bakery"].dt.hour.median() < 12
    assert times[category == "Bar"].dt.hour.median() > 18
    bar_days = times[category == "Bar"].dt.day_of_week.value_counts()
    assert bar_days[5] > 1.5 * bar_days[1]
    park_months = times[category == "Park"].dt.month.value_counts()
    assert park_months[7] > 2 * park_months[1]


def test_sample_files_are_generated():
    for file_name, table in generate_sample_tables().items():
        stored = (SAMPLE_DIRECTORY / file_name).read_text(encoding="utf-8")
        assert stored.splitlines() == table.to_csv(index=False).splitlines()


def test_extra_weeks_leave_the_year_unchanged():
    city = City(users=40, checkins=2000)
    year, extended = (city.generate_tables(weeks)["checkins"] for weeks in (0, 3))
    assert extended[:2000].equals(year)
    assert extended["time"][2000:].median() > year["time"].max()
