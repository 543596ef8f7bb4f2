"""Killed processes, full disks and corrupt files lose no other stored data."""

import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from lbsn_core.storage import records
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from tests.builders import make_random_dataset

RESULT = Record({"note": "kept"}, arrays={"values": np.arange(1000.0)})
EXIT_AT_FSYNC_SCRIPT = """
import itertools, os, sys
from lbsn_core.data.synthetic import City
from lbsn_core.storage.workspace import Workspace
dataset, counter = City(users=9, venues=9, checkins=99).generate_dataset(), itertools.count(1)
os.fsync = lambda _: next(counter) == int(sys.argv[2]) and os._exit(9)
Workspace(sys.argv[1]).add_dataset(dataset, "Killed")
"""


def read_all_files(workspace):
    return {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("fsync_index", [1, 6])
def test_a_kill_during_a_write_leaves_no_partial_record(workspace, fsync_index):
    expected = read_all_files(workspace)
    command = [sys.executable, "-c", EXIT_AT_FSYNC_SCRIPT, workspace.root, str(fsync_index)]
    assert subprocess.run(command).returncode == 9
    assert [entry.name for entry in workspace.list_datasets()] == ["Random"]
    records.remove_stale_temporaries(workspace.root)
    assert read_all_files(workspace) != expected, "A recent temporary was removed"
    for path in workspace.root.rglob("*"):
        os.utime(path, (time.time() - 4000,) * 2)
    records.remove_stale_temporaries(workspace.root)
    assert read_all_files(workspace) == expected


def test_a_full_disk_changes_nothing(workspace, dataset, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected = read_all_files(workspace)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    for write in (
        lambda: workspace.add_dataset(make_random_dataset(seed=1), "Other"),
        lambda: workspace.rename_dataset(dataset.digest, "Renamed"),
        lambda: workspace.save_result(dataset.digest, "results", "key", RESULT),
    ):
        with pytest.raises(OSError, match="No space"):
            write()
        assert read_all_files(workspace) == expected


@pytest.mark.parametrize("name", ["about.json", "arrays.npz"])
@pytest.mark.parametrize(
    "corrupt", [lambda _: b"", lambda data: data[:-30], lambda _: b"[]", lambda data: data[::-1]]
)
def test_a_corrupt_result_is_named_and_other_results_open(workspace, dataset, name, corrupt):
    for key in "bad", "good":
        workspace.save_result(dataset.digest, "results", key, RESULT)
    (path,) = workspace.root.rglob(f"bad/{name}")
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match=r"bad are damaged.*delete it"):
        workspace.load_result(dataset.digest, "results", "bad")
    assert "good" in workspace.list_results(dataset.digest, "results")
    assert workspace.load_result(dataset.digest, "results", "good").arrays["values"][-1] == 999


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "about.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        records.read_record(tmp_path)
