"""The form that erases people from the whole workspace."""

import streamlit as st

from lbsn_core.services.erasure import erase_people, preview_erasure
from lbsn_core.services.erasure_summary import Erasure
from lbsn_core.utils.formatting import format_count
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.views.data.manage import clear_uploads, format_bullets, set_notice


def show_erasure_form(page: Page) -> None:
    """Show a box for ids, and a button that previews their erasure in a confirmation dialog."""
    st.markdown(
        "When someone asks to be forgotten, this removes them from **every** dataset, version, "
        "result and campaign in the workspace, and from every export that you add later. To only "
        "stop contacting someone, use **Do not contact** on Find people."
    )
    # Not in the URL, which the browser's history would keep. A new batch number empties the box.
    key = f"erase-{st.session_state.get('data-batch', 0)}"
    with st.form(key, border=False):
        text = st.text_area(
            "User ids or email addresses, one on each line", key=f"{key}-ids", width=480
        )
        is_clicked = st.form_submit_button(
            "See what would be erased", icon=":material/person_remove:"
        )
    if is_clicked:
        with st.spinner("Searching the workspace"):
            preview = preview_erasure(page.workspace, text.splitlines())
        _confirm_erasure(page, text.splitlines(), preview)


@st.dialog("Erase for good?", width="medium")
def _confirm_erasure(page: Page, entries: list[str], preview: Erasure) -> None:
    st.markdown(f"Found **{format_count(len(preview.users), 'user')}**. This will be removed:")
    st.markdown(format_bullets(preview.describe()))
    st.markdown(
        "Everyone that you named is kept out of later imports. Models are trained again when next "
        "needed. Files outside the workspace are not touched. **This cannot be undone.**"
    )
    with st.container(horizontal=True):
        is_confirmed = st.button("Erase", type="primary")
        if st.button("Cancel"):
            st.rerun()
    if is_confirmed:
        with show_errors(), st.spinner("Erasing"):
            erasure = erase_people(page.workspace, entries)
            selection.set_value("user", None)
            clear_uploads()
            set_notice(erasure.headline, erasure.describe())
            st.rerun()
