"""The sections of the Propagator network page.

`user` is a user index, and `shares` is `contagion.compute_shares(user)`.
"""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import format_file_stem, label_users
from lbsn_core.explore.contagion import Contagion, export_graphml
from lbsn_core.io.csv_export import format_csv
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.charts import BLUE, show_chart
from lbsn_ui.components.downloads import show_download_button
from lbsn_ui.shell import selection
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.network.figure import MAX_DRAWN_FOLLOWERS, build_follower_figure

_SHORTCUT_COUNT = 8


def show_metrics(
    dataset: Dataset, contagion: Contagion, user: int, shares: pd.DataFrame, model_label: str
) -> None:
    """Show the rank, contagion score and follower counts of `user`."""
    rank = contagion.get_rank(user)
    total, score = shares["share"].sum(), contagion.scores[rank - 1]
    with st.grid(4, min_column_width=130, border=True):
        st.metric("Rank as a propagator", f"{rank:,} of {dataset.n_users:,}")
        st.metric(
            "Contagion score",
            f"{total if contagion.own_estimate else score:.3g}",
            help="How strongly this person's followers lean towards the venue: the sum, over them, "
            "of tie strength × visit score.",
        )
        label = "Inferred followers" if dataset.ties_inferred else "Followers"
        st.metric(label, f"{len(shares):,}")
        st.metric("Followers yet to visit", f"{(~shares['has_been']).sum():,}")
    if contagion.own_estimate:
        st.caption(
            f"{escape_markdown(model_label)} ranks propagators by its own estimate, {score:.3g} "
            "for this person, which is what Find people lists. The shares add up to the contagion "
            "score."
        )


def find_contactable_ranks(contagion: Contagion, suppressed: Mask) -> list[int]:
    """Return the ranks, from 1, of the top propagators outside the user mask `suppressed`."""
    return (np.flatnonzero(~suppressed[contagion.order])[:_SHORTCUT_COUNT] + 1).tolist()


def show_rank_shortcuts(
    dataset: Dataset, contagion: Contagion, user: int, ranks: list[int]
) -> None:
    """Show a button that selects the propagator at each of `ranks`."""
    if not ranks:
        return
    rank = contagion.get_rank(user)
    st.session_state["shortcut"] = rank if rank in ranks else None

    def select_user() -> None:
        index = contagion.order[st.session_state["shortcut"] - 1]
        selection.set_value("user", dataset.users.index[index])

    st.segmented_control(
        "Best propagators for this venue",
        ranks,
        help="A missing number is someone who may not be contacted.",
        key="shortcut",
        required=True,
        width="stretch",
        on_change=select_user,
    )


def show_follower_graph(dataset: Dataset, user: int, shares: pd.DataFrame) -> None:
    """Show the followers of `user`, where a click selects one, or state that there are none."""
    name = label_users(dataset.users.iloc[[user]]).iloc[0]
    if shares.empty:
        st.info(f"{escape_markdown(name)} has no followers. Choose another user.")
        return

    def select_follower() -> None:
        for point in st.session_state["network"].selection.points:
            if "customdata" in point:
                selection.set_value("user", dataset.users.index[point["customdata"]])

    figure = build_follower_figure(dataset, user, name, shares)
    show_chart(figure, 420, 0, key="network", on_select=select_follower, selection_mode="points")
    note = "Those who count most are bigger and nearer the middle. Grey lines join friends."
    if len(shares) > MAX_DRAWN_FOLLOWERS:
        note += f" Showing the {MAX_DRAWN_FOLLOWERS} largest of {len(shares):,}; the table has all."
    st.caption(f"Click a follower to see their own network. {note}")


def show_share_table(
    contagion: Contagion, user: int, shares: pd.DataFrame, suppressed: Mask
) -> None:
    """Show `shares`, which is not empty, and downloads without the users in `suppressed`."""
    low, high = min(0.0, float(shares["share"].min())), max(1e-9, float(shares["share"].max()))
    number = partial(st.column_config.NumberColumn, format="%.3g")
    # With equal tie strengths, the visit score only repeats the share.
    factors = [] if (shares["tie_strength"] == 1).all() else ["tie_strength", "visit_score"]
    st.dataframe(
        shares[["name", "share", *factors, "has_been"]],
        hide_index=True,
        height=min(370, 35 * len(shares) + 38),
        column_config={
            "name": "Follower",
            "share": st.column_config.ProgressColumn(
                "Share of score",
                help="This follower's part of the contagion score.",
                format="%.3g",
                min_value=low,
                max_value=high,
                color=BLUE,
                width=115,
            ),
            "tie_strength": number(
                "Tie strength", help="How alike the two people are: the cosine of their vectors."
            ),
            "visit_score": number("Visit score", help="The follower's own score for this venue."),
            "has_been": "Has been",
        },
    )
    if low < 0:
        st.caption("A share is negative where its tie strength or its visit score is.")
    file_stem = format_file_stem(
        "followers", label_users(contagion.model.dataset.users.iloc[[user]]).item()
    )
    is_omitted = suppressed[shares.index]
    if is_omitted.any():
        followers = format_count(int(is_omitted.sum()), "follower")
        st.caption(f"The downloads leave out {followers} who may not be contacted.")
    graphml = partial(export_graphml, contagion, user, suppressed)
    csv = partial(format_csv, shares[~is_omitted])
    with st.container(horizontal=True):
        show_download_button("GraphML", graphml, f"{file_stem}.graphml", "application/xml")
        show_download_button("Shares as CSV", csv, f"{file_stem}.csv", "text/csv")
