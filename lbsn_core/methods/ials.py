"""Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", 2008."""

from importlib.util import find_spec

import numpy as np
import scipy.sparse as sp
from pydantic import Field
from threadpoolctl import threadpool_limits

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.factorisation import FactorMethod
from lbsn_core.utils.arrays import Arrays
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import override_default


class Ials(FactorMethod):
    """The `implicit` library's solver, with the paper's logarithmic confidence at ε = 1."""

    name = "ials"
    title = "iALS"
    summary = "Matrix factorisation by weighted least squares, trusting repeated visits more."

    dimensions: int = override_default(FactorMethod, "dimensions", 128)
    epochs: int = override_default(FactorMethod, "epochs", 15)
    regularisation: float = override_default(FactorMethod, "regularisation", 100.0)
    confidence: float = Field(
        default=20,
        ge=0,
        le=1000,
        title="Confidence α",
        description="A visited pair weighs 1 + α ln(1 + its check-ins), and any other pair 1.",
    )

    def check(self, dataset: Dataset) -> None:
        if find_spec("implicit") is None:
            raise InputError(
                "The method ials needs the package implicit, which has no wheel for Python 3.15. "
                "Use Python 3.14, or build that package with a C++ compiler."
            )
        super().check(dataset)

    def cost(self, dataset: Dataset) -> Cost:
        node_count, pair_count = dataset.n_users + dataset.n_venues, dataset.visited.nnz
        epoch_seconds = self.dimensions * (4e-10 * node_count * self.dimensions + 4e-9 * pair_count)
        memory = 2 * 4 * node_count * self.dimensions + 40 * pair_count
        return Cost(0.1 + 0.8 * self.epochs * epoch_seconds, memory, parallel=True)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        from implicit.cpu.als import AlternatingLeastSquares

        confidences = sp.csr_matrix(dataset.visits, copy=True)
        confidences.data = 1 + self.confidence * np.log1p(confidences.data)
        # The solver has its own threads, and its constructor warns unless BLAS has one.
        with threadpool_limits(1, "blas"):
            solver = AlternatingLeastSquares(
                factors=self.dimensions,
                regularization=self.regularisation,
                iterations=self.epochs,
                num_threads=run.threads,
                random_state=run.seed,
            )
            solver.fit(
                confidences,
                show_progress=False,
                callback=lambda epoch, *_: run.report((epoch + 1) / self.epochs, "Training"),
            )
        return {"users": solver.user_factors, "venues": solver.item_factors}
