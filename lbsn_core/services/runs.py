"""The runs and trials of experiments on one stored dataset."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.trials import Trial
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record

TRIALS = "trials"


@dataclass(frozen=True)
class StoredRun:
    """`ended` is a Unix time, or None if unfinished. `settings` is None if it cannot be rerun."""

    command: str
    key: str
    title: str
    ended: float | None
    settings: ExperimentSettings | None


@dataclass(frozen=True)
class RunRepository:
    """Stores runs for the dataset `digest`, and is the `TrialCache` of their trials."""

    workspace: Workspace
    digest: str

    def has_run(self, command: str, key: str) -> bool:
        return self.workspace.has_result(self.digest, command, key)

    def load_run(self, command: str, key: str) -> Record:
        return self.workspace.load_result(self.digest, command, key)

    def save_run(self, settings: ExperimentSettings, record: Record) -> None:
        self.workspace.save_result(self.digest, settings.command, settings.key, record)

    def save_plan(self, settings: ExperimentSettings) -> None:
        """Store the settings of a started run, so that it is listed and can be resumed."""
        record = Record(settings.describe(self.digest))
        self.workspace.save_result(self.digest, f"{settings.command}-plans", settings.key, record)

    def list_runs(self, settings_class: type[ExperimentSettings]) -> list[StoredRun]:
        """Return the unfinished runs that can be resumed, then the finished ones, newest first."""
        command, runs = settings_class.command, []
        finished = self.workspace.list_results(self.digest, command)
        planned = self.workspace.list_results(self.digest, f"{command}-plans")
        for key, about in reversed((finished | planned).items()):
            settings = None
            with suppress(InputError):  # An upgrade may have changed a method's parameters.
                settings = settings_class.parse_settings(about["settings"])
            if key in finished or (settings and settings.key == key):
                ended = finished.get(key, {}).get("ended")
                runs.append(StoredRun(command, key, about["title"], ended, settings))
        return runs

    def delete_run(self, run: StoredRun) -> None:
        """Delete `run`, and its trials unless another run of the same command uses them."""
        for kind in (run.command, f"{run.command}-plans"):
            self.workspace.delete_result(self.digest, kind, run.key)
        if run.settings:
            others = [other.settings for other in self.list_runs(type(run.settings))]
            used_keys = {trial.key for other in others if other for trial in other.list_trials()}
            for key in {trial.key for trial in run.settings.list_trials()} - used_keys:
                self.workspace.delete_result(self.digest, TRIALS, key)

    def load_outcomes(self, trials: Sequence[Trial]) -> dict[str, Record]:
        """Return the stored outcomes among `trials`, by key."""
        return {
            key: self.workspace.load_result(self.digest, TRIALS, key)
            for key in (trial.key for trial in trials)
            if self.workspace.has_result(self.digest, TRIALS, key)
        }

    def save_outcome(self, trial: Trial, outcome: Record) -> None:
        self.workspace.save_result(self.digest, TRIALS, trial.key, outcome)
