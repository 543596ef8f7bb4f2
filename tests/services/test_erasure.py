"""Erasure leaves no trace of a person in a workspace, and keeps everything else."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from click.testing import CliRunner

import lbsn
from lbsn_core.cli import main
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.services.datasets import store_sample
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.suppression import load_entries, update_entries
from lbsn_core.storage import records
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import make_temporary_path
from lbsn_core.utils.json_files import read_json
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset, parse_dataset
from tests.dirty import get_dirty_tables
from tests.io.files import assert_datasets_equal
from tests.services.scripted_job import ScriptedJob
from tests.services.shop import (
    EMAIL,
    FEBRUARY,
    FRIENDS,
    JANUARY,
    NAME,
    PERSON,
    USERS,
    find_traces,
    load_named,
    save_shop,
)
from tests.storage.test_upgrade import store_unscreened

TERMS = PERSON, NAME, EMAIL


@pytest.fixture
def workspace():
    return Workspace()


def omit_person(text):
    return "".join(line for line in text.splitlines(keepends=True) if PERSON not in line)


def test_no_byte_of_the_workspace_holds_the_person(workspace):
    first = save_shop(workspace, person_ids=PERSON)
    second = lbsn.append("Shop", FEBRUARY.encode()).entry
    dataset = load_named(workspace)
    workspace.add_dataset(lbsn.Filter(first_day="2024-01-21").apply(dataset), "Copy with")
    workspace.add_dataset(lbsn.Filter(last_day="2024-01-20").apply(dataset), "Copy without")
    workspace.add_dataset(
        dataset.with_overrides(shared_ids=PERSON), "Quarantine", f"Corrected: {PERSON} is shared"
    )
    workspace.add_dataset(parse_dataset(f"{PERSON}:x"), "Nobody else")
    other = save_shop(
        workspace, omit_person(FEBRUARY) + f",east,2024-02-11 10:00,{EMAIL}\n", name="Unmatched"
    )
    people = pd.DataFrame({"user": pd.Categorical([PERSON, "ann"]), "group": ["control", "sent"]})
    for entry in first, other:
        workspace.save_result(entry.digest, "imports", "scores", Record({}, {"scores": people}))
    workspace.save_result(
        first.digest, "models", "key", Record({"about": PERSON}, arrays={"ids": [PERSON]})
    )
    workspace.save_result(other.digest, "models", "key", Record({}))
    store = workspace.get_named_store(first.key)
    excluded = pd.DataFrame({"user": [EMAIL], "contact": [EMAIL]})
    store.save("campaigns", "Spring", Record({}, {"people": people, "excluded": excluded}))
    update_entries(workspace, first.key, [EMAIL.upper(), PERSON, "bob"])
    records.write_record(
        make_temporary_path(workspace.root / "datasets" / "x"), Record({}, {"users": dataset.users})
    )
    for name in "downloads/raw.txt", "jobs/0123/log.txt":
        (workspace.root / name).parent.mkdir(parents=True)
        (workspace.root / name).write_text(PERSON)
    jobs, job = WorkspaceJobs(workspace), ScriptedJob(dataset=second.digest)
    jobs.submit(job)
    worker = psutil.Process(read_json(jobs.directory / job.key / "about.json")["pid"])
    traces = find_traces(workspace.root, *TERMS)
    assert len(traces) > 20

    try:
        preview = lbsn.erase(PERSON, dry_run=True)
        assert find_traces(workspace.root, *TERMS) == traces
        erasure = lbsn.erase(PERSON)
        assert not worker.is_running()
    finally:
        jobs.cancel_all()
    assert find_traces(workspace.root, *TERMS) == []
    assert erasure.describe() == preview.describe()
    assert (
        "Shop, version 1: 1 user, 1 check-in, 1 tie and 2 models and results." in erasure.describe()
    )
    assert erasure.record_rows == {"campaigns": 2, "suppression": 2}

    sources = [omit_person(text).encode() for text in (JANUARY, FRIENDS, USERS)]
    expected, _ = lbsn.read_with_report(*sources[:2], users=sources[2])
    assert_datasets_equal(load_named(workspace, version=1), expected)
    assert [entry.version for entry in workspace.list_versions(first.key)] == [1, 2]
    assert workspace.find_version(second.digest).version == 2
    assert list(store.load("campaigns", "Spring").tables["people"]["user"]) == ["ann"]
    assert load_entries(workspace, first.key) == ("bob",)
    assert workspace.has_result(other.digest, "models", "key")
    names = {entry.name for entry in workspace.list_datasets()}
    assert names == {"Shop", "Copy with", "Copy without", "Quarantine", "Unmatched"}

    # Every later way in leaves the person out.
    assert not lbsn.append(
        "Shop", FEBRUARY.encode(), FRIENDS.encode(), users=USERS.encode()
    ).is_changed
    save_shop(workspace, JANUARY + "dan,north,2024-01-22 10:00,1\n", name="Again")
    store.save("campaigns", "Stale", Record({}, {"people": people}))
    with pytest.raises(InputError, match="no longer"):
        workspace.save_result(first.digest, "models", "late", Record({"about": PERSON}))
    with pytest.raises(InputError, match="was erased"):
        lbsn.fit(dataset, "ease", workspace=workspace.root)
    assert find_traces(workspace.root, *TERMS) == []


def test_a_shared_address_goes_and_stays_suppressed(workspace):
    key = save_shop(workspace, users=USERS.replace("bob@example.org", EMAIL)).key
    update_entries(workspace, key, [EMAIL])
    lbsn.erase(PERSON)
    dataset = load_named(workspace)
    assert list(
        dataset.users.index[find_suppressed_users(dataset, load_entries(workspace, key)).mask]
    ) == ["bob"]
    lbsn.append(
        "Shop",
        FEBRUARY.replace(PERSON, "new card").encode(),
        users=f"user,email\nnew card,{EMAIL}\n".encode(),
    )
    assert list(load_named(workspace).users["contact"].dropna()) == [
        "ann@example.org",
        "cat@example.org",
    ]
    assert find_traces(workspace.root, *TERMS) == []


def test_only_the_exact_id_is_erased(workspace):
    workspace.add_dataset(parse_dataset("7:7 007:7 17:x 7.0:x"), "Numbers")
    assert lbsn.erase([7, "absent"]).unknown == ["absent"]
    dataset = load_named(workspace, "Numbers")
    assert (list(dataset.users.index), list(dataset.venues.index)) == (["007", "17"], ["7", "x"])


def test_quarantined_and_superseded_rows_are_erased(workspace):
    checkins = get_dirty_tables()[0]
    unscreened = Dataset.encode_tables(checkins)
    store_unscreened(workspace, unscreened, "Old")
    lbsn.erase("a tester")
    assert find_traces(workspace.root, "a tester") == []
    dataset = workspace.load_dataset(workspace.find_version(unscreened.digest).digest)
    assert (len(dataset.checkins), len(dataset.quarantine.checkins)) == (3000, 2002)
    assert list(dataset.screening.shared) == ["GUEST"]


def test_the_sample_is_not_restored(workspace):
    sample = make_random_dataset()
    entry = store_sample(workspace, sample)
    for user_id in "u1", "u2":
        lbsn.erase(user_id)
    restored = store_sample(workspace, sample)
    assert workspace.list_versions() == [restored] == [replace(entry, digest=restored.digest)]
    assert workspace.load_dataset(restored.digest).n_users == sample.n_users - 2


def test_a_version_1_workspace_is_erased(tmp_path):
    root = shutil.copytree(Path(__file__).parents[1] / "storage" / "version-1", tmp_path / "copy")
    keys = {entry.key for entry in Workspace(root).list_datasets()}
    assert find_traces(root, "'u01'", "First user")
    lbsn.erase("u01", workspace=root)
    assert find_traces(root, "u01", "First user") == []
    assert {entry.key for entry in Workspace(root).list_datasets()} == keys


def test_an_unreadable_dataset_stops_the_erasure_before_any_change(workspace):
    entry = save_shop(workspace)
    other = workspace.add_dataset(make_random_dataset(), "Damaged")
    (workspace.root / "datasets" / other.digest / "users.parquet").write_bytes(b"")
    with pytest.raises(InputError, match="damaged"):
        lbsn.erase(PERSON)
    assert Workspace().find_dataset("Shop") == entry


def test_the_command_asks_first_and_takes_addresses(workspace, tmp_path):
    save_shop(workspace)
    (path := tmp_path / "list.txt").write_text(f"{EMAIL.upper()}\n")
    arguments = ["erase", "--user-list", str(path)]
    declined = CliRunner().invoke(main, arguments, input="")
    assert (declined.exit_code, load_named(workspace).n_users) == (2, 3)
    assert "Shop: 1 user, 1 check-in and 1 tie." in declined.stderr
    assert "Erased 1 user" in CliRunner().invoke(main, [*arguments, "--yes"]).stdout
    assert find_traces(workspace.root, *TERMS) == []
    (data := tmp_path / "january.csv").write_text(JANUARY)
    options = f"--method ease --task customers --venue south --workspace {workspace.root}".split()
    ranking = CliRunner().invoke(main, ["rank", str(data), *options])
    assert (ranking.exit_code, PERSON in ranking.stdout) == (0, False)
    assert find_traces(workspace.root, *TERMS) == []
