"""Differences between the contacted and the control group, with 95% score intervals.

At a difference of 0, both intervals use the variance over all draws of `draw_control_group`. Unlike
each group's own sample variance, it stays reliable when a small control group has few visitors.

Every function takes one value per person, and `strata` codes that are all in use from 0 upwards.
Both groups must be non-empty.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from lbsn_core.utils.arrays import Floats, Indices, Mask

Z_95 = 1.959963984540054
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Effect:
    """The contacted group's mean minus the control group's, with its 95% interval."""

    estimate: float
    low: float
    high: float


def estimate_visit_effect(visited: Mask, is_control: Mask, strata: Indices) -> Effect:
    """Return the difference in visit rates, with Miettinen and Nurminen's interval.

    Its variance is scaled by the design effect of the stratification.
    """
    contacted, control = visited[~is_control], visited[is_control]
    rates, sizes = (contacted.mean(), control.mean()), (len(contacted), len(control))
    estimate, values = float(rates[0] - rates[1]), visited.astype(float)
    scale = len(values) / (len(values) - 1)
    if stratified_variance := compute_null_variance(values, is_control, strata):
        scale = stratified_variance / (values.var() * (1 / sizes[0] + 1 / sizes[1]))

    def compute_excess(difference: float) -> float:
        fitted = _fit_constrained_rates(rates, sizes[1] / sizes[0], difference)
        variance = sum(rate * (1 - rate) / size for rate, size in zip(fitted, sizes, strict=True))
        return abs(estimate - difference) - Z_95 * math.sqrt(scale * max(variance, 0))

    def find_bound(limit: float) -> float:
        if estimate == limit:
            return limit
        return float(brentq(compute_excess, estimate + limit * _TOLERANCE, limit))

    return Effect(estimate, find_bound(-1.0), find_bound(1.0))


def estimate_spend_effect(spend: Floats, is_control: Mask, strata: Indices) -> Effect | None:
    """Return the difference in mean spend, with the shifts that a randomisation test accepts.

    Return None if `spend` is constant, or if there are too few people for a bounded interval.
    """
    estimate = float(spend[~is_control].mean() - spend[is_control].mean())
    # The variance is quadratic in the shift, so three values give its coefficients.
    step = float(spend.std())
    below, centre, above = (
        Z_95**2 * compute_null_variance(spend - shift * ~is_control, is_control, strata)
        for shift in (estimate - step, estimate, estimate + step)
    )
    if not step or (quadratic := 1 - ((above + below) / 2 - centre) / step**2) <= 0:
        return None
    linear = (above - below) / (2 * step)
    root = math.sqrt(linear**2 + 4 * quadratic * centre)
    low, high = ((linear + sign * root) / (2 * quadratic) for sign in (-1, 1))
    return Effect(estimate, estimate + low, estimate + high)


def compute_null_variance(values: Floats, is_control: Mask, strata: Indices) -> float:
    """Return the variance of the difference in means of fixed `values`, over control groups.

    The rounding of each stratum's share to whole people is treated as independent of the others'.
    """
    share, sizes = is_control.mean(), np.bincount(strata)
    means = np.bincount(strata, values) / sizes
    variances = np.bincount(strata, (values - means[strata]) ** 2) / np.maximum(sizes - 1, 1)
    rounding = compute_rounding_variances(sizes, int(is_control.sum()))
    within = (sizes * share * (1 - share) - rounding / sizes) @ variances
    between = rounding @ (means - values.mean()) ** 2
    return float((within + between) / (len(values) * share * (1 - share)) ** 2)


def compute_rounding_variances(sizes: Indices, control_count: int) -> Floats:
    """Return the variance of each stratum's number of controls, given the strata's `sizes`."""
    remainders = sizes * control_count % sizes.sum() / sizes.sum()
    return remainders * (1 - remainders)


def _fit_constrained_rates(
    rates: tuple[float, float], size_ratio: float, difference: float
) -> tuple[float, float]:
    """Return the two maximum-likelihood rates that differ by `difference`.

    `size_ratio` is the second group's size over the first's. The likelihood equation is a cubic,
    whose middle root is the feasible one.
    """
    first, second = rates
    coefficients = [
        1 + size_ratio,
        -(1 + size_ratio + first + size_ratio * second + difference * (size_ratio + 2)),
        difference**2 + difference * (2 * first + size_ratio + 1) + first + size_ratio * second,
        -first * difference * (1 + difference),
    ]
    root = np.sort(np.roots(coefficients).real)[1]
    rate = min(max(root, difference, 0), 1 + difference, 1)
    return rate, rate - difference
