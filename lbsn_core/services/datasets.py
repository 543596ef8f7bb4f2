"""Adding datasets to a workspace, and deleting them."""

from pathlib import Path

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.report import ImportReport
from lbsn_core.io.sample import SAMPLE_NAME, SAMPLE_SOURCE
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage.catalog import validate_name
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError

AUTOMATIC_NAME = "Command line "


def open_workspace_with(dataset: Dataset, root: Path | str | None) -> Workspace | None:
    """Return the workspace at `root` with `dataset` stored in it, or None if `root` is None.

    Raises `InputError` if `dataset` has someone who was erased from that workspace.
    """
    if root is None:
        return None
    workspace = Workspace(root)
    name = AUTOMATIC_NAME + dataset.digest[:6]
    if workspace.add_dataset(dataset, name, "Read by the lbsn command").digest != dataset.digest:
        raise InputError(
            "This dataset has someone who was erased from the workspace, so its results cannot be "
            "stored there. Save it in the workspace under a name, and use that dataset."
        )
    return workspace


def store_dataset(
    workspace: Workspace,
    dataset: Dataset,
    name: str,
    source: str,
    report: ImportReport | None = None,
    max_datasets: int | None = None,
) -> tuple[DatasetEntry, bool]:
    """Return the dataset's entry, and whether it is new. Raise `InputError` over `max_datasets`."""
    with workspace.lock():
        keys = {entry.key for entry in workspace.list_datasets()}
        if (
            max_datasets
            and len(keys) >= max_datasets
            and not workspace.find_version(dataset.digest)
        ):
            raise InputError(f"A temporary workspace holds {max_datasets} datasets. Delete one.")
        entry = workspace.add_dataset(dataset, name, source, report)
    return entry, entry.key not in keys


def store_sample(workspace: Workspace, sample: Dataset) -> DatasetEntry:
    """Store `sample` unless it is there, and return the current version of its name.

    The sample of an earlier release stays, as an earlier version.
    """

    def find_outdated_key() -> str | None:
        histories = workspace.catalog.list_histories()
        history = next(
            (item for item in histories if item.versions[0].source == SAMPLE_SOURCE), None
        )
        is_outdated = history and not any(
            item.has_digest(sample.digest) for item in history.versions
        )
        return history.key if history and is_outdated else None

    if find_outdated_key():
        with workspace.lock():
            if key := find_outdated_key():
                workspace.add_version(key, sample, SAMPLE_SOURCE, changes=["Updated the sample."])
    entry = workspace.add_dataset(sample, SAMPLE_NAME, SAMPLE_SOURCE)
    return entry if entry.is_current else workspace.catalog.get_history(entry.key).get_entry()


def save_dataset(
    workspace: Workspace,
    dataset: Dataset,
    name: str,
    source: str,
    report: ImportReport | None = None,
) -> DatasetEntry:
    """Make `name` stand for `dataset`: as a new name, or as the next version of an existing one.

    Raises `InputError` if `name` is invalid, or if several datasets have it.
    """
    name = validate_name(name)
    with workspace.lock():
        dataset, report = workspace.remove_erased(dataset, report)
        stored = workspace.find_version(dataset.digest)
        if any(entry.name == name for entry in workspace.list_datasets()):
            entry = workspace.find_dataset(name)
            if not (stored and stored.digest == entry.digest):
                changes = ["Replaced the data."]
                return workspace.add_version(entry.key, dataset, source, report, changes=changes)
        elif stored and stored.is_current and stored.name.startswith(AUTOMATIC_NAME):
            workspace.rename_dataset(stored.key, name)
        elif stored:
            return workspace.add_version(None, dataset, source, report, name=name)
        else:
            return workspace.add_dataset(dataset, name, source, report)
        workspace.add_dataset(dataset, name, source, report)
        return workspace.find_dataset(name)


def find_named_version(workspace: Workspace, reference: str) -> DatasetEntry:
    """Return the entry for "NAME" or "NAME@VERSION". Raise `InputError` if there is none."""
    name, _, version = reference.rpartition("@")
    is_whole_name = any(entry.name == reference for entry in workspace.list_datasets())
    if name and version.isdecimal() and not is_whole_name:
        return workspace.find_dataset(name, int(version))
    return workspace.find_dataset(reference)


def delete_dataset(jobs: WorkspaceJobs, key: str) -> None:
    """Delete a named dataset with its versions, jobs, results and records."""
    entries = jobs.workspace.list_versions()
    kept_digests = {entry.digest for entry in entries if entry.key != key}
    for digest in {entry.digest for entry in entries} - kept_digests:
        jobs.dismiss_all(digest)
    jobs.workspace.delete_dataset(key)
