"""A rule that blends `nearby` with network-based inference over recent visits."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model, Task
from lbsn_core.methods.nearby import Nearby, NearbyModel
from lbsn_core.methods.recency import weight_first_visits, weight_recent_visits
from lbsn_core.methods.repeat import Repeat
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, invert_positive, normalise_row_sums, round_scores


class NearbyNbi(Nearby):
    name = "nearby-nbi"
    title = "Nearby explorers with NBI"
    summary = "Blends a user's recent first visits nearby with NBI over recent visits."
    needs = ("times",)

    blend: Literal["product", "sum"] | None = Field(
        default=None,
        title="Blend",
        description="The geometric mean of the two scores, or the sum of their shares at a venue. "
        "By default, the sum ranks customers and the product does the rest.",
    )

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return NearbyNbiModel(dataset, self)

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        if "coordinates" in dataset.features:
            return {}
        return {"half_distance": "This dataset has no coordinates, so every venue counts as near."}


class NearbyNbiModel(Model):
    """Blends the two scores. If the dataset has no coordinates, every proximity is 1."""

    def __init__(self, dataset: Dataset, method: NearbyNbi) -> None:
        super().__init__(dataset)
        self.blend, self.nearby = method.blend, None
        if "coordinates" in dataset.features:
            self.nearby = NearbyModel(dataset, method.half_life, method.half_distance)
            self.first_visits = self.nearby.first_visits
        else:
            self.first_visits = weight_first_visits(dataset, method.half_life)
        visits = weight_recent_visits(dataset, Repeat().half_life)
        to_users, to_venues = normalise_row_sums(visits.T.tocsr()), normalise_row_sums(visits)
        self.flow = MatrixChain(visits, to_users, to_venues)
        # The flow conserves resource, so its sum over all users is each venue's weighted degree.
        self.flow_totals = visits.sum(axis=0)
        self.first_visit_totals = sp.csr_array(self.first_visits.sum(axis=0)[None])

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self._compute_blend(users, venues, use_sum=self.blend == "sum")

    def own_estimate(self, task: Task, venues: Indices) -> Floats | None:
        """Rank customers by the sum if `blend` is unset: the product discounts old regulars."""
        if task != "customers" or self.blend:
            return None
        return self._compute_blend(np.arange(self.dataset.n_users), venues, use_sum=True)

    def _compute_blend(self, users: Indices, venues: Indices, use_sum: bool) -> Floats:
        nearby = self._sum_first_visits(self.first_visits[users], venues)
        flow = self.flow.compute_block(users, venues)
        if not use_sum:
            return round_scores(np.sqrt(nearby * flow))
        nearby *= invert_positive(self._sum_first_visits(self.first_visit_totals, venues))
        return round_scores(nearby + flow * invert_positive(self.flow_totals[venues]))

    def _sum_first_visits(self, weights: sp.csr_array, venues: Indices) -> Floats:
        """Return rows × `venues` or, without coordinates, one column that broadcasts to it."""
        if self.nearby is None:
            return weights.sum(axis=1)[:, None]
        return self.nearby.sum_by_proximity(weights, venues)
