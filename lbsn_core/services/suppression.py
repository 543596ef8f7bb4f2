"""The suppression list of a named dataset: ids and addresses that are never listed for contact."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.io.lists import read_list
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.storage.withdrawals import load_withdrawals
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record

MAX_ENTRIES = 2_000_000
_KIND, _ITEM = "suppression", "list"


def collect_exclusions(entries: str | Iterable[str], path: Path | str | None) -> list[str]:
    """Return `entries`, then the user ids and addresses in the file `path`, if that is given."""
    return [*convert_to_tuple(entries), *(read_list(path, "user", "contact") if path else ())]


def load_entries(workspace: Workspace, key: str) -> tuple[str, ...]:
    """Return the entries of the named dataset `key`, oldest first.

    Raises `InputError` if the stored list is unreadable, so that nobody on it is contacted.
    """
    record = workspace.get_named_store(key).load(_KIND, _ITEM)
    return tuple(record.tables["entries"]["contact"]) if record else ()


def load_blocked_entries(workspace: Workspace, key: str) -> tuple[str, ...]:
    """Return `load_entries` and the withdrawals of consent, which data read from files lacks."""
    return *load_entries(workspace, key), *load_withdrawals(workspace.get_named_store(key))


def get_revision(workspace: Workspace, key: str) -> str | None:
    """Return a token that changes with the list, without loading it, or None if there is none."""
    return workspace.get_named_store(key).list(_KIND).get(_ITEM, {}).get("revision")


def update_entries(
    workspace: Workspace, key: str, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> tuple[str, ...]:
    """Add and remove entries, and return the list. Entries that match no user are kept.

    Raises `InputError` if the list would exceed `MAX_ENTRIES`.
    """
    store, removed = workspace.get_named_store(key), {"", *map(str.strip, remove)}
    with store.lock():
        merged = dict.fromkeys([*load_entries(workspace, key), *map(str.strip, add)])
        entries = tuple(entry for entry in merged if entry not in removed)
        if len(entries) > MAX_ENTRIES:
            raise InputError(f"A suppression list holds at most {MAX_ENTRIES:,} entries.")
        table = pd.DataFrame({"contact": entries}, dtype="str")
        store.save(_KIND, _ITEM, Record({"revision": secrets.token_hex(8)}, {"entries": table}))
    return entries


def suppress(
    name: str,
    *,
    add: str | Iterable[str] = (),
    add_list: Path | str | None = None,
    remove: str | Iterable[str] = (),
    workspace: Path | str | None = None,
) -> pd.DataFrame:
    """Change the suppression list of the dataset `name`, and return it.

    Args:
        add, remove: One or more user ids, email addresses or phone numbers.
        add_list: A file of them.
        workspace: The directory that holds the dataset; by default, the dashboard's.

    Returns:
        The columns `contact` (each entry) and `known` (whether it matches a user).
        `attrs["summary"]` says how many people are left out.

    Raises:
        InputError: The dataset is unknown, the file is unreadable, or an entry to remove is absent.
    """
    store = Workspace(workspace)
    entry, removed = store.find_dataset(name.removeprefix("workspace:")), convert_to_tuple(remove)
    added = collect_exclusions(add, add_list)
    entries = load_entries(store, entry.key)
    if absent := set(removed) - set(entries):
        raise InputError(f"{min(absent)!r} is not on the suppression list.")
    if added or removed:
        entries = update_entries(store, entry.key, added, removed)
    suppression = find_suppressed_users(store.load_dataset(entry.digest), entries)
    table = pd.DataFrame({"contact": entries}, dtype="str")
    table["known"] = ~table["contact"].isin(suppression.unknown_entries)
    table.attrs["summary"] = suppression.describe()
    return table
