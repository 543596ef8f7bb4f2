import os
import shutil
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import streamlit as st

from lbsn_core.services import visitors
from lbsn_core.services.jobs import WorkspaceJobs
from lbsn_core.storage import launch_token
from lbsn_core.storage.launch_token import (
    TOKEN_FILE_NAME,
    TokenVerifier,
    get_cookie_name,
    get_stored_token,
)
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.cost import GIGABYTE, Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_ui.shell import access, owner_token
from tests.builders import make_random_dataset

LOCAL = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}
posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX file modes")


def get_mode(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def server(monkeypatch):
    """A fake `lbsn app` process. `get_role` makes one request, by default in a new session."""
    root = Workspace().root
    state = SimpleNamespace(root=root, token=get_stored_token(root), written_cookies=[])
    monkeypatch.setenv(owner_token.LAUNCHER_VARIABLE, "1")
    monkeypatch.setattr(access, "is_sign_in_required", lambda: False)
    monkeypatch.setattr(owner_token, "verifier", TokenVerifier())
    monkeypatch.setattr(owner_token, "_link_printed", threading.Lock())
    monkeypatch.setattr(
        owner_token, "write_cookie", lambda _, value, *__: state.written_cookies.append(value)
    )

    def get_role(url_token="", cookie="", headers=None, address="127.0.0.1", session=None):
        cookies = {get_cookie_name(root): cookie}
        context = SimpleNamespace(headers=LOCAL | (headers or {}), cookies=cookies)
        monkeypatch.setattr(st, "context", context)
        monkeypatch.setattr(st, "get_option", {"server.address": address}.get)
        monkeypatch.setattr(st, "query_params", {"token": url_token})
        monkeypatch.setattr(st, "session_state", {} if session is None else session)
        role = access.get_role()
        assert st.query_params == {}
        return role

    state.get_role = get_role
    return state


@pytest.mark.parametrize(
    ("address", "headers", "role"),
    [
        ("127.0.0.1", {}, "owner"),
        ("::1", {"Host": "[::1]:8501"}, "owner"),
        ("0.0.0.0", {}, "visitor"),
        (None, {}, "visitor"),
        ("127.0.0.1", {"x-forwarded-for": "192.0.2.1"}, "visitor"),
        ("127.0.0.1", {"Forwarded": "for=192.0.2.1"}, "visitor"),
        ("127.0.0.1", {"Host": "lbsn.example"}, "visitor"),
        ("127.0.0.1", {"Origin": "https://lbsn.example"}, "visitor"),
    ],
)
def test_the_token_is_accepted_only_from_a_direct_local_request(server, address, headers, role):
    assert server.get_role(server.token, server.token, headers, address) == role
    assert server.written_cookies == ([server.token] if role == "owner" else [])


def test_the_token_is_ignored_with_sign_in_and_in_a_demo(server, monkeypatch):
    monkeypatch.setattr(access, "is_sign_in_required", lambda: True)
    assert server.get_role(server.token) == "member"
    monkeypatch.setenv("LBSN_DEMO", "1")
    assert server.get_role(server.token) == "visitor"


@pytest.mark.parametrize("token", ["", "0" * 48, "é\ud800", "';</script>"])
def test_the_launcher_allows_no_browser_without_the_token(server, token, capsys):
    assert server.get_role(token, token) == "local_visitor"
    assert (server.written_cookies, capsys.readouterr().out) == ([], "")
    assert server.get_role(token, server.token) == "owner"


def test_a_single_use_token_is_consumed_even_by_a_browser_with_the_cookie(server):
    for cookie in "", server.token:
        token = owner_token.verifier.issue_single_use_token()
        assert server.get_role(token, cookie) == "owner"
        assert server.get_role(token) == "local_visitor"
    assert server.written_cookies == [server.token] * 2


def test_a_single_use_token_expires(server, monkeypatch):
    monkeypatch.setattr(launch_token, "SINGLE_USE_TIMEOUT_SECONDS", -1)
    assert server.get_role(owner_token.verifier.issue_single_use_token()) == "local_visitor"


def test_first_local_browser_claims_ownership_without_launcher(server, monkeypatch, capsys):
    monkeypatch.delenv(owner_token.LAUNCHER_VARIABLE)
    assert server.get_role(headers={"Via": "proxy"}) == "visitor"
    assert [server.get_role(), server.get_role()] == ["owner", "local_visitor"]
    (process_token,) = server.written_cookies
    assert process_token != server.token
    assert server.get_role(cookie=process_token) == server.get_role(server.token) == "owner"
    assert capsys.readouterr().out.count(f"/?token={server.token}") == 1
    assert TokenVerifier().verify_tokens(server.root, process_token) is None


def test_a_first_browser_with_the_stored_token_keeps_it_and_ends_the_claim(server, monkeypatch):
    monkeypatch.delenv(owner_token.LAUNCHER_VARIABLE)
    assert [server.get_role(cookie=server.token), server.get_role()] == ["owner", "local_visitor"]
    assert server.written_cookies == [server.token]


@pytest.mark.parametrize(("window_seconds", "role"), [(30, "owner"), (-1, "local_visitor")])
def test_tabs_that_reconnect_together_share_the_claim(server, monkeypatch, window_seconds, role):
    monkeypatch.delenv(owner_token.LAUNCHER_VARIABLE)
    monkeypatch.setattr(launch_token, "CLAIM_WINDOW_SECONDS", window_seconds)
    roles = [server.get_role(cookie=cookie) for cookie in ("expired", "other", "expired")]
    assert roles == ["owner", "local_visitor", role]


def test_deleting_the_token_file_revokes_open_sessions(server, monkeypatch):
    monkeypatch.delenv(owner_token.LAUNCHER_VARIABLE)
    sessions = [{}, {}]
    server.get_role(session=sessions[0])
    server.get_role(server.token, session=sessions[1])
    assert [server.get_role(session=session) for session in sessions] == ["owner"] * 2
    (server.root / TOKEN_FILE_NAME).unlink()
    assert [server.get_role(session=session) for session in sessions] == ["local_visitor"] * 2


@pytest.mark.parametrize("content", [b"", b"\n", b"short", b"\xff" * 48])
def test_a_malformed_token_file_is_replaced(tmp_path, content):
    (tmp_path / TOKEN_FILE_NAME).write_bytes(content)
    assert TokenVerifier().verify_tokens(tmp_path, content.decode("latin-1").strip()) is None
    assert len(get_stored_token(tmp_path)) == 48


@posix_only
def test_the_token_file_is_private_and_survives_a_copy(server, tmp_path):
    copy = shutil.copytree(server.root, tmp_path / "copy")
    (copy / TOKEN_FILE_NAME).chmod(0o644)
    assert get_stored_token(copy) == server.token
    assert {get_mode(root / TOKEN_FILE_NAME) for root in (server.root, copy)} == {0o600}
    assert get_cookie_name(copy) != get_cookie_name(server.root)


@posix_only
@pytest.mark.parametrize("is_default", [True, False])
def test_the_visitors_directory_is_private(tmp_path, monkeypatch, is_default):
    if is_default:
        monkeypatch.delenv("LBSN_VISITORS")
        monkeypatch.setattr(visitors, "user_cache_path", lambda *_: tmp_path)
        visitors.get_visitors_directory().mkdir(mode=0o755)
    root = visitors.open_visitor_workspace("a").root
    assert (get_mode(root), get_mode(root.parent)) == (0o700, 0o700)


def test_visitor_workspace_copies_the_template_and_expires_when_idle():
    dataset = make_random_dataset()
    visitors.open_template_workspace().add_dataset(dataset, "Shared")
    idle, active = map(visitors.open_visitor_workspace, ["idle", "active"])
    idle.rename_dataset(dataset.digest, "Mine")
    assert [entry.name for entry in active.list_datasets()] == ["Shared"]
    expired_time = time.time() - visitors.IDLE_HOURS * 3600 - 60
    for workspace in idle, active:
        os.utime(workspace.root, (expired_time, expired_time))
    visitors.open_visitor_workspace("active")
    visitors.remove_expired_workspaces()
    assert (idle.root.exists(), active.root.exists()) == (False, True)


def test_visitor_limit_rejects_only_new_visitors(monkeypatch):
    monkeypatch.setattr(visitors, "MAX_VISITORS", 1)
    root = visitors.open_visitor_workspace("first").root
    assert visitors.open_visitor_workspace("first").root == root
    with pytest.raises(InputError, match="no room"):
        visitors.open_visitor_workspace("second")


@pytest.mark.parametrize(
    ("cost", "cause"), [(Cost(memory=3 * GIGABYTE), "memory"), (Cost(seconds=900), "minutes")]
)
def test_visitor_job_over_the_quota_is_rejected(cost, cause):
    jobs = WorkspaceJobs(visitors.open_visitor_workspace("a"), visitors.get_job_quota())
    with pytest.raises(InputError, match=cause):
        jobs.check_cost(cost)


def test_visitor_storage_over_the_quota_is_rejected(monkeypatch):
    monkeypatch.setattr(visitors, "QUOTA_BYTES", 100_000)
    workspace = visitors.open_visitor_workspace("a")
    digest = workspace.add_dataset(make_random_dataset(), "Small").digest
    with pytest.raises(InputError, match="does not fit"):
        workspace.save_result(digest, "models", "big", Record({}, arrays={"x": np.ones(20_000)}))
    with pytest.raises(InputError, match="does not fit"):
        workspace.add_dataset(make_random_dataset(checkins=20_000), "Large")
