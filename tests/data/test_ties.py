import itertools
import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.ties import MAX_CHECKINS_PER_WINDOW, TieRule
from lbsn_core.io.reading import read
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset
from tests.io.files import ROWS


def make_meetings(seed=0):
    rng = np.random.default_rng(seed)
    minutes = rng.integers(8, size=400) * 1440 + rng.integers(600, 900, size=400)
    table = {"user": rng.integers(25, size=400), "venue": rng.integers(4, size=400)}
    return Dataset.from_tables(
        pd.DataFrame(table | {"time": pd.to_datetime(minutes, unit="m", origin="2020")})
    )


def infer_by_brute_force(dataset, rule):
    meetings_by_pair = defaultdict(set)
    for first, second in itertools.combinations(dataset.checkins.itertuples(), 2):
        if first.venue != second.venue or first.user == second.user:
            continue
        if (second.time - first.time).total_seconds() <= rule.minutes * 60:
            meetings_by_pair[min(first.user, second.user), max(first.user, second.user)].add(
                (first.time.date(), first.venue)
            )
    return sorted(
        list(pair)
        for pair, occasions in meetings_by_pair.items()
        if len({day for day, _ in occasions}) >= rule.days
        and len({venue for _, venue in occasions}) >= rule.venues
    )


@pytest.mark.parametrize("rule", [TieRule(), TieRule(minutes=45, days=2, venues=3)])
def test_inferred_ties_match_brute_force_on_dataset_and_subset(rule):
    dataset = make_meetings().with_inferred_ties(rule)
    assert dataset.ties.to_numpy().tolist() == infer_by_brute_force(dataset, rule)
    history = dataset.with_checkins(np.arange(400) < 250)
    assert history.ties_inferred
    assert history.ties.to_numpy().tolist() == infer_by_brute_force(history, rule)
    assert 0 < len(history.ties) < len(dataset.ties)
    assert dataset.with_checkins(np.zeros(400, bool)).ties.empty


def test_windows_above_the_checkin_limit_are_ignored():
    def read_gathering(size):
        rows = itertools.product(
            range(size), ["hall"], pd.date_range("2020-01-01 19:00", periods=3)
        )
        return read(pd.DataFrame(rows, columns=["user", "venue", "time"]), infer_ties=True)

    pair_count = math.comb(MAX_CHECKINS_PER_WINDOW, 2)
    assert len(read_gathering(MAX_CHECKINS_PER_WINDOW).ties) == pair_count
    assert read_gathering(MAX_CHECKINS_PER_WINDOW + 1).ties.empty


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (parse_dataset("a:x b:x", "a-b"), "of its own"),
        (parse_dataset("a:x b:x"), "only dates"),
        (read(ROWS[["user", "venue"]]), "needs times"),
    ],
)
def test_unsuitable_datasets_raise(dataset, message):
    with pytest.raises(InputError, match=message):
        dataset.with_inferred_ties(TieRule())
