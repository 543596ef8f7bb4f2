"""Batches of user-venue pairs, and sums over the two-step paths that join each pair."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from lbsn_core.forecast.history import Values, divide_safely
from lbsn_core.forecast.kernels import sum_path_weights
from lbsn_core.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class PairBatch:
    """Pairs grouped by venue: `users[offsets[j]:offsets[j + 1]]` are paired with `venues[j]`."""

    users: Indices
    venues: Indices
    offsets: Indices

    @classmethod
    def from_sorted(cls, users: Indices, venues: Indices) -> PairBatch:
        """Group the pairs `(users[i], venues[i])`, in which equal venues must be adjacent."""
        starts = np.flatnonzero(np.diff(venues, prepend=-1))
        return cls(users.astype(np.int64), venues[starts], np.append(starts, len(users)))

    def split_by_venue(self, max_venues: int) -> Iterator[PairBatch]:
        """Yield consecutive batches of up to `max_venues` venues; one batch if there are none."""
        for start in range(0, max(len(self.venues), 1), max_venues):
            offsets = self.offsets[start : start + max_venues + 1]
            users = self.users[offsets[0] : offsets[-1]]
            yield PairBatch(users, self.venues[start : start + max_venues], offsets - offsets[0])

    def repeat_per_pair(self, venue_values: Values) -> Values:
        """Expand the last axis from one value per venue to one per pair."""
        return np.repeat(venue_values, np.diff(self.offsets), axis=-1)


class UserEdges:
    """Edges from users to nodes (venues, categories or other users), each with two weights.

    Args:
        matrix: Users × nodes, holding the first weights.
        second_weights: One value for each entry of `matrix.data`.
    """

    def __init__(self, matrix: sp.csr_array, second_weights: Floats) -> None:
        self.offsets, self.nodes = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        self.weights = np.array([matrix.data, second_weights], np.float32)
        n_users, self.n_nodes = matrix.shape
        user = np.repeat(np.arange(n_users), np.diff(self.offsets))
        self.user_totals = np.array([np.bincount(user, row, n_users) for row in self.weights], "f4")
        node_totals = np.array([np.bincount(self.nodes, row, self.n_nodes) for row in self.weights])
        node_shares = divide_safely(node_totals, node_totals.sum(1, keepdims=True))
        self.node_shares = node_shares.T.astype("f4", order="C")

    def to_matrix(self, weight_index: int = 0) -> sp.csr_array:
        """Return users × nodes, with the first (0) or the second (1) weights."""
        shape = len(self.offsets) - 1, self.n_nodes
        return sp.csr_array((self.weights[weight_index], self.nodes, self.offsets), shape)

    def sum_paths(self, pairs: PairBatch, venue_nodes: sp.csr_array) -> Floats:
        """Return 2 × pairs: dot products of the user's weights and the venue's `venue_nodes` row.

        `venue_nodes` has shape `len(pairs.venues)` × nodes.
        """
        user_csr = self.offsets, self.nodes, self.weights
        offsets, nodes = venue_nodes.indptr.astype(np.int64), venue_nodes.indices.astype(np.int32)
        venue_csr = offsets, nodes, venue_nodes.data.astype(np.float32)
        return sum_path_weights(pairs.users, pairs.offsets, *user_csr, *venue_csr, self.n_nodes)

    def compute_lift(self, pairs: PairBatch, venue_nodes: sp.csr_array) -> Floats:
        """Return 2 × pairs: `sum_paths` relative to its mean over all users' edges."""
        sums = self.sum_paths(pairs, venue_nodes)
        return self.convert_to_lift(pairs, sums, (venue_nodes @ self.node_shares).T)

    def convert_to_lift(self, pairs: PairBatch, sums: Floats, baseline: Floats) -> Floats:
        """Return the user's mean per unit of edge weight, divided by `baseline` (2 × venues).

        `sums` and the result are 2 × pairs. The mean is smoothed with one edge of value `baseline`.
        """
        baseline = pairs.repeat_per_pair(baseline.astype(np.float32))
        expected = baseline * (self.user_totals.take(pairs.users, axis=1) + 1)
        # If no path leads to the venue, the lift is 1 for every user.
        return (sums + baseline + 1e-30) / (expected + 1e-30)
