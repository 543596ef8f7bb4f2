"""The form of one uploaded file: a preview, its inferred column roles, and corrections to them."""

import zoneinfo
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.data.schema import REQUIRED_COLUMNS, TABLE_KINDS, TableKind, get_column_label
from lbsn_core.io.corrections import SEPARATORS, Corrections
from lbsn_core.io.input_table import InputTable
from lbsn_core.io.kinds import infer_kind
from lbsn_core.io.layouts import ROLES
from lbsn_core.io.limits import Limits
from lbsn_core.io.reading import preview_table
from lbsn_core.io.roles import infer_columns, list_missing_roles, states_direction
from lbsn_core.io.sources import Part
from lbsn_core.io.table import Table, TableOptions
from lbsn_core.io.values import DecimalMark, convert_to_text
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import compute_key
from lbsn_ui.shell.text import escape_markdown

_DATE_ORDERS = {
    "day-first": "Day first: 31/12/2024",
    "month-first": "Month first: 12/31/2024",
    "year-first": "Year first: 24/12/31",
}
_ENCODINGS = "utf-8 utf-16 cp1252 cp1250 cp1251 cp1253 cp1254 mac-roman cp932 cp949 gb18030 big5"
_PREVIEW_ROWS = 4


@dataclass(frozen=True)
class UploadedPart:
    upload_id: str
    key: str
    part: Part
    head: Table | None  # None if it cannot be parsed with the default options.


@dataclass(frozen=True)
class FileChoice:
    """How a file is to be read.

    Attributes:
        ids: The `user` and `venue` ids in its first rows, for the roles that it has.
        is_directed: Whether its headers or its manifest say that ties are one-way.
    """

    table: InputTable
    ids: dict[str, pd.Series]
    is_directed: bool


def get_session_cached[T](key: tuple[Hashable, ...], compute: Callable[[], T]) -> T:
    """Return `compute()`, cached in the session until the upload with id `key[0]` is removed."""
    entries = st.session_state["data-kept"]
    if key not in entries:
        entries[key] = compute()
    return entries[key]


def show_file_form(
    file: UploadedPart, inferred_kind: TableKind | None, limits: Limits
) -> FileChoice | None:
    """Return None if the file is left out. Raises `InputError` if it cannot be read as it is."""
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.container(width="stretch")
        title.markdown(f":material/description: **{escape_markdown(file.part.name)}**")
        kind_container = st.container(width=190)
        with st.popover("Format", icon=":material/tune:"):
            format_values = _show_format_form(file.key)
    options = TableOptions(**format_values, limits=limits)
    head, cache_key = file.head, (file.upload_id, file.key, options)
    if head is None or options != TableOptions(limits=limits):
        try:
            head = get_session_cached(cache_key, lambda: preview_table(file.part, options))
        except InputError:
            if _pick_kind(kind_container, file.key, inferred_kind) == "":
                return None
            raise
        inferred_kind = inferred_kind or infer_kind(head.cells, head.has_header, file.part.name)
    kind = _pick_kind(kind_container, file.key, inferred_kind)
    if kind == "":
        return None
    preview_container = st.container()
    if kind is None:
        rows = head.cells.head(_PREVIEW_ROWS).apply(convert_to_text)
        preview_container.dataframe(rows, hide_index=True)
        raise InputError("Choose what this file holds, or leave it out.")

    inferred = get_session_cached(
        (*cache_key, kind), lambda: infer_columns(head.cells, head.has_header, kind)
    )
    has_missing_roles = bool(list_missing_roles(inferred.columns, kind))
    key = f"{file.key}-{kind}-{compute_key([list(head.cells), head.has_header])}"
    with st.expander("Correct the roles of the columns", has_missing_roles):
        columns = _show_role_form(head, kind, inferred.columns, key)
    _show_preview(preview_container, head, columns, inferred.layout)
    corrections = Corrections(
        # The reader infers unchanged roles again, from the whole file and from the other files.
        columns={
            f"{kind}.{role}": column
            for role, column in columns.items()
            if column != inferred.columns.get(role)
        },
        headers={} if format_values["header"] is None else {kind: format_values["header"]},
        encoding=format_values["encoding"],
        separator=format_values["separator"],
        quotes=format_values["quotes"],
        **_show_value_form(columns, file.key),
    )
    input_table = InputTable(file.part, kind, corrections)
    roles = input_table.resolve_roles(head).columns  # Raises if a required role has no column.
    ids = {
        role: convert_to_text(head.cells[roles[role]]) for role in roles.keys() & {"user", "venue"}
    }
    is_directed = kind == "friends" and (
        file.part.manifest.get("directed") or states_direction(roles)
    )
    return FileChoice(input_table, ids, bool(is_directed))


def _pick_kind(container: DeltaGenerator, key: str, inferred_kind: TableKind | None) -> Any:
    """Return the selected kind, "" to leave the file out, or None if nothing is selected."""
    choices = {str(kind): f"Holds {label}" for kind, label in TABLE_KINDS.items()}
    choices[""] = "Leave it out"
    return container.selectbox(
        "This file holds",
        choices,
        list(choices).index(inferred_kind) if inferred_kind else None,
        format_func=choices.__getitem__,
        placeholder="What does it hold?",
        key=f"kind-{key}-{inferred_kind}",
        label_visibility="collapsed",
    )


def _show_format_form(key: str) -> dict[str, Any]:
    options: dict[str, Any] = {"index": None, "placeholder": "automatic"}
    first_row = {"Column names": True, "Data": False}
    header = st.selectbox("The first row is", first_row, key=f"header-{key}", **options)
    separator = st.selectbox("Separator", SEPARATORS, key=f"separator-{key}", **options)
    encoding = st.selectbox("Encoding", _ENCODINGS.split(), key=f"encoding-{key}", **options)
    quote_modes = {"Ordinary text": "text"}
    quotes = st.selectbox("Quotes are", quote_modes, key=f"quotes-{key}", **options)
    return {
        "quotes": quote_modes.get(quotes),
        "header": first_row.get(header),
        "separator": SEPARATORS.get(separator),
        "encoding": encoding,
    }


def _show_role_form(
    head: Table, kind: TableKind, inferred: dict[str, str], key: str
) -> dict[str, str | None]:
    names = [None, *head.cells]
    columns = {}
    with st.grid(5, min_column_width=150):
        for role in ROLES[kind]:
            index = st.selectbox(
                get_column_label(role) + (" (required)" if role in REQUIRED_COLUMNS[kind] else ""),
                range(len(names)),
                names.index(inferred.get(role)),
                format_func=lambda index: names[index] or "–",
                key=f"role-{key}-{role}",
            )
            columns[role] = names[index]
    return columns


def _show_preview(
    container: DeltaGenerator, head: Table, columns: dict[str, str | None], layout: str
) -> None:
    labels = {
        name: " + ".join(get_column_label(role) for role in columns if columns[role] == name)
        for name in head.cells
    }
    rows = head.cells.head(_PREVIEW_ROWS).apply(convert_to_text)
    rows.columns = [f"{name} → {label}" if label else name for name, label in labels.items()]
    container.dataframe(rows, hide_index=True, row_height=28)
    if notes := [*filter(None, [layout and f"Recognised: {layout}."]), *head.notes]:
        container.caption(escape_markdown(" ".join(notes)))


@cache
def _list_time_zones() -> list[str]:
    return sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone)


def _show_value_form(columns: dict[str, str | None], key: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    help_texts = {field.name: field.help for field in Corrections.parameters()}

    def pick_value(name: str, label: str, options: Any, placeholder: str, **extra: Any) -> None:
        extra |= {"key": f"{name}-{key}", "help": help_texts[name], "width": 260}
        values[name] = st.selectbox(label, options, None, placeholder=placeholder, **extra)

    if columns.get("time"):
        with st.container(horizontal=True):
            placeholder, labels = "As the dates show", _DATE_ORDERS
            pick_value("date_order", "Date order", labels, placeholder, format_func=labels.get)
            pick_value("time_zone", "Time zone", _list_time_zones(), "As stated, else UTC")
    if columns.get("cost") or columns.get("amount"):
        pick_value("decimal", "Decimal mark", get_args(DecimalMark), "As the numbers show")
    return values
