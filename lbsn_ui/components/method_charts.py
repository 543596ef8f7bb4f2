"""Plotly traces in the styles of `lbsn_core.methods.styles`."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lbsn_core.methods.labels import format_label_title
from lbsn_core.methods.styles import get_method_style
from lbsn_ui.components.charts import format_rgba
from lbsn_ui.shell.text import escape_plotly

# Below the plot, where any number of entries can wrap without covering or narrowing it.
BOTTOM_LEGEND = {
    "orientation": "h",
    "yref": "container",
    "y": 0,
    "yanchor": "bottom",
    "maxheight": 0.45,
    "tracegroupgap": 0,
}


def build_interval_band(
    x: pd.Series, low: pd.Series, high: pd.Series, colour: str, group: str
) -> go.Scatter:
    """Return the shaded area from `low` to `high`, in the legend group `group`."""
    return go.Scatter(
        x=np.r_[x, x.iloc[::-1]],
        y=np.r_[high, low.iloc[::-1]],
        mode="none",
        fill="toself",
        fillcolor=format_rgba(colour, 0.14),
        hoverinfo="skip",
        showlegend=False,
        legendgroup=group,
    )


def build_method_line(label: str, x: object, y: object, **options: object) -> go.Scatter:
    """Return a line for the method `label`. `options` are passed to `go.Scatter`.

    Pass `line`, from `assign_method_styles`, if the chart can hold several versions of a method.
    """
    return go.Scatter(
        x=x,
        y=y,
        name=escape_plotly(format_label_title(label)),
        legendgroup=label,
        yhoverformat=".3f",
        **{"mode": "lines", "line": get_method_style(label), **options},
    )
