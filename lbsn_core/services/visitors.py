"""Private workspaces that expire, for people who have no launch token and do not sign in."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from lbsn_core.execution.job_queue import Quota
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.runs import TRIALS
from lbsn_core.storage.records import read_record
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import GIGABYTE
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import delete_directory
from lbsn_core.utils.settings import compute_key

IDLE_HOURS = 2
MAX_VISITORS = 200
QUOTA_BYTES = 0.3 * GIGABYTE


def get_visitors_directory() -> Path:
    default = user_cache_path("lbsn-explorer", False) / "visitors"
    return Path(os.environ.get("LBSN_VISITORS") or default)


def get_job_quota() -> Quota:
    return Quota(
        get_visitors_directory(),
        max_workspace_jobs=3,
        max_total_jobs=20,
        timeout_seconds=300,
        max_memory_bytes=2 * GIGABYTE,
    )


def open_template_workspace() -> Workspace:
    """Return the workspace that is copied for each new visitor. Only the server writes to it."""
    directory = get_visitors_directory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    # An existing LBSN_VISITORS may be shared, such as /tmp. Each workspace in it is still 0700.
    if not os.environ.get("LBSN_VISITORS"):
        directory.chmod(0o700)
    return Workspace(directory / "starter")


def open_visitor_workspace(secret: str) -> Workspace:
    """Return the workspace named by a hash of `secret`, and reset its idle time.

    Raise `InputError` if it is new and `MAX_VISITORS` workspaces exist.
    """
    directory = get_visitors_directory() / f"visitor-{compute_key(secret)}"
    if not directory.is_dir():
        if len(list(get_visitors_directory().glob("visitor-*"))) >= MAX_VISITORS:
            raise InputError("This server has no room for another visitor. Try again later.")
        ignore = shutil.ignore_patterns(".*", "jobs", "locks", TRIALS)
        template = open_template_workspace().root
        shutil.copytree(template, directory, ignore=ignore, dirs_exist_ok=True)
    os.utime(directory)
    return Workspace(directory, QUOTA_BYTES)


def remove_expired_workspaces() -> None:
    """Delete visitors' workspaces that are idle for over `IDLE_HOURS`, cancelling their jobs."""
    for directory in get_visitors_directory().glob("visitor-*"):
        with suppress(OSError):  # The next call retries it.
            if time.time() - directory.stat().st_mtime > IDLE_HOURS * 3600:
                WorkspaceJobs(Workspace(directory)).cancel_all()
                delete_directory(directory)


def copy_template_results(workspace: Workspace, digest: str) -> None:
    """Copy the template's results for the dataset `digest` that `workspace` lacks."""
    source = open_template_workspace().root / "datasets" / digest
    for result in source.glob("[!.]*/[!.]*/"):
        address = digest, result.parent.name, result.name
        # Trials only let a run resume, and there are many.
        if result.parent.name != TRIALS and not workspace.has_result(*address):
            workspace.save_result(*address, read_record(result))
