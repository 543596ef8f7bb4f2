import subprocess
import sys

import numpy as np
import psutil
import pytest

from lbsn_core.evaluation.tuning import Validation
from lbsn_core.execution import standby
from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.registry import create_method
from lbsn_core.services import tuning
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import (
    ModelEntry,
    adopt_model,
    delete_model,
    list_pending_models,
    list_stored_models,
)
from lbsn_core.services.tuning import AttemptJob, AttemptRepository
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import ABOUT_FILE, read_json
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset
from tests.services.polling import wait_until

METHOD = create_method("geowalk", dimensions=8, walks_per_node=2, walk_length=10)


@pytest.fixture
def jobs(workspace):
    yield (jobs := WorkspaceJobs(workspace))
    jobs.cancel_all()
    standby.stop_standby()


@pytest.fixture
def idle_module(tmp_path, monkeypatch):
    """The name of a module that, like a standby worker, ends when its input is closed."""
    (tmp_path / "idle.py").write_text("import sys\nsys.stdin.read()\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":" if sys.platform != "win32" else ";")
    return "idle"


def execute_attempt(workspace, dataset, method=METHOD, seed=0):
    job = AttemptJob.from_entry(ModelEntry(method, seed), dataset.digest)
    job.execute(workspace, Run(threads=1))
    return job


def test_attempts_keep_their_numbers_and_share_one_baseline(jobs, workspace, dataset, monkeypatch):
    repository = AttemptRepository(workspace, dataset.digest)
    first = execute_attempt(workspace, dataset)
    monkeypatch.setattr(Nbi, "model", lambda *_: pytest.fail("NBI was fitted twice"))
    second = execute_attempt(workspace, dataset, create_method("ease"))
    tuning.delete_attempt(jobs, dataset.digest, first.key)
    execute_attempt(workspace, dataset, seed=4)
    actual = [(attempt.number, attempt.entry) for attempt in repository.list_attempts()]
    assert actual == [(2, second.entry), (3, ModelEntry(METHOD, 4))]
    assert repository.load_space(dataset, first.key) is None
    assert repository.load_space(dataset, second.key) is None
    assert list_stored_models(workspace, dataset.digest) == []

    monkeypatch.setattr(type(METHOD), "revision", METHOD.revision + 1)
    assert [attempt.number for attempt in repository.list_attempts()] == [2]
    assert AttemptJob.from_entry(first.entry, dataset.digest).key != first.key


def test_stored_vectors_belong_to_the_same_users_and_venues_in_the_whole_dataset(workspace):
    dataset = make_random_dataset(users=200, venues=150, checkins=500)
    workspace.add_dataset(dataset, "Sparse")
    job = execute_attempt(workspace, dataset)
    space = AttemptRepository(workspace, dataset.digest).load_space(dataset, job.key)
    history = Validation.from_dataset(dataset).history
    assert history.n_users < dataset.n_users and history.n_venues < dataset.n_venues
    ids = dataset.users.index.append(dataset.venues.index)[space.nodes]
    assert list(ids) == [*history.users.index, *history.venues.index]
    vectors = METHOD.fit(history, Run(threads=1)).vectors
    expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(space.directions, expected, atol=1e-3)


def test_a_layout_is_stored_and_deleted_with_its_attempt(jobs, workspace, dataset, monkeypatch):
    # UMAP takes seconds to import, and is tested with `EmbeddingSpace`.
    monkeypatch.setattr(EmbeddingSpace, "project_umap", lambda space, *_: space.project_pca(2))
    key = execute_attempt(workspace, dataset).key
    (job := tuning.AttemptUmapJob(dataset=dataset.digest, attempt=key)).execute(workspace, Run())
    assert job.load_positions(workspace).shape == (90, 2)
    tuning.delete_attempt(jobs, dataset.digest, key)
    assert not job.is_done(workspace)
    with pytest.raises(InputError, match="deleted"):
        job.execute(workspace, Run())


def test_an_attempt_with_nothing_to_score_is_refused(workspace):
    workspace.add_dataset(dataset := parse_dataset("a:x b:y " * 10), "Regulars")
    with pytest.raises(InputError, match="no first visit"):
        execute_attempt(workspace, dataset)


def test_an_adopted_model_is_pending_until_it_is_stored_or_deleted(
    jobs, workspace, dataset, monkeypatch
):
    monkeypatch.setattr(jobs, "submit", lambda job: None)
    entries = [ModelEntry(METHOD, seed) for seed in range(3)]
    for entry in entries:
        adopt_model(jobs, dataset.digest, entry)
    for entry in entries[:2]:
        entry.create_job(dataset.digest).execute(workspace, Run(threads=1))
    assert list_pending_models(workspace, dataset.digest) == entries[2:]
    for entry in entries[1:]:
        delete_model(workspace, dataset.digest, entry)
    assert list_pending_models(workspace, dataset.digest) == []


def test_a_standby_worker_runs_one_attempt(jobs, workspace, dataset):
    tuning.prepare_worker(jobs)
    process = standby._standby.process
    tuning.prepare_worker(jobs)
    job = AttemptJob.from_entry(ModelEntry(METHOD), dataset.digest)
    tuning.start_attempt(jobs, dataset, job)
    assert read_json(jobs.directory / job.key / ABOUT_FILE)["pid"] == process.pid
    tuning.prepare_worker(jobs)
    assert standby.claim_standby() is None  # None is started while a job runs.
    wait_until(lambda: jobs.get_status(job.key).state != "running")
    assert jobs.get_status(job.key).state == "done" and job.is_done(workspace)
    assert process.wait() == 0


def test_a_job_in_a_standby_worker_is_found_and_cancelled(jobs, dataset, tmp_path, idle_module):
    (tmp_path / "idle.py").write_text("import time\ntime.sleep(90)\n")
    standby.start_standby(idle_module)
    process = standby._standby.process
    jobs.submit(job := AttemptJob.from_entry(ModelEntry(METHOD), dataset.digest), use_standby=True)
    assert WorkspaceJobs(jobs.workspace).get_status(job.key).state == "running"
    jobs.cancel(job.key)
    assert not psutil.pid_exists(process.pid)


def test_a_dead_standby_worker_is_not_claimed(idle_module):
    standby.start_standby(idle_module)
    standby._standby.process.kill()
    standby._standby.process.wait()
    assert standby.claim_standby() is None


def test_an_idle_standby_worker_ends(idle_module, monkeypatch):
    monkeypatch.setattr(standby, "IDLE_TIMEOUT_SECONDS", 0.2)
    children = set(psutil.Process().children())
    standby.start_standby(idle_module)
    wait_until(lambda: set(psutil.Process().children()) <= children)
    assert standby.claim_standby() is None


def test_a_worker_gets_no_job_once_its_server_has_ended():
    code = "from lbsn_core.execution.standby import wait_for_job; print(wait_for_job())"
    assert subprocess.check_output([sys.executable, "-c", code], input=b"").strip() == b"None"
