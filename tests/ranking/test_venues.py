import numpy as np
import pandas as pd
import pytest

import lbsn
from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.venues import (
    generate_recommendations,
    tabulate_recommendations,
)
from tests.builders import make_random_dataset, parse_dataset


def test_recommended_venues_are_unvisited_and_best_first():
    model = create_method("nbi").fit(parse_dataset("ann:x bob:x bob:y cat:x cat:y cat:z dan:w"))
    assert lbsn.recommend(model, "ann")["venue"].tolist() == ["y", "z", "w"]


@pytest.mark.parametrize("block_cells", [1, 10**6])
def test_batches_equal_a_sort_of_each_users_scores(monkeypatch, block_cells):
    monkeypatch.setattr("lbsn_core.methods.base.BLOCK_CELLS", block_cells)
    dataset = make_random_dataset()
    model, users = create_method("nbi").fit(dataset), np.array([9, 2, 40, 2])
    scores = model.scores(users, np.arange(dataset.n_venues))
    lists = list(generate_recommendations(model, users, 5))
    assert [best.user for best in lists] == users.tolist()
    for best, row, visited in zip(lists, scores, dataset.visited[users].toarray(), strict=True):
        assert not visited[best.venues].any()
        assert row[best.venues] == pytest.approx(sorted(row[visited == 0], reverse=True)[:5])
        assert best.scores == pytest.approx(row[best.venues])


def test_equal_scores_are_ordered_by_the_seed():
    model = create_method("nbi").fit(parse_dataset("ann:x bob:a bob:b bob:c"))
    firsts = {lbsn.recommend(model, "ann", 1, seed=seed)["venue"].item() for seed in range(20)}
    assert firsts == {"a", "b", "c"}


def test_reasons_state_counts_and_name_no_other_venue_or_person():
    users = ["ann"] * 2 + ["bob"] * 3 + ["cat"] * 2 + ["dan"] * 2
    visited = ["p", "q", "p", "q", "bar", "bar", "gym", "gym", "far"]
    checkins = pd.DataFrame({"user": users, "venue": visited})
    days = [0, 0, 0, 0, 0, 90, 90, 80, 0]
    checkins["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    # 0.004 degrees of latitude are 445 m.
    venues = pd.DataFrame(
        {"category": ["Bar", "Bar", "Bar", "Gym", None], "lat": [0, 0.002, 0.004, 0.006, None]},
        index=["p", "q", "bar", "gym", "far"],
    )
    friends = pd.DataFrame({"user": ["ann"], "friend": ["cat"]})
    dataset = Dataset.encode_tables(checkins, friends, venues.assign(lon=10.0))
    model = create_method("nbi").fit(dataset)
    table = tabulate_recommendations(model, dataset.user_indices(["ann", "dan"]), 9)
    reasons = table.set_index(["user", "venue"])["reasons"]
    assert reasons["ann"].to_dict() == {
        "bar": "1 friend came; visited 2 other Bar venues; visited 2 venues within 500 m",
        "gym": "1 friend came; 2 visitors in the last 30 days",
        "far": "1 visitor in all",
    }
    assert reasons["dan", "bar"] == "1 visitor in the last 30 days"


def test_similar_people_share_at_least_two_venues():
    dataset = parse_dataset("ann:p ann:q bob:p bob:q bob:x cat:p cat:x")
    table = tabulate_recommendations(create_method("nbi").fit(dataset), np.array([0]), 1)
    assert table["reasons"].item().startswith("1 person with similar habits came")
