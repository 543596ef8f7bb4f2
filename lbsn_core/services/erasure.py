"""Erasure of people from a whole workspace."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from lbsn_core.data.erasure import ErasedPeople, select_addresses
from lbsn_core.data.merging import Export
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.suppression import match_users
from lbsn_core.io.lists import read_list
from lbsn_core.services.erasure_summary import Erasure, VersionErasure
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.services.suppression import load_entries, update_entries
from lbsn_core.storage import records
from lbsn_core.storage.erasure import finish_erasure, start_erasure
from lbsn_core.storage.named_store import iterate_item_directories, list_revisions
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import ABOUT_FILE

_SOURCE_KINDS = "import", "download"


def preview_erasure(workspace: Workspace, entries: Iterable[str]) -> Erasure:
    """Return what `erase_people` would remove, changing nothing."""
    with workspace.lock():
        return _plan_erasure(WorkspaceJobs(workspace), entries)[0]


def erase_people(workspace: Workspace, entries: Iterable[str]) -> Erasure:
    """Remove people from everything in `workspace`, and keep them out of later imports.

    Args:
        entries: Exact user ids, or email addresses, each of which stands for every user who has it.

    Raises:
        InputError: `entries` is empty, or a stored dataset or record is unreadable, and so cannot
            be searched. Nothing is changed.
    """
    jobs = WorkspaceJobs(workspace)
    with workspace.lock():
        erasure, people = _plan_erasure(jobs, entries)
        for version in erasure.versions:
            if version.shared_addresses and version.entry.is_current:
                _suppress_by_id(workspace, version.entry, people)
        # Before the commit point, because the sweep that resumes an erasure cannot stop a job.
        for key in erasure.job_keys:
            jobs.dismiss(key)
        start_erasure(workspace.root, people)
        finish_erasure(workspace.root)
        for version in erasure.versions:  # Submitted meanwhile.
            jobs.dismiss_all(version.entry.digest)
    return erasure


def erase(
    users: str | Iterable[str] = (),
    *,
    user_list: Path | str | None = None,
    dry_run: bool = False,
    workspace: Path | str | None = None,
) -> Erasure:
    """Remove people from every dataset, version, result and record of a workspace, for good.

    Args:
        users: One or more user ids or email addresses.
        user_list: A file of them.
        dry_run: Whether only to return what would be removed.
        workspace: The workspace's directory; by default, the dashboard's.

    Raises:
        InputError: Nobody is named, or something stored is unreadable.
    """
    entries = read_erasure_request(users, user_list)
    return (preview_erasure if dry_run else erase_people)(Workspace(workspace), entries)


def read_erasure_request(users: str | Iterable[str], user_list: Path | str | None) -> list[str]:
    """Return `users`, then the ids and email addresses in the file `user_list`."""
    listed = read_list(user_list, "user", "contact") if user_list else ()
    return [*map(str, convert_to_tuple(users)), *listed]


def _plan_erasure(jobs: WorkspaceJobs, entries: Iterable[str]) -> tuple[Erasure, ErasedPeople]:
    """Return what is to be removed, and the workspace's list with the people added."""
    workspace = jobs.workspace
    given = list(dict.fromkeys(filter(None, map(str.strip, entries))))
    if not given:
        raise InputError("Name at least one user to erase.")
    versions = workspace.list_versions()
    tables = [_load_rows(workspace, digest).users for digest in {item.digest for item in versions}]
    erasure, people = _identify_people(given, tables, workspace.load_erased_people())

    for entry in versions:
        dataset, report = (
            workspace.load_dataset(entry.digest),
            workspace.load_import_report(entry.digest),
        )
        erasure.report_count += bool(report and people.remove_from_report(report) is not report)
        rest = people.remove_from_dataset(dataset)
        if rest is dataset or (rest and rest.digest == dataset.digest):
            continue
        rows = restore_quarantined_rows(dataset)
        is_erased = people.match_ids(rows.users.index)
        results = (workspace.root / "datasets" / entry.digest).glob(f"*/[!.]*/{ABOUT_FILE}")
        version = VersionErasure(
            entry,
            users=int(is_erased.sum()),
            checkins=int(is_erased[rows.checkins["user"]].sum()),
            ties=max(len(dataset.ties) - (len(rest.ties) if rest else 0), 0),
            shared_addresses=len(_list_address_sharers(rows.users, people)),
            results=sum(path.parts[-3] not in _SOURCE_KINDS for path in results),
            is_deleted=rest is None,
        )
        erasure.versions.append(version)
    erasure.record_rows = _count_record_rows(workspace, people)
    erasure.job_keys = _list_affected_jobs(jobs, erasure, people)
    return erasure, people


def _load_rows(workspace: Workspace, digest: str) -> Export:
    return Export.from_dataset(workspace.load_dataset(digest), workspace.load_import_report(digest))


def _identify_people(
    given: list[str], user_tables: list[pd.DataFrame], people: ErasedPeople
) -> tuple[Erasure, ErasedPeople]:
    """Resolve `given` to ids, and add them to `people` with every address and name they had."""
    emails = [entry for entry in given if "@" in entry]
    # Suppression matches loosely. Erasure cannot be undone, so only an email address is resolved.
    matches = [match_users(users, emails) for users in user_tables]
    ids = {*given}.union(
        *(users.index[m[0]] for users, m in zip(user_tables, matches, strict=True))
    )
    requested, found = ErasedPeople().add(ids), set[str]()
    people = people.add(ids, emails)
    for users in user_tables:
        rows = users[requested.match_ids(users.index)]
        addresses = [item for cells in select_addresses(rows).values() for item in cells.dropna()]
        people = people.add(
            (), addresses, filter(str.strip, rows.get("name", pd.Series()).dropna())
        )
        found.update(rows.index)
    is_known = ErasedPeople().add(found).match_ids(given)
    unknown_emails = set(emails).intersection(*(unknown for _, unknown in matches))
    unknown = [
        entry
        for entry, known in zip(given, is_known, strict=True)
        if not known and (entry not in emails or entry in unknown_emails)
    ]
    return Erasure(sorted(found), unknown), people


def _list_address_sharers(users: pd.DataFrame, people: ErasedPeople) -> set[str]:
    others = users[~people.match_ids(users.index)]
    columns = select_addresses(others).values()
    return {user_id for cells in columns for user_id in cells.index[people.match_addresses(cells)]}


def _suppress_by_id(workspace: Workspace, entry: DatasetEntry, people: ErasedPeople) -> None:
    """List by id the users who are suppressed through an address that is about to be erased."""
    users = _load_rows(workspace, entry.digest).users
    is_listed, _ = match_users(users, load_entries(workspace, entry.key))
    if ids := _list_address_sharers(users[is_listed], people):
        update_entries(workspace, entry.key, sorted(ids))


def _count_record_rows(workspace: Workspace, people: ErasedPeople) -> dict[str, int]:
    counts: dict[str, int] = {}
    for directory in (workspace.root / "names").glob("[!.]*/"):
        for item_directory in iterate_item_directories(directory):
            for record in map(records.read_record, list_revisions(item_directory)[-1:]):
                rest, kind = people.remove_from_record(record), item_directory.parent.name
                if count := sum(map(len, record.tables.values())) - sum(
                    map(len, rest.tables.values())
                ):
                    counts[kind] = counts.get(kind, 0) + count
    return counts


def _list_affected_jobs(jobs: WorkspaceJobs, erasure: Erasure, people: ErasedPeople) -> list[str]:
    """Return every job but those on an unaffected dataset that mention none of `people`."""
    unaffected = {entry.digest for entry in jobs.workspace.list_versions()}
    unaffected -= {version.entry.digest for version in erasure.versions}
    keys = []
    for directory in jobs.directory.glob("[!.]*/"):
        status, texts = jobs.get_status(directory.name), []
        for path in directory.glob("[!.]*.*"):
            with suppress(OSError, ValueError):
                text = path.read_text(errors="replace")
                texts += _list_strings(json.loads(text)) if path.suffix == ".json" else [text]
        if not status or status.dataset not in unaffected or people.match_texts(texts).any():
            keys.append(directory.name)
    return keys


def _list_strings(value: object) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _list_strings(item)]
    return [value] if isinstance(value, str) else []
