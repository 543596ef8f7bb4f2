"""The frame of every page: title, navigation, dataset selection, jobs and error messages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from lbsn_core.methods.discovery import hide_custom_methods
from lbsn_core.services.umap_warm_up import request_warm_up
from lbsn_core.services.visitors import IDLE_HOURS
from lbsn_core.utils.errors import InputError, format_storage_error
from lbsn_ui.shell import access, owner_token, selection
from lbsn_ui.shell.click_guard import install_invalid_input_guard, install_repeat_click_guard
from lbsn_ui.shell.context import EmptyState, Page, clear_caches_after_erasure
from lbsn_ui.shell.dataset_picker import show_dataset_picker, show_version_notice
from lbsn_ui.shell.progress import show_other_jobs
from lbsn_ui.shell.text import escape_markdown

NAVIGATION = {
    "": [("app.py", "Home", "home"), ("pages/data.py", "Data", "database")],
    "Promote a venue": [
        ("pages/find_people.py", "Find people", "person_search"),
        ("pages/campaign.py", "Campaign", "campaign"),
    ],
    "Explore": [
        ("pages/overview.py", "Overview", "monitoring"),
        ("pages/map.py", "Map", "map"),
        ("pages/network.py", "Propagator network", "hub"),
        ("pages/embedding_space.py", "Embedding space", "scatter_plot"),
    ],
    "Research": [
        ("pages/train.py", "Train", "model_training"),
        ("pages/compare_rankings.py", "Compare rankings", "leaderboard"),
        ("pages/link_prediction.py", "Link prediction", "link"),
        ("pages/sweeps.py", "Sweeps", "tune"),
    ],
}
# Styles that the theme cannot set. A table's built-in download is hidden because it does not escape
# spreadsheet formulas such as =1+1. Sidebar scripts are hidden so that they add no layout gap. On a
# phone, a table's toolbar would stay open over the controls above it.
_STYLE = """<style>
[data-testid=stMainBlockContainer] { padding-inline: clamp(1rem, 3vw, 3rem) }
[data-testid=stDeckGlJsonChart] { background: rgb(128 140 152 / 9%); border-radius: .5rem }
[data-testid=stDataFrame] button[aria-label="Download as CSV"] { display: none }
[data-testid=stSidebarHeader] { height: 2.5rem; margin-bottom: 0 }
[data-testid=stSidebar] [data-testid=stCaptionContainer] { margin-bottom: -.6rem }
[data-testid=stSidebar] [data-testid=stElementContainer]:has(script) { display: none }
@media (max-width: 640px), (hover: none) {
  [data-testid=stDataFrame] [data-testid=stElementToolbar] { display: none }
}
</style>"""


@contextmanager
def open_page(title: str, question: str = "") -> Iterator[Page]:
    """Show the frame, and yield the `Page` to a block that runs under `show_errors`.

    `question` is the subtitle. Stops the script if no workspace can be opened.
    """
    st.set_page_config(f"{title} · LBSN Explorer", "📍", layout="wide")
    st.html(_STYLE)
    with st.container(gap=None):
        st.title(title, anchor=False)
        if question:
            st.markdown(f":gray[{question}]")
    page = _show_sidebar()
    with show_errors(), hide_custom_methods(page.is_visitor):
        show_version_notice(page.workspace, page.entry)
        yield page
    with st.sidebar, show_errors():
        show_other_jobs(page)
    request_warm_up()  # Last, so that it delays no page.


@contextmanager
def show_errors() -> Iterator[None]:
    """Catch `EmptyState`, `InputError` and `OSError` in the block, and show the message."""
    try:
        yield
    except EmptyState as empty:
        if str(empty):
            st.info(str(empty), icon=":material/info:")
    except InputError as error:
        st.error(escape_markdown(error.message), icon=":material/error:")
    except OSError as error:
        logging.getLogger(__name__).exception("The workspace could not be used")
        st.error(escape_markdown(format_storage_error(error)), icon=":material/error:")


def show_page_link(script: str, label: str, icon: str) -> None:
    """Show a link to the page `script`, with the current selection as its query parameters."""
    st.page_link(script, label=label, icon=f":material/{icon}:", query_params=selection.get_all())


def _show_sidebar() -> Page:
    page = None
    with show_errors():
        role = access.get_role()
        if role == "local_visitor":  # Before the workspace opens: visitors may be at their cap.
            owner_token.show_token_form()
        workspace = access.open_workspace(role)
        clear_caches_after_erasure(workspace)
        sample = access.add_sample(workspace)
        entry = show_dataset_picker(workspace, sample)
        is_visitor = role in access.VISITOR_ROLES
        page = Page(workspace, entry, entry.key == sample.key, is_visitor)
    if page is None:
        st.stop()
    with st.sidebar:
        for group, pages in NAVIGATION.items():
            with st.container(gap="xxsmall"):
                if group:
                    st.caption(group)
                for script, label, icon in pages:
                    show_page_link(script, label, icon)
        if page.is_visitor:
            st.caption(
                "This workspace is private to your browser, through a cookie, and is deleted "
                f"{IDLE_HOURS} hours after your last visit."
            )
        install_repeat_click_guard()
        install_invalid_input_guard()
        _rerun_on_reconnect()
        if role == "member":
            st.button("Sign out", on_click=st.logout, icon=":material/logout:")
    return page


@st.fragment(run_every="24h")
def _rerun_on_reconnect() -> None:
    """Register a timer, since only a page with one reruns when its server restarts.

    Without that rerun, the page's download buttons would name files of the previous process.
    """
