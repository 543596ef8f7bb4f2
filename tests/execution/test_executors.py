"""Local processes, and a real Dask scheduler with two worker processes on loopback."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client

import lbsn
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.execution.cluster import DaskExecutor
from lbsn_core.execution.executors import SCHEDULER_VARIABLE, LocalExecutor
from lbsn_core.execution.source_digest import make_source_hasher
from lbsn_core.io.archive import export_zip
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import TASKS
from lbsn_core.services.experiments import ExperimentJob, tabulate_finished_trials
from lbsn_core.services.runs import RunRepository
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset
from tests.experiments import compute_result
from tests.services.polling import TIMEOUT_SECONDS, wait_until

ROOT = Path(__file__).parents[2]
NETWORK = make_random_dataset()
EMBEDDING = {"dimensions": 8, "walks_per_node": 2, "walk_length": 10}
METHODS = ["nbi", "ease", *(create_method(name, **EMBEDDING) for name in ("lbsn2vec", "node2vec"))]
COMPARISON = ComparisonSettings(methods=METHODS, protocol={"draws": 2})
SWEEP = SweepSettings(method="recent", vary={"half_life": "1,4,16,64"}, protocol={"draws": 2})
# It has no `if __name__ == "__main__"` guard, as in the manual.
CUSTOM_METHOD_SCRIPT = """
import json
import os
import sys

import pandas as pd

import lbsn
from lbsn_core.utils.cost import Cost

PARENT_PID = os.getpid()

class Custom(lbsn.Method):
    name = title = summary = "custom"
    variant: int = 1

    def cost(self, dataset):
        return Cost(seconds=60)

    def model(self, dataset, learned):
        assert os.getpid() != PARENT_PID
        return lbsn.fit(dataset, "nbi")

methods = [Custom(), Custom(variant=2), *json.loads(sys.argv[1])]
result = lbsn.evaluate(lbsn.read("data.zip"), methods, draws=2, threads=2)
pd.concat(map(result.curves, result.tasks), ignore_index=True).to_pickle("curves.pickle")
"""


class Cluster:
    """Dask processes, each in its own directory, started with the manual's options."""

    def __init__(self, directory):
        self.directory, self.processes, self.workers = directory, [], []
        self.scheduler_file = directory / "scheduler.json"

    def start_process(self, command, *arguments, environment=None):
        (directory := self.directory / str(len(self.processes))).mkdir()
        manual = (ROOT / "docs" / "evaluation.md").read_text("utf-8")
        options = re.search(rf"^dask {command} .*?(--host.*?)( --nworkers.*)?$", manual, re.M)[1]
        arguments = [*arguments, "--scheduler-file", self.scheduler_file, *shlex.split(options)]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", command, *arguments],
            cwd=directory,
            env=os.environ | (environment or {}),
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def start_worker(self, **environment):
        options = "--nthreads", "1", "--no-nanny"
        self.workers.append(self.start_process("worker", *options, environment=environment))

    def kill_worker(self, pid):
        (worker,) = (process for process in self.workers if process.pid == pid)
        worker.kill()
        worker.wait()
        self.workers.remove(worker)

    def wait_for_workers(self):
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))

    def read_address(self):
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self.scheduler_file.read_bytes())["address"]

    def run_work(self, work):
        return closing(DaskExecutor(self.address, timeout=TIMEOUT_SECONDS).run(NETWORK, work))


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start_process("scheduler", "--port", "0")
        cluster.start_worker()
        cluster.start_worker()
        cluster.address = wait_until(cluster.read_address)
        with Client(cluster.address, timeout=TIMEOUT_SECONDS, set_as_default=False) as client:
            cluster.client = client
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(shared_cluster):
    """The cluster with exactly two workers, whichever ones an earlier test killed."""
    while len(shared_cluster.workers) < 2:
        shared_cluster.start_worker()
    shared_cluster.wait_for_workers()
    return shared_cluster


@pytest.fixture(scope="module")
def expected_curves():
    return get_curves(compute_result(COMPARISON, NETWORK, Run(threads=1)))


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add_dataset(NETWORK, "Random")
    return workspace


def get_curves(result):
    return pd.concat(map(result.curves, result.tasks), ignore_index=True)


def test_local_workers_give_equal_results_and_run_a_method_from_a_script(expected_curves, tmp_path):
    (tmp_path / "script.py").write_text(CUSTOM_METHOD_SCRIPT)
    (tmp_path / "data.zip").write_bytes(export_zip(NETWORK))
    methods = json.dumps([method.describe() for method in COMPARISON.methods])
    subprocess.run([sys.executable, "script.py", methods], cwd=tmp_path, check=True)
    curves = pd.read_pickle(tmp_path / "curves.pickle")
    is_custom = curves["method"].str.startswith("custom")
    assert set(curves["method"][is_custom]) == {"custom", "custom variant=2"}
    pd.testing.assert_frame_equal(curves[~is_custom].reset_index(drop=True), expected_curves)


def test_a_job_ignores_the_scheduler_unless_it_may_use_it(workspace, monkeypatch):
    monkeypatch.setenv(SCHEDULER_VARIABLE, "unused")
    monkeypatch.setattr(DaskExecutor, "run", lambda *_: pytest.fail("It used the scheduler"))
    job = ExperimentJob.from_settings(SWEEP, NETWORK.digest)
    job.execute(workspace, Run())
    assert job.is_done(workspace)


def test_a_crashed_local_worker_raises_an_input_error():
    with pytest.raises(InputError, match="ended early"):
        list(LocalExecutor(2).run(None, [lambda dataset: os._exit(1)] * 2))


def test_an_unreachable_scheduler_raises_an_input_error():
    with socket.socket() as reserved:  # Bound, so that no other process has it, but not listening.
        reserved.bind(("127.0.0.1", 0))
        executor = DaskExecutor(f"tcp://127.0.0.1:{reserved.getsockname()[1]}", timeout=0.1)
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            next(executor.run(NETWORK, [repr]))


def test_the_source_digest_ignores_only_hidden_files_and_line_endings(tmp_path, monkeypatch):
    (package := tmp_path / "custom_package").mkdir()
    (package / "__init__.py").write_bytes(b"# coding: latin-1\n# caf\xe9\n")
    monkeypatch.syspath_prepend(tmp_path)
    hash_source = make_source_hasher(["custom_package"])
    expected = hash_source()
    (package / "__init__.py").write_bytes(b"# coding: latin-1\r\n# caf\xe9\r\n")
    (package / "._module.py").write_bytes(b"\xff")
    assert hash_source() == expected != ""
    (package / "module.py").write_text("value = 1")
    assert hash_source() != expected


def test_the_documented_commands_listen_on_loopback_only(cluster):
    for process in cluster.processes[0], *cluster.workers:
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_cluster_gives_equal_results(cluster, expected_curves):
    result = compute_result(COMPARISON, NETWORK, scheduler=cluster.address)
    pd.testing.assert_frame_equal(get_curves(result), expected_curves)


def test_a_worker_without_the_package_is_refused(cluster):
    def block_imports(dask_worker):
        names = {"lbsn_core", *(name for name in sys.modules if name.startswith("lbsn_core"))}
        dask_worker.saved_modules = {name: sys.modules.get(name) for name in names}
        sys.modules.update(dict.fromkeys(names))  # None makes an import raise.

    def restore_imports(dask_worker):
        for name, module in dask_worker.saved_modules.items():
            del sys.modules[name]
            sys.modules.update({name: module} if module else {})

    workers = list(cluster.client.nthreads())[:1]
    cluster.client.run(block_imports, workers=workers)
    try:
        with cluster.run_work([repr]) as results, pytest.raises(InputError, match="cannot import"):
            next(results)
    finally:
        cluster.client.run(restore_imports, workers=workers)


def test_a_worker_with_altered_code_is_refused_during_and_before_a_run(cluster, tmp_path):
    def wait_for_release(index, dataset):
        while index and not (tmp_path / "release").exists():
            time.sleep(0.02)

    package = shutil.copytree(ROOT / "lbsn_core", tmp_path / "lbsn_core")
    with (package / "methods" / "nbi.py").open("a") as file:
        file.write("ALTERED = True\n")
    try:
        with cluster.run_work([partial(wait_for_release, index) for index in range(30)]) as results:
            next(results)
            cluster.start_worker(PYTHONPATH=str(tmp_path))
            cluster.wait_for_workers()
            with pytest.raises(InputError, match="different code"):
                next(results)
        (tmp_path / "release").touch()
        # A custom module that the client cannot import must not disable the check.
        with pytest.raises(InputError, match="different code"):
            next(DaskExecutor(cluster.address, ("loaded_by_path",)).run(NETWORK, [repr]))
    finally:
        (tmp_path / "release").touch()
        if len(cluster.workers) > 2:
            cluster.kill_worker(cluster.workers[-1].pid)


def test_the_dataset_is_sent_once_to_each_worker_and_then_removed(cluster, tmp_path):
    def count_uses(dataset):
        (tmp_path / f"pid-{os.getpid()}").touch()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while len(list(tmp_path.glob("pid-*"))) < 2:  # Both workers must take part.
            assert time.monotonic() < deadline
            time.sleep(0.02)
        vars(dataset)["use_count"] = vars(dataset).get("use_count", 0) + 1
        return os.getpid(), dataset.use_count

    def list_dataset_plugins(dask_worker):
        return [name for name in dask_worker.plugins if name.startswith("lbsn")]

    with cluster.run_work([count_uses] * 12) as results:
        uses = {use for _, use in results}
    assert len(uses) == 12 and len({pid for pid, _ in uses}) == 2
    wait_until(lambda: not any(cluster.client.run(list_dataset_plugins).values()))


def test_an_interrupted_sweep_resumes_as_a_dashboard_job(cluster, workspace, monkeypatch):
    def interrupt_run(fraction, message):
        if message.startswith("Fitted 2"):
            raise KeyboardInterrupt

    def record_work_size(executor, dataset, work):
        work_sizes.append(len(work))
        return original_run(executor, dataset, work)

    with pytest.raises(KeyboardInterrupt):
        compute_result(SWEEP, NETWORK, Run(report=interrupt_run), workspace, cluster.address)
    repository = RunRepository(workspace, NETWORK.digest)
    assert len(tabulate_finished_trials(repository, SWEEP, NETWORK)) == 2

    work_sizes, original_run = [], DaskExecutor.run
    monkeypatch.setattr(DaskExecutor, "run", record_work_size)
    monkeypatch.setenv(SCHEDULER_VARIABLE, cluster.address)
    job = ExperimentJob.from_settings(SWEEP, NETWORK.digest, may_use_scheduler=True)
    job.execute(workspace, Run())
    assert work_sizes[0] == 2
    resumed = compute_result(SWEEP, NETWORK, workspace=workspace)
    assert list(resumed.trials["score"]) == list(compute_result(SWEEP, NETWORK).trials["score"])


def test_the_work_of_a_killed_worker_is_run_again(cluster, tmp_path):
    def compute_square(number, dataset):
        if number == 3 and not (tmp_path / "blocked").exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            (tmp_path / "pid").rename(tmp_path / "blocked")
            time.sleep(600)  # Until it is killed.
        return number**2 + dataset.n_users

    with cluster.run_work([partial(compute_square, number) for number in range(10)]) as results:
        actual = [next(results)]
        wait_until((tmp_path / "blocked").exists)
        cluster.kill_worker(int((tmp_path / "blocked").read_text()))
        actual += results
    assert sorted(actual) == [(number, number**2 + NETWORK.n_users) for number in range(10)]


def test_lists_from_a_cluster_equal_local_ones(cluster, monkeypatch):
    monkeypatch.setattr("lbsn_core.services.chunks.MAX_CHUNK_ROWS", 70)
    model = lbsn.fit(NETWORK, "nbi")
    rank = partial(lbsn.rank, model, TASKS, None, 5, seed=3)
    recommend = partial(lbsn.recommend, model, seed=3)
    expected = rank(), recommend()
    monkeypatch.setattr("lbsn_core.services.chunks._run_in_process", None)
    for create_table, table in zip((rank, recommend), expected, strict=True):
        actual = create_table(scheduler=cluster.address)
        pd.testing.assert_frame_equal(actual, table, check_exact=True)


def test_ordered_results_are_not_computed_far_ahead_of_the_reader(cluster, tmp_path):
    work = [lambda directory, name=str(index): (directory / name).touch() for index in range(40)]
    executor = DaskExecutor(cluster.address, timeout=TIMEOUT_SECONDS)
    with closing(executor.run_in_order(tmp_path, work)) as results:
        next(results)
        wait_until(lambda: not any(cluster.client.processing().values()))
        assert 1 <= len(list(tmp_path.iterdir())) <= 5
