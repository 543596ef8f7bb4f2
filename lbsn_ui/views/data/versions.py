"""The selected dataset's versions, and rollback."""

import pandas as pd
import streamlit as st

from lbsn_core.services.versions import (
    append_sample_month,
    describe_withdrawals,
    roll_back_dataset,
)
from lbsn_core.storage.workspace import DatasetEntry
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.dataset_picker import select_entry
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.data.append import select_append_result
from lbsn_ui.views.data.manage import set_notice


def show_versions(page: Page) -> None:
    """Show each version, newest first, with buttons that open it and make it current."""
    st.markdown(
        "To add a newer export, drop it above. That makes a new version. Each version keeps its "
        "own models and results; campaigns, refusals of consent and the suppression list "
        "belong to them all."
    )
    if page.is_sample and st.button("Add the sample's next month", icon=":material/playlist_add:"):
        select_append_result(page, append_sample_month(page.workspace, page.entry.key))
        st.rerun()
    entries = page.workspace.list_versions(page.entry.key)
    current = next(entry for entry in entries if entry.is_current)
    for entry in reversed(entries):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            _show_version(page, entry, current)


def _show_version(page: Page, entry: DatasetEntry, current: DatasetEntry) -> None:
    badge = " :green-badge[Current]" if entry.is_current else ""
    text = st.container(width="stretch", gap=None)
    text.markdown(f"**Version {entry.version}** · {pd.Timestamp(entry.created):%d %b %Y}{badge}")
    text.caption(escape_markdown(entry.describe()))
    key = f"{entry.key}-{entry.version}"
    if entry.version != page.entry.version and st.button("Open", f"open-{key}"):
        select_entry(page.workspace, entry)
        st.rerun()
    verb = "Roll back to" if entry.version < current.version else "Return to"
    if not entry.is_current and st.button(f"{verb} version {entry.version}", f"restore-{key}"):
        _confirm_rollback(page, entry, current)


@st.dialog("Change the current version?")
def _confirm_rollback(page: Page, entry: DatasetEntry, current: DatasetEntry) -> None:
    name = escape_markdown(entry.name)
    st.markdown(
        f"**{name}** will stand for version {entry.version}, and the next export will be added to "
        f"that. Version {current.version} is kept, and you can return to it."
    )
    with show_errors():
        if notice := describe_withdrawals(page.workspace.load_dataset(entry.digest)):
            st.info(notice, icon=":material/block:")
        if st.button(f"Use version {entry.version}", type="primary"):
            restored = roll_back_dataset(page.workspace, entry.key, entry.version)
            select_entry(page.workspace, restored)
            set_notice(f"{name} is now at version {entry.version}.")
            st.rerun()
