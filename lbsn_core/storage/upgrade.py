"""Screening of datasets that were stored before screening existed.

Such a record has no `screening` in its metadata, and gains a marker file once it is screened. If
rows must be quarantined, the screened dataset has another digest, so it is stored as a new record
that supersedes the old one. The old record stays on disk with its results, which are valid again
if the user overrides every finding.
"""

import os
from contextlib import suppress
from pathlib import Path

from lbsn_core.data.screening import Overrides, rescreen_dataset
from lbsn_core.storage import records
from lbsn_core.storage.dataset_records import build_dataset_record, parse_dataset_record
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import ABOUT_FILE, list_record_directories, read_json, write_json
from lbsn_core.utils.settings import validate_key

_MARKER_FILE = "screened.json"
# The kinds of result that describe the source files, and so hold for the screened dataset too.
_SOURCE_KINDS = "import", "download"


def upgrade_record(directory: Path) -> str:
    """Screen the dataset in `directory` unless that is done, and return its current digest.

    Raises `InputError` if the record is unreadable, and `OSError` if a new one cannot be written.
    """
    if digest := find_current_digest(directory):
        return digest
    record = records.read_record(directory)
    stored = parse_dataset_record(record, directory.name)
    dataset = rescreen_dataset(stored, Overrides(), is_new=True)
    digest = dataset.digest if dataset.quarantine else directory.name
    successor = directory.with_name(digest)
    if not successor.is_dir():
        name, source = record.about["name"], record.about["source"]
        records.write_record(successor, build_dataset_record(dataset, name, source))
        listed_at = (directory / ABOUT_FILE).stat().st_mtime_ns
        os.utime(successor / ABOUT_FILE, ns=(listed_at, listed_at))  # Keeps the list's order.
    if dataset.quarantine:
        _copy_source_results(directory, successor)
    with suppress(OSError):  # Without the marker, it is only screened again.
        write_json(directory / _MARKER_FILE, {"digest": digest})
    return digest


def resolve_record(directory: Path) -> str:
    """Return the result of `upgrade_record`, or the record's own digest if that fails."""
    # Loading reports these errors. Listing and deletion must work despite them.
    with suppress(InputError, KeyError, OSError):
        return upgrade_record(directory)
    return directory.name


def find_current_digest(directory: Path) -> str | None:
    """Return the digest of the record or of its successor, or None if it needs `upgrade_record`."""
    with suppress(InputError, KeyError):
        if "screening" in read_json(directory / ABOUT_FILE):
            return directory.name
        digest = validate_key(read_json(directory / _MARKER_FILE)["digest"])
        return digest if directory.with_name(digest).is_dir() else None
    return None


def _copy_source_results(directory: Path, successor: Path) -> None:
    for kind in _SOURCE_KINDS:
        for result in list_record_directories(directory / kind):
            with suppress(InputError):
                records.write_record(successor / kind / result.name, records.read_record(result))
