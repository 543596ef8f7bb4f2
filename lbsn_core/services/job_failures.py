"""Removal of the status of failed jobs whose work has since succeeded."""

from contextlib import suppress

from lbsn_core.execution.job_queue import JobStatus
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.worker import rebuild_job
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.json_files import ABOUT_FILE, read_json


def dismiss_resolved_failures(jobs: WorkspaceJobs) -> list[JobStatus]:
    """Dismiss each failed job whose result is stored, or whose retry is done. Return the others.

    A retry is a later job with the same title and dataset, perhaps with other settings.
    """
    statuses, remaining = jobs.list_statuses(), []
    for index, status in enumerate(statuses):
        if status.state == "failed" and _is_resolved(jobs, status, statuses[index + 1 :]):
            jobs.dismiss(status.key)
        else:
            remaining.append(status)
    return remaining


def _is_resolved(jobs: WorkspaceJobs, failure: JobStatus, later: list[JobStatus]) -> bool:
    retry = "done", failure.title, failure.dataset
    if any((status.state, status.title, status.dataset) == retry for status in later):
        return True
    # A job of an earlier version may name a class that has moved.
    with suppress(InputError, ImportError, AttributeError, KeyError):
        job = rebuild_job(read_json(jobs.directory / failure.key / ABOUT_FILE))
        return job.is_done(jobs.workspace)
    return False
