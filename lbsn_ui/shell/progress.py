"""Start, monitor and cancel background jobs from a page."""

from contextlib import suppress

import streamlit as st

from lbsn_core.execution.job_queue import JobStatus
from lbsn_core.services.job_failures import dismiss_resolved_failures
from lbsn_core.services.jobs import Job, WorkspaceJobs
from lbsn_core.services.visitors import copy_template_results
from lbsn_core.utils.cost import GIGABYTE
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from lbsn_ui.shell.access import start_visitor_service
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown, format_duration

# A longer job requires a click, so that the user sees its estimate first.
_MAX_AUTOSTART_SECONDS = 90
_MIN_ESTIMATE_SECONDS = 3
_POLL_SECONDS = 0.7


def ensure_job_result(page: Page, job: Job, label: str, autostart: bool = False) -> bool:
    """Return whether the result of `job` is stored. If not, show its progress or a start button.

    `label` is the button's text. With `autostart`, a job estimated at under
    `_MAX_AUTOSTART_SECONDS` starts without a click. The page reruns when the job ends. Raises
    `InputError` if the estimated cost exceeds the workspace's limits.
    """
    if job.is_done(page.workspace):
        return True
    if (is_done := _ensure_shared_result(page, job)) is not None:
        return is_done
    page.displayed_job_keys.add(job.key)
    status = page.jobs.get_status(job.key)
    cost = job.estimate_cost(page.dataset)
    page.jobs.check_cost(cost)
    seconds = cost.estimate_wall_seconds(Run().threads)
    if (
        autostart
        and seconds < _MAX_AUTOSTART_SECONDS
        and (status is None or status.state == "done")
    ):
        with suppress(InputError):  # The queue is full. The button below reports that on click.
            page.jobs.submit(job)
        status = page.jobs.get_status(job.key)
    if status and status.state == "running":
        page.is_showing_progress = True
        _show_progress(page.jobs, job.key)
        return False
    if job.is_done(page.workspace):  # It finished after the first check.
        return True
    if status and status.state == "failed":
        _show_failure(status)
    with st.container(horizontal=True, vertical_alignment="center"):
        # Not `job.key`: a typed value is committed by the click, and would change the key under it.
        key = f"start-{label}-{len(page.displayed_job_keys)}"
        clicked = st.button(label, key, type="primary", icon=":material/play_arrow:")
        if seconds >= _MIN_ESTIMATE_SECONDS:
            memory = f" and {cost.memory / GIGABYTE:.1f} GB" if cost.memory >= GIGABYTE else ""
            st.caption(f"Takes roughly {format_duration(seconds)}{memory}, in the background.")
    if clicked:
        page.jobs.submit(job)
        st.rerun()
    return False


def _ensure_shared_result(page: Page, job: Job) -> bool | None:
    """Run a visitor's starter job once for the server. Return None if the visitor must run it."""
    if not page.is_visitor or job.key not in (service := start_visitor_service())[1]:
        return None
    jobs = service[0]
    if jobs.get_status(job.key) is None:
        with suppress(InputError):  # The queue is full.
            jobs.submit(job)
    status = jobs.get_status(job.key)
    if job.is_done(jobs.workspace):
        copy_template_results(page.workspace, job.dataset)
        return True
    if status and status.state == "running":
        page.is_showing_progress = True
        _show_progress(jobs, job.key, can_cancel=False)
        return False
    return None


def show_job_status(page: Page, key: str, poll_seconds: float = _POLL_SECONDS) -> bool:
    """Show the progress or failure of the job `key`, if any, and return whether it is running."""
    page.displayed_job_keys.add(key)
    status = page.jobs.get_status(key)
    if status and status.state == "running":
        _show_progress(page.jobs, key, poll_seconds)
        return True
    if status and status.state == "failed":
        _show_failure(status)
    return False


def show_other_jobs(page: Page) -> None:
    """Show the running and failed jobs that are not in `page.displayed_job_keys`."""
    for status in dismiss_resolved_failures(page.jobs):
        if status.key in page.displayed_job_keys:
            continue
        if status.state == "running":
            _show_progress(page.jobs, status.key)
        elif status.state == "failed":
            _show_failure(status)
            dismiss, key = page.jobs.dismiss, status.key
            st.button("Dismiss", key=f"dismiss-{key}", on_click=dismiss, args=[key])


def _show_progress(
    jobs: WorkspaceJobs, key: str, poll_seconds: float = _POLL_SECONDS, can_cancel: bool = True
) -> None:
    st.fragment(_poll_progress, run_every=poll_seconds)(jobs, key, can_cancel)


def _poll_progress(jobs: WorkspaceJobs, key: str, can_cancel: bool) -> None:
    status = jobs.get_status(key)
    if status is None or status.state != "running":
        st.rerun()
    text = f"**{escape_markdown(status.title)}** · {escape_markdown(status.message)}"
    if status.seconds_left is not None:
        text += f" · about {format_duration(status.seconds_left)} left"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(min(status.fraction, 1.0), text)
        if can_cancel and st.button("Cancel", key=f"cancel-{key}"):
            jobs.cancel(key)
            st.rerun()


def _show_failure(status: JobStatus) -> None:
    st.error(
        f"**{escape_markdown(status.title)} failed.** {escape_markdown(status.message)}",
        icon=":material/error:",
    )
