"""Graphs derived from the check-ins. Each has a number of edges linear in the check-ins."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.forecast.history import History, apply_decay, divide_safely
from lbsn_core.forecast.kernels import find_top_neighbours
from lbsn_core.utils.arrays import Floats, Indices

MAX_TRANSITION_DAYS = 0.25
MAX_COPRESENCE_DAYS = 1 / 24
NEIGHBOUR_COUNT = 40
# The neighbour search reads only the largest entries of each column, such as a venue's visitors.
MAX_ENTRIES_PER_COLUMN = 60


def build_transition_graph(history: History) -> sp.csr_array:
    """Return venues × venues: normalised counts of a user's successive check-ins at both."""
    before, after, _ = _find_successive_checkins(history, history.user, MAX_TRANSITION_DAYS)
    # A route that one user repeats daily weighs about as much as a single transition.
    weights = 1 / np.minimum(*(history.pairs["visits"][history.pair[i]] for i in (before, after)))
    venue = history.venue
    graph = _build_symmetric(venue[before], venue[after], weights, history.dataset.n_venues)
    scale = sp.diags_array(1 / np.sqrt(graph.sum(1) + 1))
    return (scale @ graph @ scale).tocsr()


def build_copresence_graph(history: History) -> sp.csr_array:
    """Return users × users: near-simultaneous check-ins, weighted down at popular venues."""
    before, after, gap = _find_successive_checkins(history, history.venue, MAX_COPRESENCE_DAYS)
    decay = apply_decay(history.age[after], 180) * apply_decay(gap, MAX_COPRESENCE_DAYS / 3)
    weights = decay / np.sqrt(history.venues["pairs"][history.venue[after]])
    user = history.user
    return _build_symmetric(user[before], user[after], weights, history.dataset.n_users).log1p()


def build_similar_user_graph(history: History) -> sp.csr_array:
    """Return users × users: cosine similarities to each user's `NEIGHBOUR_COUNT` neighbours.

    Venues with few visitors have more weight.
    """
    venue_degree = history.venues["pairs"][history.pair_venue]
    weights = np.log1p(history.pairs["days"]) * (venue_degree + 2.0) ** -0.25
    norms = np.sqrt(history.sum_by_user(weights**2) + 0.5)
    return _find_neighbours(history.build_matrix(divide_safely(weights, norms[history.pair_user])))


def build_similar_venue_graph(history: History) -> sp.csr_array:
    """Return venues × venues, symmetric: similarities to each venue's `NEIGHBOUR_COUNT` neighbours.

    Visitors with few venues have more weight.
    """
    venue_scale = (history.venues["pairs"][history.pair_venue] + 3.0) ** -0.5
    user_scale = (history.users["pairs"][history.pair_user] + 5.0) ** -0.25
    graph = _find_neighbours(history.build_matrix(venue_scale * user_scale).T.tocsr())
    return graph + graph.T


def _find_neighbours(vectors: sp.csr_array) -> sp.csr_array:
    """Return rows × rows: each row's `NEIGHBOUR_COUNT` largest dot products with other rows."""
    columns = vectors.T.tocsr()
    column = np.repeat(np.arange(columns.shape[0]), np.diff(columns.indptr))
    # Weights are at most 1, so this sorts by column and then by descending weight.
    order = np.argsort(column - columns.data.astype(float) / 2, kind="stable")
    starts = columns.indptr.astype(np.int64)
    ends = np.minimum(starts[1:], starts[:-1] + MAX_ENTRIES_PER_COLUMN)
    row_edges = vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32), vectors.data
    column_edges = starts, ends, columns.indices[order].astype(np.int32), columns.data[order]
    neighbours, products = find_top_neighbours(*row_edges, *column_edges, NEIGHBOUR_COUNT)
    offsets, size = np.arange(0, neighbours.size + 1, NEIGHBOUR_COUNT), len(neighbours)
    graph = sp.csr_array((products.ravel(), neighbours.ravel(), offsets), (size, size))
    graph.eliminate_zeros()
    return graph


def _find_successive_checkins(
    history: History, group: Indices, max_days: float
) -> tuple[Indices, Indices, Floats]:
    """Return (earlier check-in, later check-in, gap in days) arrays; empty without times.

    The two check-ins have the same `group` value and different user-venue pairs, and are at most
    `max_days` and two positions apart within the group.
    """
    order = np.argsort(group, kind="stable") if history.timed else np.empty(0, int)
    before, after = np.r_[order[:-1], order[:-2]], np.r_[order[1:], order[2:]]
    gap = history.days_ago[before] - history.days_ago[after]
    valid = (group[before] == group[after]) & (gap <= max_days)
    valid &= history.pair[before] != history.pair[after]
    return before[valid], after[valid], gap[valid]


def _build_symmetric(rows: Indices, columns: Indices, weights: Floats, size: int) -> sp.csr_array:
    graph = sp.csr_array((weights.astype(np.float32), (rows, columns)), (size, size))
    return graph + graph.T
