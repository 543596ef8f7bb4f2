import errno
import os
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from lbsn_core.execution import worker
from lbsn_core.execution.job_queue import PROGRESS_FILE, Quota
from lbsn_core.execution.processes import get_detach_options
from lbsn_core.methods.registry import create_method
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import TrainJob, list_stored_models
from lbsn_core.services.worker import execute_job
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import ABOUT_FILE, read_json, write_json
from lbsn_core.utils.run import Run
from tests.services.polling import wait_until
from tests.services.scripted_job import ScriptedJob


@pytest.fixture(scope="module", autouse=True)
def importable_tests():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        yield


@pytest.fixture
def jobs(workspace):
    yield (jobs := WorkspaceJobs(workspace))
    jobs.cancel_all()


@pytest.fixture(scope="module")
def busy_jobs(tmp_path_factory, importable_tests):
    """A queue in which `ScriptedJob()` is running, for tests that do not change it."""
    jobs = WorkspaceJobs(Workspace(tmp_path_factory.mktemp("workspace")))
    try:
        jobs.submit(ScriptedJob())
        wait_for_status(jobs, ScriptedJob(), is_halfway)
        yield jobs
    finally:
        jobs.cancel_all()


def wait_for_status(jobs, job, predicate):
    return wait_until(lambda: predicate(status := jobs.get_status(job.key)) and status)


def is_halfway(status):
    assert status.state == "running", status
    return status.fraction == 0.5


def has_ended(status):
    return status.state != "running"


def list_worker_pids(jobs):
    return list(map(int, (jobs.workspace.root / "pids").read_text().split()))


@contextmanager
def occupy_slots(directory, count):
    with ExitStack() as stack:
        for slot in range(count):
            stack.enter_context(FileLock(directory / f".slot-{slot}"))
        yield


def step_system_clock(monkeypatch):
    now, create_time = time.time, psutil.Process.create_time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + 3600)


def test_a_train_job_stores_its_model_and_is_not_started_again(jobs, workspace, dataset):
    method = create_method("ease", ridge=5)
    jobs.submit(job := TrainJob(dataset=dataset.digest, method=method.describe(), seed=3))
    assert wait_for_status(jobs, job, has_ended).state == "done"
    (entry,) = list_stored_models(workspace, dataset.digest)
    assert (entry.method, entry.seed) == (method, 3)
    jobs.submit(job)
    assert jobs.get_status(job.key).state == "done"


def test_a_running_job_is_not_started_again_after_a_server_restart(busy_jobs):
    restarted = WorkspaceJobs(Workspace(busy_jobs.workspace.root))
    restarted.submit(job := ScriptedJob())
    assert restarted.get_status(job.key).seconds_left >= 0
    pid = read_json(restarted.directory / job.key / ABOUT_FILE)["pid"]
    assert list_worker_pids(restarted) == [pid]


def test_a_system_clock_step_changes_no_status(busy_jobs, monkeypatch):
    step_system_clock(monkeypatch)
    status = busy_jobs.get_status(ScriptedJob().key)
    assert status.state == "running" and status.seconds_left < 600


def test_a_reused_pid_is_not_identified_as_the_worker(busy_jobs, jobs):
    key = ScriptedJob().key
    (directory := jobs.directory / key).mkdir()
    shutil.copy(busy_jobs.directory / key / PROGRESS_FILE, directory)
    about = read_json(busy_jobs.directory / key / ABOUT_FILE)
    try:
        for pid in about["pid"], os.getpid():  # Another job's worker, and an unrelated process.
            write_json(directory / ABOUT_FILE, about | {"pid": pid})
            assert jobs.get_status(key).state == "failed"
    finally:
        shutil.rmtree(directory)  # After a failure, the fixture would cancel these processes.


def test_a_worker_is_detached_from_the_terminal(busy_jobs):
    # CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP, from Microsoft's "Process Creation Flags".
    assert get_detach_options("win32") == {"creationflags": 0x08000200}
    if os.name == "posix":
        assert os.getsid(list_worker_pids(busy_jobs)[0]) != os.getsid(0)


def test_cancel_kills_the_worker_and_frees_its_slot(jobs, monkeypatch):
    first, second = ScriptedJob(), ScriptedJob(outcome="input-error")
    with occupy_slots(jobs.directory, worker.MAX_CONCURRENT_JOBS - 1):
        jobs.submit(first)
        wait_for_status(jobs, first, is_halfway)
        jobs.submit(second)
        wait_for_status(jobs, second, lambda status: "Waiting" in status.message)
        step_system_clock(monkeypatch)
        jobs.cancel(first.key)
        assert jobs.get_status(first.key).state == "cancelled"
        wait_for_status(jobs, second, is_halfway)
    assert not psutil.pid_exists(list_worker_pids(jobs)[0])
    (jobs.workspace.root / "release").touch()
    status = wait_for_status(jobs, second, has_ended)
    assert (status.state, status.message) == ("failed", "Invalid input.")


def test_a_crashed_worker_is_reported_as_failed(jobs):
    (jobs.workspace.root / "release").touch()
    jobs.submit(job := ScriptedJob(outcome="crash"))
    status = wait_for_status(jobs, job, has_ended)
    assert status.state == "failed" and "ended early" in status.message


def test_a_quota_limits_job_counts_and_run_time(jobs, workspace, tmp_path):
    quota = Quota(tmp_path, 1, 1, timeout_seconds=0.05, max_memory_bytes=1)
    first = WorkspaceJobs(workspace, quota)
    second = WorkspaceJobs(Workspace(tmp_path / "second"), quota)
    with occupy_slots(tmp_path, worker.MAX_CONCURRENT_JOBS):  # Its timer has not started.
        first.submit(job := ScriptedJob())
        with pytest.raises(InputError, match="You have"):
            first.submit(ScriptedJob(number=1))
        with pytest.raises(InputError, match="busy"):
            second.submit(job)
    assert "time limit" in wait_for_status(first, job, has_ended).message


def test_a_timeout_blocks_progress_writes_and_kills_even_on_a_full_disk(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    lock, lock_states = threading.Lock(), []
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    monkeypatch.setattr(worker, "_progress_lock", lock)
    monkeypatch.setattr(worker, "kill_with_children", lambda _: lock_states.append(lock.locked()))
    worker._abort_on_timeout(tmp_path)
    assert lock_states == [True]


def test_a_worker_instantiates_only_job_classes(tmp_path):
    with pytest.raises(InputError, match="not a Job class"):
        execute_job(tmp_path, {"class": "builtins:dict", "fields": {}, "room": None}, Run())
