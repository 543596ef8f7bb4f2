"""Confidence intervals and paired tests over sampling units (venues or users) and fits.

Draws share one pool of venues, so they are not independent. Each distinct unit counts once,
however often it was sampled. Units and fits are crossed random effects: a fit that is good at
every unit adds error that more units do not reduce.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from lbsn_core.utils.arrays import Floats, Indices

SIGNIFICANCE_LEVEL = 0.05
# With fewer units the t test is unreliable, so every p-value is 1.
MIN_UNITS_TO_TEST = 10
# A method with random training needs this many fits for any test, and gets them by default.
MIN_FITS_TO_TEST = 3


@dataclass(frozen=True)
class Estimate:
    """A `mean`, the half-width `margin` of its 95% interval, and the `p`-value against zero."""

    mean: float
    margin: float
    p: float


def estimate_mean(values: Floats) -> Estimate:
    """Return the t estimate of the mean of `values`, which is fits × units.

    With fewer than two units, `margin` is NaN.
    """
    return Estimate(*map(float, estimate_means(values[None])[:, 0]))


def estimate_means(values: Floats, fit_counts: Indices | None = None) -> Floats:
    """Return the fields of an `Estimate` as 3 × methods. `values` is methods × fits × units.

    Methods with fewer `fit_counts` than others are padded with their mean over fits.
    """
    return _estimate_contrasts(values, np.eye(len(values)), fit_counts)


def estimate_differences(
    values: Floats, first: Indices, second: Indices, fit_counts: Indices | None = None
) -> Floats:
    """Return the fields of an `Estimate` of `values[first] − values[second]`, as 3 × pairs.

    Units are paired, and fits are independent between methods. See `estimate_means` for the shapes.
    """
    identity = np.eye(len(values))
    return _estimate_contrasts(values, identity[first] - identity[second], fit_counts)


def _estimate_contrasts(values: Floats, weights: Floats, fit_counts: Indices | None) -> Floats:
    """Return the mean, margin and p-value of each row of `weights` (contrasts × methods)."""
    method_count, max_fit_count, unit_count = values.shape
    if unit_count < 2:
        means = weights @ values.mean(axis=(1, 2)) if unit_count else weights[:, 0] * np.nan
        return np.array([means, means * np.nan, np.ones(len(means))])
    by_unit = values.mean(axis=1)
    means = weights @ by_unit.mean(axis=1)
    covariance = np.atleast_2d(np.cov(by_unit))
    unit_variances = np.maximum((weights @ covariance * weights).sum(axis=1), 0) / unit_count

    fit_counts = np.full(method_count, max_fit_count) if fit_counts is None else fit_counts
    fit_degrees = np.maximum(fit_counts - 1, 1)
    deviations, scale = values - by_unit[:, None], fit_degrees * fit_counts
    between_fits = (deviations.mean(axis=2) ** 2).sum(axis=1) / scale
    # The variance over units already includes the training noise that is independent between them.
    independent = deviations.var(axis=2, ddof=1).sum(axis=1) / unit_count / scale
    variances = unit_variances + weights**2 @ np.maximum(between_fits - independent, 0)
    # The Welch-Satterthwaite equation.
    denominators = unit_variances**2 / (unit_count - 1)
    denominators += weights**2 @ (between_fits**2 / fit_degrees)
    is_exact = variances == 0
    degrees_of_freedom = np.maximum(variances**2 / np.where(is_exact, 1, denominators), 1)
    errors = np.sqrt(variances)
    p = 2 * stdtr(degrees_of_freedom, -abs(means) / np.where(is_exact, 1, errors))
    p = np.where(is_exact, means == 0, p) if unit_count >= MIN_UNITS_TO_TEST else np.ones(len(p))
    return np.array([means, stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2) * errors, p])


def adjust_holm(p_values: Floats) -> Floats:
    """Return `p_values` adjusted by Holm's method, which bounds the family-wise error rate."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
