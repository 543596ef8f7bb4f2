"""Determine the role of a request, and open the workspace of that role."""

import os
import re
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Literal
from urllib.parse import urlsplit

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.sample import load_sample
from lbsn_core.services import visitors
from lbsn_core.services.datasets import store_sample
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.services.starter import list_starter_jobs
from lbsn_core.storage import records
from lbsn_core.storage.workspace import DatasetEntry, Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import compute_key
from lbsn_ui.shell import owner_token
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.cookies import write_cookie
from lbsn_ui.shell.sign_in import is_sign_in_required

# In order: a local browser with the launch token, one without it, any browser on a server that
# requires sign-in, and any other browser.
Role = Literal["owner", "local_visitor", "member", "visitor"]
VISITOR_ROLES = ("local_visitor", "visitor")
_PROXY_HEADER = re.compile(r"forwarded|via|x-forwarded-.*|x-real-ip", re.IGNORECASE)
_VISITOR_COOKIE = "lbsn_visitor"


def get_role() -> Role:
    """Return the role of this request. Raises `SignInConfigError` if nobody may be served."""
    submitted_token = owner_token.pop_submitted_token()  # First, so that no URL keeps it.
    if os.environ.get("LBSN_DEMO"):
        return "visitor"
    # Checked before `is_local`, which is also true behind a proxy that adds no header.
    if is_sign_in_required():
        return "member"
    headers = st.context.headers
    hosts = ["//" + headers.get("Host", "localhost"), headers.get("Origin", "//localhost")]
    is_local = (
        st.get_option("server.address") in owner_token.LOOPBACK_HOSTS
        and not any(_PROXY_HEADER.fullmatch(name) for name in headers)
        and all(urlsplit(host).hostname in owner_token.LOOPBACK_HOSTS for host in hosts)
    )
    if not is_local:
        return "visitor"
    return "owner" if owner_token.authenticate_owner(submitted_token) else "local_visitor"


def open_workspace(role: Role) -> Workspace:
    """Return the workspace of `role`. Raises `EmptyState` for a member who is not signed in."""
    if role in VISITOR_ROLES:
        start_visitor_service()
        return visitors.open_visitor_workspace(_get_visitor_secret())
    workspace = _open_persistent_workspace()
    if role == "owner":
        return workspace
    if not st.user.is_logged_in:
        st.button("Sign in", type="primary", on_click=st.login)
        raise EmptyState("Sign in to open your workspace on this server.")
    return Workspace(workspace.root / "people" / compute_key([st.user["iss"], st.user["sub"]]))


def add_sample(workspace: Workspace) -> DatasetEntry:
    """Store the sample in `workspace` unless it is there, and return its current version."""
    return store_sample(workspace, get_sample())


@cache
def get_sample() -> Dataset:
    """Return the sample, which each process reads once."""
    return load_sample()


def _open_persistent_workspace() -> Workspace:
    workspace = Workspace()
    _remove_temporaries_once(str(workspace.root))
    return workspace


@st.cache_resource(show_spinner=False)
def _remove_temporaries_once(root: str) -> None:
    records.remove_stale_temporaries(Workspace(root).root)


def _get_visitor_secret() -> str:
    if _VISITOR_COOKIE not in st.session_state:
        cookie = st.context.cookies.get(_VISITOR_COOKIE, "")
        is_valid = re.fullmatch("[0-9a-f]{32}", cookie)
        st.session_state[_VISITOR_COOKIE] = cookie if is_valid else secrets.token_hex(16)
    secret = st.session_state[_VISITOR_COOKIE]
    write_cookie(_VISITOR_COOKIE, secret, 86400, "Lax")
    return secret


@st.cache_resource(show_spinner=False)
def start_visitor_service() -> tuple[WorkspaceJobs, frozenset[str]]:
    """Start the sample's forecast and the expiry thread, once.

    Returns:
        The template workspace's queue, and the keys of the jobs that it runs for all visitors.
    """
    template = visitors.open_template_workspace()
    starter_jobs = list_starter_jobs(add_sample(template).digest)
    # If a busy server ended one of these at a visitor's timeout, every visitor would run it.
    quota = replace(
        visitors.get_job_quota(), max_workspace_jobs=len(starter_jobs), timeout_seconds=3600
    )
    jobs = WorkspaceJobs(template, quota)
    for status in jobs.list_statuses():
        if status.state != "running":  # Otherwise a job that a restart ended would never be shared.
            jobs.dismiss(status.key)
    with suppress(InputError):  # With a full queue, a page submits it later.
        jobs.submit(starter_jobs[0])

    def run_expiry_loop() -> None:
        while True:
            visitors.remove_expired_workspaces()
            time.sleep(300)

    threading.Thread(target=run_expiry_loop, daemon=True).start()
    return jobs, frozenset(job.key for job in starter_jobs)
