"""Adjacency lists, in which each line is an id followed by any number of neighbours."""

import re
from collections import Counter

import pandas as pd

from lbsn_core.io.headers import is_known_name
from lbsn_core.io.table import Table, make_column_names

_ID = r"(?!\d+-\d\d?-\d)[\w@][\w@-]*+"
# One delimiter follows the first id, and another, possibly equal, separates the neighbours.
_DELIMITER = r" *[\t,;|] *| +"
_NEIGHBOURS = rf"\[?{_ID}(?:({_DELIMITER}){_ID}(?:\1{_ID})*)?\]?"
_LINE = re.compile(rf"\s*{_ID}(?:(?:{_DELIMITER}|: *){_NEIGHBOURS})?[\s,;|:]*")
_TOKEN = r"[\w@-]+"
_UNIX_TIME = r"1\d{9}(\d{3})?"


def find_adjacency_start(lines: list[str]) -> int | None:
    """Return the index of the first adjacency list in a file's first `lines`, or None.

    Adjacency lists hold only ids, and have a shape that a table of pairs cannot have.
    """
    start = next((i for i, line in enumerate(lines) if line.strip() and line[0] != "#"), 0)
    names = re.findall(_TOKEN, lines[start])
    if len(names) == 2 and is_known_name(names[0]) and re.search(r"(?i)(s|list)$", names[1]):
        start += 1
    elif any(is_known_name(name) and not name[-1].isdigit() for name in names):
        return None
    body = [line.replace('"', "") for line in lines[start:] if line.strip()]
    if not all(map(_LINE.fullmatch, body)):
        return None
    rows = [re.findall(_TOKEN, line) for line in body]
    widths, sources = Counter(map(len, rows)), {row[0] for row in rows}
    if max(widths, default=0) < 3 or not _has_adjacency_shape(rows):
        return None
    neighbours = [token for row in rows for token in row[1:]]
    if all(re.fullmatch(_UNIX_TIME, row[-1]) for row in rows if len(row) == max(widths)):
        return None
    are_codes = all(re.search(r"\d", token) for token in [*sources, *neighbours])
    # Words are ids if they recur as sources, or if no line could be a name with spaces.
    are_words = len(sources.intersection(neighbours)) >= len(sources) / 2 or (
        len(widths) > 2 and not any(" " in line.strip() for line in body)
    )
    return start if are_codes or are_words else None


def _has_adjacency_shape(rows: list[list[str]]) -> bool:
    """Return whether `rows` are more than pairs with a weight, or with a few broken rows."""
    widths, sources = Counter(map(len, rows)), {row[0] for row in rows}
    is_ragged = max(widths.values()) <= 0.8 * len(rows)
    if len(sources) < len(rows):
        return is_ragged and len([width for width in widths if width > 1]) > 2
    if len(widths) > 1:
        return is_ragged or len(widths) > 2
    # With equal lengths, the last column must hold many of the same ids as the first.
    last_ids = {row[-1] for row in rows}
    has_no_repeat = all(len(set(row)) == len(row) for row in rows)
    return has_no_repeat and last_ids <= sources and len(last_ids) > min(10, len(rows) / 2)


def parse_adjacency_lists(block: tuple[int, bytes]) -> Table:
    """Return a row per (id, neighbour) pair of `block`: a first line number and its text."""
    first_line, text = block
    pairs = [
        (line_number, tokens[0], neighbour)
        for line_number, line in enumerate(text.decode().split("\n"), first_line)
        if not line.startswith("#") and (tokens := re.findall(r'[^\s,;|:"\[\]]+', line))
        for neighbour in tokens[1:]
    ]
    cells = pd.DataFrame(pairs, columns=["line", *make_column_names([], 2)]).set_index("line")
    note = "Read as adjacency lists: each line pairs its first id with each of the others."
    return Table(cells.astype("str").rename_axis(None), has_header=False, notes=[note])
