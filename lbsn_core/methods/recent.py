"""A baseline that ranks users by their recent first visits, at every venue."""

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.methods.activity import PerUserModel
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.recency import find_first_visits
from lbsn_core.utils.arrays import Arrays


class Recent(Method):
    name = "recent"
    title = "Recent explorers"
    summary = "A user's first visits to any venue, the recent ones counting most."
    family = "floor"
    needs = ("times",)

    half_life: float = Field(
        default=14,
        ge=0.1,
        le=3650,
        title="Half-life",
        description="Days after which a first visit counts half.",
    )

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        is_first = find_first_visits(dataset)
        age_days = (dataset.seconds[-1] - dataset.seconds[is_first]) / SECONDS_PER_DAY
        users = dataset.checkins["user"].to_numpy()[is_first]
        weights = 0.5 ** (age_days / self.half_life)
        return PerUserModel(dataset, np.bincount(users, weights, dataset.n_users).astype(float))
