"""The entry point of a job's process: `python -m lbsn_core.services.worker JOB_DIRECTORY`."""

import pkgutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

from lbsn_core.execution.worker import run_worker
from lbsn_core.methods.discovery import hide_custom_methods
from lbsn_core.services.jobs import Job
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run


def rebuild_job(description: dict[str, Any]) -> Job:
    """Return the job for the `description` that `WorkspaceJobs.submit` wrote."""
    job_class = pkgutil.resolve_name(description["class"])
    if not (isinstance(job_class, type) and issubclass(job_class, Job)):
        raise InputError(f"{description['class']} is not a Job class.")
    return job_class(**description["fields"])


def execute_job(workspace_root: Path, description: dict[str, Any], run: Run) -> None:
    workspace = Workspace(workspace_root, description["room"])
    with hide_custom_methods(workspace.quota_bytes is not None):  # Only visitors have a quota.
        rebuild_job(description).execute(workspace, run)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    run_worker(directory, partial(execute_job, directory.parents[1]))
