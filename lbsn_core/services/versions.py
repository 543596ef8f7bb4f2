"""Appending an export to a named dataset, and rolling the name back."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lbsn_core.data.changes import Changes
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.merging import Export, Merge, merge_export
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TableKind
from lbsn_core.data.suppression import match_users
from lbsn_core.io.reading import read_with_report
from lbsn_core.io.sample import SAMPLE_NEXT_MONTH
from lbsn_core.services.suppression import load_entries, update_entries
from lbsn_core.storage.withdrawals import update_withdrawals
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.settings import compute_key

# The shares of an export's ids that a dataset must have for it to count as similar.
_MIN_USER_SHARE, _MIN_VENUE_SHARE = 0.2, 0.5
_CHECKIN_FINDINGS = "repeated_checkins", "unplaced_venues", "unvisited_venues", "unlisted_venues"

# Reads the export. It is passed a stand-in for the check-ins if the export has none, and whether
# the dataset's ties are directed.
type ExportReader = Callable[[pd.DataFrame | None, bool], tuple[Dataset, ImportReport]]


@dataclass(frozen=True, eq=False)
class AppendResult:
    """`entry` is the current version, which is new if `is_changed`. `report` is of the export."""

    entry: DatasetEntry
    is_changed: bool
    changes: Changes
    report: ImportReport

    def describe(self) -> list[str]:
        """Return a headline, then a sentence for each kind of change."""
        name, version = self.entry.name, self.entry.version
        headline = f"{name} is now at version {version}."
        if not self.is_changed:
            headline = f"{name} stays at version {version}: no check-in, tie or visitor changed."
        return [headline, *self.changes.describe()]


def append_export(
    workspace: Workspace, key: str, read_export: ExportReader, *, has_checkins: bool
) -> AppendResult:
    """Merge an export into the named dataset `key`, as a new version unless nothing changes.

    Raises `InputError` if the export is unreadable or does not fit the dataset.
    """
    with workspace.lock():
        history = workspace.catalog.get_history(key)
        entry = history.get_entry()
        stored, stored_report = (
            workspace.load_dataset(entry.digest),
            workspace.load_import_report(entry.digest),
        )
        dataset, report = read_export(
            None if has_checkins else _build_id_table(stored), stored.directed
        )
        row_count = len(dataset.checkins)
        dataset, report = workspace.remove_erased(dataset, report)
        export = Export.from_dataset(dataset, report)
        fingerprint = _compute_fingerprint(export) if has_checkins else None
        if not has_checkins:
            export = replace(
                export, checkins=None, last_time=None, overrides=stored.screening.overrides
            )
            counts = {name: n for name, n in report.counts.items() if name not in _CHECKIN_FINDINGS}
            files = [file for file in report.files if file.kind != "checkins"]
            report = replace(report, files=files, counts=counts)
        elif any(
            version.export == fingerprint or version.digest == dataset.digest != entry.digest
            for version in history.list_lineage()
        ):  # Its details must not replace those that came after it.
            return AppendResult(
                entry, False, Changes(repeated_checkins=len(dataset.trade.checkins)), report
            )

        merge = merge_export(stored, stored_report, export)
        changes = merge.changes
        if erased_count := row_count - len(dataset.checkins):
            note = (
                f"Left out, as they are of erased people: {format_count(erased_count, 'check-in')}."
            )
            changes = replace(changes, notes=[*changes.notes, note])
        report = _update_report(report, merge)
        _keep_suppression(workspace, key, stored, merge.dataset)
        if not (is_changed := merge.dataset.digest != stored.digest):
            if stored_report:  # People without a check-in may have changed all the same.
                workspace.save_import_report(entry.digest, _update_report(stored_report, merge))
            elif any(map(len, merge.unmatched.values())):
                workspace.save_import_report(entry.digest, report)
            workspace.record_withdrawals(key, merge.unmatched["users"])
        else:
            names = ", ".join(dict.fromkeys(file.name for file in report.files)) or "a dataset"
            lines = [f"Appended {names}.", *changes.describe()]
            entry = workspace.add_version(
                key, merge.dataset, entry.source, report, changes=lines, export=fingerprint
            )
        # Last, so that an interrupted append leaves the refusals in force.
        update_withdrawals(workspace.get_named_store(key), remove=merge.regranted_ids)
        return AppendResult(entry, is_changed, changes, report)


def append_sample_month(workspace: Workspace, key: str) -> AppendResult:
    """Append the month that follows the synthetic sample to the named dataset `key`."""
    return append_export(
        workspace, key, lambda *_: read_with_report(SAMPLE_NEXT_MONTH), has_checkins=True
    )


def roll_back_dataset(workspace: Workspace, key: str, version: int | None = None) -> DatasetEntry:
    """Move the name to `version`, or else to the version before the current one.

    No version is deleted, and withdrawals of consent still apply. Raises `InputError` if there is
    no such version.
    """
    with workspace.lock():
        current = workspace.catalog.get_history(key).get_entry()
        if version is None and current.parent is None:
            raise InputError(f"{current.name!r} is at its first version.")
        target = workspace.find_dataset(key, current.parent if version is None else version)
        return workspace.set_current_version(key, target.version)


def describe_withdrawals(dataset: Dataset) -> str:
    """Return a sentence on the users who refused contact in another version, or ""."""
    if not (count := int(dataset.users.index.isin(dataset.withdrawn_ids).sum())):
        return ""
    return (
        f"Still not to be contacted, having refused in another version: "
        f"{format_count(count, 'user')}. To restore consent, append a users file alone."
    )


def compute_similarity(dataset_ids: dict[str, pd.Index], export_ids: dict[str, pd.Series]) -> float:
    """Return the mean share of the export's user and venue ids in a dataset, or 0 if low."""
    users, venues = (
        # Not `isin`, which converts each of the dataset's ids to an Arrow scalar.
        (dataset_ids[role].get_indexer(pd.Index(export_ids[role].unique(), "str")) >= 0).mean()
        for role in ("user", "venue")
    )
    return (users + venues) / 2 if users >= _MIN_USER_SHARE and venues >= _MIN_VENUE_SHARE else 0


def _build_id_table(dataset: Dataset) -> pd.DataFrame:
    """Return stand-in check-ins with every id, against which other tables find their id column."""
    size = max(dataset.n_users, dataset.n_venues)
    ids = {"user": dataset.users.index, "venue": dataset.venues.index}
    return pd.DataFrame({role: ids[role][np.arange(size) % len(ids[role])] for role in ids})


def _compute_fingerprint(export: Export) -> str:
    tables = export.checkins, export.users, export.venues, export.ties
    return compute_key([int(pd.util.hash_pandas_object(table).sum()) for table in tables])


def _update_report(report: ImportReport, merge: Merge) -> ImportReport:
    counts: dict[str, TableKind] = {"unknown_ties": "friends", "unknown_users": "users"}
    updated = {
        name: len(merge.unmatched[kind]) for name, kind in counts.items() if name in report.counts
    }
    return replace(report, counts=report.counts | updated, unmatched=merge.unmatched)


def _keep_suppression(workspace: Workspace, key: str, before: Dataset, after: Dataset) -> None:
    """List by id the users who were suppressed through an address that has now changed."""
    if entries := load_entries(workspace, key):
        listed, still_listed = (
            dataset.users.index[match_users(dataset.users, entries)[0]]
            for dataset in (before, after)
        )
        if len(ids := listed.intersection(after.users.index).difference(still_listed)):
            update_entries(workspace, key, ids)
