"""Row scaling, and products of sparse matrices that are evaluated one block at a time.

The row functions avoid scikit-learn, whose import would dominate a short command, and
`diags_array(factors) @ matrix`, which is slower and reorders the entries of each row.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from lbsn_core.utils.arrays import Floats, Indices

# Scores are computed in blocks of at most this many cells, which bounds their memory.
BLOCK_CELLS = 4_000_000
# Temporary arrays of this many cells stay in the CPU cache.
_CACHED_CELLS = 65_536
# Above this share of non-zero cells, a dense product is faster than a sparse one.
_MAX_SPARSE_DENSITY = 0.05
# If less than this share of the columns is requested, the last factor is sliced first.
_MAX_SLICED_COLUMN_SHARE = 0.25


class MatrixChain:
    """The lazy float64 product `factors[0] @ factors[1] @ ...`, of shape users × venues."""

    def __init__(self, *factors: sp.csr_array) -> None:
        self.factors = [factor.astype(np.float64).tocsr() for factor in factors]

    @cached_property
    def _transposed_factors(self) -> list[sp.csr_array]:
        return [factor.T.tocsr() for factor in reversed(self.factors)]

    def compute_block(self, users: Indices, venues: Indices) -> Floats:
        """Return the dense `len(users)` × `len(venues)` block, starting from the shorter side."""
        if len(users) < len(venues):
            return _multiply_factors(self.factors, self._transposed_factors, users, venues)
        return _multiply_factors(self._transposed_factors, self.factors, venues, users).T


def _multiply_factors(
    factors: list[sp.csr_array], transposed: list[sp.csr_array], rows: Indices, columns: Indices
) -> Floats:
    max_sliced_columns = _MAX_SLICED_COLUMN_SHARE * factors[-1].shape[1]
    slice_last = len(factors) > 1 and len(columns) < max_sliced_columns
    product: Any = factors[0][rows]
    for factor in factors[1:-1] if slice_last else factors[1:]:
        max_nonzeros = _MAX_SPARSE_DENSITY * len(rows) * product.shape[1]
        if sp.issparse(product) and product.nnz > max_nonzeros:
            product = product.toarray(order="F")
        product = product @ factor
    if slice_last:
        return _convert_to_dense(transposed[0][columns] @ product.T).T
    return _convert_to_dense(product)[:, columns]


def _convert_to_dense(matrix: Any) -> Floats:
    return matrix.toarray() if sp.issparse(matrix) else matrix


def round_scores(scores: Floats) -> Floats:
    """Round to float32, so that scores which differ only by summation order stay tied."""
    return scores.astype(np.float32)


def normalise_row_sums(weights: sp.csr_array) -> sp.csr_array:
    """Return the non-negative `weights` as float64 rows that sum to 1. A zero row stays zero."""
    return scale_rows(weights, invert_positive(weights.sum(axis=1, dtype=np.float64)))


def scale_rows(matrix: sp.csr_array, factors: Floats) -> sp.csr_array:
    """Return `matrix` with row `i` multiplied by `factors[i]`, sharing its index arrays."""
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def invert_positive(values: Floats) -> Floats:
    """Return 1 / `values` as float64, and 0 where they are not positive."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def normalise_rows(vectors: Floats) -> Floats:
    """Return the dense `vectors` with rows of unit L2 norm. A zero row stays zero."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(norms > 0, norms, 1)[:, None]


def slice_rows(row_count: int, column_count: int) -> list[slice]:
    """Split `row_count` rows into slices of one row, or of at most `BLOCK_CELLS` cells."""
    step = max(1, BLOCK_CELLS // column_count)
    return [slice(start, start + step) for start in range(0, row_count, step)]


def compute_row_dots(
    left: Floats, left_rows: Indices, right: Floats, right_rows: Indices
) -> Floats:
    """Return `left[left_rows[i]] @ right[right_rows[i]]` for each `i`, in bounded memory."""
    products = np.empty(len(left_rows), left.dtype)
    block_size = max(1, _CACHED_CELLS // left.shape[1])
    for start in range(0, len(products), block_size):
        block = slice(start, start + block_size)
        rows = left.take(left_rows[block], axis=0), right.take(right_rows[block], axis=0)
        products[block] = np.einsum("ij,ij->i", *rows)
    return products
