"""Activity filters in backtests, and datasets that are already split."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lbsn
from lbsn_core.data.ties import TieRule
from lbsn_core.evaluation.splits import SplitRule
from lbsn_core.io.archive import export_tables, export_zip
from tests.builders import make_random_dataset, parse_dataset

RULE = SplitRule(cutoff="2021-05-01")
FILTER = lbsn.Filter(min_user_checkins=3, min_venue_checkins=5)


def replace_future(dataset, seed):
    """Return `dataset` with another user and venue for each check-in after the cutoff."""
    other = make_random_dataset(seed, users=100, venues=50)
    past, future = (export_tables(each)["checkins"] for each in (dataset, other))
    checkins = pd.concat([past[past["time"] < RULE.cutoff], future[future["time"] >= RULE.cutoff]])
    return lbsn.Dataset.from_tables(checkins, export_tables(dataset).get("friends"), dataset.venues)


def test_the_history_does_not_depend_on_the_test_period():
    dataset = make_random_dataset(users=100, venues=50)
    filtered = [FILTER.apply(replace_future(dataset, seed)) for seed in (1, 2)]
    first, second = map(RULE.split_dataset, filtered)
    expected = FILTER.apply(RULE.split_dataset(dataset).history)
    assert first.history.digest == second.history.digest == expected.digest
    assert "users with 3+ check-ins and venues with 5+ check-ins" in first.notes[0]
    unmarked = (RULE.split_dataset(replace(each, activity_rule=None)) for each in filtered)
    assert len({split.history.digest for split in unmarked}) == 2


def test_a_rule_survives_storage_export_and_further_filters(tmp_path):
    dataset = make_random_dataset()
    filtered = lbsn.Filter(categories=["c0", "c1"]).apply(FILTER.apply(dataset))
    workspace = lbsn.Workspace(tmp_path)
    workspace.save_dataset(filtered, "Active")
    for copy in (workspace.open_dataset("Active"), lbsn.read(export_zip(filtered))):
        assert (copy.activity_rule.min_user_checkins, copy.digest) == (3, filtered.digest)
    new_rows = pd.DataFrame({"user": ["u1"], "venue": ["v1"], "time": ["2021-09-14T12:00Z"]})
    lbsn.append("Active", new_rows, workspace=workspace)
    assert workspace.open_dataset("Active@2").activity_rule == filtered.activity_rule
    assert lbsn.Filter(first_day="2000-01-01").apply(dataset).digest == dataset.digest
    assert "training check-ins alone" in lbsn.evaluate(filtered, "nbi", task="customers").protocol


def test_the_papers_filter_stays_as_published():
    filtered = lbsn.Filter(paper=True).apply(make_random_dataset())
    split = RULE.split_dataset(filtered)
    assert split.history.visits.sum(axis=0).min() < 20
    assert "as published" in split.notes[0]


@pytest.mark.parametrize("has_times", [True, False])
def test_supplied_test_rows_are_kept_whatever_their_times(has_times):
    parts = parse_dataset("a:x b:x c:y b:y", "a-b"), parse_dataset("a:y new:x c:z")
    if not has_times:
        parts = [replace(part, checkins=part.checkins[["user", "venue"]]) for part in parts]
    joined = lbsn.read(export_zip(lbsn.join_split(*parts)))
    split = SplitRule().split_dataset(joined)
    assert (split.history.visits != parts[0].visits).nnz == 0 and len(split.history.ties) == 1
    assert split.future[["user", "venue"]].to_numpy().tolist() == [[0, 1]]
    assert ("3 of the training check-ins are later" in split.notes[0]) == has_times
    result = lbsn.evaluate(joined, "nbi", task="new-customers", min_visitors=1)
    assert np.all(result.values("new-customers", "recall") == 1) and "1970" not in result.protocol
    with pytest.raises(lbsn.InputError, match="already split"):
        RULE.split_dataset(joined)


def test_new_venues_are_listed_only_on_request():
    dataset, rule = parse_dataset("a:x b:z a:y late:w b:x"), SplitRule(cutoff="2020-01-03")
    split = rule.split_dataset(dataset, keep_new_venues=True)
    assert list(split.history.venues.index) == ["x", "y", "z"]
    assert (list(split.history.visitor_counts), list(split.future["venue"])) == ([1, 0, 1], [1, 0])
    assert list(rule.split_dataset(dataset).future["venue"]) == [0]


def test_the_exported_training_files_do_not_depend_on_the_test_period():
    dataset = make_random_dataset(users=100, venues=50, checkins=3000, ties=0)
    tie_rule, splits = TieRule(minutes=720, days=2), []
    for seed in (1, 2):
        filtered = lbsn.Filter(min_user_checkins=15).apply(replace_future(dataset, seed))
        splits.append(lbsn.split(filtered.with_inferred_ties(tie_rule), cutoff=RULE.cutoff))
    first, second = splits
    assert len(first.friends) and not first.test.equals(second.test)
    for name in ("train", "friends", "venues", "targets"):
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name])
    assert first.manifest["validation_cutoff"] == second.manifest["validation_cutoff"]
