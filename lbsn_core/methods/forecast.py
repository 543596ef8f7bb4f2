"""The forecast: calibrated visit probabilities, trained on backtests within the history."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Method, Model, Task
from lbsn_core.methods.work_counts import count_covisits
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.run import Run

if TYPE_CHECKING:
    from lbsn_core.forecast.venue_ranker import VenueRanker

# Up to this size, the venue ranker's indexes take under a second, and `preload` builds them so that
# the first list is fast too. Above it, they would delay every other task.
MAX_PRELOADED_CHECKINS = 600_000
# Models of revision 2 stored no dispersion. This one covered 79% of their totals on public data.
REVISION_2_DISPERSION = np.array([0, 1 / 3])
REVISION_2_NOTICE = (
    "This forecast was trained by an earlier version, which did not allow for users who leave "
    "or learn its ranges from the history. Delete it on the Train page to have it trained again."
)


class Forecast(Method):
    name = "forecast"
    title = "Forecast"
    summary = "Learns from the history's own past who comes next, and gives each user a chance."
    family = "forecast"
    revision = 3
    min_revision = 2
    link_revision = 2

    horizon: float | None = Field(
        default=None,
        ge=0.01,
        le=36_500,
        title="Horizon (days)",
        description="Days to look ahead; by default a quarter of the history's span.",
    )
    target: Literal["future", "missing"] = Field(
        default="future",
        title="Target",
        description="Predict future visits, or links that are missing from any time.",
    )

    def learn(self, dataset: Dataset, run: Run) -> Arrays:
        from lbsn_core.forecast.training import train_forecast

        return train_forecast(dataset, self.horizon, self.target == "missing", run)

    def cost(self, dataset: Dataset) -> Cost:
        checkin_count, pair_count = len(dataset.checkins), dataset.visited.nnz
        # Each head's examples are capped: venues with newcomers, visited pairs, and users.
        seconds = 0.5 + 3e-3 * min(2500, dataset.n_venues, pair_count / 20)
        if self.target == "future":
            seconds += 1.2e-4 * min(60_000, pair_count) + 2e-3 * min(1200, dataset.n_users)
        # Each split builds its features, and follows the co-visits of the venues that it sampled.
        covisit_count = count_covisits(dataset) * min(1, 20_000 / dataset.n_venues)
        seconds += 3e-5 * checkin_count + 1e-4 * dataset.n_users + 4e-7 * covisit_count
        example_share = min(1, dataset.n_venues / 2500, checkin_count / 60_000)
        profile_bytes = 4000 * dataset.n_users + 500 * dataset.n_venues
        memory = 3e8 + 1e9 * example_share + 500 * checkin_count + profile_bytes
        return Cost(seconds, memory, parallel=True)

    def estimate_scoring_seconds(
        self, dataset: Dataset, venue_count: int, user_count: int
    ) -> float:
        per_venue = 1.3e-6 * dataset.n_users + 1e-8 * dataset.visited.nnz
        # The MLP scores a user's 400 best candidates, which are chosen among all venues.
        per_user = 2.5e-6 * min(400, dataset.n_venues) + 1e-8 * (dataset.n_users + dataset.n_venues)
        return venue_count * per_venue + user_count * per_user

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        return ForecastModel(dataset, learned)


class ForecastModel(Model):
    """`scores` are probabilities of a visit within `horizon_days` of the last check-in."""

    scores_unvisited_venues = True

    def __init__(self, dataset: Dataset, learned: Arrays) -> None:
        from lbsn_core.forecast.predictor import VisitPredictor  # Imports numba, which is slow.

        super().__init__(dataset)
        self.learned, self.predictor = learned, VisitPredictor(dataset, learned)
        self.horizon_days = self.predictor.horizon_days

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self.predictor.predict_visits(users, venues)

    def score_new_venues(self, users: Indices, venues: Indices) -> Floats:
        """Return each venue's estimated share of the user's next first visits."""
        return self.venue_ranker.score_venues(users, venues)

    def preload(self) -> None:
        """Build `venue_ranker` now, if it is already trained and the dataset is small."""
        if "venues_0" in self.learned and len(self.dataset.checkins) <= MAX_PRELOADED_CHECKINS:
            _ = self.venue_ranker

    @cached_property
    def venue_ranker(self) -> VenueRanker:
        """The ranker of new venues. It is trained here, with seed 0, if `learned` lacks it.

        That is so for the target "missing", and for models that earlier versions stored.
        """
        from lbsn_core.forecast.features import FeatureExtractor
        from lbsn_core.forecast.training import train_forecast
        from lbsn_core.forecast.venue_ranker import VenueRanker

        if "venues_0" in self.learned:
            return VenueRanker(self.predictor.features, self.learned)
        is_untimed = self.horizon_days is None
        learned = train_forecast(self.dataset, self.horizon_days, is_untimed, Run(), ["venues"])
        return VenueRanker(FeatureExtractor(self.dataset, float(learned["daily"]), False), learned)

    def compute_interval(self, expected: ArrayLike) -> tuple[Indices, Indices] | None:
        """Return the 80% interval (low, high) of each actual count, or None without a horizon.

        Each of `expected` is a sum of visit probabilities, such as a venue's visitors or the
        newcomers among a list of users. The bounds are inclusive, and have the shape of `expected`.
        """
        from lbsn_core.forecast.intervals import compute_interval

        if self.horizon_days is None:
            return None
        dispersion = self.learned.get("dispersion", REVISION_2_DISPERSION)
        return compute_interval(np.asarray(expected, float), dispersion)

    def list_notices(self) -> list[str]:
        """Return plain-text sentences for users on gaps and on an unusual recent check-in rate."""
        from lbsn_core.forecast.notices import list_pace_notices

        if self.horizon_days is None:
            return []
        if "dispersion" not in self.learned:
            return [REVISION_2_NOTICE]
        return list_pace_notices(self.dataset)

    def own_estimate(self, task: Task, venues: Indices) -> Floats | None:
        """Score advocates by the expected number of new followers who visit after them.

        Return None for other tasks: the standard propagator score is already an expected count.
        """
        if task != "advocates":
            return None
        probabilities = self.scores(np.arange(self.dataset.n_users), venues)
        visited = self.dataset.visitors[venues].toarray().T > 0
        expected_newcomers = self.dataset.followers @ (probabilities * ~visited)
        # If the user and a follower are both new, each is first with probability 1/2.
        return expected_newcomers * np.where(visited, 1, probabilities / 2)
