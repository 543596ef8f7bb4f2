"""Start, find and kill the detached processes of background jobs."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import IO, Any

import psutil

LOG_FILE = "log.txt"
_EXEC_TIMEOUT_SECONDS = 10
# Windows flags: ignore the parent's Ctrl+C, and use a separate, hidden console.
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000


def start_detached(module: str, identifier: str, output: IO[bytes] | int) -> psutil.Popen:
    """Run `module` with the argument `identifier`, and with a pipe as its standard input."""
    # -P keeps files in the current directory from shadowing libraries.
    process = psutil.Popen(
        [sys.executable, "-P", "-m", module, identifier],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        **get_detach_options(sys.platform),
    )
    # Its command line identifies it, and is empty for a moment after the exec.
    deadline = time.monotonic() + _EXEC_TIMEOUT_SECONDS
    while process.poll() is None and not find_process(process.pid, identifier):
        if time.monotonic() > deadline:
            break
        time.sleep(0.001)
    return process


def find_process(pid: int, identifier: str) -> psutil.Process | None:
    """Return the process that was started with `identifier`, if it is alive.

    A reused `pid` has another command line. Creation times would shift with the system clock.
    """
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.cmdline()[-1:] == [identifier]:
            return process
    return None


def get_detach_options(platform: str) -> dict[str, Any]:
    """Return the `Popen` options under which a process outlives its parent's terminal."""
    if platform == "win32":
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    return {"start_new_session": True}


def kill_with_children(worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [*worker.children(recursive=True), worker]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
