"""EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019."""

import numpy as np
import scipy.sparse as sp
from pydantic import Field
from threadpoolctl import threadpool_limits

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.matrices import MatrixChain, round_scores, slice_rows
from lbsn_core.utils.run import Run

# The maximum side of the dense float32 Gram matrix, which then takes 0.9 GB.
MAX_SIDE = 15_000


class Ease(Method):
    """With X the users × venues pairs and P = (XᵀX + λI)⁻¹, the scores are X − X P / diag(P).

    With fewer users than venues, the smaller K = (XXᵀ + λI)⁻¹ is inverted instead, which gives the
    same scores: X P = K X, and P[v, v] = (1 − xᵀ K x) / λ for venue v's column x.
    """

    name = "ease"
    title = "EASE"
    summary = (
        "Ridge regression of each venue's visitors on every other venue's. "
        f"Needs at most {MAX_SIDE:,} users or at most {MAX_SIDE:,} venues."
    )
    family = "recommender"
    is_deterministic = True

    ridge: float = Field(
        default=100,
        ge=1,
        le=1_000_000,
        title="Ridge penalty λ",
        description="Higher values shrink the venue-to-venue weights more.",
    )

    def check(self, dataset: Dataset) -> None:
        if min(dataset.n_users, dataset.n_venues) > MAX_SIDE:
            raise InputError(
                f"The method ease needs at most {MAX_SIDE:,} users or at most {MAX_SIDE:,} venues; "
                f"this dataset has {dataset.n_users:,} and {dataset.n_venues:,}. "
                "Filter it, or use nbi."
            )
        super().check(dataset)

    def cost(self, dataset: Dataset) -> Cost:
        side = min(dataset.n_users, dataset.n_venues, MAX_SIDE)
        seconds = 1e-11 * side**3 + 5e-10 * side * dataset.visited.nnz
        return Cost(seconds, memory=5 * side**2, parallel=True)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        run.report(0, "Inverting")
        with threadpool_limits(run.threads):
            rows = dataset.visited if _uses_user_gram(dataset) else dataset.visitors
            inverse = _invert_ridge_gram(rows, self.ridge)
        run.report(0.9, "Scaling")
        if not _uses_user_gram(dataset):
            return {"inverse": inverse, "diagonal": inverse.diagonal().copy()}
        quadratic_forms = np.empty(dataset.n_venues)
        for block in slice_rows(dataset.n_venues, len(inverse)):
            visitors = dataset.visitors[block]
            quadratic_forms[block] = (visitors * (visitors @ inverse)).sum(axis=1)
        return {"inverse": inverse, "diagonal": (1 - quadratic_forms) / self.ridge}

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return EaseModel(dataset, learned["inverse"], learned["diagonal"])


class EaseModel(Model):
    """`inverse` is K or P as defined in `Ease`, and `diagonal` is diag(P), one entry per venue."""

    def __init__(self, dataset: Dataset, inverse: Floats, diagonal: Floats) -> None:
        super().__init__(dataset)
        self.inverse, self.diagonal = inverse, diagonal
        self.visited = MatrixChain(dataset.visited)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        if _uses_user_gram(self.dataset):
            product = self._multiply_by_inverse(self.dataset.visitors[venues], users).T
        else:
            product = self._multiply_by_inverse(self.dataset.visited[users], venues)
        visited = self.visited.compute_block(users, venues)
        return round_scores(visited - product / self.diagonal[venues])

    def _multiply_by_inverse(self, rows: sp.csr_array, columns: Indices) -> Floats:
        if rows.shape[0] < len(columns):
            return (rows @ self.inverse)[:, columns]
        return rows @ self.inverse[columns].T


def _uses_user_gram(dataset: Dataset) -> bool:
    return dataset.n_users < dataset.n_venues


def _invert_ridge_gram(rows: sp.csr_array, ridge: float) -> Floats:
    """Return (rows @ rows.T + ridge × I)⁻¹ as float32, inverted in place to save memory."""
    from scipy.linalg import lapack

    side, columns = rows.shape[0], rows.T.tocsr()
    gram = np.empty((side, side), np.float32)
    for block in slice_rows(side, side):
        gram[block] = (rows[block] @ columns).toarray()
    gram.flat[:: side + 1] += ridge
    factor, error_code = lapack.spotrf(gram.T, overwrite_a=True)
    if error_code:
        raise InputError("The method ease cannot solve this dataset. Raise its ridge penalty.")
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    for row in range(side):  # LAPACK fills one triangle.
        inverse[row, row + 1 :] = inverse[row + 1 :, row]
    return inverse
