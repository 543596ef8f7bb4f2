"""The lasso selection, which belongs to the model in whose projection it was drawn."""

from functools import partial

import streamlit as st

from lbsn_core.data.labels import format_file_stem, label_venues
from lbsn_core.explore.audience import build_audience
from lbsn_core.services.lassos import Lasso, find_lasso, save_lasso
from lbsn_core.services.models import ModelEntry
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.downloads import show_table_downloads
from lbsn_ui.components.pickers import get_trained_model
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown


def get_lasso(page: Page) -> Lasso | None:
    """Return the lasso that the URL names, unless its model was since deleted or trained again."""
    load = partial(find_lasso, page.workspace, page.entry.digest)
    return selection.resolve_value("lasso", load, "The link's lasso is no longer stored.")


def set_lasso(page: Page, entry: ModelEntry, nodes: Indices) -> None:
    """Store `nodes` as selected in the model `entry`. Empty `nodes` clear the selection."""
    with show_errors():  # A visitor's workspace can be full.
        lasso = Lasso(entry, nodes)
        key = save_lasso(page.workspace, page.entry.digest, lasso) if len(nodes) else None
        selection.set_value("lasso", key)


def show_audience_panel(page: Page, lasso: Lasso, venue: int, venue_name: str) -> None:
    """Show the counts, download and Clear button. `venue_name` is escaped Markdown."""
    if (model := get_trained_model(page, lasso.entry)) is None:
        return
    users, suppressed = lasso.nodes[lasso.nodes < page.dataset.n_users], page.suppression.mask
    user_count, label = len(users), lasso.entry.label
    venue_label = label_venues(page.dataset.venues.iloc[[venue]]).item()
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f"**Lassoed: {format_count(user_count, 'user')}** and "
            f"{format_count(len(lasso.nodes) - user_count, 'venue')}"
        )
        st.caption(f"Drawn in and scored by {escape_markdown(label)}, for {venue_name}.")
        if suppressed_count := int(suppressed[users].sum()):
            st.caption(
                f"The audience leaves out {format_count(suppressed_count, 'person', 'people')} "
                "without consent or on the suppression list."
            )
        with st.container(horizontal=True, gap="xsmall"):
            show_table_downloads(
                "Download audience",
                lambda: build_audience(model, label, lasso.nodes, venue, suppressed),
                format_file_stem("audience", venue_label, lasso.entry.method.name),
                type="primary",
                disabled=suppressed_count == len(users),
                help="These users, best first for the selected venue.",
            )
            st.button(
                "Clear", icon=":material/close:", on_click=selection.set_value, args=["lasso", None]
            )
