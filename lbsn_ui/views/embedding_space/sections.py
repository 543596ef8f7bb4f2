"""The sections of the Embedding space page, for one model or two side by side."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.explore.nodes import describe_nodes
from lbsn_core.explore.projection import Projection, UmapSettings
from lbsn_core.services.models import ModelEntry
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.embedding_space import panels
from lbsn_ui.views.embedding_space.colouring import SCORE_SCHEME, find_clearest_scheme
from lbsn_ui.views.embedding_space.lasso import get_lasso, set_lasso, show_audience_panel
from lbsn_ui.views.embedding_space.models import get_projection, get_trained_space
from lbsn_ui.views.embedding_space.scatter import ScatterOptions, get_drawn_nodes, show_projection

_NEIGHBOURS_PER_KIND = 10


@dataclass(frozen=True)
class _Pane:
    """A trained model's projection, its `nearest` distances by node, and its containers."""

    entry: ModelEntry
    projection: Projection
    nearest: pd.Series
    title: DeltaGenerator
    body: DeltaGenerator


class SpaceView:
    """The projections and panels of `entries`, which lists one or two models, the first trained.

    `focus` is a node, and `venue` a venue index. Call `load_projections` before other methods.
    """

    def __init__(self, page: Page, entries: list[ModelEntry], focus: int, venue: int) -> None:
        self.page, self.entries, self.focus, self.venue = page, entries, focus, venue
        self.is_comparison = len(entries) > 1
        self.lasso = get_lasso(page)
        self.panes: list[_Pane] = []
        names = describe_nodes(page.dataset, np.array([focus, page.dataset.n_users + venue]))
        self.focus_name, self.venue_name = map(escape_markdown, names["name"])

    def load_projections(
        self, columns: list[DeltaGenerator], dimensions: Literal[2, 3], umap: UmapSettings | None
    ) -> None:
        """Get each model's projection, and show the progress of its jobs in one of `columns`."""
        for column, entry in zip(columns, self.entries, strict=False):
            body = column.container(border=True, gap="xsmall")
            title = body.empty()
            with body.container():
                if (space := get_trained_space(self.page, entry)) is None:
                    continue
                projection = get_projection(self.page, entry, space, dimensions, umap)
            nearest = space.find_nearest(self.focus, _NEIGHBOURS_PER_KIND)
            self.panes.append(_Pane(entry, projection, nearest, title, body))

    def get_clearest_scheme(self) -> str:
        """Return the colour scheme that shows most structure in the first model's projection."""
        page, projection = self.page, self.panes[0].projection
        return page.get_cached(
            ("clearest scheme", projection.fingerprint),
            lambda: find_clearest_scheme(page, projection, get_drawn_nodes(page, projection)),
        )

    def show_projections(self, scheme: str, has_labels: bool, is_lasso_active: bool) -> None:
        lassoed = self.lasso.nodes if self.lasso else np.empty(0, int)
        options = ScatterOptions(
            scheme, self.venue, has_labels, is_lasso_active, self.focus, lassoed
        )
        note = f" · scores for {self.venue_name}" if scheme == SCORE_SCHEME else ""
        for number, pane in enumerate(self.panes, 1):
            label = escape_markdown(pane.entry.label)
            pane.title.markdown(f"**{label}** :gray[· {pane.projection.technique}{note}]")
            with pane.body:
                show_projection(
                    self.page,
                    pane.projection,
                    options,
                    pane.nearest.index.to_numpy(),
                    f"space-{number}",
                    partial(set_lasso, self.page, pane.entry),
                    height=420 if self.is_comparison else 460,
                )

    def show_selection(self) -> None:
        """Show the lassoed nodes, or else the first model's neighbours, on a map."""
        nodes = self.panes[0].nearest.index.to_numpy()
        if self.lasso:
            nodes = self.lasso.nodes
            show_audience_panel(self.page, self.lasso, self.venue, self.venue_name)
        panels.show_highlight_map(self.page, nodes, self.focus, 240)

    def show_neighbours(self, columns: list[DeltaGenerator]) -> None:
        """Show each trained model's nearest neighbours in one of `columns`, and their overlap."""
        height = 250 if self.is_comparison or "coordinates" in self.page.dataset.features else 520
        for column, pane in zip(columns, self.panes, strict=False):
            label, key = escape_markdown(pane.entry.label), f"nearest-{pane.entry.key}"
            with column:
                suffix = f" :gray[· {label}]" if self.is_comparison else ""
                st.markdown(f"**Nearest to {self.focus_name}**{suffix}")
                panels.show_neighbour_table(pane.projection.space, pane.nearest, key, height)
        if len(self.panes) == 2:
            first, second = (pane.nearest.index for pane in self.panes)
            count = len(first.intersection(second))
            columns[0].caption(f"The two models share {count} of these {len(first)} neighbours.")
