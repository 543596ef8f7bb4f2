"""The API's functions on named datasets, which the commands of the same names also call."""

from pathlib import Path
from typing import Any

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.report import ImportReport
from lbsn_core.io.reading import Sources, read_with_report
from lbsn_core.services.versions import AppendResult, append_export, roll_back_dataset
from lbsn_core.storage.import_reports import create_empty_report
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError


def append(
    name: str,
    checkins: Sources | Dataset | None = None,
    friends: Sources | None = None,
    venues: Sources | None = None,
    users: Sources | None = None,
    *,
    workspace: Path | str | None = None,
    **options: Any,
) -> AppendResult:
    """Add an export to the dataset `name`, as a new version. Rows that it already has count once.

    Args:
        checkins, friends, venues, users: As for `read`. Any one of them is enough. `checkins`
            may instead be a whole `Dataset`, without the others.
        workspace: The directory that holds the dataset; by default, the dashboard's.
        **options: Those of `read`, except `infer_ties`. Ties are one-way if the dataset's are.

    Raises:
        InputError: The dataset is unknown, or the export is unreadable or does not fit it.
    """
    if all(source is None for source in (checkins, friends, venues, users)):
        raise InputError("Give a file of check-ins, friendships, venues or users to append.")
    if isinstance(checkins, Dataset) and (
        options or any(item is not None for item in (friends, venues, users))
    ):
        raise InputError("A Dataset is already read, so it takes no other tables or options.")
    if options.get("infer_ties"):
        raise InputError(
            "Appending keeps the dataset's own rule for inferring ties, if it has one."
        )
    store = Workspace(workspace)
    entry = store.find_dataset(name.removeprefix("workspace:"))

    def read_export(stand_in: pd.DataFrame | None, directed: bool) -> tuple[Dataset, ImportReport]:
        if isinstance(checkins, Dataset):
            return checkins, create_empty_report()
        source = stand_in if checkins is None else checkins
        reading: dict[str, Any] = {
            **options,
            "directed": directed or options.get("directed", False),
        }
        return read_with_report(source, friends, venues, users, **reading)

    return append_export(store, entry.key, read_export, has_checkins=checkins is not None)


def rollback(
    name: str, version: int | None = None, *, workspace: Path | str | None = None
) -> DatasetEntry:
    """Move the name to `version`, or else to the version before, and return its entry.

    Withdrawals of consent still apply. Raises `InputError` if there is no such version.
    """
    store = Workspace(workspace)
    return roll_back_dataset(store, store.find_dataset(name).key, version)


def versions(name: str | None = None, *, workspace: Path | str | None = None) -> pd.DataFrame:
    """Return a row for each version of the dataset `name`, or of every dataset.

    The columns are `name`, `key`, `version`, `current`, `created` (UTC) and `changes`.
    """
    store = Workspace(workspace)
    entries = store.list_versions(None if name is None else store.find_dataset(name).key)
    rows = [
        (item.name, item.key, item.version, item.is_current, item.created, item.describe())
        for item in entries
    ]
    return pd.DataFrame(rows, columns=["name", "key", "version", "current", "created", "changes"])
