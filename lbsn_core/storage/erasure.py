"""The stored list of erased people, and the sweep that removes them from a workspace.

An erasure creates `PENDING_FILE`, stores the hashes, sweeps, and deletes `PENDING_FILE`. The sweep
needs only the hashes and is idempotent, so whoever opens the workspace next can finish it, and no
id is ever written in clear. Callers hold the workspace's lock.
"""

import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
from pandas.api.types import is_numeric_dtype

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.erasure import REDACTED, ErasedPeople
from lbsn_core.storage import records
from lbsn_core.storage.catalog import Catalog, History, Version
from lbsn_core.storage.dataset_records import build_dataset_record, parse_dataset_record
from lbsn_core.storage.import_reports import REPORT_PATH, load_report, save_report
from lbsn_core.storage.named_store import iterate_item_directories, list_revisions, write_revision
from lbsn_core.storage.upgrade import find_current_digest
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import TEMPORARY_NAME_GLOB, delete_directory, write_atomic
from lbsn_core.utils.json_files import (
    ABOUT_FILE,
    list_record_directories,
    read_json,
    wrap_storage_errors,
    write_json,
)

ERASED_FILE, PENDING_FILE = "erased.json", "erasure-pending"
_HASH_FIELDS = "ids", "addresses", "names"
# How the Data page describes a screening override in a dataset's source.
_OVERRIDE_CLAUSE = re.compile(r"(?:(?<=Corrected: )|(?<=; ))([^;]+?)(?= is (?:shared|one person))")


def load_erased_people(root: Path) -> ErasedPeople:
    """Return the workspace's list, which may be empty. Raise `InputError` if it is unreadable."""
    if not (root / ERASED_FILE).exists():
        return ErasedPeople()
    content = read_json(root / ERASED_FILE)
    with wrap_storage_errors(root):
        hashes = {name: frozenset(content[name]) for name in _HASH_FIELDS}
        return ErasedPeople(content["key"], **hashes)


def start_erasure(root: Path, people: ErasedPeople) -> None:
    """Store `people` as the workspace's list. From then on, the erasure cannot be lost."""
    write_atomic(root / PENDING_FILE, b"")
    hashes = {name: sorted(getattr(people, name)) for name in _HASH_FIELDS}
    write_json(root / ERASED_FILE, {"key": people.key, **hashes})


def finish_erasure(root: Path) -> None:
    """Remove the listed people from everything under `root`, if an erasure is pending."""
    if not (root / PENDING_FILE).exists():
        return
    if people := load_erased_people(root):
        catalog = Catalog(root)
        digests = {version.digest for item in catalog.list_histories() for version in item.versions}
        for directory in (root / "datasets").glob("[!.]*/"):
            if directory.name not in digests:
                _sweep_unlisted_record(directory, people, catalog)
        for digest in sorted(digests):
            _sweep_dataset(root / "datasets" / digest, people, catalog)
        for history in catalog.list_histories():
            versions = [
                replace(v, source=_redact_source(v.source, people)) for v in history.versions
            ]
            if versions != history.versions:
                catalog.save_history(replace(history, versions=versions))
        for directory in (root / "names").glob("[!.]*/"):
            for item_directory in iterate_item_directories(directory):
                _sweep_named_record(item_directory, people)
        delete_directory(root / "downloads")  # Raw public files, which can be fetched again.
        _delete_temporaries(root)
    (root / PENDING_FILE).unlink()


def _sweep_unlisted_record(directory: Path, people: ErasedPeople, catalog: Catalog) -> None:
    """Delete what an interrupted write left, or a superseded record that has one of `people`."""
    successor = find_current_digest(directory)
    if successor not in (None, directory.name):
        with suppress(InputError):
            dataset = parse_dataset_record(records.read_record(directory), directory.name)
            if people.remove_from_dataset(dataset) is dataset:
                _sweep_dataset(directory, people, catalog)
                return
        for history in catalog.list_histories():
            versions = [
                _add_former_digest(version, directory.name)
                if version.digest == successor
                else version
                for version in history.versions
            ]
            if versions != history.versions:
                catalog.save_history(replace(history, versions=versions))
    delete_directory(directory)


def _sweep_dataset(directory: Path, people: ErasedPeople, catalog: Catalog) -> None:
    """Replace the record by one without `people`, and delete its results, if it has any of them."""
    if not directory.is_dir():
        return
    record = records.read_record(directory)
    dataset = parse_dataset_record(record, directory.name)
    rest = people.remove_from_dataset(dataset)
    _sweep_report(directory, people)
    about = {**record.about, "source": _redact_source(record.about["source"], people)}
    if rest is dataset or (rest and rest.digest == directory.name):
        if rest is not dataset:
            about["screening"] = rest.screening.model_dump()
        if about != record.about:
            write_json(directory / ABOUT_FILE, about)
        _sweep_results(directory, people)
        return
    histories = [
        history
        for history in catalog.list_histories()
        if any(version.digest == directory.name for version in history.versions)
    ]
    if rest and histories:
        _store_successor(directory, rest, histories[0], about["source"])
    for history in histories:
        _replace_digest(history, directory.name, rest.digest if rest else None, catalog)
    delete_directory(directory)


def _store_successor(directory: Path, dataset: Dataset, owner: History, source: str) -> None:
    successor = directory.with_name(dataset.digest)
    record = build_dataset_record(dataset, owner.name, source)
    records.write_record(successor, replace(record, about={**record.about, "owner": owner.key}))
    for path in [directory / REPORT_PATH, *list_record_directories(directory / "download")]:
        with suppress(InputError):
            records.write_record(successor / path.relative_to(directory), records.read_record(path))


def _replace_digest(history: History, old: str, new: str | None, catalog: Catalog) -> None:
    """Point the versions with digest `old` to `new`, or drop them if `new` is None."""
    versions = [
        replace(_add_former_digest(item, old), digest=new) if new and item.digest == old else item
        for item in history.versions
        if new or item.digest != old
    ]
    numbers = [version.number for version in versions]
    if not numbers:
        delete_directory(catalog.get_directory(history.key))
        return
    current = history.current if history.current in numbers else numbers[-1]
    catalog.save_history(replace(history, versions=versions, current=current))


def _add_former_digest(version: Version, digest: str) -> Version:
    return replace(version, former_digests=sorted({*version.former_digests, digest}))


def _sweep_report(directory: Path, people: ErasedPeople) -> None:
    try:
        report = load_report(directory)
    except InputError:
        report = None
    if report is None:  # A corrupt report cannot be searched.
        delete_directory(directory / REPORT_PATH)
    elif (rest := people.remove_from_report(report)) is not report:
        save_report(directory, rest)


def _sweep_results(directory: Path, people: ErasedPeople) -> None:
    """Delete the results, such as imported scores, that name a person whom the dataset lacks."""
    for path in list(directory.glob("[!.]*/[!.]*/*.parquet")):
        with suppress(OSError, ValueError):  # A corrupt result is replaced when next needed.
            if path.parent != directory / REPORT_PATH and "user" in pq.read_schema(path).names:
                users = pq.read_table(path, columns=["user"])["user"].to_pandas()
                if not is_numeric_dtype(users) and people.match_ids(users).any():
                    delete_directory(path.parent)


def _sweep_named_record(item_directory: Path, people: ErasedPeople) -> None:
    if revisions := list_revisions(item_directory):
        record = records.read_record(revisions[-1])
        if (rest := people.remove_from_record(record)) is not record or len(revisions) > 1:
            write_revision(item_directory, rest)


def _redact_source(source: str, people: ErasedPeople) -> str:
    return _OVERRIDE_CLAUSE.sub(
        lambda match: REDACTED if people.match_ids([match[1]])[0] else match[1], source
    )


def _delete_temporaries(root: Path) -> None:
    """Delete what killed writers left. Under the lock, no other writer is at work in these."""
    paths = [*root.glob(TEMPORARY_NAME_GLOB), *root.glob(f"jobs/{TEMPORARY_NAME_GLOB}")]
    for name in "datasets", "names":
        paths += (root / name).rglob(TEMPORARY_NAME_GLOB)
    for path in paths:
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
