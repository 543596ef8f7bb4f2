"""LBSN2vec, without the second-order penalty.

See section 4 of "Finding potential propagators and customers in location-based social networks".
"""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_transition_matrix
from lbsn_core.methods.embedding import SkipGramMethod
from lbsn_core.utils.arrays import Floats

if TYPE_CHECKING:
    from lbsn_core.embedding.affinities import Affinities
    from lbsn_core.embedding.walks import Bias, Walker


class Lbsn2vec(SkipGramMethod):
    name = "lbsn2vec"
    title = "LBSN2vec"
    summary = "Learns vectors from walks that favour friends with shared friends and shared venues."

    alpha: float = Field(
        default=0.1,
        ge=0,
        le=1,
        title="Venue step chance (α)",
        description="The chance that a walk goes from a user to a venue, and not to a friend.",
    )
    social_weight: float = Field(
        default=1.0,
        ge=0,
        le=10,
        title="Social affinity weight",
        description="How much shared friends draw a walk to a friend.",
    )
    covisit_weight: float = Field(
        default=1.0,
        ge=0,
        le=10,
        title="Co-visiting affinity weight",
        description="How much shared venues draw a walk to a friend.",
    )

    @property
    def bias(self) -> Bias:
        """The weight of a step to distance 0, 1 and 2 from the previous node."""
        return 1.0, 1.0, 1.0

    def build_walker(self, dataset: Dataset, affinities: Affinities | None = None) -> Walker:
        """Return the walker. `affinities` depend only on `dataset`, so callers can reuse them."""
        from lbsn_core.embedding.walks import Walker

        tie_weights = self._compute_tie_weights(dataset, affinities)
        return Walker(self._build_graph(dataset, tie_weights), self.bias)

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        inactive = super().find_inactive_parameters(dataset)
        if "friendships" not in dataset.features:
            names = "alpha", "social_weight", "covisit_weight"
            inactive |= dict.fromkeys(names, "This dataset has no friendships.")
        return inactive

    def _compute_tie_weights(self, dataset: Dataset, affinities: Affinities | None) -> Floats:
        if not (self.social_weight or self.covisit_weight):
            return np.zeros(len(dataset.ties))
        from lbsn_core.embedding.affinities import Affinities

        affinities = affinities or Affinities.from_dataset(dataset)
        return self.social_weight * affinities.social + self.covisit_weight * affinities.covisit

    def _build_graph(self, dataset: Dataset, tie_weights: Floats) -> sp.csr_array:
        return build_transition_matrix(dataset, tie_weights, self.alpha)
