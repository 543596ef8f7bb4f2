from datetime import date

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import select_period
from lbsn_core.data.summary import count_by_weekday_and_hour
from lbsn_core.explore import activity
from tests.builders import make_random_dataset, parse_dataset


def test_weekday_and_hour_use_local_time():
    checkins = {"user": ["a"], "venue": ["x"], "time": ["2024-01-03T03:00Z"], "utc_offset": [540]}
    grid = count_by_weekday_and_hour(Dataset.from_tables(pd.DataFrame(checkins)).local_times)
    assert grid.loc["Wed", 12] == grid.to_numpy().sum() == 1


def test_a_timeline_keeps_empty_periods_and_starts_weeks_on_monday():
    times = pd.Series(pd.to_datetime(["2024-01-07 23:59", "2024-01-08 00:00", "2024-06-30 12:00"]))
    weeks = activity.count_by_period(times)
    assert weeks.name == "week" and len(weeks) == 26
    assert list(weeks[weeks > 0].index.strftime("%m-%d")) == ["01-01", "01-08", "06-24"]
    assert activity.count_by_period(times[:2]).to_list() == [1, 1]


def test_a_period_includes_its_first_and_last_day():
    dataset = make_random_dataset()
    first, last = date(2021, 1, 5), date(2021, 3, 1)
    expected = [first <= time.date() <= last for time in dataset.local_times]
    assert select_period(dataset, first, last).tolist() == expected


def test_categories_count_check_ins():
    dataset = make_random_dataset()
    expected = dataset.venues["category"].iloc[dataset.checkins["venue"]].value_counts()
    counts = activity.count_by_category(dataset)
    assert counts.to_dict() == expected.to_dict() and counts.is_monotonic_decreasing


def test_degrees_count_distinct_pairs_and_followers():
    degrees = activity.compute_degrees(
        parse_dataset("a:x a:x a:y b:x c:x", "a-b c-b", directed=True)
    )
    actual = {name: counts.tolist() for name, counts in degrees.items()}
    assert actual == {"venues": [2, 1, 1], "visitors": [3, 1], "followers": [0, 2, 0]}
    assert activity.compute_survival_shares(np.array([0, 1, 1, 5])).to_dict() == {1: 0.75, 5: 0.25}
