"""The names of a workspace's datasets, each with its history of versions.

A history is stored in `names/KEY/about.json` from its first change. Until then it is implicit: a
dataset record without an `owner` is version 1 of the name in its own metadata, and its digest is
the key. So a workspace from before versions existed opens without a write.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lbsn_core.storage.records import is_corrupt
from lbsn_core.storage.upgrade import resolve_record
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import (
    ABOUT_FILE,
    list_record_directories,
    read_json,
    wrap_storage_errors,
    write_json,
)
from lbsn_core.utils.settings import validate_key

MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class DatasetEntry:
    """One version of a named dataset.

    Attributes:
        digest: The key of its content and results. Erasure changes it.
        key: The id of the named dataset, which renaming, appending, rollback and erasure keep.
        version: Its number, from 1. A number is never reused.
        current_version: The version that the name stands for.
        parent: The version that was current when it was made.
        created: When it was stored, in ISO 8601.
        changes: Sentences on how it differs from `parent`.
    """

    digest: str
    name: str
    source: str
    key: str = ""
    version: int = 1
    current_version: int = 1
    parent: int | None = None
    created: str = ""
    changes: tuple[str, ...] = ()

    @property
    def is_current(self) -> bool:
        return self.version == self.current_version

    @property
    def label(self) -> str:
        """The name, with the version unless it is the first and current."""
        is_first = self.version == self.current_version == 1
        return self.name if is_first else f"{self.name}, version {self.version}"

    def describe(self) -> str:
        """Return how the version was made."""
        return " ".join(self.changes) or self.source


@dataclass(frozen=True)
class Version:
    """The stored form of a `DatasetEntry`.

    Attributes:
        export: The fingerprint of the appended export, if any.
        former_digests: The digests that it had before erasures, which links may still hold.
    """

    number: int
    digest: str
    source: str
    created: str
    parent: int | None = None
    changes: list[str] = field(default_factory=list)
    export: str | None = None
    former_digests: list[str] = field(default_factory=list)

    def has_digest(self, digest: str) -> bool:
        return digest == self.digest or digest in self.former_digests


@dataclass(frozen=True)
class History:
    """A named dataset. `versions` ascend by number, and `last_number` is the highest ever used."""

    key: str
    name: str
    versions: list[Version]
    current: int = 1
    last_number: int = 1

    def get_entry(self, number: int | None = None) -> DatasetEntry:
        """Return version `number`, or the current one. Raise `InputError` if there is none."""
        number = self.current if number is None else number
        for version in self.versions:
            if version.number == number:
                return DatasetEntry(
                    digest=version.digest,
                    name=self.name,
                    source=version.source,
                    key=self.key,
                    version=number,
                    current_version=self.current,
                    parent=version.parent,
                    created=version.created,
                    changes=tuple(version.changes),
                )
        numbers = ", ".join(str(version.number) for version in self.versions)
        raise InputError(f"{self.name!r} has no version {number}. Its versions are {numbers}.")

    def list_entries(self) -> list[DatasetEntry]:
        return [self.get_entry(version.number) for version in self.versions]

    def list_lineage(self) -> list[Version]:
        """Return the current version and its ancestors, newest first."""
        versions = {version.number: version for version in self.versions}
        lineage, number = list[Version](), self.current
        while number in versions:
            lineage.append(versions[number])
            number = versions[number].parent or 0
        return lineage

    def add_version(self, digest: str, source: str, **details: Any) -> History:
        """Return a copy whose current version is a new one. `details` are `Version` fields."""
        number, parent = self.last_number + 1, self.current or None
        version = Version(
            number, digest, source, _format_time(datetime.now(UTC)), parent, **details
        )
        return replace(self, versions=[*self.versions, version], current=number, last_number=number)


class Catalog:
    """The histories of the workspace at `root`. Writers must hold the workspace's lock."""

    def __init__(self, root: Path) -> None:
        self._names_directory, self._datasets_directory = root / "names", root / "datasets"

    def get_directory(self, key: str) -> Path:
        return self._names_directory / validate_key(key)

    def list_histories(self) -> list[History]:
        """Return every history, least recently changed first.

        If a stored history is unreadable, each of its versions is listed as a dataset of its own.
        """
        # Records are listed first, so that a concurrent append shows either whole or not at all.
        parent = self._datasets_directory
        digests = {resolve_record(directory) for directory in list_record_directories(parent)}
        histories, unreadable_keys = {}, set[str]()
        for directory in list_record_directories(self._names_directory):
            try:
                histories[directory] = _read_history(directory)
            except InputError:
                unreadable_keys.add(directory.name)
        keys = {history.key for history in histories.values()}
        listed = {version.digest for item in histories.values() for version in item.versions}
        for digest in sorted(digests - keys):
            about = {"name": f"Unreadable dataset {digest[:6]}", "source": ""}
            try:
                about |= read_json(parent / digest / ABOUT_FILE)
            except InputError:
                if digest in listed:
                    continue
            if "owner" not in about or about["owner"] in unreadable_keys:
                created = datetime.fromtimestamp(_get_modified_ns(parent / digest) / 1e9, UTC)
                version = Version(1, digest, about["source"], _format_time(created))
                histories[parent / digest] = History(digest, about["name"], [version])
        return [histories[directory] for directory in sorted(histories, key=_get_modified_ns)]

    def get_history(self, key: str) -> History:
        """Return the history with `key`. Raise `InputError` if it was deleted."""
        for history in self.list_histories():
            if history.key == key:
                return history
        raise InputError("That dataset is no longer in the workspace.")

    def find_history(self, name: str) -> History:
        """Return the history with `name`, in any letter case, or with that key or digest.

        Raises `InputError` if there is none, or several.
        """
        histories, name = self.list_histories(), " ".join(name.split())
        matches = (
            [item for item in histories if item.name == name]
            or [item for item in histories if item.name.casefold() == name.casefold()]
            or [item for item in histories if item.key == name]
            or [item for item in histories if item.get_entry().digest == name]
        )
        if len(matches) > 1:
            raise InputError(
                f"{len(matches)} datasets are named {name!r}. Rename one, or give its key in place "
                f"of the name: {', '.join(item.key for item in matches)}."
            )
        if not matches:
            names = ", ".join(repr(item.name) for item in histories) or "no dataset yet"
            raise InputError(f"No dataset is named {name!r}. The workspace holds {names}.")
        return matches[0]

    def save_history(self, history: History) -> None:
        """Replace the stored history atomically. This is the commit point of every change."""
        path = self.get_directory(history.key) / ABOUT_FILE
        if path.exists() and not is_corrupt(lambda: read_json(path)):
            read_json(path)  # Raises on a newer format, which must never be overwritten.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, asdict(history))


def validate_name(name: str) -> str:
    """Return `name` with single spaces. Raise `InputError` if it is empty or too long."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"A dataset's name must have 1 to {MAX_NAME_LENGTH} characters.")
    return name


def _read_history(directory: Path) -> History:
    about = read_json(directory / ABOUT_FILE)
    with wrap_storage_errors(directory):
        versions = [Version(**item) for item in about.pop("versions")]
        history = History(**about, versions=versions)
        history.get_entry()
    return history


def _get_modified_ns(directory: Path) -> int:
    with suppress(FileNotFoundError):
        return (directory / ABOUT_FILE).stat().st_mtime_ns
    return 0


def _format_time(time: datetime) -> str:
    return time.isoformat(timespec="seconds")
