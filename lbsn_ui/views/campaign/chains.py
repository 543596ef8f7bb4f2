"""The pickers of a chain's venues, and of the venue that a new one became."""

from functools import partial

import streamlit as st

from lbsn_core.campaign.request import MAX_CHAIN_VENUES
from lbsn_ui.components.pickers import format_venue_labels, search_options
from lbsn_ui.shell.context import Page

# Planning runs in the server process, which all visitors share.
MAX_VISITOR_VENUES = 10


def pick_venues(page: Page, label: str, key: str) -> list[str]:
    """Show a multiselect for the venue ids in the session state's `key`, and return them."""
    options = _list_options(page, st.session_state[key])
    return st.multiselect(
        label,
        options,
        format_func=lambda venue: options.get(venue, ""),
        max_selections=MAX_VISITOR_VENUES if page.is_visitor else MAX_CHAIN_VENUES,
        filter_mode="contains",
        select_all=False,
        wrap=True,
        key=key,
    )


def pick_opened_venue(page: Page, key: str) -> None:
    """Show a select box, with the widget key `key`, for the id that a new venue got."""
    with st.container(horizontal=True):
        options = _list_options(page, [venue] if (venue := st.session_state[key]) else [])
        st.selectbox(
            "The venue that it opened as",
            options,
            index=None,
            format_func=lambda venue: options.get(venue, ""),
            placeholder="Choose it once it has check-ins, to see who came",
            filter_mode="contains",
            key=key,
        )


def _list_options(page: Page, chosen: list[str]) -> dict[str, str]:
    """Return labels by id: of `chosen`, which a rollback may have removed, and of the search."""
    dataset, labeller = page.dataset, partial(format_venue_labels, page.dataset)
    _, options = search_options(page, "venue", dataset.venues, dataset.visitor_counts, labeller)
    indices = dataset.venues.index.get_indexer(chosen)
    labels = labeller(indices[indices >= 0]).to_dict()
    return {venue: labels.get(venue, venue) for venue in chosen} | options
