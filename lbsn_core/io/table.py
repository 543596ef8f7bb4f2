"""A table's unparsed cells, and the options for loading them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.utils.errors import InputError

QuoteMode = Literal["enclose", "text"]


class EmptyTableError(InputError):
    """A file or sheet has no cells."""


@dataclass(frozen=True)
class TableOptions:
    """Options for `open_table`. None leaves a setting to be inferred.

    Attributes:
        known_names: The column names in the user's corrections, which help to find the header.
        is_streamed: Whether the caller applies `limits` to the rows that it keeps. They then bind
            only formats that must be loaded whole.
        keep_all_rows: Whether titles, the header and rows of any width are all returned as data.
    """

    header: bool | None = None
    encoding: str | None = None
    separator: str | None = None
    known_names: tuple[str, ...] = ()
    limits: Limits = LIMITS
    head_only: bool = False
    quotes: QuoteMode | None = None
    is_streamed: bool = False
    keep_all_rows: bool = False


@dataclass
class Table:
    """The cells of one file or sheet.

    Attributes:
        cells: Indexed by line number.
        has_header: Whether the column names come from a header row.
        malformed_rows: The line number, reason and text of each row that could not be split.
        notes: Sentences for the import report.
    """

    cells: pd.DataFrame
    has_header: bool = True
    malformed_rows: list[tuple[int, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def concat_tables(chunks: list[Table]) -> Table:
    """Return the rows of `chunks`, which are consecutive parts of one file, as one table."""
    return Table(
        pd.concat([chunk.cells for chunk in chunks]),
        chunks[0].has_header,
        [row for chunk in chunks for row in chunk.malformed_rows],
        list(dict.fromkeys(note for chunk in chunks for note in chunk.notes)),
    )


def make_column_names(header: Iterable[object], width: int) -> list[str]:
    """Return `width` distinct names from `header`. A blank name becomes "column N"."""
    labels = [" ".join(str(name).split()) for name in header]
    names: list[str] = []
    seen: Counter[str] = Counter()
    for number, name in enumerate([*labels, *[""] * width][:width], start=1):
        unique = name = name or f"column {number}"
        while seen[unique]:
            seen[name] += 1
            unique = f"{name} {seen[name]}"
        seen[unique] += 1
        names.append(unique)
    return names


def describe_title_rows(rows: list[list[str]]) -> list[str]:
    """Return a note on the non-blank `rows` above a header, or an empty list if there are none."""
    titles = [row for row in rows if "".join(row).strip()]
    if not titles:
        return []
    first = " ".join(filter(None, titles[0]))[:60]
    return [f"Skipped {len(titles)} title line(s) above the table, starting {first!r}."]
