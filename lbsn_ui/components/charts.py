"""Colours, shared figures, and the function that shows every Plotly figure."""

import textwrap
from collections.abc import Iterable
from itertools import islice
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from plotly.colors import hex_to_rgb

from lbsn_core.utils.palette import GROUP_COLOURS, PALETTE
from lbsn_ui.shell.text import escape_plotly

BLUE, ORANGE, GREEN, PINK, SKY, RED, PURPLE, OLIVE, BROWN, GREY = PALETTE
CUSTOMER, PROPAGATOR, VENUE = BLUE, ORANGE, PINK
# Low to high. The middle of Viridis, whose ends lack contrast in one theme or the other.
RAMP = ("#46508F", "#31708E", "#21918C", "#35B779", "#90CC3C", "#E8C51C")


def show_chart(figure: go.Figure, height: int = 320, top_margin: int = 30, **options: Any) -> Any:
    """Apply the common layout to `figure`, show it, and return the result of `st.plotly_chart`.

    `height` and `top_margin` are in pixels. User data in the figure must be escaped with
    `escape_plotly`.
    """
    margin = {"l": 0, "r": figure.layout.margin.r or 0, "t": top_margin, "b": 0}
    figure.update_layout(height=height, margin=margin)
    if figure.layout.legend.orientation is None:
        figure.update_layout(legend={"orientation": "h", "y": 1, "yanchor": "bottom", "title": ""})
    config = {"displaylogo": False, **options.pop("config", {})}
    return st.plotly_chart(figure, config=config, **options)


def format_rgba(colour: str, opacity: float) -> str:
    """Return the CSS `rgba()` string of a hexadecimal `colour` and an `opacity` in [0, 1]."""
    red, green, blue = hex_to_rgb(colour)
    return f"rgba({red},{green},{blue},{opacity})"


def assign_colours(names: Iterable[str], reference_names: Iterable[str] = ()) -> dict[str, str]:
    """Map the first `len(GROUP_COLOURS)` of `names` to distinct colours, and omit the others.

    A name that is among the first `reference_names` gets the colour of its index there.
    """
    leading_names = list(islice(names, len(GROUP_COLOURS)))
    reserved = dict(zip(reference_names, GROUP_COLOURS, strict=False))
    unused_colours = (
        colour for colour in GROUP_COLOURS if colour not in map(reserved.get, leading_names)
    )
    return {name: reserved.get(name) or next(unused_colours) for name in leading_names}


def build_blank_figure(*traces: Any) -> go.Figure:
    """Return a figure of `traces` with hidden axes."""
    hidden = {"visible": False}
    return go.Figure(traces, {"xaxis": hidden, "yaxis": hidden, "hovermode": "closest"})


def build_week_heatmap(grid: pd.DataFrame, colour: str = BLUE) -> go.Figure:
    """Plot the weekday × hour check-in counts that `count_by_weekday_and_hour` returns."""
    heatmap = go.Heatmap(
        z=grid.to_numpy(),
        x=grid.columns,
        y=grid.index,
        zmin=0,
        zmax=max(1, grid.to_numpy().max()),
        xgap=2,
        ygap=2,
        colorscale=[format_rgba(colour, 0.06), format_rgba(colour, 1)],
        colorbar={"thickness": 8, "outlinewidth": 0, "tickformat": "~s"},
        hovertemplate="%{y} %{x} · %{z:,} check-ins<extra></extra>",
    )
    fixed = {"showgrid": False, "zeroline": False, "fixedrange": True}
    hours, days = {"dtick": 3, "ticksuffix": ":00"}, {"autorange": "reversed"}
    return go.Figure(heatmap, {"xaxis": fixed | hours, "yaxis": fixed | days})


def build_ranked_bars(
    values: pd.Series, colours: str | list[str], number_format: str = ",", max_value: float = 0
) -> go.Figure:
    """Plot a labelled horizontal bar for each of `values`, the first at the top.

    `number_format` is a d3 format. A non-zero `max_value` fixes the scale.
    """
    bars = go.Bar(
        x=values.to_numpy(),
        y=list(range(len(values))),
        orientation="h",
        marker_color=colours,
        texttemplate=f"%{{x:{number_format}}}",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    lines = (textwrap.wrap(str(name), 18, max_lines=2, placeholder="…") for name in values.index)
    names = ["<br>".join(map(escape_plotly, parts)) for parts in lines]
    x_range = [0, 1.05 * (max_value or values.max() or 1)] if len(values) else None
    return go.Figure(bars).update_layout(
        xaxis={"visible": False, "range": x_range, "fixedrange": True},
        yaxis={"tickvals": bars.y, "ticktext": names, "autorange": "reversed", "tickfont_size": 11},
        yaxis_showgrid=False,
        yaxis_zeroline=False,
        yaxis_fixedrange=True,
        bargap=0.3,
        margin_r=40,
    )


def truncate_text(text: str, max_length: int = 26) -> str:
    """Collapse whitespace, and cut `text` to `max_length` characters including an ellipsis."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
