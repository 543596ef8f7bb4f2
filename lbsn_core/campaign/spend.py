"""Expected spend: the probability of a visit × visits per visitor × spend per visit."""

import numpy as np
import pandas as pd

from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.data.dataset import SECONDS_PER_DAY
from lbsn_core.utils.arrays import Floats, Indices

# A user's spend per visit is averaged with this many visits at the target's mean.
_PRIOR_VISITS = 2


class SpendModel:
    """Estimates what users spend at one target. The dataset must have amounts.

    A *visit* is one user's check-ins on one day, so that the lines of a receipt count once, or one
    check-in if there are no times. Estimates are NaN if the target has no amount.
    """

    def __init__(self, probabilities: VisitProbabilities) -> None:
        self.probabilities, dataset = probabilities, probabilities.dataset
        visits = dataset.checkins.loc[probabilities.at_target, ["user", "amount"]]
        if "times" in dataset.features:
            days = dataset.local_times[probabilities.at_target].dt.floor("D")
            groups = visits.assign(age=probabilities.compute_ages(probabilities.at_target)).groupby(
                ["user", days]
            )
            visits = groups[["amount"]].sum(min_count=1).join(groups["age"].min()).reset_index()
        self._mean_amount = visits["amount"].mean()
        totals = visits.groupby("user")["amount"].agg(["sum", "count"])
        prior_sum = _PRIOR_VISITS * self._mean_amount
        self._amounts = (totals["sum"] + prior_sum) / (totals["count"] + _PRIOR_VISITS)
        self._visit_counts, self._newcomer_visit_count = pd.Series(dtype=float), np.nan
        if (horizon := probabilities.model.horizon_days) and len(visits):
            window = min(horizon, np.ptp(dataset.seconds) / SECONDS_PER_DAY / 2)
            self._visit_counts, self._newcomer_visit_count = _fit_visit_counts(
                visits, window, horizon
            )

    def estimate_spend_per_visit(self, users: Indices) -> Floats:
        return self._amounts.reindex(users, fill_value=self._mean_amount).clip(lower=0).to_numpy()

    def estimate_visits(self, users: Indices) -> Floats:
        """Return the expected visits of `users` within the horizon; NaN without a horizon."""
        counts = self._visit_counts.reindex(users, fill_value=self._newcomer_visit_count)
        return self.probabilities.any_visit[users] * counts.to_numpy()

    def estimate_spend(self, users: Indices) -> Floats:
        """Return the expected spend of `users` within the horizon; NaN without a horizon."""
        return self.estimate_visits(users) * self.estimate_spend_per_visit(users)


def _fit_visit_counts(
    visits: pd.DataFrame, window: float, horizon: float
) -> tuple[pd.Series, float]:
    """Return the expected visits in `horizon` days, given one: by past visitor, and of a newcomer.

    The visits beyond the first in the last `window` days are regressed on the visits in the window
    before, among the users who came.
    """
    from scipy.optimize import nnls

    age = visits["age"]
    flags = {"last": age < window, "previous": age.between(window, 2 * window, "left")}
    counts = pd.DataFrame(flags | {"earlier": age >= window}).groupby(visits["user"]).sum()
    returned, newcomers = (
        counts[(counts["last"] > 0) & is_member]
        for is_member in (counts["earlier"] > 0, counts["earlier"] == 0)
    )
    newcomer_repeats = newcomers["last"].mean() - 1 if len(newcomers) else 0
    intercept, slope = newcomer_repeats, 0
    if len(returned):
        inputs = np.c_[np.ones(len(returned)), returned["previous"]]
        (intercept, slope), _ = nnls(inputs, returned["last"].to_numpy(float) - 1)
    scale = horizon / window
    return 1 + scale * (intercept + slope * counts["last"]), 1 + scale * newcomer_repeats
