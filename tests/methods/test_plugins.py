"""Methods from a user's own file or installed package."""

import subprocess
import sys

import cloudpickle
import pytest

import lbsn
from lbsn_core.methods import discovery
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry, list_stored_models
from lbsn_core.services.worker import execute_job
from lbsn_core.storage.workspace import Workspace
from tests.builders import parse_dataset
from tests.services.polling import wait_until

DATASET = parse_dataset("a:x b:x b:y")
PLUGIN = """
import numpy as np

import lbsn


class Constant(lbsn.EmbeddingMethod):
    name = title = summary = "constant"
    level: float = 1

    def train_vectors(self, dataset: lbsn.Dataset, run: lbsn.Run):
        return np.full((dataset.n_users + dataset.n_venues, 2), self.level, np.float32)
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (path := tmp_path / "constant_method.py").write_text(PLUGIN)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv(discovery.PLUGINS_VARIABLE, str(path))
    return path


def test_a_file_joins_the_command_line(plugin, monkeypatch):
    monkeypatch.delenv(discovery.PLUGINS_VARIABLE)
    (data := plugin.with_name("data.csv")).write_text("user,venue\na,x\n")
    command = [sys.executable, "-c", "from lbsn_core.cli import main; main()", "--plugin", plugin]
    options = ["--method", "constant", "--level", "3", "--out", out := data.with_name("out.txt")]
    subprocess.run([*command, "embed", data, *options], check=True)
    assert out.read_text() == "2 2\nuser:a 3 3\nvenue:x 3 3\n"


def test_a_job_trains_it_and_an_edit_outdates_the_model(plugin, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.add_dataset(DATASET, "Test")
    jobs, job = (
        WorkspaceJobs(workspace),
        ModelEntry(create_method("constant")).create_job(DATASET.digest),
    )
    jobs.submit(job)
    wait_until(lambda: jobs.get_status(job.key).state != "running")
    assert [entry.label for entry in list_stored_models(workspace, DATASET.digest)] == ["constant"]
    assert b"train_vectors" in cloudpickle.dumps(job.entry.method)  # By value, for any worker.
    plugin.write_text(PLUGIN.replace("self.level", "-self.level"))
    assert lbsn.fit(DATASET, "constant", workspace=workspace.root).vectors[0, 0] == -1


def test_the_demo_never_runs_it_and_visitors_never_get_it(plugin, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("LBSN_DEMO", "1")
        assert "nbi" in list_methods() and "constant" not in discovery.METHOD_CLASSES
    job = ModelEntry(create_method("constant")).create_job(DATASET.digest)
    with discovery.hide_custom_methods():
        assert "constant" not in list_methods()
    Workspace(tmp_path).add_dataset(DATASET, "Test")
    description = job.describe() | {"class": "lbsn_core.services.models:TrainJob", "room": 1e9}
    with pytest.raises(lbsn.InputError, match="no method 'constant'"):
        execute_job(tmp_path, description, lbsn.Run())


def test_entry_points_load_and_a_broken_one_is_skipped(plugin, monkeypatch):
    monkeypatch.delenv(discovery.PLUGINS_VARIABLE)
    (metadata := plugin.with_name("constant-1.dist-info")).mkdir()
    (metadata / "METADATA").write_text("Name: constant\nVersion: 1\n")
    entries = "[lbsn.methods]\nbroken = no_such_module\nconstant = constant_method\n"
    (metadata / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(plugin.parent)
    discovery._load_entry_points.cache_clear()
    with pytest.warns(UserWarning, match="no_such_module was skipped"):
        assert "constant" in list_methods()
    del sys.modules["constant_method"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "failed: ZeroDivisionError"),
        ("", "defines no subclass"),
        (PLUGIN.replace('"constant"', '"nbi"'), "another name"),
    ],
)
def test_a_faulty_file_is_named(plugin, source, message):
    plugin.write_text(source)
    with pytest.raises(lbsn.InputError, match=rf"constant_method\.py .*{message}"):
        list_methods()
