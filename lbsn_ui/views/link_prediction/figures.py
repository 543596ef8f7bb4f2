"""The figures of the Link prediction page."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.styles import assign_method_styles
from lbsn_ui.components.charts import BLUE, GREY
from lbsn_ui.components.method_charts import BOTTOM_LEGEND, build_method_line
from lbsn_ui.shell.text import escape_plotly

SAMPLING_LABELS: dict[Sampling, str] = {"random": "At random", "time": "In a time window"}


def get_default_sample(result: LinksResult, sampling: Sampling) -> float:
    """Return the sample size in `result` that is nearest to 0.1."""
    return min(result.samples(sampling), key=lambda size: abs(size - 0.1))


def build_auc_figure(summary: pd.DataFrame) -> go.Figure:
    """Plot AUC ± 1 standard deviation against the sample size, or as bars for a single size."""
    if summary["sample"].nunique() == 1:
        return _build_auc_bars(summary)
    styles = assign_method_styles(summary["method"])
    ranked = summary.sort_values("auc", ascending=False)  # Orders the legend.
    lines = [
        build_method_line(
            method,
            rows["sample"],
            rows["auc"],
            mode="lines+markers",
            line=styles[method],
            error_y=_build_error_bars(rows),
        )
        for method, rows in ranked.sort_values("sample", kind="stable").groupby(
            "method", sort=False
        )
    ]
    return go.Figure(lines).update_layout(
        xaxis={"title": "Sample size", "tickformat": ".3~%"},
        yaxis_title="AUC",
        hovermode="x unified",
        showlegend=True,
        legend=BOTTOM_LEGEND,
    )


def _build_auc_bars(summary: pd.DataFrame) -> go.Figure:
    """Plot bars whose base is 0.5, the AUC of a random ranking."""
    rows, styles = summary.sort_values("auc"), assign_method_styles(summary["method"])
    titles = rows["method"].map(format_label_title).map(escape_plotly)
    bars = go.Bar(
        x=rows["auc"] - 0.5,
        y=titles + rows["auc"].map("  <b>{:.3f}</b>".format),
        base=0.5,
        width=min(0.6, 0.1 * len(rows)),  # Keeps a few bars from filling the chart.
        orientation="h",
        marker_color=[styles[method]["color"] for method in rows["method"]],
        error_x=_build_error_bars(rows) | {"color": GREY, "thickness": 2},
        hoverinfo="skip",
    )
    return go.Figure(bars).update_layout(xaxis_title="AUC")


def build_roc_figure(roc: pd.DataFrame) -> go.Figure:
    """Plot each column of `roc` (true positive rates) against the index (false positive rates)."""
    methods = roc.mean().sort_values(ascending=False).index
    styles = assign_method_styles(methods)
    lines = [
        build_method_line(label, np.r_[0, roc.index], np.r_[0, roc[label]], line=styles[label])
        for label in methods
    ]
    return go.Figure(lines).update_layout(
        xaxis={"title": "False positive rate", "range": [0, 1]},
        yaxis={"title": "True positive rate", "range": [0, 1.01]},
        showlegend=True,
        legend=BOTTOM_LEGEND,
    )


def _build_error_bars(rows: pd.DataFrame) -> dict[str, object]:
    return {
        "array": rows["sd"],
        "visible": bool(rows["sd"].notna().any()),
        "thickness": 1,
        "width": 3,
    }


def build_degree_figure(degrees: dict[str, pd.DataFrame]) -> go.Figure:
    """Plot the user and venue degree distributions of two datasets, on logarithmic axes."""
    figure = make_subplots(1, 2)
    for column, side in enumerate(("user", "venue"), 1):
        for (name, table), colour in zip(degrees.items(), (GREY, BLUE), strict=True):
            rows = table[table["side"] == side]
            figure.add_scatter(
                x=rows["degree"],
                y=rows["count"],
                name=name,
                mode="markers",
                marker={"color": colour, "size": 5, "opacity": 0.75},
                legendgroup=name,
                showlegend=column == 1,
                hovertemplate=f"%{{y:,}} {side}s with %{{x:,}} check-ins",
                row=1,
                col=column,
            )
        figure.update_xaxes(title=f"Check-ins of a {side}", type="log", dtick=1, col=column)
        figure.update_yaxes(title=f"{side.title()}s", type="log", dtick=1, col=column)
    return figure


def build_remaining_checkins_figure(result: LinksResult) -> go.Figure:
    """Plot the mean number of training check-ins against the sample size, for each sampling."""
    figure, total = go.Figure(), result.network["checkins"]
    for sampling in result.samplings:
        remaining = result.summary(sampling).groupby("sample")["checkins_left"].mean()
        figure.add_scatter(
            x=[0, *remaining.index],
            y=[total, *remaining],
            name=SAMPLING_LABELS[sampling],
            mode="lines+markers",
            yhoverformat=",.0f",
        )
    return figure.update_layout(
        xaxis={"title": "Sample size", "tickformat": ".3~%"},
        yaxis={"title": "Check-ins", "rangemode": "tozero"},
        legend=BOTTOM_LEGEND,
    )
