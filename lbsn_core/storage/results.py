"""The results that are derived from a workspace's datasets."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from lbsn_core.storage import records
from lbsn_core.storage.upgrade import resolve_record
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import delete_directory
from lbsn_core.utils.json_files import (
    ABOUT_FILE,
    list_record_directories,
    read_json,
)
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import validate_key


class ResultStore:
    """Stores results under `root` by dataset digest, then by a kind such as "models", then by key.

    A write that would take the total size above `quota_bytes` raises `InputError`.
    """

    def __init__(self, root: Path, quota_bytes: float | None) -> None:
        self.root, self.quota_bytes = root, quota_bytes

    def lock(self) -> AbstractContextManager[object]:
        """Return the reentrant lock that every writer holds, across threads and processes."""
        return FileLock(self.root / "locks" / "workspace", is_singleton=True)

    def resolve_digest(self, digest: str) -> str:
        """Return the digest of the dataset that supersedes `digest`, or else `digest` itself."""
        with suppress(InputError):
            return resolve_record(self._require_dataset_directory(digest))
        return digest

    def save_result(self, digest: str, kind: str, key: str, record: Record) -> None:
        """Store `record` unless the key has a valid result. The dataset must be stored."""
        with self.lock():
            self._require_dataset_directory(digest)
            directory = self._get_result_directory(digest, kind, key)
            if directory.is_dir() and not self.has_result(digest, kind, key):
                delete_directory(directory)
            self.check_quota(record)
            records.write_record(directory, record)

    def has_result(self, digest: str, kind: str, key: str) -> bool:
        """Return whether a result is stored. Corrupt metadata counts as absent."""
        about = self._get_result_directory(digest, kind, key) / ABOUT_FILE
        return not records.is_corrupt(lambda: read_json(about))

    def describe_result(self, digest: str, kind: str, key: str) -> dict[str, Any]:
        """Return a result's metadata, or an empty dict if it is absent or unreadable."""
        with suppress(InputError):
            return read_json(self._get_result_directory(digest, kind, key) / ABOUT_FILE)
        return {}

    def load_result(self, digest: str, kind: str, key: str) -> Record:
        return records.read_record(self._get_result_directory(digest, kind, key))

    def list_results(self, digest: str, kind: str) -> dict[str, dict[str, Any]]:
        """Return each readable result's metadata by key, oldest first."""
        metadata = {}
        for directory in list_record_directories(self._get_kind_directory(digest, kind)):
            with suppress(InputError):
                metadata[directory.name] = read_json(directory / ABOUT_FILE)
        return metadata

    def delete_result(self, digest: str, kind: str, key: str) -> None:
        delete_directory(self._get_result_directory(digest, kind, key))

    def check_quota(self, record: Record) -> None:
        """Raise `InputError` if storing `record` would exceed `quota_bytes`."""
        if self.quota_bytes is not None:
            size = sum(array.nbytes for array in record.arrays.values())
            size += sum(table.memory_usage().sum() for table in record.tables.values())
            if records.get_directory_size(self.root) + size > self.quota_bytes:
                raise InputError(
                    f"That does not fit in this workspace's {self.quota_bytes / 1e6:g} MB. "
                    "Delete a dataset or a model to make room."
                )

    def _get_dataset_directory(self, digest: str) -> Path:
        return self.root / "datasets" / validate_key(digest)

    def _require_dataset_directory(self, digest: str) -> Path:
        directory = self._get_dataset_directory(digest)
        if not directory.is_dir():
            raise InputError("That dataset is no longer in the workspace.")
        return directory

    def _get_result_directory(self, digest: str, kind: str, key: str) -> Path:
        return self._get_kind_directory(digest, kind) / validate_key(key)

    def _get_kind_directory(self, digest: str, kind: str) -> Path:
        # A superseded digest reaches its successor's results, never those of the unscreened rows.
        return self._get_dataset_directory(self.resolve_digest(digest)) / validate_key(kind)
