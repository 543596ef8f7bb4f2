"""Building, running and deleting comparisons, link predictions and sweeps."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.comparison import ComparisonSettings, compute_comparison
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.evaluation.links import LinksSettings, compute_links
from lbsn_core.evaluation.runner import TrialRunner
from lbsn_core.evaluation.sweep import SweepSettings, compute_sweep, tabulate_trials
from lbsn_core.evaluation.trials import sum_costs
from lbsn_core.execution.executors import get_dashboard_scheduler
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.registry import MethodSpec, create_methods
from lbsn_core.services.import_store import resolve_imports
from lbsn_core.services.imports import NO_IMPORTS, Imports
from lbsn_core.services.jobs import Job, WorkspaceJobs
from lbsn_core.services.options import convert_to_tuple, normalise_options, pop_fields
from lbsn_core.services.runs import RunRepository, StoredRun
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

_COMPUTE_FUNCTIONS: dict[type[ExperimentSettings], Callable[..., Record]] = {
    ComparisonSettings: compute_comparison,
    LinksSettings: compute_links,
    SweepSettings: compute_sweep,
}
_REPEATED_OPTIONS = {"task": "tasks", "sample": "samples", "sampling": "samplings"}


def build_settings[S: ExperimentSettings](
    settings_class: type[S], methods: Any, /, **options: Any
) -> S:
    """Validate an experiment on one or more `MethodSpec`s.

    `options` are named as on the command line: the experiment's fields, its protocol's fields and
    the methods' parameters. Raise `InputError` for any other name, or an invalid value.
    """
    fields = settings_class.model_fields
    repeated = {option: field for option, field in _REPEATED_OPTIONS.items() if field in fields}
    options = normalise_options(options, repeated)
    protocol_class: Any = fields["protocol"].annotation
    protocol = dict(options.pop("protocol", {})) | pop_fields(protocol_class, options)
    values = {"protocol": protocol_class(**protocol), **pop_fields(settings_class, options)}
    if not (specs := convert_to_tuple(methods)):
        message = "Name a method, or give a settings file."
        raise InputError(message, parameter="method", values=["nbi"])
    created = create_methods(specs, **options)
    values |= {"methods": tuple(created)} if "methods" in fields else {"method": created[0]}
    return settings_class(**values)


def resolve_settings[S: ExperimentSettings](
    settings_class: type[S],
    dataset: Dataset,
    methods: Sequence[MethodSpec],
    options: dict[str, Any],
    path: Path | str | None,
    warn: Callable[[str], None],
    imports: Imports = NO_IMPORTS,
) -> S:
    """Return the settings in the file `path`, or else those of `methods` and `options`.

    `imports` are read and added. Call `warn` if the file was saved for another dataset.
    """
    if path is None:
        settings = build_settings(settings_class, [*methods, *imports.list_methods()], **options)
        return imports.attach(settings, dataset)
    if methods or options:
        raise InputError(
            "A settings file fixes the methods, the protocol and the seed. "
            "Leave out their options, or edit the file.",
            parameter="settings",
        )
    try:
        content = json.loads(Path(path).read_bytes())
        settings = settings_class.parse_settings(content)
    except (TypeError, ValueError) as error:
        message = f"Cannot use the settings in {path}: {error}"
        raise InputError(message, parameter="settings") from None
    if content.get("dataset", dataset.digest) != dataset.digest:
        warn("These settings were saved from a run on different data.")
    return imports.attach(settings, dataset)


def run_experiment(
    settings: ExperimentSettings,
    dataset: Dataset,
    run: Run | None = None,
    workspace: Workspace | None = None,
    scheduler: str | None = None,
) -> Record:
    """Return the record that the experiment's result class reads.

    With a `workspace`, which must hold the dataset, the run and each trial are stored and reused.
    """
    repository = RunRepository(workspace, dataset.digest) if workspace else None
    if repository and repository.has_run(settings.command, settings.key):
        return repository.load_run(settings.command, settings.key)
    settings = resolve_imports(settings, dataset, workspace)
    runner = TrialRunner(run or Run(), repository, scheduler)
    record = _COMPUTE_FUNCTIONS[type(settings)](settings, dataset, runner)
    about = {**record.about, **settings.describe(dataset.digest), "ended": time.time()}
    record = replace(record, about=about)
    if repository:
        repository.save_run(settings, record)
    return record


def start_experiment(jobs: WorkspaceJobs, job: ExperimentJob) -> None:
    """Submit `job`, and store its plan so that it is listed as an unfinished run."""
    jobs.submit(job)
    RunRepository(jobs.workspace, job.dataset).save_plan(job.experiment)


def delete_run(jobs: WorkspaceJobs, digest: str, run: StoredRun) -> None:
    """Cancel the run's job, if any, and delete the run."""
    if run.settings:
        for may_use_scheduler in (False, True):
            jobs.dismiss(ExperimentJob.from_settings(run.settings, digest, may_use_scheduler).key)
    RunRepository(jobs.workspace, digest).delete_run(run)


def tabulate_finished_trials(
    repository: RunRepository, settings: SweepSettings, dataset: Dataset
) -> pd.DataFrame:
    """Return `SweepResult.trials` for the trials that have finished so far."""
    trials = settings.list_trials()
    return tabulate_trials(settings, dataset, trials, repository.load_outcomes(trials))


class ExperimentJob(Job):
    """Runs an experiment, on the Dask scheduler in $LBSN_SCHEDULER if `may_use_scheduler`."""

    kind = "lbsn_core.evaluation.experiment:ExperimentJob"

    experiment_kind: str = Field(alias="kind")
    settings: dict[str, Any]
    may_use_scheduler: bool = False

    @classmethod
    def from_settings(
        cls, settings: ExperimentSettings, digest: str, may_use_scheduler: bool = False
    ) -> ExperimentJob:
        return cls(
            dataset=digest,
            kind=settings.kind,
            settings=settings.model_dump(mode="json"),
            may_use_scheduler=may_use_scheduler,
        )

    @property
    def experiment(self) -> ExperimentSettings:
        classes = {cls.kind: cls for cls in _COMPUTE_FUNCTIONS}
        settings_class = classes[self.experiment_kind]
        return settings_class.parse_settings({"command": settings_class.command, **self.settings})

    @property
    def title(self) -> str:
        return self.experiment.format_title(format_label_title)

    def estimate_cost(self, dataset: Dataset) -> Cost:
        trials = self.experiment.list_expected_trials()
        return sum_costs([trial.estimate_cost(dataset) for trial in trials])

    def is_done(self, workspace: Workspace) -> bool:
        experiment = self.experiment
        return RunRepository(workspace, self.dataset).has_run(experiment.command, experiment.key)

    def execute(self, workspace: Workspace, run: Run) -> None:
        scheduler = get_dashboard_scheduler() if self.may_use_scheduler else None
        dataset = workspace.load_dataset(self.dataset)
        run_experiment(self.experiment, dataset, run, workspace, scheduler)
