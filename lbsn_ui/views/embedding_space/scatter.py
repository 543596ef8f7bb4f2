"""The scatter plot of a projection, with its legend and selection events."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.explore.clusters import find_labelled_clusters
from lbsn_core.explore.nodes import describe_nodes, select_most_active
from lbsn_core.explore.projection import Projection
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components import maps
from lbsn_ui.components.charts import VENUE, show_chart, truncate_text
from lbsn_ui.components.summaries import get_communities
from lbsn_ui.shell.context import Page
from lbsn_ui.views.embedding_space.colouring import compute_colouring
from lbsn_ui.views.embedding_space.figures import build_2d_figure, show_3d_scatter
from lbsn_ui.views.embedding_space.panels import select_node
from lbsn_ui.views.embedding_space.zoom import set_zoom_key

MAX_DRAWN_POINTS = {2: 5000, 3: 3000}


@dataclass(frozen=True)
class ScatterOptions:
    """How to draw a projection. `venue` is a venue index; `focus` and `lassoed` are nodes."""

    scheme: str
    venue: int
    has_labels: bool
    is_lasso_active: bool
    focus: int
    lassoed: Indices


def get_drawn_nodes(page: Page, projection: Projection) -> Indices:
    """Return the most active nodes, which are drawn whatever is selected."""
    space, dimensions = projection.space, projection.positions.shape[1]
    return page.get_cached(
        ("drawn", space.fingerprint, dimensions),
        lambda: select_most_active(page.dataset, space.nodes, MAX_DRAWN_POINTS[dimensions]),
    )


def show_projection(
    page: Page,
    projection: Projection,
    options: ScatterOptions,
    neighbours: Indices,
    key: str,
    on_lasso: Callable[[Indices], None],
    height: int,
) -> None:
    """Plot the most active nodes, with `options.focus` and its `neighbours` highlighted.

    A click selects a node. `on_lasso` receives the nodes inside a lasso, including those that are
    not drawn.
    """
    space, dimensions = projection.space, projection.positions.shape[1]
    top_nodes = get_drawn_nodes(page, projection)
    focus = options.focus
    highlighted = np.r_[focus, neighbours] if space.has_vector(focus) else neighbours
    lassoed = np.intersect1d(options.lassoed, space.nodes)
    nodes = np.unique(np.r_[top_nodes, highlighted, lassoed])
    colouring = compute_colouring(page, options.scheme, space, nodes, options.venue)
    descriptions = describe_nodes(page.dataset, nodes)
    points = pd.DataFrame(projection.get_positions(nodes), nodes, list("xyz"[:dimensions])).assign(
        name=descriptions["name"],
        tip=descriptions["name"] + (" · " + descriptions["category"]).fillna(""),
        group=colouring.groups,
        dimmed=~np.isin(nodes, lassoed) & bool(len(lassoed)),
    )
    clusters = page.get_cached(
        ("clusters", projection.fingerprint), lambda: _find_clusters(page, projection, top_nodes)
    )
    clusters = clusters if options.has_labels else clusters[:0]

    def handle_selection() -> None:
        event = st.session_state[key].selection
        if event.lasso:
            on_lasso(projection.select_in_polygon(event.lasso[-1]["x"], event.lasso[-1]["y"]))
        elif event.points:
            select_node(page.dataset, int(event.points[-1]["customdata"]))

    if dimensions == 2:
        figure = build_2d_figure(projection, points, colouring, highlighted, clusters)
        set_zoom_key(figure, projection.fingerprint)
        figure.update_layout(dragmode="lasso" if options.is_lasso_active else "pan")
        events = {"on_select": handle_selection, "selection_mode": ["points", "lasso"]}
        show_chart(figure, height, top_margin=0, config={"scrollZoom": True}, key=key, **events)
    else:
        show_3d_scatter(projection, points, colouring, highlighted, clusters, f"{key}-3d", height)
    groups = np.unique(colouring.groups % len(colouring.legend))
    legend = dict(colouring.legend[group] for group in groups)
    maps.show_legend({**legend, "Selected, and its nearest": VENUE})
    if len(nodes) < len(space.embedded_nodes):
        note = "A lasso takes the others too."
        if len(space.nodes) < len(space.embedded_nodes):
            note = f"A lasso takes from the {len(space.nodes):,} most active."
        st.caption(
            f"Showing the {len(top_nodes):,} most active of {len(space.embedded_nodes):,} points, "
            f"and all that are selected. {note}"
        )


def _find_clusters(page: Page, projection: Projection, nodes: Indices) -> pd.DataFrame:
    has_ties = "friendships" in page.dataset.features
    communities = get_communities(page).labels if has_ties else None
    return find_labelled_clusters(
        projection, nodes, communities=communities, truncate=truncate_text
    )
