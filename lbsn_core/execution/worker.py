"""The worker side of a background job: slot, time limit, progress and final state."""

import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from lbsn_core.execution.job_queue import write_progress
from lbsn_core.execution.processes import LOG_FILE, kill_with_children
from lbsn_core.utils.errors import InputError, format_storage_error
from lbsn_core.utils.json_files import ABOUT_FILE, read_json
from lbsn_core.utils.run import Run

type JobFunction = Callable[[dict[str, Any], Run], None]
MAX_CONCURRENT_JOBS = 2
_REPORT_INTERVAL_SECONDS = 0.25
_SLOT_POLL_SECONDS = 0.5
# Held by a timeout until the process is killed, so that no later write replaces its message.
_progress_lock = threading.Lock()


def run_worker(directory: Path, execute: JobFunction) -> None:
    """Call `execute(description, run)` once a slot is free, and record the final state."""
    sys.stdin.buffer.read()  # The parent closes it once the description is written.
    try:
        _execute_job(directory, execute)
    except InputError as error:
        _write_progress(directory, "failed", 0, error.message)
    except OSError as error:
        _write_progress(directory, "failed", 0, format_storage_error(error))
    except Exception as error:
        traceback.print_exc()
        log = f"jobs/{directory.name}/{LOG_FILE} in the workspace"
        _write_progress(directory, "failed", 0, f"Unexpected {type(error).__name__}: see {log}.")
    else:
        _write_progress(directory, "done", 1, "Done")


def _execute_job(directory: Path, execute: JobFunction) -> None:
    about = read_json(directory / ABOUT_FILE)
    with _acquire_slot(directory, Path(about["turns"])):
        if about["seconds"]:
            timer = threading.Timer(about["seconds"], _abort_on_timeout, [directory])
            timer.daemon = True
            timer.start()
        start_time, report_time = time.monotonic(), 0.0

        def report(fraction: float, message: str) -> None:
            nonlocal report_time
            if (now := time.monotonic()) - report_time >= _REPORT_INTERVAL_SECONDS:
                report_time = now
                with suppress(OSError):  # A lost progress update must not end the job.
                    _write_progress(directory, "running", fraction, message, now - start_time)

        execute(about, Run(report=report))


def _write_progress(*arguments: Any) -> None:
    with _progress_lock:
        write_progress(*arguments)


def _abort_on_timeout(directory: Path) -> None:
    message = "It ran past this server's time limit for a job."
    with _progress_lock:
        with suppress(OSError):  # A full disk must not lift the time limit.
            write_progress(directory, "failed", 0, message)
        kill_with_children(psutil.Process())


def _acquire_slot(directory: Path, slots_directory: Path) -> AbstractContextManager[object]:
    """Block until one of `MAX_CONCURRENT_JOBS` file locks is free, and return it held."""
    while True:
        for slot in range(MAX_CONCURRENT_JOBS):
            with suppress(Timeout):
                return FileLock(slots_directory / f".slot-{slot}").acquire(blocking=False)
        _write_progress(directory, "running", 0, "Waiting for other jobs")
        time.sleep(_SLOT_POLL_SECONDS)
