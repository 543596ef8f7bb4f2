"""Records that belong to a named dataset rather than to one version, such as campaigns."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbsn_core.storage import records
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import delete_directory
from lbsn_core.utils.json_files import ABOUT_FILE, read_json
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import compute_key, validate_key

if TYPE_CHECKING:
    from lbsn_core.storage.workspace import Workspace

_ITEM_FIELD = "stored_item"


class NamedStore:
    """The replaceable records of the named dataset `key`, by a `kind` and then by any `item` text.

    Anything about a person must be in a table row with a `user` or `contact` column, where erasure
    finds it. A directory cannot be replaced atomically, so each save adds a numbered revision and
    then deletes the earlier ones.
    """

    def __init__(self, workspace: Workspace, key: str) -> None:
        self._workspace, self._key = workspace, key
        self._directory = workspace.catalog.get_directory(key)

    def lock(self) -> AbstractContextManager[object]:
        """Return the workspace's reentrant lock, for a load and a save that must not interleave."""
        return self._workspace.lock()

    def save(self, kind: str, item: str, record: Record) -> None:
        """Store `record`, replacing any earlier one atomically. Erased people's rows are dropped.

        Raises `InputError` if the dataset was deleted, or over the workspace's quota.
        """
        with self.lock():
            history = self._workspace.catalog.get_history(self._key)
            self._workspace.check_quota(record)
            if not (self._directory / ABOUT_FILE).exists():
                self._workspace.catalog.save_history(history)
            record = self._workspace.load_erased_people().remove_from_record(record)
            record = replace(record, about={**record.about, _ITEM_FIELD: item})
            write_revision(self._get_item_directory(kind, item), record)

    def load(self, kind: str, item: str) -> Record | None:
        """Return the record, or None if there is none. Raise `InputError` if it is unreadable."""
        record = self._read_latest(self._get_item_directory(kind, item), records.read_record)
        return record and replace(record, about=_omit_item(dict(record.about)))

    def list(self, kind: str) -> dict[str, dict[str, Any]]:
        """Return each readable record's metadata by item, least recently saved first."""
        metadata = {}
        directories = (self._directory / validate_key(kind)).glob("[!.]*")
        for directory in sorted(directories, key=lambda path: path.stat().st_mtime_ns):
            with suppress(InputError):
                if about := self._read_latest(directory, lambda path: read_json(path / ABOUT_FILE)):
                    metadata[about[_ITEM_FIELD]] = _omit_item(about)
        return metadata

    def delete(self, kind: str, item: str) -> None:
        with self.lock():
            delete_directory(self._get_item_directory(kind, item))

    def _get_item_directory(self, kind: str, item: str) -> Path:
        return self._directory / validate_key(kind) / compute_key(item)

    def _read_latest[T](self, directory: Path, read: Callable[[Path], T]) -> T | None:
        # Only a read that races with a save waits for the lock.
        if not directory.is_dir():
            return None
        with suppress(InputError, IndexError):
            return read(list_revisions(directory)[-1])
        with self.lock():
            revisions = list_revisions(directory)
            return read(revisions[-1]) if revisions else None


def iterate_item_directories(name_directory: Path) -> Iterator[Path]:
    """Yield the directory of each record of a name. Its parent's name is the record's kind."""
    yield from sorted(name_directory.glob("[!.]*/[!.]*/"))


def list_revisions(item_directory: Path) -> list[Path]:
    """Return the record directories of an item, oldest first."""
    return sorted(item_directory.glob("[0-9]*/"), key=lambda path: int(path.name))


def write_revision(item_directory: Path, record: Record) -> None:
    """Store `record` as the item's only revision."""
    earlier = list_revisions(item_directory)
    number = int(earlier[-1].name) + 1 if earlier else 1
    records.write_record(item_directory / str(number), record)
    for directory in earlier:
        delete_directory(directory)


def _omit_item(about: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in about.items() if name != _ITEM_FIELD}
