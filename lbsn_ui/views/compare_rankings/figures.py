"""The figures of the Compare rankings page. `styles` is a Plotly `line` dict for each method."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from lbsn_core.methods.labels import format_label_title
from lbsn_ui.components.charts import truncate_text
from lbsn_ui.components.method_charts import BOTTOM_LEGEND, build_interval_band, build_method_line
from lbsn_ui.shell.text import escape_plotly

type Styles = Mapping[str, Mapping[str, str]]

# More interval bands than this hide the lines.
MAX_BAND_COUNT = 3
_SYMBOLS = {"solid": "circle", "dash": "diamond", "dot": "square", "longdash": "triangle-up"}


def build_metric_curves(curves: pd.DataFrame, title: str, styles: Styles) -> go.Figure:
    """Plot one metric's `curves` against the depth, with a line for each method in `styles`."""
    traces = []
    for method, style in styles.items():
        rows = curves[curves["method"] == method]
        if len(styles) <= MAX_BAND_COUNT:
            bounds = rows["low"], rows["high"]
            traces.append(build_interval_band(rows["depth"], *bounds, style["color"], method))
        traces.append(build_method_line(method, rows["depth"], rows["mean"], line=style))
    axes = {"xaxis": {"title": "List length N"}, "yaxis": {"title": title, "rangemode": "tozero"}}
    return go.Figure(traces, axes | {"hovermode": "x unified", "legend": BOTTOM_LEGEND})


def build_breakdown_figure(
    table: pd.DataFrame, count_name: str, score_title: str, styles: Styles
) -> go.Figure:
    """Plot the mean and interval of each method in `styles`, in a band for each group.

    The column `count_name` holds the sizes of the groups.
    """
    groups = table.drop_duplicates("group")
    positions = {group: index for index, group in enumerate(groups["group"])}
    figure = go.Figure()
    for index, (method, style) in enumerate(styles.items()):
        rows = table[table["method"] == method]
        figure.add_scatter(
            x=rows["mean"],
            y=rows["group"].map(positions) + 0.8 * ((index + 0.5) / len(styles) - 0.5),
            name=escape_plotly(format_label_title(method)),
            mode="markers",
            cliponaxis=False,
            marker={"color": style["color"], "size": 8, "symbol": _SYMBOLS.get(style["dash"], "x")},
            error_x={
                "array": rows["high"] - rows["mean"],
                "arrayminus": rows["mean"] - rows["low"],
                "width": 0,
                "thickness": 1.2,
            },
            hovertemplate="%{x:.3f}",
        )
    for index in range(0, len(groups), 2):
        figure.add_hrect(index - 0.5, index + 0.5, fillcolor="rgba(128,140,152,0.1)", line_width=0)
    names = [
        f"{escape_plotly(truncate_text(group, 16))}<br>n = {count:,}"
        for group, count in zip(groups["group"], groups[count_name], strict=True)
    ]
    return figure.update_layout(
        xaxis={"title": score_title, "rangemode": "tozero", "showgrid": True},
        yaxis={"tickvals": list(positions.values()), "ticktext": names, "zeroline": False},
        yaxis_range=[len(groups) - 0.5, -0.5],
        yaxis_showgrid=False,
        legend=BOTTOM_LEGEND,
    )
