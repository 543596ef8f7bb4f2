"""Draws projected points: Plotly in 2D, for its lasso, and deck.gl in 3D, for clicks.

`points` is indexed by node, with `x`, `y`, in 3D `z`, and `name`, `tip`, `group` and `dimmed`.
`highlighted` lists the selected node and then its neighbours. Scales depend only on the
projection, so that a selection moves no point.
"""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pydeck as pdk
from pydeck.types import String

from lbsn_core.explore.clusters import LABEL_SEPARATOR
from lbsn_core.explore.projection import Projection
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_ui.components import maps
from lbsn_ui.components.charts import GREY, VENUE, build_blank_figure, truncate_text
from lbsn_ui.components.node_colours import Colouring
from lbsn_ui.shell.text import escape_plotly
from lbsn_ui.views.embedding_space.panels import select_node

_LABEL_BACKGROUND = (28, 39, 48)
# Fractions of the plot's width and height.
_CHARACTER_SIZE, _FOCUS_OFFSET = np.array([0.0125, 0.04]), np.array([0, 0.08])
_PADDING = np.array([0.07, 0.07])


def build_2d_figure(
    projection: Projection,
    points: pd.DataFrame,
    colouring: Colouring,
    highlighted: Indices,
    clusters: pd.DataFrame,
) -> go.Figure:
    """Return the figure of `points`, with the labels of those `clusters` that have room."""
    focus_rows, spans = points.loc[highlighted[:1]], np.ptp(projection.positions, axis=0)
    padding = _PADDING * np.where(spans > 0, spans, 1)
    low, high = projection.positions.min(0) - padding, projection.positions.max(0) + padding
    size = float(np.clip(260 / np.sqrt(len(points)), 3.5, 12))
    traces = []
    for (dimmed, group), rows in _group_in_drawing_order(points, colouring):
        colour = colouring.legend[group][1]
        opacity = 0.12 if dimmed else 0.3 if colour == GREY else 0.8
        traces.append(_build_trace(rows, {"color": colour, "size": size, "opacity": opacity}))
    ring = {"color": "rgba(0,0,0,0)", "size": size + 7, "line": {"color": VENUE, "width": 2}}
    star = {"color": VENUE, "size": 20, "symbol": "star", "line": {"color": "white", "width": 1}}
    traces.append(_build_trace(points.loc[highlighted[1:]], ring))
    traces.append(_build_trace(focus_rows, star))
    annotations = [
        {
            "x": float(cluster.position[0]),
            "y": float(cluster.position[1]),
            "text": escape_plotly(cluster.label).replace(LABEL_SEPARATOR, "<br>"),
            "showarrow": False,
            "font": {"color": "white", "size": 11},
            "bgcolor": "rgba({},{},{},0.7)".format(*_LABEL_BACKGROUND),
            "borderpad": 2,
        }
        for cluster in _select_visible_clusters(clusters, focus_rows, low, high)
    ]
    annotations += [
        {
            "x": focus.x,
            "y": focus.y,
            "text": f"<b>{escape_plotly(truncate_text(focus.name))}</b>",
            "font": {"color": "black", "size": 12},
            "bgcolor": VENUE,
            "arrowcolor": VENUE,
            "arrowwidth": 2,
            "xanchor": _get_anchor((focus.x - low[0]) / (high[0] - low[0])),
            "ax": 0,
            "ay": -36,
            "borderpad": 3,
        }
        for focus in focus_rows.itertuples()
    ]
    x_range, y_range = np.c_[low, high].tolist()
    return build_blank_figure(*traces).update_layout(
        annotations=annotations, showlegend=False, xaxis_range=x_range, yaxis_range=y_range
    )


def _get_anchor(x_fraction: float) -> str:
    """Return the `xanchor` that keeps a label inside the plot, at `x_fraction` of its width."""
    return "left" if x_fraction < 0.2 else "right" if x_fraction > 0.8 else "center"


def _select_visible_clusters(
    clusters: pd.DataFrame, focus_rows: pd.DataFrame, low: Floats, high: Floats
) -> list[Any]:
    """Return the clusters whose labels overlap neither the focus nor a larger cluster's label.

    `low` and `high` are the plot's corners. A `position` is moved so that its label is inside them.
    """
    spans = high - low

    def measure_text(text: str) -> Floats:
        lines = text.split(LABEL_SEPARATOR)
        return _CHARACTER_SIZE * spans * (max(map(len, lines)) + 1, len(lines))

    boxes = []  # The centre and size of each.
    for focus in focus_rows.itertuples():
        position = np.array([focus.x, focus.y])
        boxes.append((position, measure_text("**")))
        boxes.append((position + _FOCUS_OFFSET * spans, measure_text(truncate_text(focus.name))))
    visible = []
    for cluster in clusters.itertuples():
        size = measure_text(cluster.label)
        centre = np.clip(cluster.position, low + size / 2, high - size / 2)
        if all((2 * abs(centre - other) > size + other_size).any() for other, other_size in boxes):
            visible.append(cluster._replace(position=centre))
            boxes.append((centre, size))
    return visible


def _group_in_drawing_order(
    points: pd.DataFrame, colouring: Colouring
) -> list[tuple[tuple[bool, int], pd.DataFrame]]:
    """Group `points` by (dimmed, group), with dimmed and then grey groups first."""
    groups, legend = points.groupby(["dimmed", "group"]), colouring.legend
    return sorted(groups, key=lambda item: (not item[0][0], legend[item[0][1]][1] != GREY))


def _build_trace(rows: pd.DataFrame, marker: dict[str, object]) -> go.Scattergl:
    return go.Scattergl(
        x=rows["x"].to_numpy(),
        y=rows["y"].to_numpy(),
        mode="markers",
        marker=marker,
        customdata=rows.index.to_numpy(np.int32),
        hovertext=np.array([escape_plotly(tip) for tip in rows["tip"].tolist()], object),
        hoverinfo="text",
    )


def show_3d_scatter(
    projection: Projection,
    points: pd.DataFrame,
    colouring: Colouring,
    highlighted: Indices,
    clusters: pd.DataFrame,
    key: str,
    height: int,
) -> None:
    """Show `points` in an orbit view that is `height` pixels high. A click selects a node."""
    axes, centre = list("xyz"), np.median(projection.positions, axis=0)
    extent = np.quantile(np.linalg.norm(projection.positions - centre, axis=1), 0.95) or 1

    def scale_to_pixels(rows: pd.DataFrame) -> pd.DataFrame:
        pixels = (rows[axes] - centre) * (0.46 * height / extent)
        return rows.assign(**pixels.astype(float).round(1))

    def build_layer(
        name: str, rows: pd.DataFrame, colour: list[int], radius: float, **options: object
    ) -> pdk.Layer:
        table = scale_to_pixels(rows[[*axes, "tip"]]).assign(node=rows.index)
        return maps.build_point_layer(
            name, table, colour, radius, get_position=axes, billboard=True, **options
        )

    layers = []
    for (dimmed, group), rows in _group_in_drawing_order(points, colouring):
        colour = colouring.legend[group][1]
        opacity = 0.12 if dimmed else 0.35 if colour == GREY else 0.85
        rgba = maps.convert_to_rgba(colour, opacity)
        layers.append(build_layer(f"{group}-{dimmed}", rows, rgba, 2.5))
    on_top = {"parameters": {"depthCompare": String("always")}}
    opaque, translucent = maps.convert_to_rgba(VENUE), maps.convert_to_rgba(VENUE, 0.1)
    ring = {"stroked": True, "get_line_color": opaque, "get_line_width": 2, **on_top}
    layers.append(build_layer("neighbours", points.loc[highlighted[1:]], translucent, 6, **ring))
    layers.append(build_layer("focus", points.loc[highlighted[:1]], opaque, 9, **ring))
    labels = scale_to_pixels(pd.DataFrame(clusters["position"].tolist(), columns=axes))
    labels["label"] = [text.replace(LABEL_SEPARATOR, "\n") for text in clusters["label"]]
    layers.append(
        pdk.Layer(
            "TextLayer",
            maps.convert_to_records(labels),
            id="labels",
            get_position=axes,
            get_text="label",
            get_size=12,
            get_color=[255, 255, 255],
            background=True,
            get_background_color=[*_LABEL_BACKGROUND, 180],
            background_padding=[3, 2],
            character_set=String("auto"),
            font_family=String("sans-serif"),
            **on_top,
        )
    )
    maps.show_map(
        layers,
        pdk.ViewState(target=[0, 0, 0], zoom=0, rotation_x=20, rotation_orbit=30),
        key,
        lambda row: select_node(projection.space.dataset, row["node"]),
        height,
        views=[pdk.View("OrbitView", controller=True, orthographic=True)],
        map_provider=None,
        map_style=None,
    )
