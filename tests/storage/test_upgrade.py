"""Datasets that were stored before screening existed."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.ties import TieRule
from lbsn_core.io.reading import read_with_report
from lbsn_core.services.dataset_api import append
from lbsn_core.storage.dataset_records import build_dataset_record
from lbsn_core.storage.import_reports import save_report
from lbsn_core.storage.records import write_record
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset
from tests.dirty import add_dated_rows, add_guest_rows, build_dataset, get_clean_tables
from tests.io.files import assert_datasets_equal

CHECKINS = add_dated_rows(add_guest_rows(get_clean_tables()[0]), "2000-01-01")
RULE = TieRule(minutes=120, days=2)
UNSCREENED = Dataset.encode_tables(CHECKINS).with_inferred_ties(RULE)
SCREENED = build_dataset(CHECKINS).with_inferred_ties(RULE)


def store_unscreened(workspace, dataset, name, report=None):
    """Store `dataset` and one result, with the metadata of the first release."""
    directory = workspace.root / "datasets" / dataset.digest
    record = build_dataset_record(dataset, name, "Old source")
    about = {key: value for key, value in record.about.items() if key != "screening"}
    write_record(directory, Record(about, record.tables))
    write_record(directory / "models" / "key", Record({"of": name}))
    if report:
        save_report(directory, report)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    store_unscreened(workspace, UNSCREENED, "Dirty", read_with_report(CHECKINS)[1])
    store_unscreened(workspace, make_random_dataset(), "Clean")
    return workspace


def list_names_by_digest(workspace):
    return [(entry.digest, entry.name) for entry in workspace.list_datasets()]


def test_only_the_dirty_dataset_gets_a_new_digest(workspace):
    clean_digest = make_random_dataset().digest
    assert list_names_by_digest(workspace) == [(SCREENED.digest, "Dirty"), (clean_digest, "Clean")]
    assert workspace.has_result(clean_digest, "models", "key")
    assert workspace.load_import_report(SCREENED.digest).files[0].rows == len(CHECKINS)


def test_the_old_digest_gives_the_screened_dataset_and_no_old_result(workspace):
    assert not workspace.has_result(UNSCREENED.digest, "models", "key")
    assert workspace.list_results(SCREENED.digest, "models") == {}
    assert_datasets_equal(workspace.load_dataset(UNSCREENED.digest), SCREENED)


def test_reading_the_files_again_finds_the_stored_name(workspace):
    assert workspace.add_dataset(SCREENED, "Command line").name == "Dirty"


def test_old_results_return_when_every_finding_is_overridden(workspace):
    kept = SCREENED.with_overrides(person_ids="GUEST", keep_isolated_dates=True)
    workspace.add_dataset(kept, "Everything")
    assert (UNSCREENED.digest, "Everything") in list_names_by_digest(workspace)
    workspace.delete_dataset(SCREENED.digest)
    assert workspace.load_result(kept.digest, "models", "key").about["of"] == "Dirty"
    assert workspace.load_dataset(kept.digest).screening == kept.screening


def test_deletion_removes_the_superseded_rows_too(workspace):
    workspace.delete_dataset(workspace.list_datasets()[0].digest)
    directories = (workspace.root / "datasets").iterdir()
    assert [directory.name for directory in directories] == [make_random_dataset().digest]


def test_a_full_disk_postpones_the_upgrade(workspace, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        assert [entry.name for entry in workspace.list_datasets()] == ["Dirty", "Clean"]
        assert workspace.load_dataset(make_random_dataset().digest).n_users == 60
        with pytest.raises(OSError, match="No space"):
            workspace.load_dataset(UNSCREENED.digest)
    assert workspace.load_dataset(UNSCREENED.digest).digest == SCREENED.digest


def test_a_workspace_from_before_versions_gains_them(tmp_path):
    """`version-1-screened/` is synthetic, and was written by release 0.2. Never regenerate it."""
    superseded, screened, floats = "a2ec51aa8c0fbc38", "7fcff1eb7487a778", "55e70e710e059f06"
    root = shutil.copytree(Path(__file__).with_name("version-1-screened"), tmp_path / "copy")
    paths, workspace = set(root.rglob("*")), Workspace(root)
    assert set(list_names_by_digest(workspace)) == {(screened, "Shop"), (floats, "Shop")}
    assert set(root.rglob("*")) == paths
    with pytest.raises(InputError, match="2 datasets are named 'Shop'"):
        workspace.find_dataset("Shop")

    export = b"user,venue,time\n12,x,2024-01-01\n12,y,2024-01-04\nguest,x,2024-01-05\n"
    for key in screened, floats:
        entry = append(key, export, workspace=root).entry
        assert (entry.key, entry.version) == (key, 2)
    dataset = workspace.load_dataset(entry.digest)
    assert (list(dataset.users.index), len(dataset.checkins)) == (["12.0", "13.0"], 3)
    assert list(dataset.quarantine.checkins["user"]) == ["guest", "guest"]
    assert workspace.find_version(workspace.resolve_digest(superseded)).label == "Shop, version 1"
    workspace.delete_dataset(screened)
    assert {path.name for path in (root / "datasets").iterdir()} == {floats, entry.digest}
