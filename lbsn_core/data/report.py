"""The import report, which accounts for every row that was read."""

from dataclasses import dataclass, field

import pandas as pd

from lbsn_core.data.schema import TableKind

REJECTED_COLUMNS = {"file": "str", "line": "int64", "reason": "str", "text": "str"}


@dataclass
class FileReport:
    """How one table was read. `rows` counts its data rows, including the `rejected` ones."""

    name: str
    kind: TableKind
    layout: str
    columns: dict[str, str]  # Role → column.
    rows: int
    rejected: int = 0
    notes: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)

    def list_notes(self) -> list[str]:
        """Return `notes`, and a sentence that names every unused column."""
        unused = ", ".join(self.unused_columns)
        return self.notes + ([f"Columns that were not used: {unused}."] if unused else [])


@dataclass(frozen=True, eq=False)
class ImportReport:
    """The result of an import. `rejected` has `REJECTED_COLUMNS` and a row per unusable row."""

    files: list[FileReport]
    rejected: pd.DataFrame
    counts: dict[str, int]  # Keyed as FINDINGS is.
    # Sentences on isolated dates and shared ids. They are not stored, since the dataset gives them.
    quarantined: list[str] = field(default_factory=list)
    # The "friends" and "users" rows, with text ids, that name someone with no check-in.
    unmatched: dict[TableKind, pd.DataFrame] = field(default_factory=dict)
    # The ids in the users files. They are not stored.
    listed_users: pd.Index = field(default_factory=lambda: pd.Index([], dtype="str"))

    def describe_rejection(self) -> str:
        """Return a sentence with the count of rejected rows and the first one, which must exist."""
        file, line, reason, _ = self.rejected.iloc[0]
        return f"Rejected {len(self.rejected):,} row(s), such as line {line} of {file}: {reason}."

    def list_omissions(self) -> list[str]:
        """Return a sentence for each kind of valid row that was left out or did not join."""
        keys = filter(self.counts.get, _OMISSIONS)
        return [f"{FINDINGS[key]}: {self.counts[key]:,}" for key in keys]

    def list_findings(self) -> list[str]:
        """Return a sentence for each kind of quarantined row, non-zero count and file's note."""
        sentences = [f"{FINDINGS[key]}: {count:,}" for key, count in self.counts.items() if count]
        notes = [f"{file.name}: {note}" for file in self.files for note in file.list_notes()]
        return self.quarantined + sentences + notes


_OMISSIONS = "refunds", "voids", "unknown_ties", "unknown_users", "unlisted_venues"
FINDINGS = {
    "receipt_lines": "Further lines of a receipt (merged into its check-in)",
    "refunds": "Refunds (left out, since they are not visits)",
    "voids": "Rows of voided, cancelled or fully refunded sales (left out)",
    "receipt_totals": "Receipts whose total is on a line of its own or on each line (counted once)",
    "counted_checkins": "Check-ins added for rows with a count above 1",
    "repeated_checkins": "Check-ins that repeat another (kept)",
    "missing_coordinates": "Rows with missing coordinates (kept)",
    "impossible_coordinates": "Rows with impossible coordinates, or 0,0 (kept without them)",
    "unplaced_venues": "Visited venues without coordinates (ranked, but not on the map)",
    "conflicting_venues": "Venue details that differ between rows (the commonest is used)",
    "unlisted_venues": "Visited venues that the venues file lacks",
    "unvisited_venues": "Listed venues that nobody visited (kept)",
    "unknown_ties": "Ties naming someone with no check-in (left out)",
    "self_ties": "Ties from a user to themselves (left out)",
    "repeated_ties": "Ties listed again, or in both directions (counted once)",
    "unknown_users": "Listed users with no check-in (left out)",
    "repeated_listings": "Venues or users listed again with the same details (counted once)",
    "unusable_costs": "Costs that are negative or not a number (left blank)",
}
