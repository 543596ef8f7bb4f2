"""A rule that ranks users by their own recent visits to the venue."""

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.recency import weight_first_visits, weight_recent_visits
from lbsn_core.methods.recent import Recent
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, round_scores

# The maximum of the term that orders users with no recent visit to the venue.
_EXPLORATION_WEIGHT = 0.01


class Repeat(Method):
    name = "repeat"
    title = "Recent regulars"
    summary = "A user's own visits to the venue, the recent ones counting most."
    family = "floor"
    needs = ("times",)

    half_life: float = Field(
        default=60,
        ge=0.1,
        le=3650,
        title="Half-life",
        description="Days after which a visit counts half.",
    )

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return RepeatModel(dataset, self.half_life)


class RepeatModel(Model):
    """Scores log(1 + decayed visits), plus a small multiple of the user's score by `Recent`."""

    def __init__(self, dataset: Dataset, half_life: float) -> None:
        super().__init__(dataset)
        self.visits = MatrixChain(weight_recent_visits(dataset, half_life))
        exploration = weight_first_visits(dataset, Recent().half_life).sum(axis=1)
        self.user_scores = _EXPLORATION_WEIGHT * exploration / np.max(exploration)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        own_visits = self.visits.compute_block(users, venues)
        return round_scores(own_visits + self.user_scores[users, None])
