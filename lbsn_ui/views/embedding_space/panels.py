"""The panels next to a projection: map, nearest neighbours and downloads."""

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.nodes import describe_nodes, select_by_weight
from lbsn_core.explore.projection import EmbeddingSpace
from lbsn_core.explore.projector_export import MAX_PROJECTOR_ROWS, export_projector_zip
from lbsn_core.io.word2vec import format_word2vec
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components import maps
from lbsn_ui.components.charts import BLUE, GREY, ORANGE, VENUE
from lbsn_ui.components.downloads import show_download_button
from lbsn_ui.components.nodes import get_node_point, select_clicked_row
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown

_MAX_VENUES, _MAX_BACKGROUND_VENUES = 2000, 1200


def select_node(dataset: Dataset, node: int) -> None:
    """Select `node`. Call this from a callback, before `pick_node` creates its widgets."""
    row = describe_nodes(dataset, np.array([node])).iloc[0]
    select_clicked_row({row["kind"]: row["id"]})


def show_highlight_map(page: Page, nodes: Indices, focus: int, height: int) -> None:
    """Show `nodes` and the node `focus` on a map that is `height` pixels high."""
    dataset = page.dataset
    if "coordinates" not in dataset.features:
        st.caption(maps.NO_MAP_NOTE)
        return
    venues = nodes[nodes >= dataset.n_users] - dataset.n_users
    top_venues = select_by_weight(venues, dataset.visitor_counts, _MAX_VENUES)
    venue_points = maps.get_venue_points(page, top_venues)
    user_points = maps.get_user_points(page, nodes[nodes < dataset.n_users])
    focus_point = get_node_point(page, focus)
    min_radius = 4 if len(nodes) < 200 else 2
    orange, blue = maps.convert_to_rgba(ORANGE, 0.85), maps.convert_to_rgba(BLUE, 0.8)
    layers = [
        maps.build_background_layer(page, max_venues=_MAX_BACKGROUND_VENUES, radius_scale=0.45),
        maps.build_point_layer("lit", venue_points, orange, "radius", radius_min_pixels=min_radius),
        maps.build_point_layer("people", user_points, blue, "radius", radius_scale=min_radius / 4),
        *maps.build_marker_layers("focus", focus_point, VENUE, 9),
    ]
    view = maps.fit_view(pd.concat([venue_points, user_points, focus_point]), pixels=0.7 * height)
    with st.container(gap="xsmall"):
        maps.show_map(layers, view, "space-map", select_clicked_row, height)
        label = "Venues"
        if len(venues) > _MAX_VENUES:
            label = f"The {_MAX_VENUES:,} busiest of {len(venues):,} venues"
        background = maps.describe_background(page, _MAX_BACKGROUND_VENUES).capitalize()
        maps.show_legend({"Users, roughly": BLUE, label: ORANGE, f"{background}, unselected": GREY})


def show_neighbour_table(space: EmbeddingSpace, nearest: pd.Series, key: str, height: int) -> None:
    """Show `nearest`, a series of cosine distances by node. A click on a row selects its node."""
    if nearest.empty:
        st.info("This one has no history, so it has no place in the space.")
        return
    table = describe_nodes(space.dataset, nearest.index.to_numpy())
    # The key depends on the rows, so that the cell selection resets when they change.
    key = f"{key}-{hash(tuple(nearest.index))}"

    def select_clicked_cell() -> None:
        for row, _ in st.session_state[key].selection.cells:
            select_node(space.dataset, nearest.index[row])

    help_text = "1 − cosine, in all of the model's dimensions."
    if not space.scores_are_cosines:
        help_text += " This model does not rank people by it."
    st.dataframe(
        table[["name"]].assign(
            what=table["category"].fillna(table["kind"].str.title()), distance=nearest
        ),
        hide_index=True,
        height=min(height, 30 * len(table) + 38),
        row_height=30,
        key=key,
        on_select=select_clicked_cell,
        selection_mode="single-cell",
        column_config={
            "name": "Name",
            "what": "Kind",
            "distance": st.column_config.NumberColumn("Distance", format="%.3f", help=help_text),
        },
    )


def show_vector_downloads(space: EmbeddingSpace, model_label: str) -> None:
    """Show download buttons for the word2vec and Embedding Projector formats."""
    relation = "are its scores" if space.scores_are_cosines else "show likeness, not its scores"
    st.caption(f"The vectors of {escape_markdown(model_label)}. Their cosines {relation}.")
    show_download_button(
        "For gensim",
        lambda: format_word2vec(space.dataset, space.model.vectors),
        "vectors.txt",
        "text/plain",
    )
    st.caption("word2vec text, for `KeyedVectors.load_word2vec_format`.")
    show_download_button(
        "For the Embedding Projector",
        lambda: export_projector_zip(space),
        "projector.zip",
        "application/zip",
    )
    is_truncated = len(space.embedded_nodes) > MAX_PROJECTOR_ROWS
    note = f", for the {MAX_PROJECTOR_ROWS:,} most active points" if is_truncated else ""
    st.caption(f"`vectors.tsv` and `metadata.tsv`{note}.")
