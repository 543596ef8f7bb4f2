"""Helpers for nodes. A node is a user index, or `n_users` plus a venue index."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.nodes import get_node_coordinates
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components import maps
from lbsn_ui.components.pickers import pick_user, pick_venue
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page

_KIND_KEY = "focus"


def pick_node(page: Page, label: str) -> int:
    """Show a Venue/User switch and the matching picker, and return the selected node."""
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    with row:
        kind = st.segmented_control(
            label,
            ["Venue", "User"],
            default="Venue",
            required=True,
            key=_KIND_KEY,
            bind="query-params",
            width=135,
        )
    if kind == "User":
        return pick_user(page, container=row)
    return page.dataset.n_users + pick_venue(page, row)


def select_clicked_row(row: dict[str, Any]) -> None:
    """Select the `venue` or `user` id in the row of a clicked map point."""
    for kind in ("venue", "user"):
        if kind in row:
            selection.set_value(kind, row[kind])
            st.session_state[_KIND_KEY] = kind.title()


def get_coordinates(page: Page, nodes: Indices) -> pd.DataFrame:
    """Return `lat` and `lon` for each of `nodes`. A user's coordinates are their coarse centre."""
    return get_node_coordinates(page.dataset, maps.get_user_centres(page), nodes)


def get_node_point(page: Page, node: int) -> pd.DataFrame:
    """Return the map point of `node`: one row, or none for a user without coordinates."""
    if node < page.dataset.n_users:
        return maps.get_user_points(page, np.array([node]))
    return maps.get_venue_points(page, [node - page.dataset.n_users])


def get_ties_label(dataset: Dataset) -> str:
    """Return the plural noun for the ties of `dataset`."""
    if dataset.ties_inferred:
        return "inferred ties"
    return "follows" if dataset.directed else "friendships"
