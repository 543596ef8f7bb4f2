"""The stratified random control group, and the smallest effect that it can detect."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from lbsn_core.campaign.effects import Z_95, compute_rounding_variances
from lbsn_core.utils.arrays import Floats, Indices, Mask

POWER = 0.8
# A design is too small if it needs an uplift above either limit, which few mailings achieve.
_MAX_PLAUSIBLE_UPLIFT, _MAX_PLAUSIBLE_RELATIVE_UPLIFT = 0.1, 2


@dataclass(frozen=True)
class Sensitivity:
    """What a control group of a given size can detect.

    Attributes:
        baseline: The forecast share who visit without a campaign, or None if there is no forecast.
        uplift: The smallest rise in that share that the 95% interval detects with `POWER`, or None
            if no rise is large enough.
    """

    contacted_count: int
    control_count: int
    baseline: float | None
    uplift: float | None

    @property
    def is_too_small(self) -> bool:
        """Whether only an implausibly large effect could be detected."""
        if self.uplift is None or self.uplift > _MAX_PLAUSIBLE_UPLIFT:
            return True
        return self.uplift > _MAX_PLAUSIBLE_RELATIVE_UPLIFT * (self.baseline or 1)


def count_control_group(person_count: int, share: float) -> int:
    """Return `share` of `person_count`, rounded so that neither group is empty if possible."""
    if not share or person_count < 2:
        return 0
    return min(max(round(share * person_count), 1), person_count - 1)


def draw_control_group(strata: Indices, share: float, rng: np.random.Generator) -> Mask:
    """Return the mask of a control group, given each person's stratum code from 0.

    Systematic sampling over shuffled strata gives everyone the same probability, so the plain
    difference between the groups is unbiased, and each stratum its share to within one person.
    """
    person_count = len(strata)
    is_control = np.zeros(person_count, bool)
    if control_count := count_control_group(person_count, share):
        order = np.lexsort((rng.random(person_count), rng.permutation(strata.max() + 1)[strata]))
        positions = np.arange(person_count) * control_count + rng.integers(person_count)
        is_control[order] = positions % person_count < control_count
    return is_control


def compute_sensitivity(probabilities: Floats, strata: Indices, control_count: int) -> Sensitivity:
    """Return the smallest uplift that `effects.estimate_visit_effect` detects with `POWER`.

    The campaign is assumed to convert the same share of those who would not visit in each stratum.

    Args:
        probabilities: Each person's probability of a visit without a campaign. If any is NaN, all
            are taken as one half, where the variance is highest.
        strata: Each person's stratum code, with every code from 0 to the maximum in use.
        control_count: How many of these people are held out.
    """
    contacted_count = len(strata) - control_count
    if not control_count:
        return Sensitivity(contacted_count, 0, None, None)
    has_forecast = not np.isnan(probabilities).any()
    sizes = np.bincount(strata)
    rates = np.bincount(strata, probabilities) / sizes if has_forecast else np.full(len(sizes), 0.5)
    baseline = float(np.average(rates, weights=sizes))
    rounding = compute_rounding_variances(sizes, control_count) @ (rates - baseline) ** 2
    rounding *= len(strata) / (contacted_count * control_count)

    def compute_variance(conversion: float) -> float:
        raised = rates + conversion * (1 - rates)
        within = np.average(raised * (1 - raised), weights=sizes)
        return float(within + rounding * (1 - conversion) ** 2)

    def compute_margin(conversion: float) -> float:
        pooled = compute_variance(conversion * contacted_count / len(strata))
        null_variance = pooled * (1 / contacted_count + 1 / control_count)
        variance = compute_variance(conversion) / contacted_count
        variance += compute_variance(0) / control_count
        threshold = Z_95 * np.sqrt(null_variance) + ndtri(POWER) * np.sqrt(variance)
        return float(conversion * (1 - baseline) - threshold)

    uplift = None
    if compute_margin(1e-12) < 0 < compute_margin(1):
        uplift = brentq(compute_margin, 1e-12, 1) * (1 - baseline)
    return Sensitivity(contacted_count, control_count, baseline if has_forecast else None, uplift)
