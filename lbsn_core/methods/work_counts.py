"""Counts of operations, which the cost estimates of several methods share."""

import numpy as np

from lbsn_core.data.dataset import Dataset


def count_covisits(dataset: Dataset) -> float:
    """Return the number of paths venue → user → venue."""
    return float(np.square(np.diff(dataset.visited.indptr), dtype=float).sum())


def count_distances(dataset: Dataset, venue_count: int, user_count: int) -> float:
    """Return the venue-to-venue distances that scoring these many venues and users measures."""
    if "coordinates" not in dataset.features:
        return 0
    visited_count = min(dataset.n_venues, user_count * dataset.visited.nnz / dataset.n_users)
    return (venue_count + visited_count) * dataset.n_venues
