"""NBI weighted by a venue's trend: section 4.5 of "Link prediction in Foursquare network"."""

from pydantic import Field

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.methods.base import Method, Model
from lbsn_core.methods.nbi import NbiModel
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.matrices import round_scores


class NbiTime(Method):
    name = "nbi-time"
    title = "NBI with trend"
    summary = "NBI times the share of a venue's check-ins that are close to the period predicted."
    needs = ("times",)
    # The trend is one factor per venue, so stored rankings of users at a venue are unaffected.
    link_revision = 2

    trend_days: float = Field(
        default=30,
        ge=0.01,
        le=3650,
        title="Trend days",
        description="A check-in this many days from the period, or fewer, is close to it.",
    )
    # The predicted period, in inclusive Unix seconds. None means the time of the last check-in.
    period: tuple[int, int] | None = None

    def model(self, dataset: Dataset, learned: Arrays) -> Model:
        seconds, margin = dataset.seconds, self.trend_days * SECONDS_PER_DAY
        start, end = self.period or (seconds[-1], seconds[-1])
        is_near_period = (seconds >= start - margin) & (seconds <= end + margin)
        near_counts = dataset.weighted_visits(is_near_period * 1.0).sum(axis=0)
        totals = dataset.visits.sum(axis=0, dtype="float64")
        # Add-one smoothing keeps the factor of an inactive venue above zero.
        return TrendModel(dataset, (near_counts + 1) / (totals + 1))


class TrendModel(NbiModel):
    """NBI's scores multiplied by `trend`, which has one factor per venue."""

    def __init__(self, dataset: Dataset, trend: Floats) -> None:
        super().__init__(dataset)
        self.trend = trend

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return round_scores(self.flow.compute_block(users, venues) * self.trend[venues])
