"""Prediction intervals for totals of visit probabilities.

A total with mean μ is negative binomial with variance `μ + linear * μ + quadratic * μ²`. The array
`(linear, quadratic)` is its *dispersion*.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.stats import nbinom

from lbsn_core.utils.arrays import Floats, Indices

COVERAGE = 0.8
# The median of the log-normal prior, which decides the dispersion if there are few totals.
PRIOR_DISPERSION = np.array([0.1, 0.05])
MIN_FITTED_TOTAL = 1  # Smaller totals are the most numerous, and the least asked for.
# Distinct visitors grow as about this power of check-ins, since some check-ins are repeats.
VOLUME_ELASTICITY = 0.8


def fit_dispersion(expected: Floats, actual: Floats) -> Floats:
    """Return the maximum a posteriori dispersion of backtest totals."""
    included = expected >= MIN_FITTED_TOTAL
    expected, actual, prior = expected[included], actual[included], np.log(PRIOR_DISPERSION)

    def compute_loss(logs: Floats) -> float:
        likelihood = nbinom.logpmf(actual, *_compute_parameters(expected, np.exp(logs))).sum()
        return float(np.sum((logs - prior) ** 2) / 2 - likelihood) / (len(actual) + 1)

    return np.exp(minimize(compute_loss, prior, bounds=[(-9, 3)] * 2).x)


def add_volume_variance(dispersion: Floats, log_variance: float) -> Floats:
    """Return `dispersion` with the independent error of a `VolumeForecast` added."""
    linear, quadratic = dispersion
    return np.array([linear, (1 + quadratic) * np.exp(VOLUME_ELASTICITY**2 * log_variance) - 1])


def compute_interval(expected: Floats, dispersion: Floats) -> tuple[Indices, Indices]:
    """Return the inclusive bounds of the central `COVERAGE` interval of each total.

    It is widened if necessary to include `expected`, so a total of 0.05 has the bounds 0 and 1.
    """
    low, high = nbinom.interval(COVERAGE, *_compute_parameters(expected, dispersion))
    high = np.maximum(high, np.ceil(expected))
    return low.astype(np.int64), high.astype(np.int64)


def _compute_parameters(expected: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
    """Return SciPy's `n` and `p`."""
    expected = np.maximum(expected, 1e-9)
    excess = dispersion[0] + dispersion[1] * expected
    return expected / excess, 1 / (1 + excess)
