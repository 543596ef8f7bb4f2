"""One propagator's followers, each with their share of the contagion score."""

import streamlit as st

from lbsn_core.explore.contagion import Contagion
from lbsn_ui.components.people import get_model_or_fallback
from lbsn_ui.components.pickers import (
    get_model_cache_key,
    pick_followers,
    pick_model,
    pick_user,
    pick_venue,
)
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page
from lbsn_ui.views.network import sections

with open_page("Propagator network", "Which followers make this person worth recruiting?") as page:
    dataset = page.dataset
    if "friendships" not in dataset.features:
        raise EmptyState("This page needs friendships. Add or infer them on the Data page.")
    columns = st.columns([5, 3, 2], vertical_alignment="bottom")
    with columns[0]:
        venue = pick_venue(page)
    with columns[1]:
        selected_entry = pick_model(page)
    with columns[2].popover("Options", icon=":material/tune:", width="stretch"):
        followers = pick_followers()
    user_column, shortcuts_column = st.columns(2, vertical_alignment="bottom")
    with st.container():
        entry, model = get_model_or_fallback(page, selected_entry)
    contagion = page.get_cached(
        ("contagion", get_model_cache_key(page, entry), venue, followers),
        lambda: Contagion.from_model(model, venue, followers, entry.seed),
    )
    suppressed = page.suppression.mask
    ranks = sections.find_contactable_ranks(contagion, suppressed)
    with user_column:
        user = pick_user(page, int(contagion.order[ranks[0] - 1 if ranks else 0]))
    if suppressed[user]:
        st.warning(
            "This person may not be contacted, so no list names them.", icon=":material/block:"
        )

    shares = contagion.compute_shares(user)
    sections.show_metrics(dataset, contagion, user, shares, entry.label)
    graph_column, table_column = st.columns(2, gap="medium")
    with shortcuts_column:
        sections.show_rank_shortcuts(dataset, contagion, user, ranks)
    with graph_column:
        sections.show_follower_graph(dataset, user, shares)
    if not shares.empty:
        with table_column:
            sections.show_share_table(contagion, user, shares, suppressed)
