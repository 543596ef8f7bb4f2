"""Check-in weights and visit matrices that decay with age."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.utils.arrays import Floats, Mask

_MAX_HALVINGS = 50  # Keeps every weight positive.


def compute_mean_age_days(dataset: Dataset) -> float:
    """Return the check-ins' mean age at the last one, at least one second. Needs times."""
    return max(float((dataset.seconds[-1] - dataset.seconds).mean()), 1) / SECONDS_PER_DAY


def compute_decay_weights(dataset: Dataset, half_life_days: float) -> Floats:
    """Return a weight in (0, 1] per check-in, which is 1 for the last. Needs times."""
    age_days = (dataset.seconds[-1] - dataset.seconds) / SECONDS_PER_DAY
    return 0.5 ** np.minimum(age_days / half_life_days, _MAX_HALVINGS)


def find_first_visits(dataset: Dataset) -> Mask:
    """Return a mask of the check-ins that are the earliest of their user-venue pair."""
    return ~dataset.checkins.duplicated(["user", "venue"]).to_numpy()


def weight_recent_visits(dataset: Dataset, half_life: float) -> sp.csr_array:
    """Return users × venues: log(1 + the check-ins), each halving every `half_life` days."""
    return dataset.weighted_visits(compute_decay_weights(dataset, half_life)).log1p()


def weight_first_visits(dataset: Dataset, half_life: float) -> sp.csr_array:
    """Return users × venues: each pair's first check-in, halving every `half_life` days."""
    is_first = find_first_visits(dataset)
    return dataset.weighted_visits(compute_decay_weights(dataset, half_life) * is_first)
