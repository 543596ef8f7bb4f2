"""The columns of the users table, from a users file or from the rows of a check-ins file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from lbsn_core.data.consent import find_refusals, is_consent_header
from lbsn_core.data.schema import COLUMNS, TEXT
from lbsn_core.io.attribution import describes_user
from lbsn_core.io.headers import is_contact_header, is_phone_header, normalise_name
from lbsn_core.io.layouts import NAME_PATTERN, ROLES
from lbsn_core.io.table import make_column_names
from lbsn_core.io.values import encode_labels

CONSENT_ROLES = "consent", "opt_out"
# The column of the users table that each role of a check-ins file supplies.
_USER_ROLES = {"user_name": "name", "contact": "contact"}


@dataclass(frozen=True)
class UserDetails:
    """What one check-ins file says about its users.

    Attributes:
        values: The details of each row, under the users table's names, indexed by user id.
        seconds: The Unix time of each row of `values`, or zeros.
        headers: The file's header for each role of the users table.
    """

    values: pd.DataFrame
    seconds: pd.Series
    headers: dict[str, str]


def parse_extra_columns(
    cells: pd.DataFrame, columns: Mapping[str, str], headers: Iterable[str]
) -> dict[str, pd.Series]:
    """Return the columns `headers` of `cells` as labels, by their names in the users table.

    A name is the header, unless `columns` gives an unrecognised header a consent role.
    """
    renamed = {header: role for role, header in _get_renamed_consents(columns).items()}
    headers = list(headers)
    # The schema's names are reserved, so that a column without a role cannot take one.
    reserved = [column.name for column in COLUMNS["users"] if column.dtype]
    labels = [*reserved, *(renamed.get(header, header) for header in headers)]
    names = make_column_names(labels, len(labels))[len(reserved) :]
    return {name: encode_labels(cells[header]) for name, header in zip(names, headers, strict=True)}


def get_user_headers(columns: Mapping[str, str]) -> dict[str, str]:
    """Return `Dataset.user_headers` for a users file whose roles are `columns`."""
    headers = {role: header for role, header in columns.items() if role not in CONSENT_ROLES}
    return headers | _get_renamed_consents(columns)


def _get_renamed_consents(columns: Mapping[str, str]) -> dict[str, str]:
    return {
        role: columns[role]
        for role in CONSENT_ROLES
        if role in columns and normalise_name(columns[role]) != normalise_name(role)
    }


def list_detail_headers(
    cells: pd.DataFrame, columns: Mapping[str, str], headers: Iterable[str]
) -> list[str]:
    """Return those of the check-in columns `headers` that describe the user."""
    users, venues = cells[columns["user"]], cells[columns["venue"]]

    def is_detail(header: str) -> bool:
        if header in columns.values() or is_consent_header(header):
            return True
        # If their roles have no column, the user has left these out.
        name = normalise_name(header)
        is_contact = "contact" in columns and is_contact_header(header)
        is_name = "user_name" in columns or name not in ROLES["checkins"]["user_name"]
        if is_contact or (is_name and re.fullmatch(NAME_PATTERN, name)):
            return describes_user(cells[header], users, venues)
        refusals = find_refusals(cells[[header]])  # A status, such as "unsubscribed".
        return any(mask.any() for mask in refusals.values())

    return list(filter(is_detail, headers))


def extract_user_details(
    cells: pd.DataFrame, rows: pd.DataFrame, columns: Mapping[str, str], extra_headers: list[str]
) -> UserDetails:
    """Return the details in `cells` of the users in `rows`, which are its validated rows."""
    headers = {name: columns[role] for role, name in _USER_ROLES.items() if role in columns}
    labels = {name: encode_labels(cells[header]) for name, header in headers.items()}
    labels |= parse_extra_columns(cells, columns, extra_headers)
    headers = {"user": columns["user"]} | headers | _get_renamed_consents(columns)
    if not labels:
        return UserDetails(pd.DataFrame(), pd.Series([], dtype="int64"), headers)
    seconds = rows["time"].astype("int64") if "time" in rows else pd.Series(0, rows.index)
    lines = seconds.sort_values(kind="stable").index
    values = pd.DataFrame(labels).loc[lines].assign(user=rows["user"]).drop_duplicates(keep="last")
    return UserDetails(values.astype(TEXT).set_index("user"), seconds[values.index], headers)


def merge_user_details(
    listed: pd.DataFrame | None, listed_headers: Mapping[str, str], details: list[UserDetails]
) -> tuple[pd.DataFrame | None, dict[str, str]]:
    """Return the users table, indexed by id, and `Dataset.user_headers`.

    Each column has the user's latest non-blank value in `details`. A value in `listed`, the users
    files, overrides it, unless it is a refusal of consent.
    """
    headers, tables = dict(listed_headers), []
    for file in details:
        headers = file.headers | headers
        contact = file.headers.get("contact")
        is_other_kind = contact and is_phone_header(contact) != is_phone_header(headers["contact"])
        tables.append(file.values.rename(columns={"contact": contact} if is_other_kind else {}))
    if not any(len(table.columns) for table in tables):
        return listed, headers
    order = pd.concat([file.seconds for file in details]).to_numpy().argsort(kind="stable")
    users = pd.concat(tables).take(order).groupby(level=0).last().astype(TEXT)
    if listed is not None:
        latest, names = users, dict.fromkeys([*listed, *users])
        users = listed.combine_first(latest)[list(names)]
        for name, is_refused in find_refusals(latest).items():
            refusals = latest.loc[is_refused, name].dropna()
            users.loc[refusals.index, name] = refusals
    schema_names = [column.name for column in COLUMNS["users"] if column.dtype]
    names = dict.fromkeys([*filter(users.__contains__, schema_names), *users])
    return users[list(names)], headers
