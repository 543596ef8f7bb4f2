"""The tables of a dataset, and the single declaration of their columns.

An optional `TEXT` or `NUMBER` column of check-ins, venues or users needs one entry in `COLUMNS`
and its header spellings in `lbsn_core.io.layouts.ROLES`. Reading, storage, filters and export
then handle it. It exists only in datasets whose files supply it, so other digests do not change.
"""

from dataclasses import dataclass
from typing import Literal

TableKind = Literal["checkins", "friends", "venues", "users"]
Feature = Literal["friendships", "times", "coordinates", "categories", "amounts"]
TEXT, NUMBER, INDEX, TIMESTAMP = "str", "float64", "int32", "datetime64[s, UTC]"


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes:
        name: The column's name in a `Dataset` and in exports, and its role in `--column`.
        dtype: The pandas dtype in a `Dataset`, or None if the reader converts the column to
            another one. `INDEX` columns hold text ids in files.
        label: The name that the Data page shows.
        required: Whether every file of this kind must supply the column.
        feature: The feature that the column adds to `Dataset.features`.
        always_present: Whether a `Dataset` holds this optional venue column, filled with missing
            values, even if no file supplies it. Setting this changes the digest of every dataset.
    """

    name: str
    dtype: str | None
    label: str
    required: bool = False
    feature: Feature | None = None
    always_present: bool = False


TABLE_KINDS: dict[TableKind, str] = {
    "checkins": "check-ins",
    "friends": "friendships",
    "venues": "venues",
    "users": "users",
}

# The order is that of the stored columns, which is part of a dataset's digest.
COLUMNS: dict[TableKind, tuple[Column, ...]] = {
    "checkins": (
        Column("user", INDEX, "User", required=True),
        Column("venue", INDEX, "Venue", required=True),
        Column("time", TIMESTAMP, "Date or time", feature="times"),
        Column("clock", None, "Time of day, if apart"),
        Column("utc_offset", "int16", "Offset from UTC"),
        Column("time_zone", None, "Time zone name"),
        Column("receipt", None, "Receipt or order"),
        Column("amount", NUMBER, "Amount spent", feature="amounts"),
        Column("held_out", NUMBER, "Held out for testing (1 or 0)"),
        Column("quantity", None, "Quantity"),
        Column("refund", None, "Sale or refund"),
        Column("void", None, "Voided, or status"),
        Column("count", None, "Number of visits"),
        Column("user_name", None, "User's name"),
        Column("contact", None, "Contact"),
        Column("consent", None, "Consent to contact"),
        Column("opt_out", None, "Opted out"),
    ),
    "friends": (
        Column("user", INDEX, "User", required=True),
        Column("friend", INDEX, "Friend", required=True, feature="friendships"),
        Column("friend_list", None, "List of friends"),
    ),
    # A check-ins file may supply these too, so their names must differ from the check-ins' own.
    "venues": (
        Column("venue", TEXT, "Venue", required=True),
        Column("name", TEXT, "Name", always_present=True),
        Column("category", TEXT, "Category", feature="categories", always_present=True),
        Column("lat", NUMBER, "Latitude", feature="coordinates", always_present=True),
        Column("lon", NUMBER, "Longitude", always_present=True),
        Column("point", None, "Both coordinates"),
    ),
    "users": (
        Column("user", TEXT, "User", required=True),
        Column("name", TEXT, "Name"),
        Column("contact", TEXT, "Contact"),
        Column("cost", NUMBER, "Cost"),
        Column("consent", None, "Consent to contact"),
        Column("opt_out", None, "Opted out"),
    ),
}

REQUIRED_COLUMNS: dict[TableKind, tuple[str, ...]] = {
    kind: tuple(column.name for column in columns if column.required)
    for kind, columns in COLUMNS.items()
}


def get_optional_dtypes(kind: TableKind, *dtypes: str) -> dict[str, str]:
    """Return the dtype, by name, of each optional column that a `Dataset` stores for `kind`.

    If `dtypes` are passed, only columns of those dtypes are included.
    """
    return {
        column.name: column.dtype
        for column in COLUMNS[kind]
        if column.dtype and not column.required and (not dtypes or column.dtype in dtypes)
    }


def get_column_label(role: str) -> str:
    """Return the Data page's label for the column named `role`. Raise `KeyError` if undeclared."""
    return {column.name: column.label for table in COLUMNS.values() for column in table}[role]
