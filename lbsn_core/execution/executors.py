"""Executors that run independent work items on one dataset, locally or on a Dask cluster."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from dataclasses import dataclass
from typing import TYPE_CHECKING

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.errors import InputError

if TYPE_CHECKING:
    from lbsn_core.execution.cluster import DaskExecutor

type WorkItem[Result] = Callable[[Dataset], Result]

SCHEDULER_VARIABLE = "LBSN_SCHEDULER"
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
# An orphaned worker exits after this long without work.
_IDLE_TIMEOUT_SECONDS = 30
_worker_dataset: Dataset  # Set in each worker process.


class Executor(ABC):
    @abstractmethod
    def run[Result](
        self, dataset: Dataset, work: Sequence[WorkItem[Result]]
    ) -> Generator[tuple[int, Result]]:
        """Yield each item's index in `work` and its result, in order of completion.

        Each item gets one thread. `dataset` is sent once to each worker. Closing the generator
        cancels the unfinished items. Raise `InputError` if workers are lost or unusable.
        """


@dataclass(frozen=True)
class LocalExecutor(Executor):
    """Runs work in up to `workers` subprocesses, or in this process if it needs only one."""

    workers: int = 1

    def run[Result](
        self, dataset: Dataset, work: Sequence[WorkItem[Result]]
    ) -> Generator[tuple[int, Result]]:
        workers = min(self.workers, len(work))
        if workers <= 1:
            for index, item in enumerate(work):
                with threadpool_limits(1):
                    result = item(dataset)
                yield index, result
            return
        pool = ProcessPoolExecutor(
            workers,
            timeout=_IDLE_TIMEOUT_SECONDS,
            initializer=_set_worker_dataset,
            initargs=(dataset,),
            env=_SINGLE_THREAD_ENVIRONMENT,
        )
        try:
            futures = {pool.submit(_run_item, item): index for index, item in enumerate(work)}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except BrokenExecutor as error:
            raise InputError(
                "A worker process ended early, perhaps for lack of memory. "
                "Start again, with fewer threads if it recurs."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


def create_executor(scheduler: str | None, workers: int, modules: Sequence[str] = ()) -> Executor:
    """Return an executor for the Dask address `scheduler`, or else `workers` local processes.

    `modules` names the modules outside this package whose source must match on Dask workers.
    """
    return create_dask_executor(scheduler, modules) if scheduler else LocalExecutor(workers)


def create_dask_executor(scheduler: str, modules: Sequence[str] = ()) -> DaskExecutor:
    """Return an executor for the address `scheduler`. Raise `InputError` without Dask."""
    try:
        from lbsn_core.execution.cluster import DaskExecutor
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. In the checkout, run: pip install ".[cluster]"'
        ) from error
    return DaskExecutor(scheduler, tuple(modules))


def list_custom_modules(classes: Iterable[type]) -> list[str]:
    """Return the modules that define `classes`, other than this package and Python's own.

    A class in `__main__` is pickled by value instead.
    """
    known = {"lbsn_core", "__main__", *sys.stdlib_module_names}
    return sorted({cls.__module__ for cls in classes if cls.__module__.split(".")[0] not in known})


def get_dashboard_scheduler() -> str | None:
    """Return the scheduler address from the server's environment. No page may supply one."""
    return os.environ.get(SCHEDULER_VARIABLE) or None


def _set_worker_dataset(dataset: Dataset) -> None:
    global _worker_dataset
    _worker_dataset = dataset


def _run_item[Result](item: WorkItem[Result]) -> Result:
    return item(_worker_dataset)
