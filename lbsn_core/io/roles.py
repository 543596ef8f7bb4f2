"""Inference of the role of each column of a table, and the user's corrections to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from lbsn_core.data.schema import REQUIRED_COLUMNS, TABLE_KINDS, TableKind
from lbsn_core.io import layouts, role_checks
from lbsn_core.io.headerless import HEADERLESS_LAYOUTS, Layout
from lbsn_core.io.headers import HEAD_ROWS, is_contact_header, is_phone_header, normalise_name
from lbsn_core.io.layouts import ROLES
from lbsn_core.io.points import WKT_POINT
from lbsn_core.io.receipts import has_repeated_receipts
from lbsn_core.io.values import convert_to_text
from lbsn_core.utils.errors import InputError


@dataclass(frozen=True)
class RoleMapping:
    """The column that has each role, and the name of the headerless layout if one matched."""

    columns: dict[str, str]  # Role → column.
    layout: str = ""


def infer_columns(cells: pd.DataFrame, has_header: bool, kind: TableKind) -> RoleMapping:
    """Infer the roles in `cells`, a table or its first rows, by name or else by position."""
    if not has_header:
        return _infer_by_position(cells.head(HEAD_ROWS), kind)
    columns = infer_by_name(cells, kind)
    unnamed_pair = (
        kind == "friends" and len(cells.columns) == 2 and list_missing_roles(columns, kind)
    )
    if unnamed_pair and not infer_by_name(cells, "checkins").keys() - {"user"}:
        others = (name for name in cells if name not in columns.values())
        pair = [columns.get(role) or next(others) for role in REQUIRED_COLUMNS[kind]]
        pair.sort(key=lambda header: not names_follower(header))
        return RoleMapping(dict(zip(REQUIRED_COLUMNS[kind], pair, strict=True)))
    return RoleMapping(columns)


def list_missing_roles(columns: Mapping[str, str], kind: TableKind) -> list[str]:
    """Return the required roles of `kind` that are not keys of `columns`."""
    present = {"friend" if role == "friend_list" else role for role in columns}
    return [role for role in REQUIRED_COLUMNS[kind] if role not in present]


def infer_by_name(cells: pd.DataFrame, kind: TableKind) -> dict[str, str]:
    """Return the column of each role of `kind` that a header and its values support."""
    head = cells.head(HEAD_ROWS)
    # A nested key, such as "geocodes.main.latitude", also counts under its last component.
    unassigned = {
        normalise_name(name.rpartition(".")[2]): name
        for name in reversed(cells.columns)
        if re.fullmatch(layouts.NESTED_VENUE_KEY, name.lower())
    }
    unassigned |= {normalise_name(name): name for name in reversed(cells.columns)}
    columns: dict[str, str] = {}
    for role, names in ROLES[kind].items():
        headers = [unassigned[name] for name in names if name in unassigned]
        if pattern := layouts.ROLE_PATTERNS.get(kind, {}).get(role):
            headers += [
                header for name, header in unassigned.items() if re.fullmatch(pattern, name)
            ]
        if role == "contact" and kind == "checkins":
            headers = sorted([*headers, *filter(is_contact_header, cells)], key=is_phone_header)
        candidates = [
            header
            for header in dict.fromkeys(headers)
            if header not in columns.values()
            and role_checks.accepts_column(role, cells, header, columns)
        ]
        if role == "receipt":  # An id without repeats may number the lines.
            candidates.sort(key=lambda header: not has_repeated_receipts(cells[header]))
        if candidates:
            columns[role] = min(candidates, key=lambda c: role_checks.is_company_column(head[c]))
    if kind == "checkins":
        _infer_time_columns(head, columns)
    if kind in ("checkins", "venues"):
        _infer_point_column(head, columns)
    if "friend_list" in columns:
        columns.pop("friend", None)
    return columns


def _infer_time_columns(head: pd.DataFrame, columns: dict[str, str]) -> None:
    others = [name for name in head if name not in columns.values()]
    clocks = (name for name in others if role_checks.is_clock_column(head, name))
    times = (name for name in others if role_checks.is_time_column(head, name))
    clock = columns.pop("clock", None) or next(clocks, None)
    if time := columns.get("time") or next(times, None):
        columns["time"] = time
        if clock and role_checks.has_only_dates(head[time]):
            columns["clock"] = clock
        zones = (name for name in others if role_checks.is_zone_column(head, name))
        if zone := columns.get("time_zone") or next(zones, None):
            columns["time_zone"] = zone
    else:
        columns.pop("time_zone", None)


def _infer_point_column(head: pd.DataFrame, columns: dict[str, str]) -> None:
    """Assign "point" to a column of WKT under any name, and drop it if both axes have columns."""
    if {"lat", "lon"} <= columns.keys():
        columns.pop("point", None)
        return
    for name in head:
        is_candidate = "point" not in columns and name not in columns.values()
        if is_candidate and convert_to_text(head[name]).str.match(WKT_POINT).mean() > 0.5:
            columns["point"] = name


def names_follower(header: str) -> bool:
    return bool(re.search(layouts.FOLLOWER_PATTERN, normalise_name(header)))


def states_direction(columns: Mapping[str, str]) -> bool:
    """Return whether the headers of a friendships table say who follows whom."""
    return any(
        re.search(layouts.DIRECTED_PATTERN, normalise_name(name)) for name in columns.values()
    )


def matches_layout(layout: Layout, head: pd.DataFrame) -> bool:
    """Return whether the headerless rows `head` have the columns of `layout`."""
    roles = layout.roles.split()
    if len(roles) != len(head.columns):
        return False
    columns = {role: head[name] for role, name in zip(roles, head, strict=True)}
    # Without a header, single digits are more likely ratings or counts than UTC offsets.
    offsets = columns.get("utc_offset")
    if offsets is not None and convert_to_text(offsets).str.fullmatch("[1-9]").any():
        return False
    if "clock" in columns and not role_checks.has_only_dates(columns["time"]):
        return False
    return all(role_checks.matches_role(role, column) for role, column in columns.items())


def _infer_by_position(head: pd.DataFrame, kind: TableKind) -> RoleMapping:
    for layout in HEADERLESS_LAYOUTS:
        if layout.kind == kind and matches_layout(layout, head):
            columns = dict(zip(layout.roles.split(), head, strict=True))
            columns.pop("-", None)
            return RoleMapping(columns, layout.name)
    return RoleMapping({})


def apply_corrections(
    inferred: RoleMapping,
    overrides: Mapping[str, str | int | None],
    head: pd.DataFrame,
    kind: TableKind,
) -> dict[str, str]:
    """Return the column of each role, with `overrides` replacing the `inferred` ones.

    An override is a column name, a column number from 1, or None to omit the role. Raises
    `InputError` if a role or column is unknown, or a required role has no column.
    """
    for role in overrides.keys() - ROLES[kind].keys():
        raise InputError(
            f"{role!r} is not a role in {TABLE_KINDS[kind]}: use {', '.join(ROLES[kind])}."
        )
    explicit = {role: _resolve_column(head, str(name)) for role, name in overrides.items() if name}
    retained = {
        role: name
        for role, name in inferred.columns.items()
        if role not in overrides and name not in explicit.values()
    }
    columns = retained | explicit
    if missing := list_missing_roles(columns, kind):
        raise InputError(
            f"No {' or '.join(missing)} column was found among {_format_column_names(head)}. "
            "Give a column that role.",
            parameter="columns",
            values=[{missing[0] if kind == "checkins" else f"{kind}.{missing[0]}": "COLUMN"}],
        )
    return columns


def _resolve_column(head: pd.DataFrame, reference: str) -> str:
    if reference in head:
        return reference
    if reference.isdecimal() and 1 <= int(reference) <= len(head.columns):
        return head.columns[int(reference) - 1]
    for name in head:
        if normalise_name(name) == normalise_name(reference):
            return name
    raise InputError(f"There is no column {reference!r} among {_format_column_names(head)}.")


def _format_column_names(head: pd.DataFrame) -> str:
    more = ", …" if len(head.columns) > 12 else ""
    return ", ".join(repr(name[:40]) for name in head.columns[:12]) + more
