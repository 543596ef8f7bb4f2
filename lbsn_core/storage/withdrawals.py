"""The users who refused contact in any version of a named dataset.

The record belongs to the name, so it also applies to earlier versions and after a rollback.
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lbsn_core.storage.named_store import NamedStore
from lbsn_core.utils.record import Record

_KIND, _ITEM = "withdrawal", "list"


def load_withdrawals(store: NamedStore) -> set[str]:
    """Return the user ids. Raise `InputError` if the record is unreadable."""
    record = store.load(_KIND, _ITEM)
    return set(record.tables["users"]["user"].tolist()) if record else set()


def update_withdrawals(
    store: NamedStore, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> None:
    """Add and remove user ids. Nothing is written if the record would not change."""
    with store.lock():
        stored = load_withdrawals(store)
        if (updated := stored.union(add).difference(remove)) != stored:
            table = pd.DataFrame({"user": sorted(updated)}, dtype="str")
            store.save(_KIND, _ITEM, Record({}, {"users": table}))


def list_withdrawal_revisions(root: Path) -> tuple[str, ...]:
    """Return a cache key that changes with the withdrawals of any name in the workspace `root`."""
    paths = root.glob(f"names/[!.]*/{_KIND}/[!.]*/[0-9]*/")
    return tuple(sorted(f"{path.parts[-4]}/{path.name}" for path in paths))
