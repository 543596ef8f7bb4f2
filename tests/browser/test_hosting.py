"""Workspace access for owners, visitors and signed-in users, against real servers."""

import re
import socket
from urllib.parse import urlsplit

from playwright.sync_api import expect

from lbsn_core.io.sample import load_sample
from lbsn_core.methods.registry import create_method
from lbsn_core.services.models import ModelEntry, load_or_fit_model
from lbsn_core.storage.launch_token import get_stored_token
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.run import Run
from tests.browser.harness import (
    cancel_jobs,
    find_free_port,
    hold_job_slots,
    open_url,
    run_server,
    wait_for_script,
    wait_until,
)
from tests.browser.identity_provider import run_identity_provider
from tests.builders import make_random_dataset

PRIVATE_DATASET = make_random_dataset(seed=7)
PRIVATE_PATH = f"/train?dataset={PRIVATE_DATASET.digest}"
VISITOR_NOTICE = "You are in a temporary"


def can_open_private_dataset(tab, server_url):
    open_url(tab, server_url + PRIVATE_PATH)
    return PRIVATE_DATASET.digest in tab.url


def wait_for_printed_urls(log_path):
    """Return every URL in the server's output, once one of them has a token."""
    wait_until(lambda: "?token=" in log_path.read_text())
    return re.findall(r"http://\S+", log_path.read_text())


def wait_for_owner_cookie(tab):
    """The script that writes the cookie can load after the page's script has finished."""
    tab.wait_for_function("document.cookie.includes('lbsn_owner_')")


def request_websocket(server_url, **headers):
    """Return the HTTP status of a WebSocket handshake with `headers`."""
    url = urlsplit(server_url)
    headers |= {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    headers["Sec-WebSocket-Key"] = "MTIzNDU2Nzg5MDEyMzQ1Ng=="
    lines = [f"{name}: {value}\r\n" for name, value in headers.items()]
    with socket.create_connection((url.hostname, url.port), timeout=30) as connection:
        connection.sendall(f"GET /_stcore/stream HTTP/1.1\r\n{''.join(lines)}\r\n".encode())
        return int(connection.recv(100).split()[1])


def test_local_server_serves_its_workspace_and_rejects_foreign_hosts(server_url, workspace, tab):
    workspace.add_dataset(PRIVATE_DATASET, "Secret")
    assert can_open_private_dataset(tab, server_url)
    assert tab.external_urls == []
    assert request_websocket(server_url, Host="localhost", Origin="http://localhost") == 101
    assert request_websocket(server_url, Host="[::1]", Origin="http://[::1]") == 101
    assert (
        request_websocket(server_url, Host="rebound.invalid", Origin="http://rebound.invalid")
        == 403
    )


def test_only_a_browser_with_the_launch_token_gets_the_workspace(create_tab, tmp_path):
    Workspace(tmp_path).add_dataset(PRIVATE_DATASET, "Confidential")
    token, port, log_path = get_stored_token(tmp_path), find_free_port(), tmp_path / "server.log"
    owner, other = (create_tab(is_owner=False) for _ in range(2))
    with hold_job_slots(tmp_path / "visitors"), log_path.open("w") as log:
        with run_server(tmp_path, port=port, output=log) as server_url:
            assert wait_for_printed_urls(log_path) == [f"{server_url}/?token={token}"]
            assert not can_open_private_dataset(other, server_url), (
                "No first-come claim under `lbsn app`"
            )

            open_url(owner, f"{server_url}{PRIVATE_PATH}&token={token}")
            assert PRIVATE_DATASET.digest in owner.url and token not in owner.url
            assert not owner.locator("a[href*=token]").count()
            wait_for_owner_cookie(owner)
            owner.reload()
            wait_for_script(owner)
            expect(owner.get_by_text(VISITOR_NOTICE)).to_have_count(0)
            assert can_open_private_dataset(create_tab(owner.context), server_url)

            assert not can_open_private_dataset(other, server_url), (
                "The owner's dataset is now in the caches"
            )
            field, notice = other.get_by_label("Launch token"), other.get_by_text(VISITOR_NOTICE)
            field.fill("incorrect")
            field.press("Enter")
            expect(other.get_by_text("That token does not open")).to_be_visible()
            wait_for_script(other)
            assert not re.search(f"{token}|Confidential", other.content())
            field.fill(f"{server_url}/?token={token}")
            field.press("Enter")
            expect(notice).to_have_count(0)
            wait_for_owner_cookie(other)
            assert can_open_private_dataset(other, server_url)
        assert log_path.read_text().count(token) == 1
        with run_server(tmp_path, port=port) as server_url:
            assert can_open_private_dataset(owner, server_url)


def test_under_streamlit_run_the_first_browser_gets_the_workspace(create_tab, tmp_path):
    Workspace(tmp_path).add_dataset(PRIVATE_DATASET, "Confidential")
    token, log_path = get_stored_token(tmp_path), tmp_path / "server.log"
    first, second = (create_tab(is_owner=False) for _ in range(2))
    with (
        hold_job_slots(tmp_path / "visitors"),
        log_path.open("w") as log,
        run_server(tmp_path, use_launcher=False, output=log) as server_url,
    ):
        assert can_open_private_dataset(first, server_url)
        wait_for_owner_cookie(first)
        assert not can_open_private_dataset(second, server_url)
        expect(second.get_by_text(VISITOR_NOTICE)).to_be_visible()
        assert can_open_private_dataset(first, server_url)
        assert token not in first.content()
        assert wait_for_printed_urls(log_path)[-1] == f"{server_url}/?token={token}"


def test_demo_visitors_have_isolated_persistent_workspaces(create_tab, tmp_path):
    Workspace(tmp_path).add_dataset(PRIVATE_DATASET, "The owner's")
    with hold_job_slots(tmp_path / "visitors"), run_server(tmp_path, "--demo") as server_url:
        first, second = create_tab(is_owner=True), create_tab(is_owner=True)
        assert not can_open_private_dataset(first, server_url)
        expect(first.get_by_text("private to your browser")).to_be_visible()
        assert not first.get_by_label("Launch token").count()
        (directory,) = (tmp_path / "visitors").glob("visitor-*")
        Workspace(directory).add_dataset(PRIVATE_DATASET, "The first visitor's")
        model = ModelEntry(create_method("lbsn2vec", dimensions=3, walks_per_node=1))
        load_or_fit_model(Workspace(directory), load_sample(), model.method, Run())
        assert can_open_private_dataset(first, server_url)
        assert not can_open_private_dataset(second, server_url)
        # The sample is the same dataset for both, so only the workspace distinguishes their models.
        for tab, has_model in (first, True), (second, False):
            open_url(tab, f"{server_url}/find_people?model={model.key}")
            assert (model.key in tab.url) == has_model


def test_signed_in_users_have_isolated_persistent_workspaces(create_tab, tmp_path):
    Workspace(tmp_path).add_dataset(PRIVATE_DATASET, "The owner's")
    secrets = tmp_path / "secrets.toml"

    def sign_in(subject):
        tab, provider.subject = create_tab(is_owner=True), subject
        open_url(tab, server_url + PRIVATE_PATH)
        assert not tab.get_by_test_id("stSelectbox").count()
        tab.get_by_role("button", name="Sign in").click()
        tab.get_by_role("button", name="Sign out").wait_for()
        wait_for_script(tab)
        cancel_jobs(tmp_path)  # The redirect to Home has started a training job.
        return tab

    port = find_free_port()
    with run_identity_provider() as provider:
        secrets.write_text(
            f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\n'
            'cookie_secret = "only-for-this-test-0123456789abcdef"\n'
            'client_id = "lbsn"\nclient_secret = "test"\nserver_metadata_url = '
            f'"{provider.url}/.well-known/openid-configuration"\n'
        )
        with run_server(
            tmp_path, port=port, env={"STREAMLIT_SECRETS_FILES": str(secrets)}
        ) as server_url:
            first = sign_in("first")
            assert not can_open_private_dataset(first, server_url)
            (directory,) = (tmp_path / "people").iterdir()
            Workspace(directory).add_dataset(PRIVATE_DATASET, "The first person's")
            assert can_open_private_dataset(first, server_url)
            assert not can_open_private_dataset(sign_in("second"), server_url)

            secrets.write_text(secrets.read_text().replace("[auth]", "[auth"))
            open_url(first, server_url + PRIVATE_PATH)
            expect(first.get_by_test_id("stAlert")).to_contain_text("is not valid TOML")
            assert not first.get_by_test_id("stSelectbox").count()
            assert "only-for-this-test" not in first.content()
