"""USG: Ye, Yin, Lee and Lee, 2011.

"Exploiting Geographical Influence for Collaborative Point-of-Interest Recommendation".
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.factorisation import PerUserMethod
from lbsn_core.methods.usg_terms import UsgTerms, fit_distance_exponent
from lbsn_core.methods.work_counts import count_distances
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.matrices import invert_positive, round_scores, slice_rows
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import override_default


class Usg(PerUserMethod):
    """(1 − α − β) U + α S + β G, each over its maximum among the user's unvisited venues."""

    name = "usg"
    title = "USG"
    summary = "Blends the visits of similar users, those of friends, and a power law of distance."
    family = "recommender"
    is_deterministic = True

    activity_exponent: float = override_default(PerUserMethod, "activity_exponent", 0.5)
    social_share: float = Field(
        default=0.05,
        ge=0,
        le=1,
        title="Friends' share α",
        description="The weight of friends' visits. Similar users get what α and β leave.",
    )
    distance_share: float = Field(
        default=0.2,
        ge=0,
        le=1,
        title="Distance's share β",
        description="The weight of the distances from the user's venues.",
    )
    mutual_friend_share: float = Field(
        default=0.05,
        ge=0,
        le=1,
        title="Mutual friends' share η",
        description="How much of a friend's influence comes from mutual friends. "
        "The rest comes from shared venues.",
    )

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.social_share + self.distance_share > 1:
            raise ValueError("social_share and distance_share must add up to at most 1.")
        return self

    def find_inactive_parameters(self, dataset: Dataset) -> dict[str, str]:
        if "friendships" in dataset.features:
            return {}
        return {"mutual_friend_share": "This dataset has no friendships."}

    def cost(self, dataset: Dataset) -> Cost:
        seconds_per_venue = 1e-8 * dataset.n_users + 1e-9 * dataset.visited.nnz
        if "coordinates" in dataset.features:
            seconds_per_venue += 5e-9 * dataset.n_venues + 5e-10 * dataset.visited.nnz
        return Cost(0.1 + dataset.n_venues * seconds_per_venue, 3e8 + 150 * dataset.visited.nnz)

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        seconds = 3 * super().estimate_scoring_seconds(dataset, venue_count, user_count)
        return seconds + 1e-8 * count_distances(dataset, venue_count, user_count)

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        """Return the power law's `exponent`, and the `maxima` of the terms as 3 × users."""
        run.report(0, "Fitting the power law")
        exponent = fit_distance_exponent(dataset)
        terms = UsgTerms(dataset, self.mutual_friend_share, exponent)
        users, venues = np.arange(dataset.n_users), np.flatnonzero(dataset.visitor_counts)
        maxima = np.full((3, dataset.n_users), -np.inf)
        for block in slice_rows(len(venues), 4 * max(dataset.n_users, dataset.n_venues)):
            run.report(block.start / len(venues), "Scaling each user's scores")
            visited = dataset.visitors[venues[block]].T.nonzero()
            for maximum, term in zip(maxima, terms.compute(users, venues[block]), strict=True):
                term[visited] = -np.inf
                np.maximum(maximum, term.max(axis=1), out=maximum)
        return {"exponent": np.array(exponent), "maxima": np.nan_to_num(maxima, neginf=0)}

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        terms = UsgTerms(dataset, self.mutual_friend_share, float(learned["exponent"]))
        shares = self.social_share, self.distance_share
        weights = np.outer([max(0, 1 - sum(shares)), *shares], self.compute_user_scales(dataset))
        return UsgModel(dataset, terms, learned["maxima"], weights)


class UsgModel(Model):
    """`maxima` and `weights` are 3 × users, in the order of `UsgTerms.compute`."""

    def __init__(self, dataset: Dataset, terms: UsgTerms, maxima: Floats, weights: Floats) -> None:
        super().__init__(dataset)
        self.terms, self.log_maxima = terms, maxima[2]
        self.weights = weights * np.vstack([invert_positive(maxima[:2]), np.ones(dataset.n_users)])

    def scores(self, users: Indices, venues: Indices) -> Floats:
        preference, social, log_distance = self.terms.compute(users, venues)
        # Only a visited venue can exceed the maximum, and its ratio could overflow.
        distance = np.exp(np.minimum(log_distance - self.log_maxima[users, None], 0))
        weights = self.weights[:, users, None]
        return round_scores(weights[0] * preference + weights[1] * social + weights[2] * distance)
