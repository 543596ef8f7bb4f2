"""Time and memory estimates, computed before the work starts."""

from dataclasses import dataclass

import psutil

from lbsn_core.utils.errors import InputError

GIGABYTE = 10**9


@dataclass(frozen=True)
class Cost:
    """CPU `seconds` on one core of a 2024 server, and peak `memory` in bytes.

    `parallel` is true if the work scales across cores. Estimates are within a factor of two.
    """

    seconds: float = 0
    memory: float = 0
    parallel: bool = False

    def estimate_wall_seconds(self, cores: int) -> float:
        return self.seconds / (cores if self.parallel else 1)

    def check_memory(self, subject: str, limit: float | None = None) -> None:
        """Raise `InputError` about `subject` above `limit` bytes (default: physical memory)."""
        limit = limit or psutil.virtual_memory().total
        if self.memory > limit:
            raise InputError(
                f"{subject} needs about {self.memory / GIGABYTE:,.1f} GB of memory, and "
                f"{limit / GIGABYTE:,.1f} GB is the limit. Use smaller parameters, or filter "
                "the dataset."
            )
