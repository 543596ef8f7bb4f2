"""Edge look-ups in a CSR matrix with sorted rows, for use inside kernels."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.embedding.kernels import inlined, kernel
from lbsn_core.embedding.sampling import GOLDEN_GAMMA, convert_to_index
from lbsn_core.utils.arrays import Indices


def get_adjacency_arrays(graph: sp.csr_array) -> tuple[Indices, Indices]:
    """Return `indptr` as int64 and the sorted `indices` as int32, so that kernels compile once."""
    graph = graph if graph.has_sorted_indices else graph.sorted_indices()
    return graph.indptr.astype(np.int64), graph.indices.astype(np.int32)


@inlined
def is_linked(indptr: Indices, neighbours: Indices, row: int, column: int) -> bool:
    """Return whether `row`, which must not be empty, contains `column`, by binary search."""
    first, size = np.uint64(indptr[row]), np.uint64(indptr[row + 1] - indptr[row])
    while size > 1:
        half = size >> np.uint64(1)
        first += half * np.uint64(neighbours[first + half] <= column)
        size -= half
    return neighbours[first] == column


def build_bloom_filter(indptr: Indices, neighbours: Indices) -> Indices:
    """Return the uint64 words of a Bloom filter of undirected edges, for `may_be_linked`."""
    words = np.zeros(len(neighbours) // 4 + 1, np.uint64)
    _fill_bloom_filter(indptr, neighbours, words)
    return words


@inlined
def _locate_bloom_bit(words: Indices, row: int, column: int) -> tuple[np.uint64, np.uint64]:
    """Return the word index and bit mask of the undirected edge (`row`, `column`)."""
    packed = np.uint64(min(row, column)) << np.uint64(32) | np.uint64(max(row, column))
    hashed = packed * GOLDEN_GAMMA
    mask = np.uint64(1) << (hashed >> np.uint64(26) & np.uint64(63))
    return convert_to_index(len(words), hashed), mask


@kernel
def _fill_bloom_filter(indptr: Indices, neighbours: Indices, words: Indices) -> None:
    for row in range(len(indptr) - 1):
        for edge in range(indptr[row], indptr[row + 1]):
            word, mask = _locate_bloom_bit(words, row, neighbours[edge])
            words[word] |= mask


@inlined
def may_be_linked(words: Indices, row: int, column: int) -> bool:
    """Return True for every edge in the Bloom filter `words`, and for about 3% of other pairs."""
    word, mask = _locate_bloom_bit(words, row, column)
    return words[word] & mask != 0
