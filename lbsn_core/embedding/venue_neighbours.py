"""The nearest-neighbour graph of venues, for geographic steps."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import convert_to_unit_vectors

# About 6 mm. A k-d tree takes quadratic time on identical points, such as geocoded city centres.
_JITTER = 1e-9


def build_nearest_venue_graph(
    dataset: Dataset, neighbour_count: int, same_category: bool = False
) -> sp.csr_array:
    """Return a symmetric venues × venues matrix: 1 where either is among the other's nearest.

    Only visited venues with coordinates have edges. With `same_category`, the `neighbour_count`
    nearest are taken within each venue's category, and a venue without one has no edges.
    """
    from scipy.spatial import KDTree

    points = convert_to_unit_vectors(*dataset.venues[["lat", "lon"]].to_numpy().T)
    groups = pd.factorize(dataset.venues["category"])[0] * same_category
    is_eligible = np.isfinite(points).all(axis=1) & (groups >= 0) & (dataset.visitor_counts > 0)
    venues = np.flatnonzero(is_eligible)
    points = points[venues] + np.random.default_rng(0).normal(0, _JITTER, (len(venues), 3))
    # Chords of the unit sphere are at most 2, so this axis puts other groups beyond the bound of 3.
    points = np.c_[points, 4 * groups[venues]]
    _, nearest = KDTree(points).query(points, range(2, neighbour_count + 2), distance_upper_bound=3)
    rows, ranks = np.nonzero(nearest < len(venues))
    pairs = venues[rows], venues[nearest[rows, ranks]]
    edges = sp.csr_array((np.ones(len(rows)), pairs), shape=(dataset.n_venues,) * 2)
    return edges.maximum(edges.T)
