"""A worker that is started before its job is known, so that the job need not wait for imports.

A server has at most one, for all workspaces. It runs one job, whose directory it reads from
standard input. It exits if that is closed first, as it is when the server ends.
"""

import os
import secrets
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import psutil

from lbsn_core.execution.processes import LOG_FILE, start_detached

IDLE_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Standby:
    """`identifier` is the last argument on the command line of `process`."""

    process: psutil.Popen
    identifier: str
    timer: threading.Timer


_lock = threading.Lock()
_standby: Standby | None = None


def start_standby(module: str) -> None:
    """Start a process that runs `module`, unless one is waiting. `module` calls `wait_for_job`."""
    global _standby
    with _lock:
        if _standby is None:
            identifier = f"standby-{secrets.token_hex(8)}"
            process = start_detached(module, identifier, subprocess.DEVNULL)
            timer = threading.Timer(IDLE_TIMEOUT_SECONDS, stop_standby)
            timer.daemon = True
            timer.start()
            _standby = Standby(process, identifier, timer)


def claim_standby() -> Standby | None:
    """Return the waiting worker, which no later call returns, or None if none is alive."""
    global _standby
    with _lock:
        standby, _standby = _standby, None
    if standby:
        standby.timer.cancel()
        if standby.process.poll() is None:
            return standby
        standby.process.stdin.close()
    return None


def stop_standby() -> None:
    """End the waiting worker, if any, which frees its memory."""
    if standby := claim_standby():
        standby.process.stdin.close()
        standby.process.wait()


def wait_for_job() -> Path | None:
    """In the worker, return the job's directory and redirect output to its log, or return None."""
    if not (path := sys.stdin.buffer.read()):
        return None
    directory = Path(os.fsdecode(path))
    with (directory / LOG_FILE).open("wb") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    return directory
