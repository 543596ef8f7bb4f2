"""Venues for a user, the further metrics, slices, and the rules on fits and labels."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lbsn
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.nbi import Nbi, NbiModel
from lbsn_core.methods.registry import create_method, create_methods
from lbsn_core.services.experiment_files import format_result_csv
from lbsn_core.storage.records import read_record
from tests.builders import make_random_dataset

NETWORK = make_random_dataset(users=150, venues=120, checkins=1300, ties=400)
SPLIT = split_by_share(NETWORK)
TUNED = {"method": "nbi-time", "trend_days": 5}
TUNED_LABEL = "nbi-time trend_days=5.0"


def list_pairs(dataset, checkins):
    users, venues = dataset.users.index[checkins["user"]], dataset.venues.index[checkins["venue"]]
    return pd.DataFrame({"user": users, "venue": venues}).drop_duplicates()


PAST, FUTURE = (list_pairs(SPLIT.history, rows) for rows in (SPLIT.history.checkins, SPLIT.future))
NEW = pd.concat([FUTURE, PAST, PAST]).drop_duplicates(keep=False)


@pytest.fixture(scope="module")
def result():
    return lbsn.evaluate(NETWORK, ["nbi", "nbi-time", TUNED], threads=1)


def list_items(result, task, unit_id, depth):
    return list(result.venue_lists(task, unit_id, depth).query("method == 'nbi'").iloc[:, 2])


def test_venues_task_scores_the_recommendations_of_eligible_users(result):
    past_counts, model = PAST["user"].value_counts(), Nbi().fit(SPLIT.history)
    relevant = NEW[NEW["user"].map(past_counts) >= 5].groupby("user")["venue"].agg(set)
    assert 10 < len(relevant) < NEW["user"].nunique()
    assert list(result.scored("venues").index) == list(relevant.index)
    expected = [
        len(venues & set(lbsn.recommend(model, user, 20)["venue"])) / len(venues)
        for user, venues in relevant.items()
    ]
    assert result.values("venues", "recall", 20)[0, 0] == pytest.approx(expected)


def test_the_sample_of_users_is_bounded_and_seeded():
    first, same_seed, other_seed = (
        list(
            lbsn.evaluate(NETWORK, "grm", task="venues", target_users=12, seed=seed)
            .scored("venues")
            .index
        )
        for seed in (1, 1, 2)
    )
    assert len(first) == 12 and first == same_seed != other_seed
    with pytest.raises(lbsn.InputError, match="No user with 500 past venues"):
        lbsn.evaluate(NETWORK, "grm", task="venues", min_past_venues=500)


def test_metrics_equal_ranx(result):
    qrels, lists, tasks = {}, {}, ("propagators", "venues")  # Graded and binary relevance.
    for task in tasks:
        task_lists = result.get_lists(task)
        for unit_id in result.scored(task).index:
            gains = task_lists.truth.gains[[task_lists.units.index.get_loc(unit_id)]]
            item_ids, query = task_lists.items.index[gains.indices], f"{task} {unit_id}"
            qrels[query] = dict(zip(item_ids, map(int, gains.data), strict=True))
            lists[query] = list_items(result, task, unit_id, 100)
    assert max(max(gains.values()) for gains in qrels.values()) > 1
    cases = {
        f"{metric.replace('-', '_')}@{depth}": (metric, depth)
        for metric, depth in product(
            ("precision", "recall", "ndcg", "hit-rate", "mrr", "map"), (1, 7, 100)
        )
    }
    output = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("score_with_ranx.py")],
        input=json.dumps([qrels, lists, list(cases)]).encode(),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for name, expected in json.loads(output).items():
        actual = np.concatenate([result.values(task, *cases[name])[0, 0] for task in tasks])
        assert actual == pytest.approx(expected), name


@pytest.mark.parametrize(("task", "item"), [("venues", "venue"), ("customers", "user")])
def test_novelty_is_the_self_information_of_the_listed_items(result, task, item):
    shares = PAST[item].value_counts() / PAST.drop(columns=item).iloc[:, 0].nunique()
    items = list_items(result, task, result.scored(task).index[0], 7)
    assert result.values(task, "novelty", 7)[0, 0, 0] == pytest.approx(
        -np.log2(shares[items]).mean()
    )


@pytest.mark.parametrize("depth", [0, 101, 2.5])
def test_an_invalid_depth_raises(result, depth):
    with pytest.raises(lbsn.InputError, match="from 1 to 100"):
        result.table("venues", depth)


def test_a_slice_of_items_counts_only_their_hits(result):
    is_quiet = NEW["user"].map(PAST["user"].value_counts()).between(2, 4)
    relevant = (
        NEW[is_quiet & NEW["venue"].isin(result.venues.index)].groupby("venue")["user"].agg(set)
    )
    recalls = [
        len(users & set(list_items(result, "new-customers", venue, 90))) / len(users)
        for venue, users in relevant.items()
    ]
    table = result.breakdown("new-customers", "recall", 90, "activity")
    row = table.set_index(["method", "group"]).loc[("nbi", "2–4")]
    assert row["venues"] == len(recalls) and 0 < row["mean"] == pytest.approx(np.mean(recalls))


def test_no_minimum_of_visitors_adds_venues_with_little_or_no_history():
    is_hidden = (NETWORK.checkins["venue"] < 30) & (NETWORK.seconds < SPLIT.cutoff)
    dataset, cutoff = NETWORK.with_checkins(~is_hidden), pd.Timestamp(SPLIT.cutoff, unit="s")
    result = lbsn.evaluate(dataset, "nbi", min_visitors=0, cutoff=cutoff, threads=1)
    counts = (
        result.breakdown("customers", "ndcg", 10, "popularity").groupby("group")["venues"].max()
    )
    assert 20 < counts["0"] <= 30 and counts["1–4"] > 0
    assert "0" not in set(result.breakdown("venues", "ndcg", 10, "popularity")["group"])
    assert f"check-ins before {cutoff:%Y-%m-%d}" in result.protocol
    assert "first visits in the test period" in result.protocol


def test_missed_users_came_and_are_in_no_list(result):
    venue = result.scored("new-customers")["relevant"].idxmax()
    came = set(NEW["user"][NEW["venue"] == venue])
    listed = set(result.venue_lists("new-customers", venue, 15)["user"])
    assert came & listed and came - listed
    assert set(result.missed("new-customers", venue, 15)["user"]) == came - listed


def test_every_export_states_the_parameters_of_a_tuned_method():
    result = lbsn.evaluate(NETWORK, TUNED, task="customers", threads=1)
    assert result.methods[0] == TUNED_LABEL
    assert f",{TUNED_LABEL}," in format_result_csv(result)
    assert r"NBI with trend (trend\_days=5.0) &" in result.to_latex()
    assert "<td>NBI with trend (trend_days=5.0)</td>" in result._repr_html_()


def test_a_label_and_an_option_value_parse_to_the_same_method():
    specs = [TUNED_LABEL, "nbi-time:trend-days=5", "nbi-time"]
    assert [each.trend_days for each in create_methods(specs, trend_days=9)] == [5, 5, 9]
    assert format_label_title("nbi of mine") == "nbi of mine"
    for text in ("nbi:x", "nbi:x=1,x=2", "nbi:method=cf"):
        with pytest.raises(lbsn.InputError, match="NAME:PARAMETER=VALUE"):
            create_method(text)


def test_imported_scores_are_a_row_whose_name_is_escaped_and_whose_gaps_are_counted():
    scores = {"<b>mine</b>": PAST.assign(score=1.0)}
    result = lbsn.evaluate(NETWORK, scores=scores, task="customers", threads=1)
    html = result._repr_html_()
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in html and "<b>" not in html
    assert html.count("<td>n/a</td>") == 2  # Its fit and ranking times are unknown.
    pair_count = len(result.venues) * len(result.users)
    missing_count = pair_count - PAST["venue"].isin(result.venues.index).sum()
    assert f"{missing_count:,} of the {pair_count:,} pairs" in html


@pytest.mark.parametrize(
    ("fits", "expected", "verdict"),
    [(None, [3, 1], "NBI wins"), (2, [2, 2], "No winner is claimed")],
)
def test_random_training_needs_three_fits_for_a_claim(monkeypatch, fits, expected, verdict):
    def score_future(model, users, venues):
        return future.to_numpy()[np.ix_(users, venues)]

    history = SPLIT.history
    future = pd.crosstab(FUTURE["user"], FUTURE["venue"])
    future = future.reindex(history.users.index, columns=history.venues.index, fill_value=0)
    monkeypatch.setattr(NbiModel, "scores", score_future)
    monkeypatch.setattr(Nbi, "learn", lambda *_: {})
    result = lbsn.evaluate(NETWORK, "nbi", task="customers", fits=fits, threads=1)
    assert list(result.fits.loc[["nbi", "recent"], "fits"]) == expected
    assert verdict in result._repr_html_()
    tests = result.differences("customers")
    assert list(tests["p"].isna()) == list((tests["method"] == "nbi") & (fits == 2))


def test_a_run_of_an_earlier_version_is_relabelled_and_has_what_it_stored():
    directory = Path(__file__).parents[1] / "storage/version-1/datasets/b44cdbf3db5a42f6"
    record = read_record(directory / "evaluate/57d02f5700511172")
    methods = [{"method": "nbi"}, {"method": "ease", "ridge": 5}]
    settings = record.about["settings"] | {"methods": methods}
    result = ComparisonResult(replace(record, about=record.about | {"settings": settings}))
    assert result.methods[:2] == ["nbi", "ease ridge=5.0"]
    table = result.table("new-customers", 37, "extended")
    assert set(table["metric"]) == {"hit-rate", "mrr", "map"}
    with pytest.raises(lbsn.InputError, match="from 1 to 50"):
        result.table("new-customers", 51)
    with pytest.raises(lbsn.InputError, match="earlier version"):
        result.breakdown("new-customers", "ndcg", 10, "activity")
