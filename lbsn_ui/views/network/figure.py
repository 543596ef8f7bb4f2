"""The radial graph of a propagator's followers."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.contagion import build_ego_graph
from lbsn_core.utils.arrays import Floats
from lbsn_ui.components.charts import (
    BLUE,
    GREY,
    PROPAGATOR,
    PURPLE,
    build_blank_figure,
    format_rgba,
    truncate_text,
)
from lbsn_ui.shell.text import escape_plotly

MAX_DRAWN_FOLLOWERS = 120
_MAX_LABELS = 4
_LABEL_SIZE = 0.62, 0.13  # The largest width and height in axis units, on a phone.


def build_follower_figure(
    dataset: Dataset, user: int, name: str, shares: pd.DataFrame
) -> go.Figure:
    """Plot up to `MAX_DRAWN_FOLLOWERS` followers around the index `user`, whose label is `name`.

    `shares` is the result of `Contagion.compute_shares`. Followers are ordered by Louvain
    community, and a larger absolute share gives a larger marker nearer the centre.
    """
    import networkx as nx

    followers = shares.loc[shares["share"].abs().nlargest(MAX_DRAWN_FOLLOWERS).index]
    graph = build_ego_graph(dataset, user, followers.index.to_numpy()).to_undirected()
    graph.remove_node(user)
    communities = sorted(nx.community.louvain_communities(graph, seed=0), key=len, reverse=True)
    order = [follower for community in communities for follower in sorted(community)]
    position = pd.Series(range(len(order)), order)[followers.index]
    angle = 2 * np.pi * (position + 0.5) / max(1, len(order))
    weight = followers["share"].abs() / (followers["share"].abs().max() or 1)
    radius = 1 - 0.5 * weight**0.7
    followers = followers.assign(x=radius * np.sin(angle), y=radius * np.cos(angle), weight=weight)

    pairs = np.array(graph.edges, int).reshape(-1, 2)
    starts, ends = (followers.loc[side, ["x", "y"]].to_numpy() for side in pairs.T)
    opacity = 0.25 if len(pairs) < 300 else 0.1
    traces = [_build_segments(starts, ends, format_rgba(GREY, opacity), 1)]
    is_positive, is_negative = followers["share"] > 0, followers["share"] < 0
    is_zero, has_visited = ~is_positive & ~is_negative, followers["has_been"]
    groups = [
        ("Has already been", GREY, "circle-open", has_visited & is_zero),
        ("Does not count", GREY, "circle", ~has_visited & is_zero),
        ("Lowers the score", PURPLE, "diamond", is_negative),
        ("Raises the score", BLUE, "circle", is_positive),
    ]
    for _, colour, _, members in groups:
        points = followers.loc[members, ["x", "y"]].to_numpy()
        traces.append(_build_segments(points * 0, points, format_rgba(colour, 0.3), 1.2))
    max_size = 36 if len(followers) < 50 else 24
    traces += [
        go.Scatter(
            x=rows["x"],
            y=rows["y"],
            name=label,
            mode="markers",
            marker={
                "size": max_size * (0.25 + 0.75 * rows["weight"] ** 0.7),
                "color": colour,
                "symbol": symbol,
                "opacity": 1,
                "line_width": 1.5 * symbol.endswith("open"),
            },
            customdata=rows.index.tolist(),
            hovertext=[_format_tooltip(row) for row in rows.itertuples()],
            hoverinfo="text",
        )
        for label, colour, symbol, members in groups[::-1]
        if len(rows := followers[members])
    ]
    outline = {"color": "white", "width": 1}
    star = {"size": 40, "color": PROPAGATOR, "symbol": "star", "line": outline}
    label = escape_plotly(truncate_text(name))
    centre = go.Scatter(x=[0], y=[0], mode="markers", marker=star, name=label, hoverinfo="name")
    legend = {"orientation": "h", "y": 0, "x": 0.5, "xanchor": "center", "itemsizing": "constant"}
    # Without `constrain`, each resize widens a range, and the graph shrinks.
    axis = {"range": [-1.1, 1.1], "constrain": "domain"}
    return build_blank_figure(*traces, centre).update_layout(
        xaxis=axis,
        yaxis=axis | {"scaleanchor": "x"},
        legend=legend,
        annotations=_build_labels(followers),
    )


def _build_labels(followers: pd.DataFrame) -> list[dict[str, Any]]:
    """Return annotations for the first of `followers`, omitting any that would overlap another."""
    labels: list[dict[str, Any]] = []
    for row in followers[followers["weight"] > 0.5].itertuples():
        position = np.array([row.x, row.y + (0.13 if row.y > 0 else -0.13)])
        offsets = (np.abs(position - (label["x"], label["y"])) for label in labels)
        if all((offset > _LABEL_SIZE).any() for offset in offsets):
            labels.append(
                {
                    "x": position[0],
                    "y": position[1],
                    "text": escape_plotly(truncate_text(row.name, 16)),
                    "showarrow": False,
                    "font": {"color": "white", "size": 11},
                    "bgcolor": "rgba(28,39,48,0.75)",
                }
            )
    return labels[:_MAX_LABELS]


def _format_tooltip(row: Any) -> str:
    detail = f"tie strength {row.tie_strength:.3g} × visit score {row.visit_score:.3g}"
    note = "<br>Has already been" if row.has_been else ""
    return f"<b>{escape_plotly(row.name)}</b><br>Share {row.share:.3g}<br>{detail}{note}"


def _build_segments(starts: Floats, ends: Floats, colour: str, width: float) -> go.Scatter:
    x, y = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2).T
    line = {"color": colour, "width": width}
    return go.Scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", showlegend=False)
