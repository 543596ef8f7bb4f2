"""Users and venues as one list of nodes: user `u` is node `u`, venue `v` is node `n_users + v`."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_users, label_venues
from lbsn_core.utils.arrays import Indices


def describe_nodes(dataset: Dataset, nodes: Indices) -> pd.DataFrame:
    """Return `kind`, `id`, `name`, `category` and `links` (the degree), indexed by `nodes`."""
    distinct = np.unique(nodes)
    first_venue = np.searchsorted(distinct, dataset.n_users)
    users = dataset.users.iloc[distinct[:first_venue]]
    venues = dataset.venues.iloc[distinct[first_venue:] - dataset.n_users]
    parts = [
        pd.DataFrame({"kind": "user", "name": label_users(users)}),
        venues[["category"]].assign(kind="venue", name=label_venues(venues)),
    ]
    table = pd.concat(parts).rename_axis("id").reset_index().set_axis(distinct)
    table = table[["kind", "id", "name", "category"]].astype("str")
    return table.assign(links=count_links(dataset)[distinct]).loc[nodes]


def count_links(dataset: Dataset) -> Indices:
    """Return each node's degree: a user's distinct venues, or a venue's distinct visitors."""
    return np.r_[np.diff(dataset.visited.indptr), dataset.visitor_counts]


def get_node_coordinates(
    dataset: Dataset, user_centres: pd.DataFrame, nodes: Indices
) -> pd.DataFrame:
    """Return `lat` and `lon` by node: a venue's coordinates, or a user's row of `user_centres`."""
    is_user = nodes < dataset.n_users
    coordinates = pd.DataFrame(index=nodes)
    for axis in ("lat", "lon"):
        values = np.empty(len(nodes))
        values[is_user] = user_centres[axis].to_numpy()[nodes[is_user]]
        values[~is_user] = dataset.venues[axis].to_numpy()[nodes[~is_user] - dataset.n_users]
        coordinates[axis] = values
    return coordinates


def select_by_weight(candidates: Indices, weights: Indices, max_count: int) -> Indices:
    """Return up to `max_count` `candidates` by descending weight. A fixed shuffle breaks ties."""
    shuffled = np.random.default_rng(0).permutation(candidates)
    return shuffled[np.argsort(-weights[shuffled], kind="stable")[:max_count]]


def select_most_active(dataset: Dataset, nodes: Indices, max_count: int) -> Indices:
    """Return up to `max_count` `nodes` with the highest degree, in ascending order.

    Half are users and half venues, unless one kind has too few.
    """
    users, venues = nodes[nodes < dataset.n_users], nodes[nodes >= dataset.n_users]
    links = count_links(dataset)
    users = select_by_weight(users, links, max(max_count // 2, max_count - len(venues)))
    return np.sort(np.r_[users, select_by_weight(venues, links, max_count - len(users))])
