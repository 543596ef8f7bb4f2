"""Skip-gram over walks through recent visits, friends and nearby venues."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.graph import build_transition_matrix, rescale_row_sums
from lbsn_core.embedding.venue_neighbours import build_nearest_venue_graph
from lbsn_core.methods.lbsn2vec import Lbsn2vec
from lbsn_core.methods.probability_model import ProbabilityRule
from lbsn_core.methods.recency import compute_mean_age_days, weight_recent_visits
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import override_default

if TYPE_CHECKING:
    from lbsn_core.embedding.skipgram import SkipGramWeights
    from lbsn_core.embedding.walks import Bias

NEIGHBOUR_COUNT = 20
CATEGORY_NEIGHBOUR_COUNT = 10
DEFAULT_HALF_LIFE = 1.5  # A multiple of the mean check-in age.


class Geowalk(Lbsn2vec):
    name = "geowalk"
    title = "Geowalk"
    summary = "Learns visit chances from walks through recent visits, friends and nearby venues."

    dimensions: int = override_default(Lbsn2vec, "dimensions", 64)
    walk_length: int = override_default(Lbsn2vec, "walk_length", 40)
    scoring: Literal["cosine", "probability"] = override_default(Lbsn2vec, "scoring", "probability")
    alpha: float = override_default(Lbsn2vec, "alpha", 0.8)
    social_weight: float = override_default(Lbsn2vec, "social_weight", 0.0)
    covisit_weight: float = override_default(Lbsn2vec, "covisit_weight", 0.0)

    rho: float = Field(
        default=1.0,
        ge=0.01,
        le=1,
        title="Return weight (ρ)",
        description="The weight of a step straight back. Lower makes a walk return less often.",
    )
    geographic_step: float = Field(
        default=0.3,
        ge=0,
        le=0.6,
        title="Geographic step chance",
        description=f"The chance that a walk goes from a venue to one of its {NEIGHBOUR_COUNT} "
        "nearest venues, and not to a visitor.",
    )
    category_step: float = Field(
        default=0.15,
        ge=0,
        le=0.35,
        title="Category step chance",
        description="The chance that a walk goes from a venue to one of the "
        f"{CATEGORY_NEIGHBOUR_COUNT} nearest venues of its category.",
    )
    half_life: float | None = Field(
        default=None,
        ge=0.1,
        le=3650,
        title="Half-life (days)",
        description="Days after which a check-in draws walks half as much; by default "
        f"{DEFAULT_HALF_LIFE} times the check-ins' mean age.",
    )
    smoothing: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Smoothing",
        description="The share of each vector that is replaced by the mean of its neighbours'.",
    )
    sharpness: float = Field(
        default=1.6,
        ge=0,
        le=5,
        title="Sharpness",
        description="How much the vectors count in a score, against how much a user explores.",
    )

    @property
    def bias(self) -> Bias:
        return self.rho, 1.0, 1.0

    def get_half_life_days(self, dataset: Dataset) -> float:
        """Return `half_life`, or its default for `dataset`, which must have times."""
        return self.half_life or DEFAULT_HALF_LIFE * compute_mean_age_days(dataset)

    def compute_visit_weights(self, dataset: Dataset) -> sp.csr_array:
        """Return users × venues edge weights: log(1 + check-ins, each decayed by its age)."""
        if not self._uses_times(dataset):
            return dataset.visits.astype(np.float64).log1p()
        return weight_recent_visits(dataset, self.get_half_life_days(dataset))

    def _build_graph(self, dataset: Dataset, tie_weights: Floats) -> sp.csr_array:
        steps = [
            (self.geographic_step, NEIGHBOUR_COUNT, False),
            (self.category_step, CATEGORY_NEIGHBOUR_COUNT, True),
        ]
        venue_steps = [
            (probability, build_nearest_venue_graph(dataset, neighbour_count, same_category))
            for probability, neighbour_count, same_category in steps
            if probability
        ]
        visit_weights = self.compute_visit_weights(dataset)
        return build_transition_matrix(dataset, tie_weights, self.alpha, visit_weights, venue_steps)

    def train_weights(self, dataset: Dataset, run: Run) -> SkipGramWeights:
        run.report(0, "Preparing the graph")
        walker = self.build_walker(dataset)
        weights = self._train_on_walks(walker, run)
        # A rare node's vector is noisy. Frequent neighbours are discounted, as they say less.
        neighbours = walker.graph @ sp.diags_array((weights.frequencies + 1.0) ** -0.5)
        mixture = (self.smoothing * rescale_row_sums(neighbours, 1.0)).astype(np.float32)
        inputs, outputs = ((1 - self.smoothing) * rows + mixture @ rows for rows in weights[:2])
        return weights._replace(inputs=inputs, outputs=outputs)

    def create_probability_rule(self, dataset: Dataset) -> ProbabilityRule:
        return replace(super().create_probability_rule(dataset), sharpness=self.sharpness)

    def cost(self, dataset: Dataset) -> Cost:
        cost = super().cost(dataset)
        edge_count = 1.3 * (NEIGHBOUR_COUNT + CATEGORY_NEIGHBOUR_COUNT) * dataset.n_venues
        matrix_bytes = 4 * (dataset.n_users + dataset.n_venues) * self.dimensions
        memory = cost.memory + 75 * edge_count + 3 * matrix_bytes
        return replace(cost, seconds=cost.seconds + 7e-7 * edge_count, memory=memory)

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        inactive = super().find_inactive_parameters(dataset)
        if "times" not in dataset.features:
            inactive["half_life"] = "This dataset has no times."
        else:
            inactive.pop("target", None)  # It also decides whether visit edges decay.
            if self.target == "missing":
                inactive["half_life"] = "Missing links may be from any time."
        if "categories" not in dataset.features:
            inactive["category_step"] = "This dataset has no categories."
        if "coordinates" not in dataset.features:
            names = "geographic_step", "category_step"
            inactive |= dict.fromkeys(names, "This dataset has no coordinates.")
        if self.scoring == "cosine":
            inactive["sharpness"] = "Cosine scoring does not use it."
        return inactive
