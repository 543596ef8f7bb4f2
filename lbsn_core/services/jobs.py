"""Background jobs whose results are stored in a workspace."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from lbsn_core.data.dataset import Dataset
from lbsn_core.execution.job_queue import JobQueue, Quota
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import Settings, compute_key


class Job(Settings, ABC):
    """A computation that stores its result in the workspace. Equal jobs have the same `key`."""

    # An opaque identifier, hashed into stored keys with the field names. Neither may ever change.
    kind: ClassVar[str]

    dataset: str = ""  # The digest of the input dataset, if any.

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def is_done(self, workspace: Workspace) -> bool:
        """Return whether the result is stored."""

    @abstractmethod
    def execute(self, workspace: Workspace, run: Run) -> None:
        """Compute the result and store it. Called in the worker process."""

    def estimate_cost(self, dataset: Dataset) -> Cost:
        return Cost()

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "fields": self.model_dump(mode="json", by_alias=True)}

    @property
    def key(self) -> str:
        return compute_key(self.describe())


class WorkspaceJobs(JobQueue):
    """The job queue of `workspace`."""

    def __init__(self, workspace: Workspace, quota: Quota | None = None) -> None:
        super().__init__(workspace.root, quota)
        self.workspace = workspace

    def submit(self, job: Job, use_standby: bool = False) -> None:
        """Start `job` unless it is running or done. Raise `InputError` over the quota."""
        with self._lock:
            status = self.get_status(job.key)
            if (status and status.state == "running") or job.is_done(self.workspace):
                return
            description = job.describe() | {
                "title": job.title,
                "class": f"{type(job).__module__}:{type(job).__name__}",
                "room": self.workspace.quota_bytes,
            }
            self.start_worker(job.key, "lbsn_core.services.worker", description, use_standby)
