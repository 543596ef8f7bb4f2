"""User-supplied overrides of the reader's inferences."""

from pydantic import Field, field_validator

from lbsn_core.data.schema import TABLE_KINDS, TableKind
from lbsn_core.io import zones
from lbsn_core.io.dates import DateOrder
from lbsn_core.io.table import QuoteMode
from lbsn_core.io.values import DecimalMark
from lbsn_core.utils.settings import Settings

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class Corrections(Settings):
    """Overrides for reading files. None leaves a setting to be inferred.

    `columns` maps a check-in role ("user") or another table's role ("venues.name") to a column
    name, a column number from 1, or None to omit the role. `headers` states whether a table's first
    row is a header.
    """

    columns: dict[str, str | int | None] = Field(default_factory=dict)
    headers: dict[TableKind, bool] = Field(default_factory=dict)
    date_order: DateOrder | None = Field(
        default=None, title="Date order", description="How to read a date such as 03/04/2024."
    )
    time_zone: str | None = Field(
        default=None,
        title="Time zone",
        description="Such as Europe/Paris: the zone of times that state none (else UTC), and of "
        "the hours shown for times in UTC.",
    )
    decimal: DecimalMark | None = Field(
        default=None, title="Decimal mark", description="How to read an amount such as 1,200."
    )
    encoding: str | None = Field(
        default=None, title="Encoding", description="Such as cp1252, if names look wrong."
    )
    separator: str | None = Field(
        default=None, title="Separator", description=f"One of {', '.join(SEPARATORS)}."
    )
    quotes: QuoteMode | None = Field(
        default=None,
        title="Quotes",
        description="Whether quotes enclose cells, as is usual, or are ordinary text.",
    )
    mutual: bool = Field(
        default=False,
        title="Mutual ties",
        description="Read ties as friendships even under headers such as follower and followee.",
    )

    def get_columns(self, kind: TableKind) -> dict[str, str | int | None]:
        """Return the entries of `columns` for the table `kind`, keyed by role."""
        keys = {key: key.rpartition(".") for key in self.columns}
        return {
            role: self.columns[key]
            for key, (prefix, _, role) in keys.items()
            if (prefix or "checkins") == kind
        }

    @field_validator("columns")
    @classmethod
    def _validate_table_kinds(cls, columns: dict[str, object]) -> dict[str, object]:
        for key in columns:
            if key.rpartition(".")[0] not in ("", *TABLE_KINDS):
                raise ValueError(f"In {key!r}, the file must be one of {', '.join(TABLE_KINDS)}.")
        return columns

    @field_validator("time_zone")
    @classmethod
    def _validate_time_zone(cls, name: str | None) -> str | None:
        return name and zones.find_time_zone(name).key

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str | None) -> str | None:
        try:
            b"a".decode(name or "utf-8", errors="replace")
        except LookupError:
            raise ValueError(f"There is no encoding {name!r}. Try utf-8 or cp1252.") from None
        return name

    @field_validator("separator")
    @classmethod
    def _validate_separator(cls, name: str | None) -> str | None:
        if name and SEPARATORS.get(name, name) not in SEPARATORS.values():
            raise ValueError(f"The separator must be one of {', '.join(SEPARATORS)}.")
        return name and SEPARATORS.get(name, name)
