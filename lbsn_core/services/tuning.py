"""Attempts: fits on the validation history, stored with their scores and a sample of vectors."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from filelock import FileLock

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import estimate_ranking_seconds
from lbsn_core.evaluation.truth import MIN_VISITORS
from lbsn_core.evaluation.tuning import MAX_POSITIVES, PROTOCOL_REVISION, Validation
from lbsn_core.execution.standby import start_standby
from lbsn_core.explore.nodes import select_most_active
from lbsn_core.explore.projection import EmbeddingSpace, UmapSettings
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.nbi import Nbi
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.services.jobs import Job, WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.arrays import Arrays, Floats
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import normalise_rows
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

ATTEMPTS, VECTORS, LAYOUTS = "attempts", "attempt-vectors", "attempt-layouts"
MAX_STORED_VECTORS = 2000
_BASELINE_ADDRESS = "attempt-baselines", f"nbi-{Nbi.revision}-{PROTOCOL_REVISION}"
_STANDBY_MODULE = "lbsn_core.services.standby_worker"
# Two splits leave 64% of the check-ins.
_HISTORY_COST_SHARE = 0.7
_START_SECONDS = 0.5  # The splits, and loading the compiled kernels.


@dataclass(frozen=True)
class Attempt:
    """A stored attempt. `number` counts from 1, and `ended` is a Unix time.

    `seconds` is the time of the fit, and `period` is as from `Validation.describe`.
    """

    key: str
    number: int
    entry: ModelEntry
    seconds: float
    ended: float
    period: dict[str, Any]


@dataclass(frozen=True)
class AttemptRepository:
    """The attempts on the stored dataset `digest`."""

    workspace: Workspace
    digest: str

    def list_attempts(self) -> list[Attempt]:
        """Return the attempts of the current protocol and method revisions, oldest first."""
        revisions = {
            name: [cls.revision, PROTOCOL_REVISION] for name, cls in list_methods().items()
        }
        attempts = []
        for key, about in self.workspace.list_results(self.digest, ATTEMPTS).items():
            if revisions.get(about["method"]["method"]) == about["revisions"]:
                entry = ModelEntry(create_method(about["method"]), about["seed"])
                details = about["seconds"], about["ended"], about["period"]
                attempts.append(Attempt(key, about["number"], entry, *details))
        return sorted(attempts, key=lambda attempt: attempt.number)

    def load_scores(self, attempt: Attempt) -> Arrays:
        """Return the result of `Validation.score_model`."""
        return self.workspace.load_result(self.digest, ATTEMPTS, attempt.key).arrays

    def load_baseline_scores(self) -> Arrays:
        """Return NBI's result of `Validation.score_model`, which the first attempt stores."""
        return self.workspace.load_result(self.digest, *_BASELINE_ADDRESS).arrays

    def load_space(self, dataset: Dataset, key: str) -> EmbeddingSpace | None:
        """Return the space of the attempt's stored vectors, or None if it has none."""
        if not self.workspace.has_result(self.digest, VECTORS, key):
            return None
        arrays = self.workspace.load_result(self.digest, VECTORS, key).arrays
        shape = dataset.n_users + dataset.n_venues, arrays["directions"].shape[1]
        vectors = np.zeros(shape, np.float32)
        vectors[arrays["nodes"]] = arrays["directions"]
        return EmbeddingSpace(EmbeddingModel(dataset, vectors))

    def save_attempt(self, key: str, record: Record) -> None:
        """Store `record` with the next attempt number."""
        with FileLock(self.workspace.root / "locks" / f"{ATTEMPTS}-{self.digest}"):
            number = 1 + max((attempt.number for attempt in self.list_attempts()), default=0)
            about = {**record.about, "number": number, "ended": time.time()}
            self.workspace.save_result(self.digest, ATTEMPTS, key, replace(record, about=about))


class AttemptJob(Job):
    """Fits `method` on the validation history and scores it. `key` is also the attempt's key."""

    kind = "attempt"

    method: dict[str, Any]  # As from `Method.describe`.
    seed: int
    revisions: tuple[int, int]  # Of the method and of the protocol.

    @classmethod
    def from_entry(cls, entry: ModelEntry, digest: str) -> Self:
        method, revisions = entry.method.describe(), (entry.method.revision, PROTOCOL_REVISION)
        return cls(dataset=digest, method=method, seed=entry.seed, revisions=revisions)

    @property
    def entry(self) -> ModelEntry:
        return ModelEntry(create_method(self.method), self.seed)

    @property
    def title(self) -> str:
        return f"Trying {self.entry.label}"

    def estimate_cost(self, dataset: Dataset) -> Cost:
        method = self.entry.method
        cost = method.cost(dataset)
        venue_count = min(int((dataset.visitor_counts >= MIN_VISITORS).sum()), 10_000)
        # Two tasks, for the method and for the baseline. Link pairs reach most other venues.
        seconds = cost.seconds + estimate_ranking_seconds(dataset, 4 * venue_count, 0)
        scored_count = venue_count + min(dataset.n_venues, MAX_POSITIVES)
        seconds += method.estimate_scoring_seconds(dataset, scored_count, 0)
        return replace(cost, seconds=_START_SECONDS + _HISTORY_COST_SHARE * seconds)

    def is_done(self, workspace: Workspace) -> bool:
        return workspace.has_result(self.dataset, ATTEMPTS, self.key)

    def execute(self, workspace: Workspace, run: Run) -> None:
        dataset, run = workspace.load_dataset(self.dataset), replace(run, seed=self.seed)
        validation, start = Validation.from_dataset(dataset), time.perf_counter()
        model = validation.fit_model(self.entry.method, run.slice_progress(0, 0.75))
        seconds = time.perf_counter() - start
        scores = validation.score_model(model, run.slice_progress(0.75, 0.95))
        if not scores:
            raise InputError(
                "The validation data has no first visit to score. Use more data, or adopt these "
                "parameters without scores."
            )
        if not workspace.has_result(self.dataset, *_BASELINE_ADDRESS):
            baseline_run = replace(run.slice_progress(0.95, 1), seed=0)
            baseline = validation.score_model(Nbi().fit(validation.history), baseline_run)
            workspace.save_result(self.dataset, *_BASELINE_ADDRESS, Record({}, arrays=baseline))
        if isinstance(model, EmbeddingModel):
            # A cancelled job may have left the vectors of another fit.
            workspace.delete_result(self.dataset, VECTORS, self.key)
            vectors = Record({}, arrays=_sample_vectors(model, dataset))
            workspace.save_result(self.dataset, VECTORS, self.key, vectors)
        about = self.model_dump(mode="json") | {"seconds": seconds, "period": validation.describe()}
        repository = AttemptRepository(workspace, self.dataset)
        repository.save_attempt(self.key, Record(about, arrays=scores))


def _sample_vectors(model: EmbeddingModel, dataset: Dataset) -> Arrays:
    """Return the unit `directions` of the most active nodes, and those `nodes` in `dataset`."""
    history, embedded = model.dataset, np.flatnonzero(model.vectors.any(axis=1))
    nodes = select_most_active(history, embedded, MAX_STORED_VECTORS)
    dataset_nodes = np.r_[
        dataset.users.index.get_indexer(history.users.index),
        dataset.n_users + dataset.venues.index.get_indexer(history.venues.index),
    ]
    directions = normalise_rows(model.vectors[nodes]).astype(np.float16)
    return {"nodes": dataset_nodes[nodes], "directions": directions}


class AttemptUmapJob(Job):
    """Stores a two-dimensional UMAP layout of the vectors of the attempt with key `attempt`."""

    kind = "attempt-umap"

    attempt: str

    @property
    def title(self) -> str:
        return "UMAP of an attempt"

    def estimate_cost(self, dataset: Dataset) -> Cost:
        return Cost(12, 5e8 + 50 * len(dataset.checkins))

    def is_done(self, workspace: Workspace) -> bool:
        return workspace.has_result(self.dataset, LAYOUTS, self.attempt)

    def execute(self, workspace: Workspace, run: Run) -> None:
        repository = AttemptRepository(workspace, self.dataset)
        space = repository.load_space(workspace.load_dataset(self.dataset), self.attempt)
        if space is None:
            raise InputError("Its attempt was deleted.")
        positions = space.project_umap(2, UmapSettings(), run).positions
        record = Record({}, arrays={"positions": positions})
        workspace.save_result(self.dataset, LAYOUTS, self.attempt, record)

    def load_positions(self, workspace: Workspace) -> Floats:
        """Return a row for each node of the attempt's space. The job must be done."""
        return workspace.load_result(self.dataset, LAYOUTS, self.attempt).arrays["positions"]


def prepare_worker(jobs: WorkspaceJobs) -> None:
    """Start the process for the next attempt, unless it would compete with a running job."""
    if all(status.state != "running" for status in jobs.list_statuses()):
        start_standby(_STANDBY_MODULE)


def start_attempt(jobs: WorkspaceJobs, dataset: Dataset, job: AttemptJob) -> None:
    """Submit `job` unless it is running or done. Raise `InputError` if it exceeds a limit."""
    jobs.check_cost(job.estimate_cost(dataset))
    jobs.submit(job, use_standby=True)


def delete_attempt(jobs: WorkspaceJobs, digest: str, key: str) -> None:
    """Delete the attempt with its vectors and layout. A model adopted from it is kept."""
    jobs.dismiss(AttemptUmapJob(dataset=digest, attempt=key).key)
    for kind in (ATTEMPTS, VECTORS, LAYOUTS):
        jobs.workspace.delete_result(digest, kind, key)
