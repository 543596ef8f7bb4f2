"""The number of check-ins that known users will make, from the pace and from backtests of it."""

from dataclasses import dataclass

import numpy as np

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.forecast.pace import MIN_REFERENCE_DAYS, Pace
from lbsn_core.utils.arrays import Floats

BACKTEST_COUNT = 20
MAX_BACKTEST_AGE = 0.65  # As a fraction of the days with exposure.
BACKTEST_WEIGHT_HALF_LIFE = 0.25  # The same.
# Past trends in the overall rate continue only in part, so their logarithm is damped.
TREND_DAMPING = 2 / 3
MIN_LOG_STD = 0.05  # Backtests overlap, so they may agree by chance.
DEFAULT_LOG_STD = 0.3  # For a history that is too short for backtests.


@dataclass(frozen=True)
class VolumeForecast:
    """The check-ins within a horizon, by the users who are known at its start.

    Attributes:
        daily_checkins: The current check-ins per day, by all users.
        retention: The expected volume over `daily_checkins` × horizon, in (0, 1].
        log_variance: The variance of the logarithm of the actual volume over the expected one.
    """

    daily_checkins: float
    retention: float
    log_variance: float


def forecast_volume(dataset: Dataset, horizon: float) -> VolumeForecast:
    """Forecast `horizon` days from the last check-in. The check-in times must not all be equal.

    Retention is `1 / (1 + attrition * horizon)`, so the volume rises with the horizon. `attrition`
    is the weighted median over backtests, which skip the days that the pace excludes.
    """
    pace = Pace.from_seconds(dataset.seconds)
    daily_checkins = pace.estimate_rate(horizon)
    _, first, user = np.unique(dataset.checkins["user"], return_index=True, return_inverse=True)
    days = np.flatnonzero(pace.exposure)
    if len(days) < MIN_REFERENCE_DAYS:
        # Too short for backtests by day: use the known users' share of the last quarter.
        cutoff = len(user) * 3 // 4
        share = (int(np.sum(first[user[cutoff:]] < cutoff)) + 1) / (len(user) - cutoff + 1)
        attrition = (1 / share - 1) * daily_checkins / (len(user) - cutoff)
        return VolumeForecast(daily_checkins, 1 / (1 + attrition * horizon), DEFAULT_LOG_STD**2)

    day = (dataset.seconds[-1] - dataset.seconds) // SECONDS_PER_DAY
    first_day = day[first][user]
    min_age = max(1, min(horizon / 2, len(days) * MAX_BACKTEST_AGE / 2))
    ages = np.unique(np.linspace(min_age, len(days) * MAX_BACKTEST_AGE, BACKTEST_COUNT).astype(int))
    lengths = np.minimum(ages, max(1, round(horizon)))
    totals = []
    for age, length in zip(ages, lengths, strict=True):
        cutoff, period = days[age], days[age - length : age]
        known_counts = np.bincount(day[first_day >= cutoff], minlength=len(pace.counts))
        extrapolated = pace.estimate_rate(horizon, cutoff) * length
        totals.append([known_counts[period].sum(), pace.counts[period].sum(), extrapolated])
    known, overall, extrapolated = np.transpose(totals) + 1
    ratios = known / overall * (overall / extrapolated) ** TREND_DAMPING
    weights = 0.5 ** (ages / len(days) / BACKTEST_WEIGHT_HALF_LIFE)
    attrition = max(_compute_weighted_median((1 / ratios - 1) / lengths, weights), 0)

    errors = np.log(known / extrapolated * (1 + attrition * lengths))
    # For normal errors, the median absolute error is 0.674 standard deviations.
    log_std = max(_compute_weighted_median(np.abs(errors), weights) / 0.674, MIN_LOG_STD)
    return VolumeForecast(daily_checkins, 1 / (1 + attrition * horizon), log_std**2)


def _compute_weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
