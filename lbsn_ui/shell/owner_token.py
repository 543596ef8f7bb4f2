"""The launch token in the browser: the link, the cookie and the form that carry it."""

import os
import threading

import streamlit as st
from streamlit.web.server.server_util import get_url

from lbsn_core.storage.launch_token import TokenVerifier, get_cookie_name, get_stored_token
from lbsn_core.storage.workspace import Workspace
from lbsn_ui.shell.cookies import write_cookie

LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}
# Set by `lbsn app`, which prints the link itself and so allows no first-come claim.
LAUNCHER_VARIABLE = "LBSN_LAUNCHER"
_COOKIE_MAX_AGE_SECONDS = 400 * 86400  # The maximum that browsers accept.
_ACCEPTED_KEY, _REJECTED_KEY, _FIELD_KEY = "token-accepted", "token-rejected", "token-field"
_SUBMITTED_KEY = "token-submitted"

# Not in `st.cache_resource`: clearing the cache must not allow a second claim.
verifier = TokenVerifier()
_link_printed = threading.Lock()  # Acquired once and never released.


def build_link(token: str) -> str:
    """Return the URL of the running loopback server, with `token` as a query parameter."""
    address = st.get_option("server.address")
    return f"{get_url(f'[{address}]' if ':' in address else address)}/?token={token}"


def print_link(token: str) -> None:
    print(
        f"\n  Open your LBSN Explorer workspace with this link, and keep it to yourself:\n\n"
        f"  {build_link(token)}\n",
        flush=True,
    )


def pop_submitted_token() -> str:
    """Remove the token from the URL and from the form, and return it, or "" if there is none."""
    from_url = st.query_params.pop("token", "")
    return st.session_state.pop(_SUBMITTED_KEY, "") or from_url


def authenticate_owner(submitted_token: str) -> bool:
    """Return whether this browser holds a valid token, and if so store that in its cookie.

    Call this only for a direct request to a loopback server. Every run verifies the token again,
    so that a rotation also applies to open tabs.
    """
    root = Workspace().root
    cookie_name = get_cookie_name(root)
    cookie = st.context.cookies.get(cookie_name, "")
    accepted_token = st.session_state.get(_ACCEPTED_KEY, "")
    token = verifier.verify_tokens(root, submitted_token, accepted_token, cookie)
    if LAUNCHER_VARIABLE not in os.environ:
        # A first browser that has the stored token also consumes the claim, but shares no window.
        claimed_token = verifier.claim_ownership(root, "" if token else cookie)
        token = token or claimed_token
        if _link_printed.acquire(blocking=False):
            print_link(get_stored_token(root))
    if submitted_token:
        st.session_state[_REJECTED_KEY] = token is None
    if token is None:
        return False
    st.session_state[_ACCEPTED_KEY] = token
    write_cookie(cookie_name, token, _COOKIE_MAX_AGE_SECONDS, "Strict")
    return True


def show_token_form() -> None:
    """Tell a local browser without a token that it is a visitor, and ask for the token."""
    with st.form("token-form", clear_on_submit=True):
        st.warning(
            "**You are in a temporary workspace for visitors.** Did you start LBSN Explorer? To "
            "reach your own data, open the link shown in its terminal, or paste it below.",
            icon=":material/lock:",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text_input(
                "Launch token",
                key=_FIELD_KEY,
                type="password",
                placeholder="Link or token",
                autocomplete="off",
                label_visibility="collapsed",
                width=420,
            )
            st.form_submit_button("Open my workspace", type="primary", on_click=_submit_token)
        if st.session_state.get(_REJECTED_KEY):
            st.error(
                "That token does not open this workspace. Copy the whole link from the terminal.",
                icon=":material/error:",
            )


def _submit_token() -> None:
    st.session_state[_SUBMITTED_KEY] = st.session_state[_FIELD_KEY].split("token=")[-1].strip()
