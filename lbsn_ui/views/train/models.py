"""The models that are trained, or are training, on all the data."""

from functools import partial

import streamlit as st

from lbsn_core.services.models import (
    ModelEntry,
    delete_model,
    list_pending_models,
    list_stored_models,
)
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown, format_duration


def show_models(page: Page) -> None:
    """Show a row for each adopted or stored model, newest first."""
    address = page.workspace, page.entry.digest
    pending, stored = list_pending_models(*address), list_stored_models(*address)
    entries = {entry.key: entry for entry in [*reversed(pending), *reversed(stored)]}
    if not entries:
        st.caption("None for this dataset yet. Adopt an attempt to train it on all the data.")
    for entry in entries.values():
        with st.container(border=True):
            _show_row(page, entry)
            if entry.seconds is None:
                with show_errors():
                    if ensure_job_result(page, entry.create_job(page.entry.digest), "Resume"):
                        st.rerun()


def _show_row(page: Page, entry: ModelEntry) -> None:
    status = "not trained yet"
    if entry.seconds is not None:
        status = f"trained in {format_duration(entry.seconds)}"
    badge = " :green-badge[selected]" if selection.get_value("model") == entry.key else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(entry.label)}** :gray[· {status}]{badge}", width="stretch")
        if st.button("Find people", key=f"use-{entry.key}", icon=":material/person_search:"):
            selection.set_value("model", entry.key)
            st.switch_page("pages/find_people.py", query_params=selection.get_all())
        show_delete_button(
            kind="model",
            target_id=entry.key,
            name=entry.label,
            consequences="You would have to train it again to use it.",
            on_confirm=partial(delete_model, page.workspace, page.entry.digest, entry),
        )
