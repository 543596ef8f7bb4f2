"""The warm-up process runs against a mock `umap` package, since the real one compiles for long."""

import os
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lbsn_core.services import umap_warm_up
from lbsn_core.services.umap_warm_up import find_marker_path, request_warm_up, run_warm_up
from tests.services.polling import wait_until

# Logs its process id, and then blocks while the file `hold` exists.
MOCK_UMAP = """
import os, pathlib, time
directory = pathlib.Path(__file__).parent
with open(directory / "pids", "a") as file:
    print(os.getpid(), file=file)
while (directory / "hold").exists():
    time.sleep(0.02)

class UMAP:
    def __init__(self, **options): pass
    def fit_transform(self, vectors): return vectors[:, :2]
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The directory of the mock, which child processes import in place of umap-learn."""
    (tmp_path / "umap.py").write_text(MOCK_UMAP)
    (tmp_path / "pids").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_DISABLE_JIT", raising=False)
    # On a busy machine, a process with the lowest priority would not finish.
    monkeypatch.setattr(umap_warm_up, "_lower_priority", lambda pid: None)
    return tmp_path


def wait_for_process(library):
    """Return the first process that imported the mock."""
    return psutil.Process(int(wait_until((library / "pids").read_text).split()[0]))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_runs_for_each_cache_directory(library, monkeypatch):
    (library / "hold").touch()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run_warm_up)
        try:
            wait_for_process(library)
            assert not run_warm_up() and not find_marker_path().exists()
        finally:
            (library / "hold").unlink()
    assert first.result() and find_marker_path().exists() and not run_warm_up()
    assert len((library / "pids").read_text().split()) == 1
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(library / "other"))
    assert not find_marker_path().exists()


def test_the_process_exits_with_its_parent_and_leaves_no_marker(library):
    (library / "hold").touch()
    script = (
        "from lbsn_core.services import umap_warm_up as module;"
        "module._lower_priority = lambda pid: None; module.run_warm_up()"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            process = wait_for_process(library)
        finally:
            parent.kill()
    try:
        wait_until(lambda: has_exited(process))
    finally:
        (library / "hold").unlink()
    assert not find_marker_path().exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has priority classes")
def test_the_priority_is_the_lowest():
    command = [sys.executable, "-S", "-c", "import os; os.read(0, 1)"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        umap_warm_up._lower_priority(process.pid)
        assert psutil.Process(process.pid).nice() == 19


def test_nothing_starts_without_the_jit(library, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert not run_warm_up()


def test_only_the_first_enabled_request_has_an_effect(monkeypatch):
    calls = queue.Queue()
    monkeypatch.setattr(umap_warm_up, "run_warm_up", lambda: calls.put(threading.current_thread()))
    monkeypatch.setattr(umap_warm_up, "_request_lock", threading.Lock())
    request_warm_up()  # Disabled for the whole suite, by conftest.py.
    assert not umap_warm_up._request_lock.locked()
    monkeypatch.delenv("LBSN_UMAP_WARM_UP")
    for _ in range(3):
        request_warm_up()
    assert calls.get(timeout=30) is not threading.current_thread()
    with pytest.raises(queue.Empty):
        calls.get(timeout=0.05)
