"""No mistake in a secrets file turns sign-in off."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import streamlit as st
from streamlit import config
from streamlit.runtime.secrets import Secrets

from lbsn_ui.shell import sign_in
from lbsn_ui.shell.sign_in import SignInConfigError, is_sign_in_required

SERVER_KEYS = 'redirect_uri = "hunter2"\ncookie_secret = "hunter2"\n'
PROVIDER_KEYS = (
    'client_id = "hunter2"\nclient_secret = "hunter2"\nserver_metadata_url = "hunter2"\n'
)
VALID = f"[auth]\n{SERVER_KEYS}{PROVIDER_KEYS}"


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """The mutable search path of a new server: two default locations, both absent."""
    paths = [tmp_path / "global.toml", tmp_path / "project.toml"]
    for module in st, config:
        monkeypatch.setattr(module, "get_option", lambda _: list(map(str, paths)))
    monkeypatch.setattr(config, "is_manually_set", lambda _: False)
    monkeypatch.setattr(Secrets, "_maybe_install_file_watchers", lambda _: None)
    monkeypatch.setattr(st, "secrets", Secrets())
    monkeypatch.setattr(sign_in, "_sign_in_expected", threading.Event())
    return paths


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, False),
        ("", False),
        ('[author]\nname = "x"\n[spotify]\nclient_id = "x"\nredirect_uri = "x"', False),
        (VALID, True),
        (VALID.replace("\n", "\r\n"), True),
        (f"[auth]\n{SERVER_KEYS}[auth.default]\n{PROVIDER_KEYS}", True),
    ],
)
def test_usable_secrets_decide_whether_sign_in_is_required(paths, content, expected):
    if content is not None:
        paths[0].write_bytes(content.encode())
    assert is_sign_in_required() is expected


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VALID.replace('"hunter2"', "hunter2", 1), "not valid TOML. Correct line 2"),
        (VALID + "[hunter2]\n[hunter2]", "not valid TOML"),
        (VALID.encode("utf-8-sig"), "starts with a byte-order mark"),
        (VALID.encode("utf-16"), "not UTF-8"),
        ((VALID + "# café").encode("cp1252"), "not UTF-8"),
        *[
            (VALID.replace("[auth]", header), "no .auth. section")
            for header in ("", "# [auth]", "[AUTH]", "[atuh]", "[login]", "[a.auth]", "[[oidc]]")
        ],
        ("[Auth]", "no .auth. section"),
        ('[auht]\nclient_id = "hunter2"', "no .auth. section"),
        ('client_secret = "hunter2"', "no .auth. section"),
        ("[auth]", "no text for redirect_uri, cookie_secret, client_id"),
        ('auth = "hunter2"', "no text for redirect_uri"),
        (VALID.replace("[auth]", "[[auth]]"), "no text for redirect_uri"),
        (VALID.replace('cookie_secret = "hunter2"', 'cookie_secret = ""'), "for cookie_secret"),
        (VALID.replace("client_id", "clientid"), "no text for client_id"),
        (f"[auth]\n{SERVER_KEYS}[auth.google]\n{PROVIDER_KEYS}", "no text for client_id"),
    ],
)
def test_an_unusable_file_is_refused_without_quoting_it(paths, index, content, cause):
    paths[1 - index].write_text("[unrelated]")
    paths[index].write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SignInConfigError, match=cause) as raised:
        is_sign_in_required()
    assert str(paths[index]) in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("create", [Path.mkdir, lambda path: path.symlink_to("absent")])
def test_an_unreadable_file_is_refused_beside_a_valid_one(paths, create):
    create(paths[0])
    paths[1].write_text(VALID)
    with pytest.raises(SignInConfigError, match="cannot be read"):
        is_sign_in_required()


def test_an_explicit_path_must_exist(paths, monkeypatch):
    monkeypatch.setattr(config, "is_manually_set", lambda _: True)
    with pytest.raises(SignInConfigError, match="does not exist"):
        is_sign_in_required()


def test_a_secrets_directory_is_validated_too(paths, tmp_path):
    paths[:] = [tmp_path / "mounted"]
    (paths[0] / "auth").mkdir(parents=True)
    with pytest.raises(SignInConfigError, match="no text for"):
        is_sign_in_required()
    for line in (SERVER_KEYS + PROVIDER_KEYS).splitlines():
        (paths[0] / "auth" / line.split()[0]).write_text("hunter2")
    assert is_sign_in_required()


@pytest.mark.parametrize("content", [None, "", "[auth"])
def test_a_file_that_breaks_at_run_time_is_refused_until_it_is_restored(paths, content):
    paths[0].write_text(VALID)
    assert is_sign_in_required()
    paths[0].unlink()
    if content is not None:
        paths[0].write_text(content)
    with pytest.raises(SignInConfigError):
        is_sign_in_required()
    paths[0].write_text(VALID)
    assert is_sign_in_required()


def test_a_section_that_streamlit_has_not_loaded_is_refused(paths):
    paths[0].write_text("[unrelated]")
    assert st.secrets.load_if_toml_exists()
    paths[1].write_text(VALID)
    with pytest.raises(SignInConfigError, match="new since the start"):
        is_sign_in_required()


def test_lbsn_app_exits_with_status_2(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(VALID, encoding="utf-16")
    result = subprocess.run(
        [sys.executable, "-c", "from lbsn_core.cli import main; main()", "app", "--no-browser"],
        cwd=tmp_path,
        env=os.environ | {"LBSN_WORKSPACE": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert "secrets.toml is not UTF-8" in result.stderr
