"""A model's large result tables, computed in chunks, in this process or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

import pandas as pd
from threadpoolctl import ThreadpoolController

from lbsn_core.execution.executors import create_dask_executor, list_custom_modules
from lbsn_core.methods.base import Model
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.run import Run

# Bounds memory and the interval between progress reports. One list may exceed it.
MAX_CHUNK_ROWS = 20_000


def generate_chunks(
    model: Model,
    tabulate: Callable[[Model, Indices], pd.DataFrame],
    indices: Indices,
    rows_per_index: int,
    run: Run,
    scheduler: str | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield `tabulate(model, block)` for consecutive blocks of `indices`; at least one chunk.

    The blocks do not depend on `scheduler`, and each has one BLAS thread, so results are equal.
    With a Dask address as `scheduler`, `model` is sent once to each worker.
    """
    step = max(1, MAX_CHUNK_ROWS // max(rows_per_index, 1))
    blocks = [
        block[start : start + step]
        for block in model.blocks(indices)
        for start in range(0, len(block), step)
    ] or [indices]
    work = [partial(_tabulate_block, tabulate, block) for block in blocks]
    if scheduler:
        executor = create_dask_executor(scheduler, list_custom_modules(type(model).__mro__))
        chunks = executor.run_in_order(model, work)
    else:
        chunks = _run_in_process(model, work)
    run.report(0, "Ranking")
    with closing(chunks):
        for done_count, chunk in enumerate(chunks, 1):
            yield chunk
            run.report(done_count / len(blocks), "Ranking")


def _tabulate_block(
    tabulate: Callable[[Model, Indices], pd.DataFrame], block: Indices, model: Model
) -> pd.DataFrame:
    return tabulate(model, block)


def _run_in_process(
    model: Model, work: Iterable[Callable[[Model], pd.DataFrame]]
) -> Generator[pd.DataFrame]:
    thread_pools = ThreadpoolController()
    for item in work:
        with thread_pools.limit(limits=1):
            chunk = item(model)
        yield chunk
