"""Add data, see what was read, and filter, export or delete a dataset."""

import streamlit as st

from lbsn_ui.shell import selection
from lbsn_ui.shell.frame import open_page, show_errors
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.data import (
    derive,
    download,
    erase,
    held_out,
    manage,
    screening,
    upload,
    versions,
)

with open_page("Data", "Drop in the files that you have, and see what was read.") as page:
    with show_errors():
        upload.show_upload_form(page)
    with show_errors():
        download.show_public_datasets(page)

    st.subheader(escape_markdown(page.entry.label), anchor=False)
    st.caption(escape_markdown(page.entry.source))
    manage.show_notice()
    sections = {
        "What was read": manage.show_contents,
        "Versions": versions.show_versions,
        "Shared ids and dates": screening.show_override_form,
        "Filter": derive.show_filter_form,
        "Infer ties": derive.show_tie_inference_form,
        "Add a test file": held_out.show_test_file_form,
        "Rename, export, delete": manage.show_actions,
        "Erase a person": erase.show_erasure_form,
    }
    tabs = st.tabs(list(sections), key=selection.scope_key("tab"), bind="query-params")
    for tab, show_section in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab, show_errors():
                show_section(page)
