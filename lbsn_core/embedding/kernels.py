"""Decorators that compile kernels, and a thread pool that runs them in batches.

numba's cache watches only a kernel's own file. After editing an inlined function or a constant
that kernels in other files use, delete the `__pycache__` of this package.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numba import njit

from lbsn_core.utils.jit import compile_kernel
from lbsn_core.utils.run import Run

# Omitting unused wrappers shortens compilation.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Kernels are serial: numba's workqueue layer aborts if two threads call parallel kernels.
kernel = compile_kernel(**_OPTIONS)
# For functions that only kernels can call.
_INLINE_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = njit(**_OPTIONS, **_INLINE_OPTIONS)


def run_in_batches(
    process_batch: Callable[[int, int], None], count: int, batch_size: int, run: Run, message: str
) -> None:
    """Call `process_batch(start, stop)` for consecutive slices of `range(count)`.

    Batches run on `run.threads` threads, so in order if there is one. Progress is reported with
    `message` from the calling thread. An exception from a batch or from `run.report` cancels the
    pending batches and propagates.
    """
    batch_size = max(1, batch_size)
    pool = ThreadPoolExecutor(run.threads)
    pending: deque[Future[None]] = deque()
    try:
        for start in range(0, count, batch_size):
            run.report(max(0, start - len(pending) * batch_size) / count, message)
            pending.append(pool.submit(process_batch, start, min(start + batch_size, count)))
            if len(pending) > 4 * run.threads:
                pending.popleft().result()
        for batch in pending:
            batch.result()
    finally:
        pool.shutdown(cancel_futures=True)
    run.report(1, message)
