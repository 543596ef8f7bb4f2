"""A small scatter plot of projected users and venues."""

import numpy as np
import plotly.graph_objects as go

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.nodes import describe_nodes
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_ui.components.charts import GREY, build_blank_figure
from lbsn_ui.components.node_colours import colour_by_attribute
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_plotly

_SCHEME_FEATURES = {"Area": "coordinates", "Category": "categories"}


def list_schemes(dataset: Dataset) -> list[str]:
    """Return the colour schemes that `dataset` supports."""
    return [name for name, feature in _SCHEME_FEATURES.items() if feature in dataset.features]


def build_node_scatter(
    page: Page, nodes: Indices, positions: Floats, scheme: str | None
) -> tuple[go.Figure, dict[str, str]]:
    """Return the plot of `nodes` at 2D `positions`, and the colour of each group in `scheme`."""
    colouring = colour_by_attribute(page, scheme or "Kind", nodes)
    groups = colouring.groups % len(colouring.legend)
    names = describe_nodes(page.dataset, nodes)["name"].map(escape_plotly).to_numpy()
    legend = {index: colouring.legend[index] for index in np.unique(groups)}
    traces = [
        go.Scatter(
            x=positions[groups == index, 0],
            y=positions[groups == index, 1],
            mode="markers",
            marker={"color": colour, "size": 4.5, "opacity": 0.3 if colour == GREY else 0.8},
            hovertext=names[groups == index],
            hoverinfo="text",
            showlegend=False,
        )
        for index, (_, colour) in reversed(legend.items())  # The grey group is last.
    ]
    return build_blank_figure(*traces), dict(legend.values())
