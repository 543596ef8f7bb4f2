"""Under `--demo`, the sample's starter jobs run once for all visitors."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from lbsn_core.execution.job_queue import JobStatus
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, create_method
from lbsn_core.services import visitors
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.models import ModelEntry
from lbsn_core.utils.run import Run
from lbsn_ui.shell import access, progress
from lbsn_ui.shell.context import Page
from tests.ui.support import METHOD, NETWORK

SHARED_JOB = ModelEntry(METHOD).create_job(NETWORK.digest)
PRIVATE_JOB = ModelEntry(create_method(DEFAULT_EMBEDDING)).create_job(NETWORK.digest)


@pytest.fixture
def server(monkeypatch):
    """A fake demo server whose workers only record their `states`, by workspace name and key."""
    server = SimpleNamespace(states={}, started=[], progress_bars=[])

    def start_worker(jobs, key, *_):
        server.states[jobs.workspace.root.name, key] = "running"
        server.started.append((jobs.workspace.root.name, key))

    def get_status(jobs, key):
        state = server.states.get((jobs.workspace.root.name, key))
        return state and JobStatus(key, "Job", NETWORK.digest, state, 0, "", None)

    def list_statuses(jobs):
        return list(filter(None, (get_status(jobs, job.key) for job in (SHARED_JOB, PRIVATE_JOB))))

    def dismiss(jobs, key):
        del server.states[jobs.workspace.root.name, key]

    def show_progress(_, key, can_cancel=True):
        server.progress_bars.append(can_cancel)

    for method in start_worker, get_status, list_statuses, dismiss:
        monkeypatch.setattr(WorkspaceJobs, method.__name__, method)
    monkeypatch.setattr(progress, "_show_progress", show_progress)
    monkeypatch.setattr(access, "get_sample", lambda: NETWORK)
    first_job = ModelEntry(create_method("ease")).create_job(NETWORK.digest)
    monkeypatch.setattr(access, "list_starter_jobs", lambda _: [first_job, SHARED_JOB])
    monkeypatch.setattr(access, "threading", Mock())  # No expiry thread.
    access.start_visitor_service.clear()
    yield server
    access.start_visitor_service.clear()


def open_page(secret):
    access.start_visitor_service()
    workspace = visitors.open_visitor_workspace(secret)
    return Page(workspace, access.add_sample(workspace), is_sample=True, is_visitor=True)


def ensure_result(page, job):
    return progress.ensure_job_result(page, job, "Train", autostart=True)


def list_workspaces(server, job):
    return [name for name, key in server.started if key == job.key]


def test_visitors_share_one_job_that_none_can_cancel(server):
    pages = open_page("first"), open_page("second")
    assert [ensure_result(page, SHARED_JOB) for page in pages] == [False, False]
    assert server.progress_bars == [False, False]
    SHARED_JOB.execute(visitors.open_template_workspace(), Run(threads=1))
    for page in *pages, open_page("late"):
        assert ensure_result(page, SHARED_JOB) and SHARED_JOB.is_done(page.workspace)
    assert list_workspaces(server, SHARED_JOB) == ["starter"]


def test_other_jobs_and_a_failed_shared_one_run_in_the_visitors_workspace(server):
    page = open_page("first")
    server.states["starter", SHARED_JOB.key] = "failed"
    for job in SHARED_JOB, PRIVATE_JOB:
        assert not ensure_result(page, job)
        assert list_workspaces(server, job) == [page.workspace.root.name]


def test_a_job_that_a_restart_ended_is_shared_again(server):
    server.states["starter", SHARED_JOB.key] = "failed"
    assert not ensure_result(open_page("first"), SHARED_JOB)
    assert list_workspaces(server, SHARED_JOB) == ["starter"]
