"""A directory of datasets, each with the results derived from it."""

import os
import secrets
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

import pandas as pd
from platformdirs import user_data_path

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.details import list_withdrawn_ids
from lbsn_core.data.erasure import ErasedPeople
from lbsn_core.data.report import ImportReport
from lbsn_core.storage import records
from lbsn_core.storage.catalog import MAX_NAME_LENGTH, Catalog, DatasetEntry, History, validate_name
from lbsn_core.storage.dataset_records import build_dataset_record, parse_dataset_record
from lbsn_core.storage.erasure import PENDING_FILE, finish_erasure, load_erased_people
from lbsn_core.storage.import_reports import load_report, save_report
from lbsn_core.storage.named_store import NamedStore
from lbsn_core.storage.results import ResultStore
from lbsn_core.storage.upgrade import find_current_digest, upgrade_record
from lbsn_core.storage.withdrawals import (
    list_withdrawal_revisions,
    load_withdrawals,
    update_withdrawals,
)
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import delete_directory
from lbsn_core.utils.json_files import (
    ABOUT_FILE,
    list_record_directories,
    read_json,
    wrap_storage_errors,
    write_json,
)
from lbsn_core.utils.record import Record

__all__ = ["MAX_NAME_LENGTH", "DatasetEntry", "Workspace"]


class Workspace(ResultStore):
    """Named datasets, with their versions, results and records.

    `root` defaults to $LBSN_WORKSPACE, then to the user's data directory. Opening a workspace
    finishes any interrupted erasure.
    """

    def __init__(self, root: Path | str | None = None, quota_bytes: float | None = None) -> None:
        default = os.environ.get("LBSN_WORKSPACE") or user_data_path("lbsn-explorer", False)
        super().__init__(Path(root or default).expanduser().resolve(), quota_bytes)
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.catalog = Catalog(self.root)
        if (self.root / PENDING_FILE).exists():
            with self.lock():
                finish_erasure(self.root)

    def load_erased_people(self) -> ErasedPeople:
        return load_erased_people(self.root)

    def remove_erased[R: ImportReport | None](
        self, dataset: Dataset, report: R
    ) -> tuple[Dataset, R]:
        """Return both without the erased people. Raise `InputError` if nobody is left."""
        people = self.load_erased_people()
        if not (rest := people.remove_from_dataset(dataset)):
            raise InputError("Everyone in this data was erased from the workspace.")
        return rest, cast(
            "R", people.remove_from_report(report) if isinstance(report, ImportReport) else None
        )

    def add_dataset(
        self, dataset: Dataset, name: str, source: str = "", report: ImportReport | None = None
    ) -> DatasetEntry:
        """Store `dataset` under `name`, with `source` as its provenance, and return its entry.

        A dataset that is already stored keeps its name and results, and is repaired if corrupt.
        Erased people are left out, so the entry's digest may differ from that of `dataset`.
        """
        entry = self.find_version(dataset.digest)
        if entry and not report and self._is_stored(entry.digest):
            return entry
        with self.lock():
            rest, rest_report = self.remove_erased(dataset, report)
            if rest.digest != dataset.digest and not self.find_version(rest.digest):
                return self.add_version(None, dataset, source, report, name=name)
            self._store_content(rest, {"name": name, "source": source}, rest_report)
            entry = self.find_version(rest.digest) or self.add_version(
                None, rest, source, name=name
            )
            update_withdrawals(self.get_named_store(entry.key), dataset.withdrawn_ids)
            return entry

    def add_version(
        self,
        key: str | None,
        dataset: Dataset,
        source: str,
        report: ImportReport | None = None,
        *,
        name: str = "",
        **details: Any,
    ) -> DatasetEntry:
        """Make `dataset` the current version of the named dataset `key`, or of a new one, `name`.

        `details` are fields of `Version`. An interrupted call leaves every name as it was.
        """
        with self.lock():
            if key:
                with suppress(InputError):  # A corrupt version can be replaced.
                    current = self.load_dataset(self.catalog.get_history(key).get_entry().digest)
                    self.record_withdrawals(key, current.users)
                self.record_withdrawals(
                    key, dataset.users, report and report.unmatched.get("users")
                )
                history = self.catalog.get_history(key)
            else:
                history = History(secrets.token_hex(8), validate_name(name), [], 0, 0)
            about = {"name": history.name, "source": source, "owner": history.key}
            rest, report = self.remove_erased(dataset, report)
            self._store_content(rest, about, report)
            former = sorted({dataset.digest} - {rest.digest})
            history = history.add_version(rest.digest, source, former_digests=former, **details)
            self.catalog.save_history(history)
            if not key:  # A copy inherits them.
                update_withdrawals(self.get_named_store(history.key), dataset.withdrawn_ids)
            return history.get_entry()

    def record_withdrawals(self, key: str, *users: pd.DataFrame | None) -> None:
        """Apply the refusals of consent in the tables `users` to every version of `key`."""
        ids = [list_withdrawn_ids(table).tolist() for table in users if table is not None]
        update_withdrawals(self.get_named_store(key), chain.from_iterable(ids))

    def _is_stored(self, digest: str) -> bool:
        return records.is_intact(self._get_dataset_directory(digest))

    def _store_content(
        self, dataset: Dataset, about: dict[str, str], report: ImportReport | None
    ) -> None:
        """Store or repair the record of `dataset`. `about` has its name, source and any owner."""
        directory = self._get_dataset_directory(dataset.digest)
        record = build_dataset_record(dataset, validate_name(about["name"]), about["source"])
        record = replace(record, about={**record.about, **about})
        if not directory.is_dir():
            self.check_quota(record)
            records.write_record(directory, record)
        elif not records.is_intact(directory):
            with suppress(InputError):
                record = replace(
                    record, about={**record.about, **read_json(directory / ABOUT_FILE)}
                )
            records.repair_record(directory, record)
        elif self.resolve_digest(dataset.digest) != dataset.digest:
            # The user overrode every finding, so the superseded record is current again.
            write_json(
                directory / ABOUT_FILE, {**read_json(directory / ABOUT_FILE), **record.about}
            )
        if report:  # Other files can give the same content, with other rows rejected.
            self.save_import_report(dataset.digest, report)

    def save_import_report(self, digest: str, report: ImportReport) -> None:
        """Replace the report of a stored dataset. The caller holds the lock."""
        self.check_quota(Record({}, {"rejected": report.rejected}))
        save_report(self._require_dataset_directory(digest), report)

    def load_import_report(self, digest: str) -> ImportReport | None:
        return load_report(self._get_dataset_directory(self.resolve_digest(digest)))

    def list_datasets(self) -> list[DatasetEntry]:
        """Return the current version of each named dataset, least recently changed first."""
        return [history.get_entry() for history in self.catalog.list_histories()]

    def list_versions(self, key: str | None = None) -> list[DatasetEntry]:
        """Return every version of the named dataset `key`, or of all, oldest first."""
        histories = [self.catalog.get_history(key)] if key else self.catalog.list_histories()
        return [entry for history in histories for entry in history.list_entries()]

    def find_dataset(self, name: str, version: int | None = None) -> DatasetEntry:
        """Return `version`, or else the current version, of the dataset with that name or key.

        Raises `InputError` if there is none, or if several datasets have the name.
        """
        return self.catalog.find_history(name).get_entry(version)

    def find_version(self, digest: str) -> DatasetEntry | None:
        """Return a version that has `digest`, or had it before an erasure. Prefer a current one."""
        entries = [
            history.get_entry(version.number)
            for history in self.catalog.list_histories()
            for version in history.versions
            if version.has_digest(digest)
        ]
        return min(entries, key=lambda entry: (not entry.is_current, entry.created), default=None)

    def get_named_store(self, key: str) -> NamedStore:
        return NamedStore(self, key)

    def load_dataset(self, digest: str) -> Dataset:
        """Return the dataset or its successor, with its `withdrawn_ids`.

        Raises `InputError` if it cannot be read.
        """
        directory = self._get_dataset_directory(
            upgrade_record(self._require_dataset_directory(digest))
        )
        record = records.read_record(directory)
        if not list_withdrawal_revisions(self.root):
            return parse_dataset_record(record, directory.name)
        keys = {entry.key for entry in self.list_versions() if entry.digest == directory.name}
        ids = set[str]().union(*(load_withdrawals(self.get_named_store(key)) for key in keys))
        ids.difference_update(list_withdrawn_ids(record.tables["users"]).tolist())
        return parse_dataset_record(record, directory.name, tuple(sorted(ids)))

    def load_ids(self, digest: str) -> dict[str, pd.Index]:
        """Return the `user` and `venue` ids of a stored dataset, without reading its rows."""
        directory = self._require_dataset_directory(digest)
        with wrap_storage_errors(directory):
            paths = {role: directory / f"{role}s.parquet" for role in ("user", "venue")}
            return {role: pd.read_parquet(path, columns=[]).index for role, path in paths.items()}

    def rename_dataset(self, key: str, name: str) -> None:
        with self.lock():
            history = self.catalog.get_history(self.resolve_digest(key))
            self.catalog.save_history(replace(history, name=validate_name(name)))

    def set_current_version(self, key: str, version: int) -> DatasetEntry:
        """Move the name to `version`, keeping every version. Raise `InputError` if it is absent."""
        with self.lock():
            history = replace(self.catalog.get_history(key), current=version)
            entry = history.get_entry()
            self.catalog.save_history(history)
            return entry

    def delete_dataset(self, key: str) -> None:
        """Delete a named dataset with its versions, results and records, if it exists.

        Content that another name also has stays, with its results.
        """
        with self.lock():
            histories = {history.key: history for history in self.catalog.list_histories()}
            if not (history := histories.pop(self.resolve_digest(key), None)):
                return
            owners = {item.digest: key for key in histories for item in histories[key].versions}
            for digest in {version.digest for version in history.versions}:
                directory = self._get_dataset_directory(digest)
                if digest not in owners:
                    for other in list_record_directories(directory.parent):
                        if other != directory and find_current_digest(other) == digest:
                            delete_directory(other)
                    delete_directory(directory)
                elif digest == history.key:  # Without an owner, it would be listed again.
                    about = read_json(directory / ABOUT_FILE) | {"owner": owners[digest]}
                    write_json(directory / ABOUT_FILE, about)
            delete_directory(self.catalog.get_directory(history.key))
