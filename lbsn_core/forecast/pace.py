"""The current check-in rate, estimated without collection gaps or an incomplete last period.

Every array here has one value per day, counted back from the last check-in: index 0 is the last
24 hours.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import percentile_filter
from scipy.special import xlogy

from lbsn_core.data.dataset import SECONDS_PER_DAY
from lbsn_core.utils.arrays import Floats, Indices

MIN_GAP_DAYS = 3
MAX_GAP_RATE = 0.1  # As a fraction of the usual rate.
MIN_MISSING_CHECKINS = 20  # A gap that lacks fewer could be chance.
RECURRING_GAP_COUNT = 5
MIN_REFERENCE_DAYS = 14
SHIFT_WINDOW_DAYS = 84
MIN_SHIFT_FACTOR = 1.5
MIN_SHIFT_STATISTIC = 16  # The square of a z-score.
# A fall or a rise that has lasted longer than these is the new rate.
MAX_INCOMPLETE_DAYS = 28
MAX_SPIKE_DAYS = 7
MIN_HALF_LIFE_DAYS = 14
HALF_LIFE_PER_HORIZON = 1 / 4


@dataclass(frozen=True)
class RateShift:
    """The rate of the last `days` days is `ratio` times the rate before them."""

    days: int
    ratio: float

    @property
    def is_temporary(self) -> bool:
        return self.days <= (MAX_INCOMPLETE_DAYS if self.ratio < 1 else MAX_SPIKE_DAYS)


@dataclass(frozen=True)
class Pace:
    """Daily check-in counts, and which days represent the current rate.

    Attributes:
        exposure: The length of each day, weighted by its weekday's share of the check-ins. It is 0
            in `gaps` and in a temporary `shift`.
        gaps: Gaps × 2: the start and stop index of each collection gap, latest first.
        shift: The latest change of rate, if it is significant.
    """

    counts: Indices
    exposure: Floats
    gaps: Indices
    shift: RateShift | None

    @classmethod
    def from_seconds(cls, seconds: Indices) -> Pace:
        """Analyse ascending Unix times, which must not all be equal."""
        counts = np.bincount((seconds[-1] - seconds) // SECONDS_PER_DAY)
        exposure = np.ones(len(counts))
        # The oldest day is partial, unless the times are dates.
        exposure[-1] = (seconds[-1] - seconds[0]) / SECONDS_PER_DAY % 1 or 1
        gaps = find_gaps(counts)
        for start, stop in gaps:
            exposure[start:stop] = 0
        exposure *= _compute_weekday_factors(counts, exposure)
        shift = find_rate_shift(counts, exposure)
        if shift and shift.is_temporary:
            exposure[: shift.days] = 0
        return cls(counts, exposure, gaps, shift)

    def estimate_rate(self, horizon: float, start: int = 0) -> float:
        """Return the check-ins per day for a forecast of `horizon` days, as of day index `start`.

        This is an exponentially weighted mean over the days with exposure.
        """
        days = start + np.flatnonzero(self.exposure[start:])
        half_life = max(MIN_HALF_LIFE_DAYS, horizon * HALF_LIFE_PER_HORIZON)
        weights = 0.5 ** np.minimum(np.arange(len(days)) / half_life, 50)
        return float(weights @ self.counts[days] / (weights @ self.exposure[days]))


def find_gaps(counts: Indices) -> Indices:
    """Return gaps × 2: the start and stop index of each run of days with almost no check-ins.

    Recurring closures, such as those between weekly markets, are part of the rate and not gaps.
    """
    # The window spans check-ins instead of days, so a gap of any length barely affects it.
    positions = np.cumsum(counts) / counts.sum()
    sample = counts[np.searchsorted(positions, np.linspace(0, 1, 500, endpoint=False), "right")]
    # Sampling by check-in adds 1 to the mean of a Poisson count.
    usual = percentile_filter(sample - 1, 25, size=101)[(positions * 499).astype(int)]
    usual = np.maximum(usual, min(counts.mean(), 1))
    is_low = np.r_[False, counts <= MAX_GAP_RATE * usual, False]
    runs = np.flatnonzero(np.diff(is_low)).reshape(-1, 2)
    lengths = runs[:, 1] - runs[:, 0]
    is_gap = (lengths >= MIN_GAP_DAYS) & (lengths * usual[runs[:, 0]] >= MIN_MISSING_CHECKINS)
    if len(runs) >= RECURRING_GAP_COUNT:
        is_gap &= lengths > 2 * np.sort(lengths)[-RECURRING_GAP_COUNT]
    return runs[is_gap & (len(counts) - lengths[is_gap].sum() >= MIN_REFERENCE_DAYS)]


def find_rate_shift(counts: Indices, exposure: Floats) -> RateShift | None:
    """Return the likeliest change point of the recent rate, if it is large and significant.

    The test is a quasi-Poisson likelihood ratio, over the last `SHIFT_WINDOW_DAYS` with exposure.
    """
    days = np.flatnonzero(exposure)[:SHIFT_WINDOW_DAYS]
    if len(days) <= MIN_REFERENCE_DAYS:
        return None
    counts, exposure = counts[days], exposure[days]
    recent_counts = np.cumsum(counts)[:-MIN_REFERENCE_DAYS]
    recent_exposure = np.cumsum(exposure)[:-MIN_REFERENCE_DAYS]
    totals = np.array([recent_counts, counts.sum() - recent_counts])
    rates = totals / [recent_exposure, exposure.sum() - recent_exposure]
    statistics = 2 * xlogy(totals, rates * exposure.sum() / max(counts.sum(), 1)).sum(axis=0)
    best = np.argmax(statistics)
    recent_rate, earlier_rate = rates[:, best]
    if not recent_rate or not earlier_rate:
        return None
    fitted = exposure * np.where(np.arange(len(days)) <= best, recent_rate, earlier_rate)
    dispersion = max(np.mean((counts - fitted) ** 2 / fitted), 1)
    ratio = float(recent_rate / earlier_rate)
    is_large = max(ratio, 1 / ratio) >= MIN_SHIFT_FACTOR
    is_significant = statistics[best] >= MIN_SHIFT_STATISTIC * dispersion
    return RateShift(int(days[best]) + 1, ratio) if is_large and is_significant else None


def _compute_weekday_factors(counts: Indices, exposure: Floats) -> Floats:
    """Return each day's weekday rate over the mean rate; 1 if there are too few days."""
    if exposure.sum() < MIN_REFERENCE_DAYS:
        return np.ones(len(counts))
    weekday = np.arange(len(counts)) % 7
    # One pseudo-count keeps a weekday without check-ins distinct from a gap.
    totals = np.bincount(weekday, counts * (exposure > 0)) + 1
    rates = totals / np.maximum(np.bincount(weekday, exposure), 1)
    return (rates / rates.mean())[weekday]
