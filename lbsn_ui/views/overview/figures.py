"""The figures of the Overview page."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lbsn_core.explore.activity import compute_survival_shares
from lbsn_core.explore.communities import Communities
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.charts import BLUE, GREY, GROUP_COLOURS, build_blank_figure, format_rgba


def build_timeline_figure(counts: pd.Series) -> go.Figure:
    """Plot check-in `counts` by date. `counts.name` is the period, such as "day" or "week"."""
    date_formats = {
        "day": "%{x|%-d %b %Y}",
        "week": "Week of %{x|%-d %b %Y}",
        "month": "%{x|%B %Y}",
    }
    bars = go.Bar(
        x=counts.index,
        y=counts.to_numpy(),
        marker_color=BLUE,
        hovertemplate=date_formats.get(counts.name, "%{x|%Y}")
        + " · %{y:,} check-ins<extra></extra>",
    )
    figure = go.Figure(bars, {"bargap": 0.15, "yaxis": {"fixedrange": True, "tickformat": ",d"}})
    if len(counts) < 8:  # Plotly would put ticks at hours between the bars.
        figure.update_xaxes(tickvals=counts.index, tickformat="%-d %b %Y")
    return figure.update_yaxes(dtick=1 if counts.max() < 6 else None)


def build_degree_figure(counts: Indices, subject: str, unit: str, colour: str) -> go.Figure:
    """Plot the survival function of `counts` on logarithmic axes.

    `subject` and `unit` are plural nouns: `counts` has the number of `unit` for each `subject`.
    """
    shares = compute_survival_shares(counts)
    curve = go.Scatter(
        x=shares.index,
        y=shares.to_numpy(),
        mode="lines" if len(shares) > 8 else "lines+markers",
        line={"color": colour, "width": 2.5},
        hovertemplate=f"%{{y:.3~%}} of {subject} have %{{x:,}} or more {unit}<extra></extra>",
    )
    logarithmic = {"type": "log", "dtick": 1, "fixedrange": True}
    log_max = np.log10(max(10, int(counts.max())))
    return go.Figure(curve).update_layout(
        xaxis=logarithmic
        | {"title": f"At least this many {unit}", "range": [-0.05, log_max + 0.1]},
        yaxis=logarithmic | {"tickformat": "~%", "range": [np.log10(0.5 / len(counts)), 0.15]},
    )


def build_community_figure(communities: Communities, count: int) -> go.Figure:
    """Plot the `count` largest communities on a circle, sized by members and joined by ties."""
    sizes = communities.sizes[:count]
    links = communities.links[: len(sizes), : len(sizes)].toarray()
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(sizes)) / len(sizes)
    x, y = np.cos(angles), np.sin(angles)
    between = np.triu(links, 1)
    strengths = between / max(1, between.max())
    edges = []
    for pair in np.argwhere(between):
        strength = strengths[tuple(pair)]
        colour = format_rgba(GREY, round(0.15 + strength / 2, 2))
        line = {"width": 0.5 + 5 * strength, "color": colour}
        edges.append(go.Scatter(x=x[pair], y=y[pair], mode="lines", line=line, hoverinfo="skip"))
    nodes = go.Scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=[str(label + 1) for label in range(len(sizes))],
        textfont={"color": "white", "weight": 700},
        marker={
            "size": np.maximum(20, 58 * np.sqrt(sizes / sizes[0])),
            "color": [*GROUP_COLOURS, *[GREY] * count][: len(sizes)],
            "opacity": 1,
            "line_width": 0,
        },
        hovertext=[
            f"{format_count(size, 'member')}, {format_count(int(degree) // 2, 'tie')} among them"
            for size, degree in zip(sizes, links.diagonal(), strict=True)
        ],
        hoverinfo="text",
    )
    axis = {"range": [-1.3, 1.3], "fixedrange": True, "constrain": "domain"}
    figure = build_blank_figure(*edges, nodes)
    return figure.update_layout(showlegend=False, xaxis=axis, yaxis=axis | {"scaleanchor": "x"})
