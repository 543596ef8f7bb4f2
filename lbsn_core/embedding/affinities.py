"""The social and co-visiting affinities of LBSN2vec."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.adjacency import get_adjacency_arrays, is_linked
from lbsn_core.embedding.graph import build_friendship_graph
from lbsn_core.embedding.kernels import kernel
from lbsn_core.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class Affinities:
    """Jaccard indices in [0, 1], one for each row of `dataset.ties`.

    `social` compares the two users' sets of friends, and `covisit` their sets of visited venues.
    """

    social: Floats
    covisit: Floats

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Affinities:
        pairs = dataset.ties[["user", "friend"]].to_numpy()
        friendships = build_friendship_graph(dataset)
        return cls(_compute_jaccard(friendships, pairs), _compute_jaccard(dataset.visited, pairs))


def _compute_jaccard(sets: sp.csr_array, pairs: Indices) -> Floats:
    """Return the Jaccard index of each pair of rows of `sets`, or 0 if both are empty."""
    sizes = np.zeros(len(pairs))
    _count_intersections(*get_adjacency_arrays(sets), np.array(pairs, np.int32, order="C"), sizes)
    union_sizes = np.diff(sets.indptr)[pairs].sum(axis=1) - sizes
    return sizes / np.maximum(union_sizes, 1)


@kernel
def _count_intersections(indptr: Indices, members: Indices, pairs: Indices, sizes: Floats) -> None:
    for pair in range(len(pairs)):
        # Iterating over the smaller set avoids a cost quadratic in a hub's degree.
        smaller, larger = pairs[pair, 0], pairs[pair, 1]
        if indptr[smaller + 1] - indptr[smaller] > indptr[larger + 1] - indptr[larger]:
            smaller, larger = larger, smaller
        for entry in range(indptr[smaller], indptr[smaller + 1]):
            sizes[pair] += is_linked(indptr, members, larger, members[entry])
