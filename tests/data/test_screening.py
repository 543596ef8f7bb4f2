"""Dirty data gives the clean data's results, loses no row, and follows the user's overrides."""

import io
import zipfile
from datetime import date
from functools import cache

import pandas as pd
import pytest

import lbsn
from lbsn_core.data.summary import count_by_weekday_and_hour, summarise_dataset
from lbsn_core.data.ties import TieRule
from lbsn_core.evaluation.splits import split_by_share
from lbsn_core.explore import activity
from lbsn_core.io.archive import export_tables, export_zip
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.reading import extend_dataset
from lbsn_core.io.sources import unpack_source
from lbsn_core.storage.workspace import Workspace
from tests.dirty import (
    GUEST_ROW_COUNT,
    add_dated_rows,
    add_guest_rows,
    build_clean_dataset,
    build_dataset,
    get_clean_tables,
    get_dirty_tables,
)
from tests.io.files import assert_datasets_equal
from tests.methods.small import create_small_method

pytestmark = pytest.mark.filterwarnings("ignore:(Isolated dates|Shared id)")
CLEAN = build_clean_dataset()
DIRTY = build_dataset(*get_dirty_tables())
VENUE = CLEAN.venues.index[CLEAN.visitor_counts.argmax()]
FAULTS = {
    "isolated dates": lambda rows: add_dated_rows(
        add_dated_rows(rows, "2025-12-30"), "2000-01-01", user="a tester", venue="a test till"
    ),
    "shared id": add_guest_rows,
}
TIE_RULE = TieRule(minutes=120, days=2)


@cache
def read_with_fault(fault):
    checkins, *others = get_clean_tables()
    return lbsn.read(FAULTS[fault](checkins) if fault else checkins, *others)


@cache
def fit_with_fault(fault, method):
    return lbsn.fit(read_with_fault(fault), create_small_method(method), threads=1)


def assert_usable_tables_equal(actual, expected):
    for table in "users", "venues", "checkins", "ties":
        pd.testing.assert_frame_equal(getattr(actual, table), getattr(expected, table))


@pytest.mark.parametrize("fault", FAULTS)
class TestDirtyMatchesClean:
    @pytest.mark.parametrize("method", ["forecast", "nbi", "recent", "geowalk"])
    def test_rankings(self, fault, method):
        tasks = ["customers", "new-customers", "propagators", "advocates"]
        actual, expected = (lbsn.rank(fit_with_fault(f, method), tasks, VENUE) for f in (fault, ""))
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)

    def test_evaluation(self, fault):
        datasets = read_with_fault(fault), read_with_fault("")
        actual, expected = map(split_by_share, datasets)
        assert (actual.cutoff, actual.end) == (expected.cutoff, expected.end)
        assert_datasets_equal(actual.history, expected.history)
        pd.testing.assert_frame_equal(actual.future, expected.future)
        actual, expected = (
            lbsn.evaluate(dataset, "nbi", task="customers", threads=1).table("customers")["mean"]
            for dataset in datasets
        )
        pd.testing.assert_series_equal(actual, expected)

    def test_campaign(self, fault):
        actual, expected = (
            lbsn.brief(lbsn.campaign(fit_with_fault(f, "forecast"), VENUE), backtest=False)
            for f in (fault, "")
        )
        assert actual == expected

    def test_inferred_ties(self, fault):
        checkins = get_clean_tables()[0]
        actual = lbsn.read(FAULTS[fault](checkins), infer_ties=TIE_RULE)
        assert len(actual.ties)
        assert_usable_tables_equal(actual, lbsn.read(checkins, infer_ties=TIE_RULE))

    def test_chart_data(self, fault):
        """Totals of trade count a shared id's rows, so they match the unscreened data's."""
        dataset, (checkins, *others) = read_with_fault(fault), get_clean_tables()
        trade = CLEAN
        if fault == "shared id":
            trade = lbsn.read(add_guest_rows(checkins), *others, person_ids="GUEST")
            assert len(trade.checkins) == len(checkins) + GUEST_ROW_COUNT
        for count in activity.count_by_period, count_by_weekday_and_hour:
            assert count(dataset.trade.local_times).equals(count(trade.local_times))
        assert activity.count_by_category(dataset).equals(activity.count_by_category(trade))
        assert activity.get_date_range(dataset) == activity.get_date_range(CLEAN)
        for name, degrees in activity.compute_degrees(CLEAN).items():
            assert activity.compute_degrees(dataset)[name].tolist() == degrees.tolist()


def test_from_tables_quarantines_rows_with_their_users_venues_and_ties():
    assert_usable_tables_equal(DIRTY, CLEAN)
    quarantine = DIRTY.quarantine
    reasons = quarantine.checkins["reason"].value_counts().to_dict()
    assert reasons == {"shared id": GUEST_ROW_COUNT, "isolated date": 3}
    assert list(quarantine.users.index) == ["GUEST", "a tester"]
    assert (list(quarantine.venues.index), len(quarantine.ties)) == (["a test till"], 2)
    summary = summarise_dataset(DIRTY)
    assert (summary.users, summary.checkins, summary.first[:10]) == (120, 5000, "2024-01-01")
    assert DIRTY.digest != CLEAN.digest


def test_listed_venue_and_venue_with_only_anonymous_trade_stay():
    checkins, _, venues = get_clean_tables()
    checkins = add_dated_rows(add_guest_rows(checkins), "2024-06-01", user="GUEST", venue="kiosk")
    checkins = add_dated_rows(checkins, "1970-01-02", venue="new")
    dataset = lbsn.read(checkins, venues=pd.concat([venues, pd.DataFrame({"venue": ["new"]})]))
    indices = dataset.venue_indices(["kiosk", "new"])
    assert dataset.visitor_counts[indices].tolist() == [0, 0]
    assert activity.count_checkins(dataset.trade, "venue")[indices].tolist() == [1, 0]


def test_anonymous_trade_does_not_hide_a_persons_isolated_date():
    checkins = add_guest_rows(get_clean_tables()[0])
    checkins.loc[checkins["user"] == "GUEST", "time"] -= pd.Timedelta(days=365)
    dataset = build_dataset(add_dated_rows(checkins, "2023-02-01", user=checkins["user"][0]))
    summary = summarise_dataset(dataset)
    assert (summary.isolated_checkins, summary.anonymous_checkins) == (1, GUEST_ROW_COUNT)


def test_reading_reports_both_faults():
    with pytest.warns(UserWarning, match="Visited venues|Isolated dates|Shared id") as caught:
        lbsn.read(*get_dirty_tables())
    dates, ids, *_ = lbsn.read_with_report(*get_dirty_tables())[1].list_findings()
    assert "3 check-ins far from the rest (1970-01-02, 2000-01-01 and 2025-12-30)" in dates
    assert "'GUEST' (40% of all rows" in ids
    assert "(2,000 check-ins)" in ids
    assert [str(warning.message).split(":")[0] for warning in caught] == [
        "Visited venues that the venues file lacks",
        "Isolated dates",
        "Shared id",
    ]


@pytest.mark.parametrize(
    "derive",
    [
        lambda: DIRTY,
        lambda: DIRTY.with_overrides(person_ids="GUEST", shared_ids=CLEAN.users.index[3]),
        lambda: lbsn.Filter(categories=["Bar"]).apply(DIRTY),
        lambda: build_dataset(get_dirty_tables()[0]).with_inferred_ties(TIE_RULE),
        lambda: build_dataset(get_dirty_tables()[0][["user", "venue"]]),
    ],
    ids=["read", "overridden", "filtered", "inferred ties", "no times"],
)
def test_export_and_storage_round_trip(derive, tmp_path):
    dataset, workspace = derive(), Workspace(tmp_path)
    stored = workspace.load_dataset(workspace.add_dataset(dataset, "Dirty").digest)
    for copy in stored, lbsn.read(export_zip(stored)):
        assert_datasets_equal(copy, dataset)
        assert copy.screening == dataset.screening
        assert copy.quarantine.checkins.equals(dataset.quarantine.checkins)


def test_export_has_every_row():
    checkins, friends, _ = get_dirty_tables()
    with zipfile.ZipFile(io.BytesIO(export_zip(DIRTY))) as archive:
        exported = pd.read_csv(archive.open("checkins.csv"), parse_dates=["time"])
        assert len(pd.read_csv(archive.open("friends.csv"))) == len(friends)
    columns = ["user", "venue", "time"]
    assert sorted(exported[columns].to_numpy().tolist()) == sorted(
        checkins[columns].to_numpy().tolist()
    )


def test_new_rows_release_an_isolated_date_and_keep_overrides():
    checkins = get_clean_tables()[0]
    user_id = checkins["user"][0]
    dataset = build_dataset(add_dated_rows(checkins, "2025-06-01"), shared_ids=user_id)
    next_year = checkins.assign(time=checkins["time"] + pd.Timedelta(days=365))
    joined = lbsn.read([export_zip(dataset), next_year])
    counts = [summarise_dataset(each).isolated_checkins for each in (dataset, joined)]
    assert (counts, list(joined.screening.shared)) == ([1, 0], [user_id])


def test_added_users_file_keeps_the_quarantine_and_overrides():
    dataset = DIRTY.with_overrides(shared_ids=CLEAN.users.index[3])
    users = unpack_source(pd.DataFrame({"user": ["GUEST"], "name": ["Walk-in"]}))[0]
    extended, _ = extend_dataset(dataset, [InputTable(users, "users", Corrections())])
    assert extended.screening == dataset.screening
    assert extended.venues.equals(dataset.venues)
    assert export_tables(extended)["users"].set_index("user").loc["GUEST", "name"] == "Walk-in"


@pytest.mark.parametrize(
    "conditions",
    [
        {"categories": ["Bar"]},
        {"first_day": date(2024, 6, 1)},
        {"min_user_checkins": 15, "min_venue_checkins": 40},
        {"paper": True},
    ],
)
def test_filter_selects_the_same_people_as_in_clean_data(conditions):
    actual, expected = map(lbsn.Filter(**conditions).apply, (DIRTY, CLEAN))
    assert_usable_tables_equal(actual, expected)
    rows = get_dirty_tables()[0].query("user == 'GUEST' and venue in @expected.venues.index")
    first_day = str(conditions.get("first_day", "2024-01-01"))
    assert summarise_dataset(actual).anonymous_checkins == (rows["time"] >= first_day).sum()


def test_filter_keeps_findings_that_its_few_rows_could_not_support():
    checkins = add_dated_rows(add_guest_rows(get_clean_tables()[0]), "2025-12-30", user="late")
    filtered = lbsn.Filter(first_day=date(2024, 12, 29)).apply(build_dataset(checkins))
    assert len(filtered.checkins) < 50
    assert list(filtered.quarantine.users.index) == ["GUEST", "late"]


def test_filter_finds_a_date_that_other_venues_hid():
    checkins, _, venues = get_clean_tables()
    is_bar = checkins["venue"].isin(venues.query("category == 'Bar'")["venue"])
    checkins = checkins[~is_bar | (checkins["time"] < "2024-04-01")]
    bar = checkins["venue"][is_bar].iloc[0]
    dataset = build_dataset(add_dated_rows(checkins, "2024-12-01", venue=bar), venues=venues)
    assert dataset.quarantine is None
    assert len(lbsn.Filter(categories=["Bar"]).apply(dataset).quarantine.checkins) == 1


def test_overriding_every_finding_gives_the_unscreened_dataset():
    checkins, friends, venues = get_dirty_tables()
    expected = lbsn.Dataset.encode_tables(checkins, friends, venues.set_index("venue"))
    overrides = {"person_ids": ["GUEST"], "keep_isolated_dates": True}
    for dataset in (
        DIRTY.with_overrides(**overrides),
        build_dataset(checkins, friends, venues, **overrides),
        lbsn.read(export_zip(DIRTY), **overrides),
        lbsn.read(export_zip(DIRTY.with_overrides(**overrides))),
    ):
        assert_datasets_equal(dataset, expected)


def test_marking_an_id_as_shared_is_reversible():
    user_id = CLEAN.users.index[CLEAN.follower_counts.argmax()]
    marked = CLEAN.with_overrides(shared_ids=user_id)
    assert user_id not in marked.users.index
    assert len(marked.ties) == len(CLEAN.ties) - CLEAN.follower_counts.max()
    assert_datasets_equal(marked.with_overrides(person_ids=user_id), CLEAN)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"person_ids": "guest"}, "no user with the id 'guest'"),
        ({"person_ids": "GUEST", "shared_ids": "GUEST"}, "cannot be both"),
        ({"shared_ids": [*CLEAN.users.index, "a tester"]}, "no person is left"),
    ],
)
def test_invalid_overrides_are_named(overrides, message):
    with pytest.raises(lbsn.InputError, match=message):
        DIRTY.with_overrides(**overrides)


def test_a_campaign_may_exclude_a_shared_id_but_not_pin_it():
    model = fit_with_fault("shared id", "forecast")
    assert lbsn.campaign(model, VENUE, exclude="GUEST").goals.excluded == ("GUEST",)
    with pytest.raises(lbsn.InputError, match="'GUEST' is shared"):
        lbsn.campaign(model, VENUE, pin="GUEST")
