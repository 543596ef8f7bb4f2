"""Fitting models, and caching trained ones in the workspace."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.methods.imported import ImportedMethod, ImportedVectors
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.jobs import Job, WorkspaceJobs
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import compute_key

MODELS = "models"
MODEL_PLANS = "models-plans"


@dataclass(frozen=True)
class ModelEntry:
    """A method and a seed. `seconds` is the training time of a stored model, or else None."""

    method: Method
    seed: int = 0
    seconds: float | None = None

    @property
    def key(self) -> str:
        if not self.method.trains():
            return f"{self.method.name}-{compute_key(self.method.describe())[:6]}"
        revision = self.method.min_revision or self.method.revision
        return compute_key([self.method.describe(), revision, self.seed])

    @property
    def changes(self) -> str:
        """The parameters and seed that differ from the defaults, as text."""
        changed = [
            f"{parameter.name.replace('_', ' ')} {value}"
            for parameter in self.method.parameters()
            if (value := getattr(self.method, parameter.name)) != parameter.default
        ]
        if self.seed:
            changed.append(f"seed {self.seed}")
        return ", ".join(changed)

    @property
    def label(self) -> str:
        """The method's title, with `changes`, or the name of imported vectors."""
        if isinstance(self.method, ImportedMethod):
            return f"{self.method.label} (imported)"
        return self.method.title + (f" ({changes})" if (changes := self.changes) else "")

    def describe(self) -> dict[str, Any]:
        """Return the metadata that is stored with the model."""
        method = {"method": self.method.describe(), "revision": self.method.revision}
        return method | {"seed": self.seed, "seconds": self.seconds}

    def create_job(self, digest: str) -> TrainJob:
        return TrainJob(dataset=digest, method=self.method.describe(), seed=self.seed)


def list_stored_models(workspace: Workspace, digest: str) -> list[ModelEntry]:
    """Return the stored models whose revision their method accepts, oldest first."""
    return _list_entries(workspace, digest, MODELS)


def list_pending_models(workspace: Workspace, digest: str) -> list[ModelEntry]:
    """Return the adopted models whose training is running, failed or cancelled, oldest first."""
    adopted = _list_entries(workspace, digest, MODEL_PLANS)
    return [entry for entry in adopted if not workspace.has_result(digest, MODELS, entry.key)]


def _list_entries(workspace: Workspace, digest: str, kind: str) -> list[ModelEntry]:
    classes: list[type[Method]] = [*list_methods().values(), ImportedVectors]
    revisions = {
        method.name: range(method.min_revision or method.revision, method.revision + 1)
        for method in classes
    }
    return [
        ModelEntry(create_method(**about["method"]), about["seed"], about["seconds"])
        for about in workspace.list_results(digest, kind).values()
        if about["revision"] in revisions.get(about["method"]["method"], ())
    ]


def fit_model(
    dataset: Dataset, method: Method, run: Run, workspace_root: Path | str | None = None
) -> Model:
    """Fit `method`. With `workspace_root`, a trained model is stored there and reused."""
    workspace = open_workspace_with(dataset, workspace_root) if method.trains() else None
    model = load_or_fit_model(workspace, dataset, method, run)
    if isinstance(model, ForecastModel):  # Pages skip this: most of them recommend no venue.
        model.preload()
    return model


def load_or_fit_model(
    workspace: Workspace | None, dataset: Dataset, method: Method, run: Run
) -> Model:
    """Return the fitted model, training it only if `workspace` does not hold it.

    `workspace`, if given, must hold the dataset. Concurrent callers share one training.
    """
    if workspace is None or not method.trains():
        return method.fit(dataset, run)
    address = dataset.digest, MODELS, ModelEntry(method, run.seed).key
    if not workspace.has_result(*address):
        method.check(dataset)
        with FileLock(workspace.root / "locks" / compute_key(address)):
            if not workspace.has_result(*address):
                workspace.save_result(*address, _train_model(dataset, method, run))
    return method.model(dataset, workspace.load_result(*address).arrays)


def _train_model(dataset: Dataset, method: Method, run: Run) -> Record:
    start = time.perf_counter()
    learned = method.learn(dataset, run)
    entry = ModelEntry(method, run.seed, time.perf_counter() - start)
    return Record(entry.describe(), arrays=learned)


def adopt_model(jobs: WorkspaceJobs, digest: str, entry: ModelEntry) -> None:
    """Add `entry` to the workspace's models, training it in the background if it trains."""
    if entry.method.trains():
        jobs.submit(entry.create_job(digest))
        record = Record(replace(entry, seconds=None).describe())
        jobs.workspace.save_result(digest, MODEL_PLANS, entry.key, record)
    else:
        record = Record(replace(entry, seconds=0).describe())
        jobs.workspace.save_result(digest, MODELS, entry.key, record)


def delete_model(workspace: Workspace, digest: str, entry: ModelEntry) -> None:
    """Delete the model, and cancel its training if that is running."""
    WorkspaceJobs(workspace).dismiss(entry.create_job(digest).key)
    for kind in (MODEL_PLANS, MODELS):
        workspace.delete_result(digest, kind, entry.key)


def get_model_version(workspace: Workspace, digest: str, entry: ModelEntry) -> tuple[str, float]:
    """Return a cache key that changes when the model is deleted and trained again."""
    return entry.key, workspace.describe_result(digest, MODELS, entry.key).get("seconds", 0)


class TrainJob(Job):
    """Trains `method` with `seed`, and stores the model."""

    kind = "lbsn_core.workspace.models:TrainJob"

    method: dict[str, Any]  # As from `Method.describe`.
    seed: int = 0

    @property
    def entry(self) -> ModelEntry:
        return ModelEntry(create_method(**self.method), self.seed)

    @property
    def title(self) -> str:
        return f"Training {self.entry.label}"

    def estimate_cost(self, dataset: Dataset) -> Cost:
        return self.entry.method.cost(dataset)

    def is_done(self, workspace: Workspace) -> bool:
        return workspace.has_result(self.dataset, MODELS, self.entry.key)

    def execute(self, workspace: Workspace, run: Run) -> None:
        dataset = workspace.load_dataset(self.dataset)
        load_or_fit_model(workspace, dataset, self.entry.method, replace(run, seed=self.seed))
