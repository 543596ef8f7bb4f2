"""Inference of which kind of table a file holds."""

import re
from collections.abc import Sequence

import pandas as pd

from lbsn_core.data.schema import TableKind
from lbsn_core.io.headerless import HEADERLESS_LAYOUTS
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.layouts import ROLES
from lbsn_core.io.roles import infer_by_name, list_missing_roles, matches_layout
from lbsn_core.io.table import Table
from lbsn_core.io.values import convert_to_text


def infer_kind(head: pd.DataFrame, has_header: bool, name: str) -> TableKind | None:
    """Infer a table's kind from its first rows and its file `name`. Return None if unknown."""
    if not has_header:
        kinds = [layout.kind for layout in HEADERLESS_LAYOUTS if matches_layout(layout, head)]
        has_checkin_name = re.search("check|visit", name, re.IGNORECASE) and "checkins" in kinds
        return "checkins" if has_checkin_name else next(iter(kinds), None)
    pair_kinds: list[TableKind] = ["checkins", "friends"]
    if kind := next((kind for kind in pair_kinds if _matches_kind(head, kind)), None):
        # A users table may have a venue column, such as each user's home store.
        users = infer_by_name(head, "users")
        is_unique = "user" in users and convert_to_text(head[users["user"]]).is_unique
        lacks_times = kind == "checkins" and "time" not in infer_by_name(head, "checkins")
        return "users" if lacks_times and is_unique and users.keys() & {"contact", "cost"} else kind
    venues, users = infer_by_name(head, "venues"), infer_by_name(head, "users")
    if "venue" in venues and len(venues) >= len(users):
        return "venues"
    if "user" in users:
        return "users"
    return "friends" if len(head.columns) == 2 else None


def infer_kinds(tables: Sequence[tuple[Table, str]]) -> list[TableKind | None]:
    """Infer the kind of each (table, file name) pair of one upload.

    If none holds check-ins, the first headerless two-column table is taken as the check-ins, unless
    its name suggests friendships.
    """
    kinds = [infer_kind(table.cells, table.has_header, name) for table, name in tables]
    if "checkins" not in kinds:
        for index, (table, name) in enumerate(tables):
            is_unnamed_pair = not table.has_header and len(table.cells.columns) == 2
            if is_unnamed_pair and not re.search("(?i)friend|edge|tie|social|follow", name):
                kinds[index] = "checkins"
                break
    return kinds


def _matches_kind(head: pd.DataFrame, kind: TableKind) -> bool:
    columns = infer_by_name(head, kind)
    # "Customer ID" and "Customer name" identify one user, not a pair.
    is_single_user = kind == "friends" and all(
        normalise_name(name) in ROLES["users"]["user"] for name in columns.values()
    )
    return not list_missing_roles(columns, kind) and not is_single_user
