"""Fills numba's disk cache with UMAP's kernels in a low-priority process, once per installation.

That process runs this module: `python -m lbsn_core.services.umap_warm_up MARKER_PATH`.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

import psutil
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from lbsn_core.execution.processes import get_detach_options
from lbsn_core.explore.umap_layout import compile_umap_kernels
from lbsn_core.utils.settings import compute_key

# Set to "0", it disables the warm-up.
WARM_UP_VARIABLE = "LBSN_UMAP_WARM_UP"
_LOWEST_NICENESS = 19
# Acquired by the first call of `request_warm_up`, and never released.
_request_lock = threading.Lock()


def request_warm_up() -> None:
    """Call `run_warm_up` on a daemon thread, on this process's first call. Return at once."""
    if os.environ.get(WARM_UP_VARIABLE) != "0" and _request_lock.acquire(blocking=False):
        threading.Thread(target=run_warm_up, daemon=True).start()


def run_warm_up() -> bool:
    """Run the warm-up process to its end, and return whether one was started.

    None is started if one has finished or is running, or if its result could not be cached.
    """
    marker = find_marker_path()
    if marker is None or marker.exists() or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return False
    with suppress(Timeout, OSError), FileLock(marker.with_suffix(".lock"), blocking=False):
        # -P keeps files in the current directory from shadowing libraries.
        command = [sys.executable, "-P", "-m", __name__, str(marker)]
        options = get_detach_options(sys.platform)
        with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as process:
            _lower_priority(process.pid)
            process.wait()
        return True
    return False


def find_marker_path() -> Path | None:
    """Return the path of the file that records a finished warm-up, or None if none is writable.

    The directories are tried in numba's order, so that deleting its cache deletes the marker.
    """
    spec = find_spec("umap")
    if spec is None or spec.origin is None:
        return None
    source = Path(spec.origin)
    versions = [version(name) for name in ("numba", "pynndescent", "umap-learn")]
    key = compute_key([sys.version, versions, str(source), source.stat().st_mtime])
    directories = [
        os.environ.get("NUMBA_CACHE_DIR"),
        source.with_name("__pycache__"),
        user_cache_path("numba", False),
    ]
    for directory in map(Path, filter(None, directories)):
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=directory).close()
            return directory / f"lbsn-umap-{key}.done"
    return None


def _lower_priority(pid: int) -> None:
    with suppress(psutil.Error, OSError):
        if sys.platform == "win32":
            psutil.Process(pid).nice(psutil.IDLE_PRIORITY_CLASS)
        else:
            psutil.Process(pid).nice(_LOWEST_NICENESS)
            # Linux can share the CPU between sessions first, and the process has its own.
            Path(f"/proc/{pid}/autogroup").write_text(str(_LOWEST_NICENESS))


def _exit_with_parent() -> None:
    """Exit when standard input closes. numba keeps each kernel that was compiled by then."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    compile_umap_kernels()
    Path(sys.argv[1]).touch()
