"""The executor for a Dask cluster. It needs the `cluster` extra, and assumes no shared disk."""

import sys
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from distributed import (
    Client,
    Future,
    KilledWorker,
    SchedulerPlugin,
    WorkerPlugin,
    as_completed,
    get_worker,
)
from threadpoolctl import threadpool_limits

from lbsn_core.data.dataset import Dataset
from lbsn_core.execution.executors import Executor, WorkItem
from lbsn_core.execution.source_digest import make_source_hasher
from lbsn_core.utils.errors import InputError

_QUEUED_PER_THREAD = 2


@dataclass(frozen=True)
class DaskExecutor(Executor):
    """Runs work on the Dask scheduler at `address`.

    `modules` must have the same source on every worker, as this package must. `timeout` is the
    seconds to wait for the scheduler, and then for a first worker.
    """

    address: str
    modules: tuple[str, ...] = ()
    timeout: float = 15

    def run[Result](
        self, dataset: Dataset, work: Sequence[WorkItem[Result]]
    ) -> Generator[tuple[int, Result]]:
        if not work:
            return
        with self._open_session(dataset) as (client, submit):
            futures = {submit(item, -index): index for index, item in enumerate(work)}
            for future in as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()

    def run_in_order[Shared, Result](
        self, shared: Shared, work: Sequence[Callable[[Shared], Result]]
    ) -> Generator[Result]:
        """Yield `item(shared)` for each item, in order. `shared` is sent once to each worker.

        Only `_QUEUED_PER_THREAD` items per worker thread are submitted ahead, so results do not
        accumulate on the cluster. Raise `InputError` as `run` does.
        """
        with self._open_session(shared) as (client, submit):
            pending: deque[Future[Result]] = deque()
            for index, item in enumerate(work):
                pending.append(submit(item, -index))
                while len(pending) > _QUEUED_PER_THREAD * sum(client.nthreads().values()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    @contextmanager
    def _open_session(self, shared: object) -> Iterator[tuple[Client, Callable[[Any, int], Any]]]:
        """Send `shared` to the workers. Yield the client, and `submit(item, priority)`."""
        with self._connect_client() as client:
            check_source = self._check_cluster(client)
            name = f"lbsn-dataset-{uuid.uuid4().hex}"
            client.register_plugin(_DatasetCleanupPlugin(client.id, name), name=name)
            client.register_plugin(_DatasetPlugin(shared), name=name)

            def submit(item: Callable[[Any], Any], priority: int) -> Any:
                arguments = name, item, check_source
                return client.submit(_run_item, *arguments, pure=False, priority=priority)

            try:
                yield client, submit
            except KilledWorker as error:
                raise InputError(
                    "One fit ended every worker that tried it, perhaps for lack of memory."
                ) from error
            except CancelledError as error:
                raise InputError(f"The scheduler at {self.address} was lost.") from error

    def _check_cluster(self, client: Client) -> Callable[[], None]:
        """Check the cluster before it receives data. Return the check for workers that join."""
        # A class from a module that cannot be imported by name is pickled by value.
        modules = [name for name in self.modules if getattr(sys.modules.get(name), "__file__", "")]
        hash_source = make_source_hasher(["lbsn_core", *modules])
        expected = hash_source()
        if not client.run_on_scheduler(make_source_hasher(["lbsn_core"])):
            raise InputError(f"Install LBSN Explorer for the scheduler at {self.address} too.")
        for address, digest in client.run(hash_source).items():
            _compare_digests(address, digest, expected)
        return lambda: _compare_digests(get_worker().address, hash_source(), expected)

    def _connect_client(self) -> Client:
        try:
            client = Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.address}. Start one with `dask scheduler`."
            ) from error
        try:
            client.wait_for_workers(1, timeout=self.timeout)
        except TimeoutError as error:
            client.close()
            raise InputError(
                f"The scheduler at {self.address} has no workers. Start one with `dask worker`."
            ) from error
        return client


class _DatasetPlugin(WorkerPlugin):
    """Holds a dataset or a model. Unlike scattered data, it also reaches later workers."""

    def __init__(self, shared: object) -> None:
        self.shared = shared


class _DatasetCleanupPlugin(SchedulerPlugin):
    """Removes the dataset from the cluster when its client disconnects or is killed."""

    def __init__(self, client: str, name: str) -> None:
        self.client, self.name = client, name

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(self._unregister_plugins, scheduler)

    async def _unregister_plugins(self, scheduler: Any) -> None:
        scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.name)


def _compare_digests(address: str, actual: str, expected: str) -> None:
    if actual != expected:
        problem = "has different code for" if actual else "cannot import"
        raise InputError(
            f"The worker at {address} {problem} LBSN Explorer or a custom method. Install the "
            "same code there as here, and restart each process that predates a change to it."
        )


def _run_item[Result](
    name: str, item: Callable[[Any], Result], check_source: Callable[[], None]
) -> Result:
    check_source()
    plugin: Any = get_worker().plugins[name]
    with threadpool_limits(1):
        return item(plugin.shared)
