"""Neighbour agreement: how strongly a grouping of points shows in their positions."""

import numpy as np
from scipy.spatial import KDTree

from lbsn_core.utils.arrays import Floats, Indices

NEIGHBOUR_COUNT = 10


def measure_neighbour_agreement(
    positions: Floats, groups: Indices, neighbour_count: int = NEIGHBOUR_COUNT
) -> float:
    """Return Cohen's kappa between the groups of points and those of their nearest neighbours.

    It is 0 if neighbours share a group as often as random pairs do, and 1 if they always do. It is
    also 0 if there are fewer than two groups.

    Args:
        positions: Points × dimensions.
        groups: Each point's group from 0, or -1 to leave the point out.
    """
    positions, groups = positions[groups >= 0], groups[groups >= 0]
    sizes, point_count = np.bincount(groups), len(groups)
    if np.count_nonzero(sizes) < 2:
        return 0.0
    neighbour_count = min(neighbour_count, point_count - 1)
    _, neighbours = KDTree(positions).query(positions, neighbour_count + 1)
    # Among coincident points, a point need not be its own first result.
    is_other = neighbours != np.arange(point_count)[:, None]
    observed = np.mean(groups[neighbours] == groups[:, None], where=is_other)
    expected = sizes @ (sizes - 1) / (point_count * (point_count - 1))
    return float((observed - expected) / (1 - expected))


def measure_explained_bits(positions: Floats, groups: Indices) -> float:
    """Return neighbour agreement × the entropy of `groups` in bits × the share of grouped points.

    Unlike agreement alone, this compares groupings of different sizes: eight separate groups give
    3 bits, and two give 1. The arguments are those of `measure_neighbour_agreement`.
    """
    _, sizes = np.unique(groups[groups >= 0], return_counts=True)
    bits_per_point = sizes @ np.log2(sizes.sum() / sizes) / len(groups)
    return float(bits_per_point * measure_neighbour_agreement(positions, groups))
