"""Size limits on input files."""

import sys
from dataclasses import dataclass

from lbsn_core.utils.errors import InputError

MAX_COLUMNS = 1_000
MAX_PARTS = 50
MAX_CELL_BYTES = 1_000_000


class TooLargeError(InputError):
    """A file exceeds the limit on bytes or rows."""


@dataclass(frozen=True)
class Limits:
    """Limits per file. `max_bytes` applies both compressed and uncompressed."""

    max_bytes: int = 2_000_000_000
    max_rows: int = 25_000_000

    def __str__(self) -> str:
        return f"{self.max_bytes / 1e6:,g} MB unpacked and {self.max_rows:,} rows"

    def validate_size(self, name: str, size: int = 0, rows: int = 0, columns: int = 0) -> None:
        """Raise `InputError`, naming `name`, if `size`, `rows` or `columns` exceeds its limit."""
        if size > self.max_bytes or rows > self.max_rows:
            raise TooLargeError(
                f"{name} is too large: the limit is {self} a file. Use a part of it, or keep one "
                "area or period while it is read."
            )
        if columns > MAX_COLUMNS:
            raise InputError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


LIMITS = Limits()
VISITOR_LIMITS = Limits(max_bytes=50_000_000, max_rows=500_000)
UNLIMITED = Limits(max_bytes=sys.maxsize, max_rows=sys.maxsize)
