"""The colours of projected users and venues, by an attribute of the dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.geography import Areas, find_areas
from lbsn_core.explore.naming import name_areas
from lbsn_core.utils.arrays import Indices
from lbsn_ui.components.charts import (
    BLUE,
    GREY,
    GROUP_COLOURS,
    ORANGE,
    assign_colours,
    truncate_text,
)
from lbsn_ui.components.nodes import get_coordinates
from lbsn_ui.components.summaries import get_category_totals, get_communities
from lbsn_ui.shell.context import Page


@dataclass(frozen=True)
class Colouring:
    """`legend` lists (label, colour) pairs, and `groups` has each node's index into it.

    The index is -1 for a node in no group. Its entry, the last, is then grey.
    """

    groups: Indices
    legend: list[tuple[str, str]]


def colour_by_attribute(page: Page, scheme: str, nodes: Indices) -> Colouring:
    """Colour `nodes` by `scheme`: "Kind", "Category", "Community" or "Area"."""
    dataset = page.dataset
    is_user = nodes < dataset.n_users
    if scheme == "Kind":
        return Colouring(1 - is_user, [("Users", BLUE), ("Venues", ORANGE)])
    groups = np.full(len(nodes), -1)
    if scheme == "Category":
        names = get_category_totals(page).index
        categories = dataset.venues["category"].iloc[nodes[~is_user] - dataset.n_users]
        groups[~is_user], default_label = names.get_indexer(categories), "Users and other venues"
    elif scheme == "Community":
        communities = get_communities(page)
        suffix = " (inferred)" if dataset.ties_inferred else ""
        names = pd.Index([f"Community {n + 1}{suffix}" for n in range(len(communities.sizes))])
        groups[is_user] = communities.labels[nodes[is_user]]
        default_label = "Venues and other users"
    else:
        areas, names = page.get_cached("areas", lambda: _find_named_areas(dataset))
        groups, default_label = areas.assign_points(get_coordinates(page, nodes)), "No coordinates"
    legend = list(assign_colours(names).items())
    groups[groups >= len(legend)] = -1
    return Colouring(groups, [*legend, (default_label, GREY)])


def _find_named_areas(dataset: Dataset) -> tuple[Areas, pd.Index]:
    areas = find_areas(dataset, len(GROUP_COLOURS))
    return areas, pd.Index(name_areas(dataset, areas, truncate_text))
