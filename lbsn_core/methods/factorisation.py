"""What the published recommenders share: scores from factors, and the activity weight."""

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import compute_row_dots


class PerUserMethod(Method):
    """A method whose paper defines only the order of each user's venues.

    Ranking users at a venue compares scores between users, so each user's are given a scale.
    """

    activity_exponent: float = Field(
        default=0,
        ge=0,
        le=3,
        title="Activity exponent",
        description="A user's scores are multiplied by their number of venues to this power. "
        "It changes the order of users at a venue, and never that of a user's venues.",
    )

    def compute_user_scales(self, dataset: Dataset) -> Floats:
        """Return a positive float32 factor for each user."""
        venue_counts = np.maximum(np.diff(dataset.visited.indptr), 1)
        return (venue_counts**self.activity_exponent).astype(np.float32)


class FactorMethod(Method):
    """A method whose `learn` returns the factor matrices `users` and `venues`."""

    family = "recommender"

    dimensions: int = Field(
        default=64, ge=2, le=512, title="Dimensions", description="Numbers in each vector."
    )
    epochs: int = Field(
        default=100, ge=1, le=10_000, title="Epochs", description="Passes over the visited pairs."
    )
    regularisation: float = Field(
        default=0.01,
        ge=1e-6,
        le=10_000,
        title="Regularisation λ",
        description="Higher values keep the vectors shorter, against overfitting.",
    )

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return FactorModel(dataset, learned["users"], learned["venues"])


class FactorModel(Model):
    """Scores the dot product of a row of `user_factors` and a row of `venue_factors`."""

    def __init__(self, dataset: Dataset, user_factors: Floats, venue_factors: Floats) -> None:
        super().__init__(dataset)
        self.user_factors, self.venue_factors = user_factors, venue_factors

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self.user_factors[users] @ self.venue_factors[venues].T

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        return compute_row_dots(self.user_factors, users, self.venue_factors, venues)
