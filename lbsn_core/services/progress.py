"""Progress reporting for the commands and the API."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tqdm import tqdm

from lbsn_core.utils.run import Run

# True shows a bar on standard error. A function is called with a fraction and a message.
type Progress = bool | Callable[[float, str], None]


@contextmanager
def open_run(seed: int, threads: int | None, progress: Progress) -> Iterator[Run]:
    """Yield a `Run` that reports to `progress`. A bar appears after one second."""
    run = Run.from_options(seed, threads)
    if callable(progress) or not progress:
        yield replace(run, report=progress) if callable(progress) else run
        return
    with tqdm(
        total=1.0,
        bar_format="{desc}{percentage:3.0f}% |{bar}| {remaining} left",
        delay=1,
        miniters=0,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        leave=False,
    ) as bar:

        def report(fraction: float, message: str) -> None:
            bar.set_description(message, refresh=False)
            bar.update(min(fraction, 1) - bar.n)

        yield replace(run, report=report)
