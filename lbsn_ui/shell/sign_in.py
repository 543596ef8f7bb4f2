"""Validate the sign-in configuration, so that a mistake in it never turns sign-in off.

Streamlit treats a secrets file that does not parse as absent, so the files are read here too.
Error messages are shown to anyone who connects, and never quote a file's content.
"""

import codecs
import threading
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit import config

from lbsn_core.utils.errors import InputError

_SERVER_KEYS = ("redirect_uri", "cookie_secret")
_PROVIDER_KEYS = ("client_id", "client_secret", "server_metadata_url")
_AUTH_KEYS = {*_SERVER_KEYS, *_PROVIDER_KEYS}
# Other applications share ~/.streamlit/secrets.toml, and may use the remaining keys for an API.
_AUTH_ONLY_KEYS = {"cookie_secret", "server_metadata_url"}

# Once set, a deleted or emptied file cannot turn sign-in off before a restart.
_sign_in_expected = threading.Event()


class SignInConfigError(InputError):
    """The secrets files do not say reliably whether, or how, people must sign in."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"No workspace is served, because the sign-in settings cannot be used. {cause} "
            "Then restart the server."
        )


def is_sign_in_required() -> bool:
    """Return whether the secrets files have a complete `[auth]` section.

    Raises `SignInConfigError` if a file is unusable, if the section is incomplete or misplaced,
    or if it has disappeared since an earlier call.
    """
    try:
        has_auth_section = _validate_secrets([Path(p) for p in st.get_option("secrets.files")])
    except SignInConfigError:
        _sign_in_expected.set()
        raise
    if has_auth_section:
        _sign_in_expected.set()
        if not (st.secrets.load_if_toml_exists() and "auth" in st.secrets):
            raise SignInConfigError("The [auth] section is new since the start. Check it.")
    elif _sign_in_expected.is_set():
        raise SignInConfigError(
            "The secrets files changed while the server ran, and now have no [auth] section. "
            "Check that this is intended."
        )
    return has_auth_section


def _validate_secrets(paths: list[Path]) -> bool:
    """Return whether any of `paths` has an `[auth]` section. As in Streamlit, the last one wins."""
    files = {path: content for path in paths if (content := _read_secrets(path)) is not None}
    if paths and not files and config.is_manually_set("secrets.files"):
        raise SignInConfigError(f"The secrets file {paths[-1]} does not exist. Correct the path.")
    for path, content in reversed(files.items()):
        if "auth" in content:
            if missing_keys := ", ".join(_find_missing_keys(content["auth"])):
                raise SignInConfigError(
                    f"The [auth] section of {path} has no text for {missing_keys}. Complete it."
                )
            return True
    for path, content in files.items():
        if _AUTH_KEYS & content.keys() or _has_misplaced_settings(content):
            raise SignInConfigError(
                f"{path} has sign-in settings, but no [auth] section. Put them under a header "
                "spelt exactly [auth], in lower case."
            )
    return False


def _read_secrets(path: Path) -> dict[str, Any] | None:
    """Parse a TOML file or a Kubernetes-style directory. Return None for an absent TOML file."""
    try:
        if path.suffix != ".toml":
            return _read_secrets_directory(path)
        content = path.read_bytes()
        if content.startswith(codecs.BOM_UTF8):
            raise SignInConfigError(
                f"{path} starts with a byte-order mark. Save it as UTF-8 without one."
            )
        return tomllib.loads(content.decode())
    except OSError as error:
        is_absent = isinstance(error, FileNotFoundError) and not path.is_symlink()
        if is_absent and path.suffix == ".toml":
            return None
        cause = f"{path} cannot be read: {error.strerror}. Check its path and permissions."
    except UnicodeDecodeError:
        cause = f"{path} is not UTF-8 text. Save it as UTF-8 without a byte-order mark."
    except tomllib.TOMLDecodeError as error:
        cause = f"{path} is not valid TOML. Correct line {error.lineno}, column {error.colno}."
    raise SignInConfigError(cause)


def _read_secrets_directory(path: Path) -> dict[str, Any]:
    return {
        section.name: {
            key.name: key.read_text("utf-8") for key in section.iterdir() if key.is_file()
        }
        for section in path.iterdir()
        if not section.name.startswith("..")
    }


def _find_missing_keys(auth: Any) -> list[str]:
    """List the required keys without a non-empty string. `[auth.default]` may hold the provider."""

    def has_text(table: Any, key: str) -> bool:
        value = table.get(key) if isinstance(table, dict) else None
        return isinstance(value, str) and bool(value.strip())

    provider = auth.get("default", auth) if isinstance(auth, dict) else None
    return [key for key in _SERVER_KEYS if not has_text(auth, key)] + [
        key for key in _PROVIDER_KEYS if not has_text(provider, key)
    ]


def _has_misplaced_settings(value: Any, name: str = "") -> bool:
    """Search the TOML `value` under the key `name`, at any depth, for a misnamed `[auth]`."""
    if isinstance(value, list):
        return any(_has_misplaced_settings(item, name) for item in value)
    if name in _AUTH_ONLY_KEYS:
        return True
    if not isinstance(value, dict):
        return False
    if name == "auth" or (_AUTH_KEYS & value.keys() and get_close_matches(name, ["auth"], 1, 0.7)):
        return True
    return any(_has_misplaced_settings(child, key.strip().lower()) for key, child in value.items())
