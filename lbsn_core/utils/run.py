"""The seed, thread count and progress callback of a computation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lbsn_core.utils.errors import InputError

MAX_SEED = 2**31 - 1


def _count_cores() -> int:
    from joblib import cpu_count  # Slow to import, and commands that fit nothing do not need it.

    return cpu_count()


def _ignore_progress(fraction: float, message: str) -> None:
    pass


@dataclass(frozen=True)
class Run:
    """`report(fraction, message)` is called as work advances. Raise from it to cancel."""

    seed: int = 0
    threads: int = field(default_factory=_count_cores)
    report: Callable[[float, str], None] = _ignore_progress

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"The seed must be between 0 and {MAX_SEED}.", parameter="seed")
        if self.threads < 1:
            raise InputError("The number of threads must be at least 1.", parameter="threads")

    @classmethod
    def from_options(cls, seed: int, threads: int | None) -> Run:
        """Return a run with `threads` threads, or one per core if `threads` is None."""
        return cls(seed) if threads is None else cls(seed, threads)

    def slice_progress(self, start: float, end: float) -> Run:
        """Return a copy that maps progress fractions in [0, 1] to [`start`, `end`]."""

        def report(fraction: float, message: str) -> None:
            self.report(start + fraction * (end - start), message)

        return replace(self, report=report)
