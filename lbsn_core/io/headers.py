"""Normalisation of column names, and detection of a table's header row."""

import re
import unicodedata
from collections.abc import Collection

import pandas as pd

from lbsn_core.io.layouts import CONTACT_PATTERN, PHONE_PATTERN, ROLES

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 40
_KNOWN_NAMES = {name for roles in ROLES.values() for names in roles.values() for name in names}
_DATA_VALUE = re.compile(r"[+-]?\d[\d.,]*(E[+-]?\d+)?|.*\d[-/.:]\d\d?[-/.:]\d.*")


def normalise_name(name: str) -> str:
    """Return the letters and digits of a header in lower case, without any type or unit suffix.

    "User ID", "user_id:token", "[user id]" and "userId (required)" all give "userid".
    """
    name = re.sub(r":(token|float)(_seq)?$|(?<=.)[(\[].*[)\]]$", "", name.strip())
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def is_known_name(name: str) -> bool:
    """Return whether `name` is one column's header, as "Store name" is and "user friend" is not."""
    return normalise_name(name) in _KNOWN_NAMES


def is_contact_header(name: str) -> bool:
    """Return whether `name` is the header of a customer's email address or phone number."""
    return bool(re.fullmatch(CONTACT_PATTERN, normalise_name(name)))


def is_phone_header(name: str) -> bool:
    return bool(re.search(PHONE_PATTERN, normalise_name(name)))


def find_header(
    rows: list[list[str]], header: bool | None, known_names: Collection[str] = ()
) -> tuple[int, bool]:
    """Return the index of the first row below any titles, and whether that row is a header.

    `header` forces the second result unless it is None. `known_names` are column names to recognise
    in addition to those in `ROLES`.
    """
    known = _KNOWN_NAMES | set(map(normalise_name, known_names))
    rows = [[cell.strip() for cell in row] for row in rows]
    cell_counts = [sum(map(bool, row)) for row in rows]
    modal_count = pd.Series([count for count in cell_counts if count] or [0]).mode().max()
    min_count = max(min(modal_count, 2), modal_count / 2)
    wide_rows = (index for index, count in enumerate(cell_counts) if count >= min_count)
    first = next((index for index in wide_rows if not rows[index][0].startswith("#")), 0)
    if header is False:
        return first, False
    if len(rows[first]) > 2 and rows[first] == ["", *map(str, range(len(rows[first]) - 1))]:
        return first, True  # The header that pandas writes for unnamed columns and an index.

    def count_known_names(index: int) -> int:
        row = rows[index]
        # Ids such as "user1" recur in later rows, and column names do not.
        later_cells = {cell for other in rows[index + 1 :] if other != row for cell in other}
        names = [cell for cell in row if normalise_name(cell) in known and cell not in later_cells]
        return 0 if len(names) < 3 and any(map(_DATA_VALUE.fullmatch, row)) else len(names)

    best = max(range(min(len(rows), _MAX_TITLE_ROWS)), key=count_known_names)
    if count_known_names(best) >= 2 or (count_known_names(best) and best <= first):
        return best, True
    return first, bool(header) or _looks_like_header(rows[first], rows[first + 1 :])


def _looks_like_header(row: list[str], later_rows: list[list[str]]) -> bool:
    cells = {cell for other in later_rows for cell in other}
    if any(_DATA_VALUE.fullmatch(cell) or cell in cells for cell in row if cell):
        return False
    full_rows = [other for other in later_rows if len(other) == len(row) and any(other)]
    columns = zip(*full_rows, strict=True)
    return any(all(map(_DATA_VALUE.fullmatch, column)) for column in columns)
