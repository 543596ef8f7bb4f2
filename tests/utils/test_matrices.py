"""Row normalisation and lazy products against dense NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

from lbsn_core.utils.matrices import MatrixChain, normalise_row_sums, normalise_rows

ROWS = np.array([[3, 4], [0, 0], [0, 2]], np.float32)


def test_normalisation_leaves_zero_rows_zero():
    np.testing.assert_allclose(normalise_rows(ROWS), [[0.6, 0.8], [0, 0], [0, 1]])
    shares = normalise_row_sums(sp.csr_array(ROWS)).toarray()
    np.testing.assert_allclose(shares, [[3 / 7, 4 / 7], [0, 0], [0, 1]])


@pytest.mark.parametrize("density", [0.02, 0.5])
@pytest.mark.parametrize(("row_count", "column_count"), [(40, 30), (2, 30), (40, 2), (2, 3)])
def test_a_block_equals_that_of_the_dense_product(density, row_count, column_count):
    rng = np.random.default_rng(0)
    shapes = (40, 90), (90, 80), (80, 30)
    factors = [sp.random_array(shape, density=density, format="csr", rng=rng) for shape in shapes]
    rows, columns = rng.permutation(40)[:row_count], rng.permutation(30)[:column_count]
    expected = np.linalg.multi_dot([factor.toarray() for factor in factors])[np.ix_(rows, columns)]
    np.testing.assert_allclose(MatrixChain(*factors).compute_block(rows, columns), expected)
