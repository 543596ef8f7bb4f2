"""Background jobs: detached processes whose state is kept in files in the workspace.

A job therefore outlives the page and the server that started it, and its crash affects neither.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from lbsn_core.execution.processes import LOG_FILE, find_process, kill_with_children, start_detached
from lbsn_core.execution.standby import claim_standby
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import delete_directory
from lbsn_core.utils.json_files import ABOUT_FILE, list_record_directories, read_json, write_json
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import validate_key

PROGRESS_FILE = "progress.json"
JobState = Literal["running", "done", "failed", "cancelled"]
# Below this progress fraction, start-up time dominates the estimate of the remaining time.
_MIN_ESTIMATE_FRACTION = 0.03


@dataclass(frozen=True)
class JobStatus:
    key: str
    title: str
    dataset: str
    state: JobState
    fraction: float
    message: str
    seconds_left: float | None


@dataclass(frozen=True)
class Quota:
    """Limits for a workspace that shares job slots with the others in `shared_directory`."""

    shared_directory: Path
    max_workspace_jobs: int
    max_total_jobs: int
    timeout_seconds: float  # For one job, excluding its wait for a slot.
    max_memory_bytes: float


class JobQueue:
    """The jobs of the workspace at `root`."""

    def __init__(self, root: Path, quota: Quota | None = None) -> None:
        self.directory, self.quota = root / "jobs", quota
        self.directory.mkdir(exist_ok=True)
        self._lock = FileLock(self.directory / ".lock")

    def start_worker(
        self, key: str, module: str, description: dict[str, Any], use_standby: bool = False
    ) -> None:
        """Start a process that runs `module`, which passes `description` to `run_worker`.

        `description` must have a `title` and `fields.dataset`. With `use_standby`, a waiting
        standby worker takes the job instead. Raise `InputError` over the quota.
        """
        with self._lock:
            self._check_quota()
            directory = self._get_directory(key).resolve()
            delete_directory(directory)
            directory.mkdir()
            write_progress(directory, "running", 0, "Starting")
            if use_standby and (standby := claim_standby()):
                worker, identity = standby.process, {"identifier": standby.identifier}
            else:
                with (directory / LOG_FILE).open("wb") as log:
                    worker, identity = start_detached(module, str(directory), log), {}
            limits = {
                "turns": str(self.quota.shared_directory if self.quota else self.directory),
                "seconds": self.quota and self.quota.timeout_seconds,
            }
            write_json(
                directory / ABOUT_FILE, description | limits | identity | {"pid": worker.pid}
            )
            # The worker reads its description once this pipe closes. If it died, the job fails.
            with suppress(OSError), worker.stdin:
                worker.stdin.write(os.fsencode(directory))

    def check_cost(self, cost: Cost) -> None:
        """Raise `InputError` if `cost` exceeds the quota or, without one, physical memory."""
        cost.check_memory("This", self.quota.max_memory_bytes if self.quota else None)
        if self.quota and cost.estimate_wall_seconds(Run().threads) > self.quota.timeout_seconds:
            minutes = self.quota.timeout_seconds / 60
            raise InputError(
                f"This would take longer than the {minutes:g} minutes that this server gives a "
                "job. Use smaller parameters, or run LBSN Explorer on your machine."
            )

    def _check_quota(self) -> None:
        if not (quota := self.quota):
            return
        if _count_running(self.directory.glob("[!.]*")) >= (limit := quota.max_workspace_jobs):
            raise InputError(f"You have {limit} jobs going. Wait, or cancel one.")
        if _count_running(quota.shared_directory.glob("*/jobs/[!.]*")) >= quota.max_total_jobs:
            raise InputError("The server is busy with other people's jobs. Try again in a minute.")

    def get_status(self, key: str) -> JobStatus | None:
        """Return the status, or None for an unknown job. A job whose worker died has failed."""
        directory = self._get_directory(key)
        with self._lock:
            try:
                about = read_json(directory / ABOUT_FILE)
                # Liveness is read first, because a worker writes its final state before it exits.
                is_alive = _find_worker(directory, about) is not None
                progress = read_json(directory / PROGRESS_FILE)
            except InputError:  # The job is missing or corrupt. Its directory holds no results.
                return None
        state, fraction, message = progress["state"], progress["fraction"], progress["message"]
        if state == "running" and not is_alive:
            state = "failed"
            message = "It ended early, perhaps for lack of memory or disk space. Start it again."
        seconds_left = None
        if state == "running" and fraction >= _MIN_ESTIMATE_FRACTION and progress.get("elapsed"):
            seconds_left = progress["elapsed"] * (1 - fraction) / fraction
        dataset = about["fields"]["dataset"]
        return JobStatus(key, about["title"], dataset, state, fraction, message, seconds_left)

    def list_statuses(self) -> list[JobStatus]:
        """Return the status of every job, oldest first."""
        with self._lock:
            keys = [directory.name for directory in list_record_directories(self.directory)]
            return list(filter(None, map(self.get_status, keys)))

    def cancel(self, key: str) -> None:
        """Kill the job if it is running. Results are written atomically, so none is corrupted."""
        with self._lock:
            status = self.get_status(key)
            if not status or status.state != "running":
                return
            directory = self._get_directory(key)
            if worker := _find_worker(directory, read_json(directory / ABOUT_FILE)):
                kill_with_children(worker)
                psutil.wait_procs([worker], timeout=1)
            write_progress(directory, "cancelled", status.fraction, "Cancelled")

    def cancel_all(self) -> None:
        for status in self.list_statuses():
            self.cancel(status.key)

    def dismiss(self, key: str) -> None:
        """Cancel the job and delete its status."""
        with self._lock:
            self.cancel(key)
            delete_directory(self._get_directory(key))

    def dismiss_all(self, dataset: str) -> None:
        """Dismiss every job on the dataset with the digest `dataset`."""
        for status in self.list_statuses():
            if status.dataset == dataset:
                self.dismiss(status.key)

    def _get_directory(self, key: str) -> Path:
        return self.directory / validate_key(key)


def write_progress(
    directory: Path, state: JobState, fraction: float, message: str, elapsed: float | None = None
) -> None:
    """Replace the job's progress file. `fraction` is in [0, 1], and `elapsed` in seconds."""
    progress = {"state": state, "fraction": float(fraction), "message": message}
    write_json(directory / PROGRESS_FILE, progress | {"elapsed": elapsed})


def _count_running(job_directories: Iterable[Path]) -> int:
    count = 0
    for directory in job_directories:
        with suppress(InputError):
            count += _find_worker(directory, read_json(directory / ABOUT_FILE)) is not None
    return count


def _find_worker(directory: Path, about: dict[str, Any]) -> psutil.Process | None:
    """Return the worker of the job that `about` describes, if it is alive."""
    return find_process(about["pid"], about.get("identifier") or str(directory.resolve()))
