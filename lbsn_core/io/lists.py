"""Reading of small lists and tables that accompany a dataset, such as ids or scores."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from lbsn_core.io.formats import open_table, prefix_errors
from lbsn_core.io.headers import is_contact_header, is_known_name, normalise_name
from lbsn_core.io.layouts import ROLES
from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.io.sources import Part, Source, unpack_source
from lbsn_core.io.table import EmptyTableError, TableOptions
from lbsn_core.io.values import convert_to_text, encode_id_labels, normalise_ids, normalise_labels
from lbsn_core.utils.errors import InputError

_MAX_TITLE_ROWS = 5
_ID_ROLES = "user", "venue"


def read_columns(source: Source, names: Sequence[str], limits: Limits = LIMITS) -> pd.DataFrame:
    """Return the columns `names` of a table, indexed by line number.

    Columns are found by header, under any spelling that check-ins may use, or by position if there
    is no header. "user" and "venue" are categorical, and are normalised as a dataset's ids are.
    Other columns are text, unless the source holds them as numbers.

    Raises:
        InputError: The file is unreadable, lacks a column, or has a row of another width.
    """
    part = unpack_source(source, limits)[0]
    table = open_table(part, TableOptions(known_names=tuple(names), limits=limits))
    headers = {normalise_name(name): name for name in reversed(table.cells.columns)}
    columns = {}
    with prefix_errors(part.name):
        for line, reason, _ in table.malformed_rows:
            raise InputError(f"Line {line} cannot be read: {reason}.")
        for index, name in enumerate(names):
            spellings = [normalise_name(name), *ROLES["checkins"].get(name, ())]
            header = next((headers[key] for key in spellings if key in headers), None)
            if not table.has_header and index < len(headers):
                header = table.cells.columns[index]
            if header is None:
                raise InputError(f"There is no {name} column. Use the header {','.join(names)}.")
            column = table.cells[header]
            if name in _ID_ROLES:
                column = encode_id_labels(column)
            elif not pd.api.types.is_numeric_dtype(column):
                column = convert_to_text(column)
            columns[name] = column
    return pd.DataFrame(columns)


def read_list(source: Source, *roles: str) -> list[str]:
    """Return the distinct ids or addresses in a list, in order. An empty file gives none.

    Args:
        source: A value on each line, or a table. Every sheet or zip member is read.
        roles: "user" or "venue", and optionally "contact". Under a header, they select the
            columns. Without one, the first column is read, or every cell if there is one row or
            "contact" is among them.

    Raises:
        InputError: The file is unreadable, or its header has no column for any of `roles`.
    """
    values: list[str] = []
    for part in unpack_source(source):
        rows, header = read_rows(part, roles)
        if header:
            names = _select_columns(header, roles)
            if not names:
                raise InputError(f"{part.name} has no {' or '.join(roles)} column.")
        else:
            names = dict.fromkeys(rows.columns[: None if "contact" in roles else 1], False)
            names = dict.fromkeys(rows, False) if len(rows) == 1 else names
        for name, is_contact in names.items():
            values += (normalise_labels if is_contact else normalise_ids)(rows[name]).tolist()
    return list(dict.fromkeys(filter(None, values)))


def read_rows(part: Part, roles: Collection[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the data rows of a small file as text, indexed by line number, and its header.

    Rows may vary in width. The header maps each column to its name, and is empty if there is none.
    A row is taken as the header only if it names one of `roles` or several known columns, so that
    no value is lost as a title.
    """
    try:
        table = open_table(part, TableOptions(keep_all_rows=True))
    except EmptyTableError:
        return pd.DataFrame(), {}
    rows = pd.DataFrame({name: convert_to_text(column) for name, column in table.cells.items()})
    if table.has_header:
        return rows, {name: name for name in rows}
    for index, (_, row) in enumerate(rows.head(_MAX_TITLE_ROWS).iterrows()):
        names = {key: cell for key, cell in row.items() if cell and not cell[-1].isdigit()}
        # Below the first row, a word such as "guest" or "Cafe" is more likely a value.
        is_explicit = index == 0 or any(
            normalise_name(name).endswith((*roles, "id", "email")) for name in names.values()
        )
        has_data = any(re.fullmatch(r"-?[\d.,]+|.+@.+", cell) for cell in row)
        is_table_header = sum(map(is_known_name, names.values())) > 1
        if has_data:
            break
        if is_table_header or (is_explicit and _select_columns(names, roles)):
            return rows.iloc[index + 1 :], names
    return rows, {}


def _select_columns(header: dict[str, str], roles: Collection[str]) -> dict[str, bool]:
    """Return the columns of `header` that have one of `roles`, and whether each is a contact."""
    columns = {normalise_name(name): key for key, name in header.items()}
    columns = {name.removesuffix("s"): key for name, key in columns.items()} | columns
    selected: dict[str, bool] = {}
    for role in roles:
        spellings = (ROLES["venues"] | ROLES["users"])[role]
        keys = [columns[name] for name in spellings if name in columns]
        if role == "contact":
            keys += [key for name, key in columns.items() if is_contact_header(name)]
        # An exclusion list must match by whichever of its ids the dataset uses.
        selected |= dict.fromkeys(keys if "contact" in roles else keys[:1], role == "contact")
    return selected
