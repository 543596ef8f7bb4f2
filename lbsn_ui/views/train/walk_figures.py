"""Map layers, charts and metrics of random walks. `walks` has shape (walks, length), in nodes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pydeck as pdk
import streamlit as st

from lbsn_core.explore.nodes import describe_nodes
from lbsn_core.explore.walk_preview import WalkSummary
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components import maps
from lbsn_ui.components.charts import BLUE, GREY, VENUE, build_ranked_bars, show_chart
from lbsn_ui.components.nodes import get_coordinates
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown, escape_plotly

LINE_COLOUR = "#7A8896"


def build_walk_layers(page: Page, walks: Indices) -> list[pdk.Layer]:
    """Return a layer with a line per distinct step, and a layer with a point per visited user."""
    starts, ends = (get_coordinates(page, side.ravel()) for side in (walks[:, :-1], walks[:, 1:]))
    steps = starts.assign(to_lat=ends["lat"].array, to_lon=ends["lon"].array).drop_duplicates()
    people = maps.get_user_points(page, np.unique(walks[walks < page.dataset.n_users]))
    return [
        maps.build_line_layer("steps", steps, maps.convert_to_rgba(LINE_COLOUR, 0.8), 1.4),
        maps.build_point_layer("people", people, maps.convert_to_rgba(LINE_COLOUR), 3),
    ]


def show_walk_rows(page: Page, walks: Indices, colours: Mapping[str, str]) -> None:
    """Plot a row per walk, with users as circles and venues as squares, in place of a map."""
    nodes = describe_nodes(page.dataset, walks.ravel())
    row, step = np.indices(walks.shape).reshape(2, -1)
    is_user, is_start = nodes["kind"] == "user", nodes.index == walks[0, 0]
    fills = nodes["category"].map(colours).astype("str").fillna(GREY if colours else BLUE)
    size = min(18, 340 / max(walks.shape))
    markers = go.Scatter(
        x=step,
        y=row,
        mode="markers",
        marker={
            "color": fills.mask(is_user, LINE_COLOUR).mask(is_start, VENUE).tolist(),
            "symbol": np.where(is_user, "circle", "square"),
            "size": np.where(is_user & ~is_start, size / 2, size),
            "opacity": 1,
            "line_width": 0,
        },
        hovertext=(nodes["name"] + (" · " + nodes["category"]).fillna("")).map(escape_plotly),
        hoverinfo="text",
    )
    figure = go.Figure(markers).update_layout(
        xaxis={"title": "Step", "showgrid": False, "zeroline": False, "tickformat": "d"},
        yaxis={"dtick": 1, "showticklabels": False, "zeroline": False, "autorange": "reversed"},
    )
    show_chart(figure, 290, top_margin=0, config={"displayModeBar": False})
    venues = {**colours, "Other venues": GREY} if colours else {"Venues": BLUE}
    maps.show_legend({"Start": VENUE, "Users (dots)": LINE_COLOUR, **venues})


def list_walk_metrics(
    page: Page, summary: WalkSummary, main_category: str | None
) -> list[tuple[str, str, str]]:
    """Return the label, value and help text of each available metric, in display order."""
    metrics = [
        ("Return rate", format_percent(summary.return_rate), "Steps that go straight back."),
        (
            "To venues",
            format_percent(summary.venue_rate),
            "The share of steps that go to a venue, and not to a user.",
        ),
    ]
    if main_category is not None:
        definition = "the start's own category, or a user's favourite"
        help_text = (
            f"Of arrivals at other venues, those in {escape_markdown(main_category)}: {definition}."
        )
        metrics.append(("Same category", format_percent(summary.same_category), help_text))
    if summary.median_km is not None:
        help_text = "The distance from the start to the venues reached."
        metrics.append(("Median km", f"{summary.median_km:,.1f}", help_text))
    venue_count = len(get_reached_venues(page, summary))
    return [
        *metrics,
        ("Venues", f"{venue_count:,}", "Different venues that any of the walks reached."),
        ("Users reached", f"{len(summary.arrival_counts) - venue_count:,}", "Different users."),
    ]


def get_reached_venues(page: Page, summary: WalkSummary) -> pd.Series:
    """Return the arrival count of each reached venue, indexed by node."""
    return summary.arrival_counts[summary.arrival_counts.index >= page.dataset.n_users]


def get_category_shares(summary: WalkSummary, colours: Mapping[str, str]) -> pd.Series:
    """Return the share of arrivals for each category in `colours`, in that order, then the rest."""
    shares = summary.categories.reindex(list(colours), fill_value=0)
    others = summary.categories.drop(list(colours), errors="ignore")
    return pd.concat([shares, pd.Series({"All others": others.sum()})]) if len(others) else shares


def show_category_mix(
    summary: WalkSummary, colours: Mapping[str, str], key: str, height: int, max_share: float
) -> None:
    """Plot the category shares of `summary`. A non-zero `max_share` fixes the scale."""
    shares = get_category_shares(summary, colours)
    bars = build_ranked_bars(shares, [*colours.values(), GREY][: len(shares)], ".0%", max_share)
    show_chart(bars, height, top_margin=0, key=key, config={"staticPlot": True})


def show_most_reached(page: Page, reached: pd.Series, key: str, height: int) -> None:
    """Plot the first 8 arrival counts in `reached`."""
    top = reached[:8]
    names = describe_nodes(page.dataset, top.index.to_numpy())["name"]
    if len(top):
        bars = build_ranked_bars(top.set_axis(names), BLUE)
        show_chart(bars, height, top_margin=0, key=key, config={"staticPlot": True})
    else:
        st.caption("None was reached.")


def format_percent(share: float | None) -> str:
    """Return `share` as a whole percentage, or a dash if it is None."""
    return "–" if share is None else f"{share:.0%}"
