"""Expected numbers of visitors, with their 80% intervals."""

from dataclasses import dataclass

import numpy as np

from lbsn_core.methods.base import Model
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class ExpectedTotal:
    """A sum of visit probabilities. `low` and `high` are inclusive, and None without times."""

    expected: float
    low: int | None
    high: int | None


def compute_bounds(
    model: Model, expected: Floats, user_counts: Floats | Indices
) -> tuple[Indices, Indices] | None:
    """Return the 80% intervals of the totals `expected`, each a sum over `user_counts` users.

    Return None if `model` is not a forecast with a horizon.
    """
    bounds = model.compute_interval(expected) if isinstance(model, ForecastModel) else None
    if bounds is None:
        return None
    low, high = (np.minimum(bound, user_counts).astype(np.int64) for bound in bounds)
    return low, high


def sum_probabilities(model: Model, probabilities: Floats) -> ExpectedTotal:
    """Return the total of `probabilities`, which has one of `model`'s for each user counted."""
    expected = float(probabilities.sum())
    bounds = compute_bounds(model, np.array(expected), np.array(len(probabilities)))
    if bounds is None:
        return ExpectedTotal(expected, None, None)
    return ExpectedTotal(expected, int(bounds[0]), int(bounds[1]))
