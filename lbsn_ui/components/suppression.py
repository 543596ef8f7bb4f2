"""The dialog that edits a dataset's suppression list."""

import re

import pandas as pd
import streamlit as st

from lbsn_core.io.lists import read_list
from lbsn_core.io.sources import Upload
from lbsn_core.services.suppression import update_entries
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.downloads import show_table_downloads
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown


def show_suppression_editor(page: Page) -> None:
    """Show a button, with the number of entries, that opens the suppression list."""
    count = len(page.suppressed_entries)
    label = f"Do not contact ({count:,})" if count else "Do not contact"
    if st.button(label, "open-suppression", icon=":material/block:"):
        _show_dialog(page)


@st.dialog("Do not contact", width="medium")
def _show_dialog(page: Page) -> None:
    st.markdown(
        f"People on this list appear in no list or mailing file of "
        f"**{escape_markdown(page.entry.name)}**, now or after you add data."
    )
    with st.form("suppression", border=False):
        text = st.text_area("Ids, email addresses or phone numbers", placeholder="One on each line")
        file = st.file_uploader("Or a file of them", max_upload_size=200)
        is_submitted = st.form_submit_button("Add to the list", type="primary")
    with show_errors():
        if is_submitted:
            entries = _split_entries(page, text)
            if file:
                entries += read_list(Upload(file.name, file.getvalue()), "user", "contact")
            _save_changes(page, add=entries)
    if page.suppressed_entries:
        _show_entries(page)


def _split_entries(page: Page, text: str) -> list[str]:
    """Split `text` at line ends, and at commas, semicolons and tabs outside a user's exact id."""
    return [
        entry
        for line in map(str.strip, text.splitlines())
        for entry in ([line] if line in page.dataset.users.index else re.split(r"[,;\t]", line))
    ]


def _show_entries(page: Page) -> None:
    entries = pd.Series(page.suppressed_entries[::-1], name="entry")
    table = entries.to_frame().assign(known=~entries.isin(page.suppression.unknown_entries))
    rows = st.dataframe(
        table,
        hide_index=True,
        height=min(250, 35 * len(table) + 38),
        on_select="rerun",
        column_config={
            "entry": "On the list",
            "known": st.column_config.CheckboxColumn(
                "In the data", help="An entry that matches nobody yet is kept for later."
            ),
        },
    ).selection.rows
    with st.container(horizontal=True), show_errors():
        if st.button("Remove the ticked", disabled=not rows):
            _save_changes(page, remove=list(entries[rows]))
        show_table_downloads("The list", entries.to_frame("contact"), "do-not-contact")


def _save_changes(page: Page, **changes: list[str]) -> None:
    count = len(update_entries(page.workspace, page.entry.key, **changes))
    st.toast(
        f"The list now has {format_count(count, 'entry', 'entries')}.", icon=":material/block:"
    )
    st.rerun()
