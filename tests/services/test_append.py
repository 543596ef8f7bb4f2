"""Appending exports to a named dataset, and rolling it back."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import lbsn
from lbsn_core.cli import main
from lbsn_core.data.details import list_refusing_ids
from lbsn_core.data.merging import Export, merge_export
from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.data.ties import TieRule
from lbsn_core.io.archive import export_zip
from lbsn_core.services.datasets import store_sample
from lbsn_core.services.suppression import load_entries, update_entries
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset, parse_dataset
from tests.dirty import build_dataset, get_clean_tables, get_dirty_tables
from tests.io.files import assert_datasets_equal
from tests.services.shop import FEBRUARY, FRIENDS, JANUARY, PERSON, USERS, load_named, save_shop

MARCH = b"user,venue,time,amount\nann,north,2024-03-01 10:00,1\n"


@pytest.fixture
def workspace():
    """The default workspace, which conftest redirects."""
    return Workspace()


def merge_datasets(stored, new):
    return merge_export(stored, None, Export.from_dataset(new)).dataset


def list_refusals(workspace):
    return list(list_refusing_ids(load_named(workspace).users))


def test_appending_equals_reading_all_rows_at_once(workspace):
    first = save_shop(workspace)
    result = lbsn.append("Shop", FEBRUARY.encode())
    whole = JANUARY + FEBRUARY.split("\n", 2)[2]
    expected, _ = lbsn.read_with_report(whole.encode(), FRIENDS.encode(), users=USERS.encode())
    # Cat's tie and refusal came with January's files, before her first check-in.
    assert_datasets_equal(load_named(workspace), expected)
    assert (result.entry.key, result.entry.version) == (first.key, 2)
    assert result.describe() == [
        "Shop is now at version 2.",
        "Added 2 check-ins, 1 user, 1 venue and 1 tie.",
        "Already stored, and counted once: 1 check-in.",
    ]
    assert not lbsn.append("Shop", FEBRUARY.encode()).is_changed
    assert not lbsn.append("Shop", expected).is_changed
    assert not lbsn.append("Shop", JANUARY.encode()).is_changed
    assert [entry.version for entry in workspace.list_versions()] == [1, 2]


ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.integers(1, 3)), min_size=1
)


@settings(max_examples=8)
@given(ROWS, ROWS)
def test_checkins_are_a_multiset_union(first, second):
    def build(rows):
        table = pd.DataFrame(rows, columns=["user", "venue", "time"])
        return lbsn.Dataset.encode_tables(
            table.assign(time=pd.to_datetime(table["time"], unit="D"))
        )

    expected = build(list((Counter(first) | Counter(second)).elements()))
    assert merge_datasets(build(first), build(second)).digest == expected.digest


@pytest.mark.parametrize(
    ("stored", "new", "expected"),
    [
        ("5:4 5:9", "5:9 5:2 5:4", [2, 4, 9]),  # The first export ends in the middle of the day.
        ("5:4", "5:10 6:1", [10, 1]),  # It ends in the middle of a receipt.
        ("5:10", "5:6 6:1", [10, 1]),  # The second starts in the middle of one.
        ("5:10", "1:1 5:6 9:2", [1, 6, 2]),  # A later correction.
        ("5:10", "1:1 5: 9:2", [1, 10, 2]),
    ],
)
def test_amounts_of_overlapping_rows(stored, new, expected):
    def build(text):
        days, amounts = zip(*(pair.split(":") for pair in text.split()), strict=True)
        times = pd.to_datetime(list(map(int, days)), unit="D")
        columns = {"time": times, "amount": [float(amount or "nan") for amount in amounts]}
        return lbsn.Dataset.encode_tables(pd.DataFrame({"user": "a", "venue": "x", **columns}))

    assert list(merge_datasets(build(stored), build(new)).checkins["amount"]) == expected


def test_quarantined_rows_and_overrides_survive():
    checkins, friends, venues = get_dirty_tables()
    shared_id = get_clean_tables()[0]["user"][0]
    early, late = (
        checkins[mask] for mask in (checkins["time"] < "2024-09", checkins["time"] > "2024-07")
    )
    stored = build_dataset(early, friends, venues, shared_ids=shared_id)
    _, report = lbsn.read_with_report(early, friends)
    merged = merge_export(stored, report, Export.from_dataset(build_dataset(late))).dataset
    assert merged.digest == build_dataset(checkins, friends, venues, shared_ids=shared_id).digest


def test_ties_are_inferred_again_and_rules_are_kept():
    checkins, rule = get_clean_tables()[0], TieRule(minutes=120, days=2)
    stored = lbsn.Filter(min_user_checkins=2).apply(build_dataset(checkins[:1500]))
    merged = merge_datasets(stored.with_inferred_ties(rule), build_dataset(checkins))
    assert merged.ties.equals(build_dataset(checkins).with_inferred_ties(rule).ties)
    assert len(merged.ties) > len(stored.with_inferred_ties(rule).ties)
    assert (merged.tie_rule, merged.activity_rule) == (rule, stored.activity_rule)


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        ("user,consent\nann,no\nbob,\n", ["ann"]),
        ("user,consent\nann,\nbob,yes\n", ["ann"]),  # A checkbox.
        ("user,SMS consent\nann,\nbob,yes\n", ["ann"]),
        ("user,Accepts Marketing\nann,no\nbob,\n", ["ann"]),
        ("user,Unsubscribed\nann,yes\nbob,no\n", ["ann"]),
        (f"user,SMS consent\nann,no\nbob,yes\n{PERSON},yes\n", ["ann"]),
    ],
)
def test_a_users_file_alone_withdraws_consent_under_any_header(workspace, users, expected):
    save_shop(workspace)
    result = lbsn.append("Shop", users=users.encode())
    assert (list_refusals(workspace), result.changes.withdrawals) == (expected, 1)
    assert load_named(workspace).users.loc["ann", "contact"] == "ann@example.org"
    assert len(load_named(workspace).checkins) == 4


def test_an_older_export_does_not_restore_consent(workspace):
    save_shop(workspace)
    lbsn.append("Shop", MARCH, users=b"user,name,consent\nann,Ann Elm,no\n")
    result = lbsn.append(
        "Shop", FEBRUARY.encode(), users=USERS.replace("org,yes\ncat", "org,no\ncat").encode()
    )
    assert list_refusals(workspace) == ["ann", "bob", "cat"]
    assert load_named(workspace).users.loc["ann", "name"] == "Ann Elm"
    assert "only filled blanks" in result.describe()[-1]
    lbsn.append("Shop", users=b"user,Marketing consent\nann,yes\n")
    assert list_refusals(workspace) == ["ann", "bob", "cat"]
    result = lbsn.append("Shop", users=b"user,consent\nann,yes\n")
    assert (list_refusals(workspace), result.changes.regrants) == (["bob", "cat"], 1)


def list_suppressed(dataset):
    return list(dataset.users.index[find_suppressed_users(dataset).mask])


def test_a_withdrawal_applies_to_every_version_and_to_later_copies(workspace):
    save_shop(workspace)
    lbsn.append("Shop", users=b"user,consent\nann,no\n")
    earlier = lbsn.Workspace().open_dataset("Shop@1")
    with pytest.warns(UserWarning, match="withdrawn in another version"):
        assert "ann" not in set(lbsn.rank(lbsn.fit(earlier, "nbi"), "customers", None)["user"])
    workspace.add_dataset(lbsn.Filter(first_day="2024-01-10").apply(earlier), "Copy")
    assert list_suppressed(load_named(workspace, "Copy")) == ["ann"]
    assert list_suppressed(lbsn.read(export_zip(earlier))) == ["ann"]

    lbsn.rollback("Shop")
    result = lbsn.append("Shop", MARCH, users=USERS.encode())  # A stale users file.
    assert (list_suppressed(load_named(workspace)), result.changes.ignored_regrants) == (["ann"], 1)
    save_shop(workspace, users=None)
    assert list_suppressed(load_named(workspace)) == ["ann"]
    lbsn.append("Shop", users=b"user,consent\nann,yes\n")
    assert list_suppressed(load_named(workspace)) == []
    assert list_suppressed(load_named(workspace, version=1)) == []


def test_a_consent_column_on_one_side_only(workspace):
    save_shop(workspace, users=None)
    lbsn.append("Shop", b"user,venue,time,consent\nann,north,2024-02-01 10:00,no\n")
    assert list_refusals(workspace) == ["ann"]
    lbsn.append("Shop", b"user,venue,time,consent\nann,north,2024-02-02 10:00,yes\n")
    result = lbsn.append("Shop", FEBRUARY.encode())
    assert list_refusals(workspace) == ["ann", "cat"]
    assert "has no consent column" in " ".join(result.describe())


def test_a_withdrawal_before_the_first_visit_is_kept(workspace):
    save_shop(workspace, users=USERS.replace(",no", ",yes"))
    assert not lbsn.append("Shop", users=b"user,consent\ncat,no\n").is_changed
    lbsn.append("Shop", FEBRUARY.encode())
    assert list_refusals(workspace) == ["cat"]


def test_a_changed_address_stays_suppressed(workspace):
    key = save_shop(workspace).key
    update_entries(workspace, key, ["ann@example.org"])
    lbsn.append("Shop", users=b"user,email\nann,new@example.org\n")
    dataset = load_named(workspace)
    assert list(
        dataset.users.index[find_suppressed_users(dataset, load_entries(workspace, key)).mask]
    ) == ["ann"]


def test_new_ties_and_venue_details_join_earlier_rows(workspace):
    save_shop(workspace, directed=True)
    lbsn.append("Shop", MARCH, f"user,friend\nbob,{PERSON}\n".encode(), b"venue,name\nsouth,Quay\n")
    dataset = load_named(workspace)
    ties = {tuple(dataset.users.index[pair]) for pair in dataset.ties.to_numpy()}
    assert ties == {("ann", "bob"), (PERSON, "ann"), ("bob", PERSON)}
    assert (dataset.directed, dataset.venues.loc["south", "name"]) == (True, "Quay")


def test_ids_that_were_stored_as_floats_join():
    merged = merge_datasets(parse_dataset("12.0:7.0 007:x"), parse_dataset("12:7 7:x"))
    assert (list(merged.users.index), len(merged.checkins)) == (["007", "12.0", "7"], 3)


@pytest.mark.parametrize(
    ("checkins", "options", "message"),
    [
        ("user,venue\nann,north\n", {}, "has times and this export has none"),
        (
            FEBRUARY,
            {"friends": FRIENDS.encode(), "directed": True},
            "mutual and this export's are one-way",
        ),
        (FEBRUARY, {"time_zone": "Asia/Tokyo"}, "another time zone"),
        ("user,venue,date\nann,south,2024-01-31\n", {}, "the other only dates"),
    ],
)
def test_a_mismatch_is_refused(workspace, checkins, options, message):
    entry = save_shop(workspace)
    with pytest.raises(InputError, match=message):
        lbsn.append("Shop", checkins.encode(), **options)
    assert workspace.list_versions() == [entry]


def test_amounts_on_one_side_only(workspace):
    save_shop(
        workspace, "user,venue,time\nbob,north,2024-01-20 11:00\nann,south,2024-01-31 09:00\n"
    )
    assert (
        "The earlier check-ins have no amounts."
        in lbsn.append("Shop", FEBRUARY.encode()).describe()
    )
    assert list(load_named(workspace).checkins["amount"].fillna(-1)) == [-1, 8, 3, 9]


def test_concurrent_appends_lose_nothing(workspace):
    save_shop(workspace)
    exports = [MARCH.replace(b"ann", b"new%d" % index) for index in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda export: lbsn.append("Shop", export), exports))
    assert sorted(result.entry.version for result in results) == [2, 3, 4, 5]
    assert len(load_named(workspace).checkins) == 8


def test_rollback_keeps_versions_results_and_records(workspace):
    first = save_shop(workspace)
    workspace.save_result(first.digest, "models", "key", Record({"version": 1}))
    workspace.get_named_store(first.key).save("notes", "A note", Record({"text": "kept"}))
    second = lbsn.append("Shop", MARCH, users=b"user,consent\nann,no\n").entry
    assert not workspace.has_result(second.digest, "models", "key")
    workspace.rename_dataset(first.key, "Renamed")
    assert lbsn.rollback("Renamed").digest == first.digest
    third = lbsn.append("Renamed", FEBRUARY.encode()).entry
    assert (third.key, third.version, third.parent) == (first.key, 3, 1)
    assert lbsn.rollback("Renamed").version == 1
    assert workspace.load_result(first.digest, "models", "key").about["version"] == 1
    assert workspace.get_named_store(first.key).load("notes", "A note").about["text"] == "kept"


def test_two_names_share_content_until_both_are_deleted(workspace):
    first, second = save_shop(workspace), save_shop(workspace, name="Copy")
    assert (first.digest, len(workspace.list_datasets())) == (second.digest, 2)
    workspace.delete_dataset(first.key)
    assert (workspace.list_datasets(), load_named(workspace, "Copy").n_users) == ([second], 3)
    workspace.delete_dataset(second.key)
    assert not list(workspace.root.rglob("*.json"))


def test_versions_of_a_corrupt_history_stay_readable(workspace):
    key = save_shop(workspace).key
    lbsn.append("Shop", MARCH)
    (workspace.root / "names" / key / "about.json").write_text("{")
    digests = [entry.digest for entry in workspace.list_datasets()]
    assert [len(workspace.load_dataset(digest).checkins) for digest in digests] == [4, 5]


def test_a_new_release_of_the_sample_is_its_next_version(workspace):
    old, new = make_random_dataset(seed=1), make_random_dataset(seed=2)
    key = store_sample(workspace, old).key
    assert (store_sample(workspace, new).key, store_sample(workspace, new).version) == (key, 2)
    lbsn.append(key, users=b"user,name\nu1,Una\n")
    assert store_sample(workspace, new).version == 3


def test_commands(workspace, tmp_path):
    def run_command(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    def count_checkins(reference):
        return json.loads(run_command("inspect", f"workspace:{reference}", "--json"))["checkins"]

    save_shop(workspace)
    (path := tmp_path / "february.csv").write_text(FEBRUARY)
    assert "Added 2 check-ins" in run_command("append", "shop", path)
    assert (count_checkins("Shop"), count_checkins("Shop@1")) == (6, 4)
    assert " * 2 " in run_command("versions")
    run_command("rollback", "Shop")
    assert [row["current"] for row in json.loads(run_command("versions", "--json"))] == [
        True,
        False,
    ]
    assert "first version" in run_command("rollback", "Shop", status=2)
    assert "Its versions are 1, 2" in run_command("rollback", "Shop", 7, status=2)
    assert "takes no files" in run_command("inspect", "workspace:Shop", "--users", path, status=2)
    other = workspace.add_dataset(make_random_dataset(), "Shop")
    assert other.key in run_command("append", "Shop", path, status=2)
    assert count_checkins(other.key) == 600
