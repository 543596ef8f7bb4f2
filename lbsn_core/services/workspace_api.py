"""The workspace that the `lbsn` package exports. Its names and parameters are stable."""

from pathlib import Path

import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.links import LinksSettings
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.services.datasets import find_named_version, save_dataset
from lbsn_core.services.experiment_files import ExperimentResult
from lbsn_core.services.runs import RunRepository
from lbsn_core.storage import workspace as storage
from lbsn_core.utils.errors import InputError

_SETTINGS_CLASSES = ComparisonSettings, LinksSettings, SweepSettings
_RESULT_CLASSES: dict[str, type[ExperimentResult]] = {
    ComparisonSettings.command: ComparisonResult,
    LinksSettings.command: LinksResult,
    SweepSettings.command: SweepResult,
}


class Workspace:
    """The named datasets and stored runs that the dashboard and the command line share.

    It is path-like, so any function's `workspace` parameter takes it. A dataset's `name` is "NAME"
    or "NAME@VERSION", and an unknown one raises `InputError`.

    Args:
        root: A directory, created if necessary. The default is the dashboard's.
    """

    def __init__(self, root: Path | str | None = None) -> None:
        self._storage = storage.Workspace(root)
        self.root = self._storage.root

    def __fspath__(self) -> str:
        return str(self.root)

    def __repr__(self) -> str:
        return f"Workspace({str(self.root)!r})"

    def list_datasets(self) -> pd.DataFrame:
        """Return the `name`, current `version`, `source` and `digest` of each dataset."""
        columns = ["name", "version", "source", "digest"]
        return pd.DataFrame(map(vars, self._storage.list_datasets()), columns=columns)

    def open_dataset(self, name: str) -> Dataset:
        return self._storage.load_dataset(find_named_version(self._storage, name).digest)

    def save_dataset(self, dataset: Dataset, name: str) -> None:
        """Store `dataset` under a new `name`, or as the next version of an existing one."""
        save_dataset(self._storage, dataset, name, "Saved from Python")

    def list_runs(self, name: str) -> pd.DataFrame:
        """Return the `key`, `command`, `title` and `ended` time of finished runs, newest first."""
        repository = self._open_repository(name)
        runs = [run for cls in _SETTINGS_CLASSES for run in repository.list_runs(cls) if run.ended]
        runs.sort(key=lambda run: -(run.ended or 0))
        table = pd.DataFrame(map(vars, runs), columns=["key", "command", "title", "ended"])
        return table.assign(ended=pd.to_datetime(table["ended"], unit="s", utc=True).dt.floor("s"))

    def open_run(self, name: str, key: str) -> ExperimentResult:
        """Return a run's result, as `evaluate`, `links` or `sweep` returned it.

        `key` is from `list_runs`, or the `run` in a page's URL. Raises `InputError` if unknown.
        """
        repository = self._open_repository(name)
        for command, result_class in _RESULT_CLASSES.items():
            if repository.has_run(command, key):
                return result_class(repository.load_run(command, key))
        raise InputError(f"The dataset {name!r} has no finished run {key!r}.", parameter="key")

    def _open_repository(self, name: str) -> RunRepository:
        return RunRepository(self._storage, find_named_version(self._storage, name).digest)
