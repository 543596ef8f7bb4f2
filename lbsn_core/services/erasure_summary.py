"""What an erasure removes, as counts and as sentences."""

from dataclasses import dataclass, field

from lbsn_core.storage.workspace import DatasetEntry
from lbsn_core.utils.formatting import format_count, join_names


@dataclass(frozen=True)
class VersionErasure:
    """What an erasure removes from one version.

    Attributes:
        shared_addresses: Other users who lose an address that they share with an erased person.
        results: Its models, evaluations and other stored results, which are all deleted.
        is_deleted: Whether nobody is left, so that the version is deleted.
    """

    entry: DatasetEntry
    users: int
    checkins: int
    ties: int
    shared_addresses: int
    results: int
    is_deleted: bool

    def describe(self) -> str:
        counts = {"user": self.users, "check-in": self.checkins, "tie": self.ties}
        parts = [format_count(count, noun) for noun, count in counts.items() if count]
        if self.shared_addresses:
            parts.append(f"the same address of {format_count(self.shared_addresses, 'other user')}")
        if self.results:
            parts.append(format_count(self.results, "stored model or result", "models and results"))
        ending = " Nobody is left, so the version goes too." if self.is_deleted else ""
        return f"{self.entry.label}: {join_names(parts, len(parts))}.{ending}"


@dataclass
class Erasure:
    """What an erasure removes.

    Attributes:
        users: The ids that the request resolves to.
        unknown: The requested ids and addresses that no dataset has. They are kept out of later
            imports all the same.
        report_count: The import reports that mention one of the people.
        record_rows: The number of rows by kind of named record, such as "suppression".
        job_keys: The jobs that are stopped and deleted.
    """

    users: list[str]
    unknown: list[str]
    versions: list[VersionErasure] = field(default_factory=list)
    report_count: int = 0
    record_rows: dict[str, int] = field(default_factory=dict)
    job_keys: list[str] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return (
            f"Erased {format_count(len(self.users), 'user')}. Later imports into this workspace "
            "leave out everyone who was named."
        )

    def describe(self) -> list[str]:
        """Return a line for each thing that is removed, and one on any unknown ids."""
        lines = [version.describe() for version in self.versions]
        if self.report_count:
            lines.append(f"Rows of {format_count(self.report_count, 'import report')}.")
        for kind, count in self.record_rows.items():
            lines.append(f"{format_count(count, 'row')} of the saved {kind} records.")
        if self.job_keys:
            lines.append(f"{format_count(len(self.job_keys), 'job')}, with any log.")
        if self.unknown:
            lines.append(f"In no dataset: {join_names(list(map(repr, self.unknown)))}.")
        return lines
