"""The Train page's state: the attempt on display, which is in the URL, and the form's keys."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from lbsn_core.methods.base import Method
from lbsn_core.services.tuning import Attempt, AttemptRepository
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import validate_key
from lbsn_ui.components.experiments import SEED
from lbsn_ui.components.forms import fill_form
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page

METHOD_KEY = "train-method"


def get_form_key(cls: type[Method]) -> str:
    return f"train-{cls.name}"


def select_attempt(key: str) -> None:
    selection.set_value("attempt", key)


def get_selected_key(page: Page) -> str | None:
    """Return the key of the selected attempt, if it is stored, running or failed."""

    def find_key(key: str) -> str | None:
        with suppress(InputError):  # The key is malformed.
            repository = AttemptRepository(page.workspace, page.entry.digest)
            # In this order, so that an attempt that finishes meanwhile is found.
            if page.jobs.get_status(validate_key(key)) or key in (
                attempt.key for attempt in repository.list_attempts()
            ):
                return key
        return None

    return selection.resolve_value("attempt", find_key, "The link's attempt is no longer stored.")


def find_selected_attempt(attempts: Sequence[Attempt], key: str | None) -> Attempt | None:
    """Return the attempt `key` if it is among `attempts`, and otherwise the last, if any."""
    return next((each for each in attempts if each.key == key), attempts[-1] if attempts else None)


def load_parameters(attempt: Attempt) -> None:
    """Put the method, parameters and seed of `attempt` in the form, before it is shown."""
    method = attempt.entry.method
    st.session_state[METHOD_KEY] = method.name
    fill_form({**dict(method), SEED.name: attempt.entry.seed}, get_form_key(type(method)))


def restore_form(repository: AttemptRepository) -> None:
    """In a new session, load the parameters of the attempt on display, unless the URL has any."""
    if METHOD_KEY in st.session_state or any(name.startswith("train-") for name in st.query_params):
        return
    # Not `get_selected_key`: the rerun would discard its notice.
    if attempt := find_selected_attempt(repository.list_attempts(), st.query_params.get("attempt")):
        load_parameters(attempt)
        st.rerun()  # Streamlit writes only values from an earlier run to the URL.
