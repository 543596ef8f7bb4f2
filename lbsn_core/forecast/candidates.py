"""A cheap distribution over venues for each user, which selects and samples the candidates."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.geography import GeographicFeatures
from lbsn_core.forecast.history import RECENT_HALF_LIFE, Values, divide_safely
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.matrices import scale_rows

CELL_KM = 0.4
# Each step of a walk keeps this many edges of a node, which bounds the cost of a user.
MAX_EDGES_PER_NODE = 30
# The probability of each kind of walk. The remainder goes to `CandidateSampler.popularity`.
WALK_SHARES = {"cells": 0.2, "transitions": 0.1, "similar users": 0.15, "friends": 0.1}


class CandidateSampler:
    """A mixture of the venues' recent popularity and of two-step walks from the user.

    A walk passes through a visited grid cell, a visited venue, a similar user or a friend.

    Attributes:
        popularity: Each venue's share of recent first visits; 0 only without a check-in.
    """

    def __init__(self, features: FeatureExtractor) -> None:
        history, affinities = features.history, features.affinities
        rate = history.venues[f"first visits {RECENT_HALF_LIFE}"]
        rate = rate + 0.5 * history.venues["first visits 180"]
        self.popularity = (rate / rate.sum()).astype(np.float32)
        visits = history.build_matrix(history.recency_weights + 0.05)
        cells = build_membership_matrix(assign_cells(affinities.geography, CELL_KM))
        user_venues = _keep_top_edges(visits.multiply(self.popularity**0.25).tocsr())
        transitions = affinities.item_based.transitions.multiply(self.popularity**0.5).tocsr()
        walks = {
            "cells": (
                visits @ cells,
                _keep_top_edges(scale_rows(cells, self.popularity).T.tocsr()),
            ),
            "transitions": (visits, _keep_top_edges(transitions)),
            "similar users": (affinities.user_based.similar_users.to_matrix(), user_venues),
            "friends": (history.dataset.follows, user_venues),
        }
        self.first_steps = [(WALK_SHARES[name], first) for name, (first, _) in walks.items()]
        self.second_step = sp.vstack([second for _, second in walks.values()], "csr")

    def compute_walks(self, users: Indices) -> sp.csr_array:
        """Return `users` × venues: the walks' part of the mixture. Rows sum to less than 1."""
        steps = [share * _keep_top_edges(first[users]) for share, first in self.first_steps]
        return sp.hstack(steps, "csr") @ self.second_step

    def compute_probabilities(self, users: Indices) -> Floats:
        """Return the dense `users` × venues mixture. Each row sums to 1."""
        probabilities = self.compute_walks(users).toarray()
        probabilities += (1 - probabilities.sum(axis=1, keepdims=True)) * self.popularity
        return probabilities

    def sample_venues(self, walks: sp.csr_array, count: int, rng: np.random.Generator) -> Indices:
        """Return rows × `count` venues, drawn with replacement, for the rows of `walks`."""
        cumulative = np.r_[0, np.cumsum(walks.data, dtype=float)]
        starts, ends = cumulative[walks.indptr[:-1], None], cumulative[walks.indptr[1:], None]
        # Stratified draws cover the distribution with less variance than independent ones.
        draws = (np.arange(count) + rng.random((len(starts), count))) / count
        is_walk = starts + draws < ends
        totals = np.cumsum(self.popularity, dtype=float)
        remainder = (draws - (ends - starts)) / (1 - (ends - starts))
        venues = np.searchsorted(totals, remainder * totals[-1], "right").clip(max=len(totals) - 1)
        entries = np.searchsorted(cumulative, (starts + draws)[is_walk], "right") - 1
        venues[is_walk] = walks.indices[entries]
        return venues

    def get_probabilities(self, walks: sp.csr_array, rows: Indices, venues: Indices) -> Floats:
        """Return the mixture's probability of each pair (`rows[i]` of `walks`, `venues[i]`)."""
        remainders = 1 - walks.sum(axis=1)
        # Sorted indices make each lookup a binary search.
        return walks.sorted_indices()[rows, venues] + remainders[rows] * self.popularity[venues]


def assign_cells(geography: GeographicFeatures, size_km: float) -> Indices:
    """Return each venue's index in a grid of cubes `size_km` wide, or -1 without coordinates."""
    x, y, z = np.floor(geography.points / size_km).astype(np.int64)
    return np.where(geography.has_coordinates, pd.factorize((x << 42) + (y << 21) + z)[0], -1)


def build_membership_matrix(groups: Indices) -> sp.csr_array:
    """Return items × groups: 1 at each item's group, unless that is -1."""
    rows = np.flatnonzero(groups >= 0)
    shape = len(groups), groups.max() + 1
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, groups[rows])), shape)


def _keep_top_edges(graph: sp.csr_array) -> sp.csr_array:
    """Return each row's `MAX_EDGES_PER_NODE` largest entries, scaled to sum to 1."""
    sizes = np.diff(graph.indptr)
    row = np.repeat(np.arange(len(sizes)), sizes)
    weights: Values = divide_safely(graph.data, np.bincount(row, graph.data, len(sizes))[row])
    order = np.argsort(row - weights / 2, kind="stable")
    kept = order[np.arange(len(row)) - graph.indptr[row] < MAX_EDGES_PER_NODE]
    row, weights = row[kept], weights[kept]
    weights = divide_safely(weights, np.bincount(row, weights, len(sizes))[row])
    offsets = np.r_[0, np.cumsum(np.minimum(sizes, MAX_EDGES_PER_NODE))]
    return sp.csr_array((weights.astype(np.float32), graph.indices[kept], offsets), graph.shape)
