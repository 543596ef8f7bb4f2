"""SIGKILL at any point of an append or an erasure loses nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

import lbsn
from lbsn_core.services.suppression import load_entries, update_entries
from lbsn_core.storage.erasure import ERASED_FILE
from lbsn_core.storage.workspace import Workspace
from tests.services.shop import EMAIL, FEBRUARY, NAME, PERSON, find_traces, load_named, save_shop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs a safe fork")


def list_killed_copies(operation, source, output_directory, step=1):
    """Return the roots of the killed copies, and the root of the one that finished."""
    command = [sys.executable, "-m", "tests.storage.kill_at_each_rename", operation]
    subprocess.run(
        [*command, source, output_directory, str(step)], check=True, cwd=Path(__file__).parents[2]
    )
    *killed, finished = sorted(output_directory.iterdir())
    return killed, finished


def describe_versions(root):
    return [(item.key, item.version, item.digest) for item in Workspace(root).list_versions()]


def test_a_killed_append_changes_nothing_and_can_be_repeated(tmp_path):
    save_shop(source := Workspace())
    killed, finished = list_killed_copies("append", source.root, tmp_path / "copies")
    assert len(killed) >= 4
    for root in killed:
        assert describe_versions(root) == describe_versions(source.root)
        assert len(load_named(Workspace(root)).checkins) == 4
        lbsn.append("Shop", FEBRUARY.encode(), workspace=root)
        assert describe_versions(root) == describe_versions(finished)


def test_a_killed_erasure_finishes_when_the_workspace_is_next_opened(tmp_path):
    key = save_shop(source := Workspace()).key
    update_entries(source, key, [EMAIL, "bob"])
    killed, finished = list_killed_copies("erase", source.root, tmp_path / "copies", step=3)
    started = [root for root in killed if (root / ERASED_FILE).exists()]
    assert len(started) >= 3
    for root in killed:
        assert not {ERASED_FILE, "erasure-pending"} & set(find_traces(root, PERSON))
        assert describe_versions(root) == describe_versions(
            finished if root in started else source.root
        )
        assert bool(find_traces(root, PERSON, NAME, EMAIL)) == (root not in started)
        assert "bob" in load_entries(Workspace(root), key)
        assert (
            "cat"
            in Workspace(root)
            .load_import_report(describe_versions(root)[0][2])
            .unmatched["users"]
            .index
        )
