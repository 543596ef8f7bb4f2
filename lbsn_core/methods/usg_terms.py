"""The user, social and geographical terms of USG, before they are scaled."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import EARTH_RADIUS_KM, convert_to_unit_vectors
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.matrices import MatrixChain, invert_positive, scale_rows, slice_rows

MIN_DISTANCE_KM = 0.01
# Used if the pairs fall in fewer than two distance bins, so that no line can be fitted.
DEFAULT_EXPONENT = -1.0
# Well above the rounding error left by subtracting a user's similarity to themselves.
_ZERO_TOLERANCE = 1e-9


class UsgTerms:
    """The terms for `dataset`, given η as `mutual_friend_share` and the power law's `exponent`.

    Factors that are constant for a user are omitted, since scaling by the maximum cancels them.
    """

    def __init__(self, dataset: Dataset, mutual_friend_share: float, exponent: float) -> None:
        visited = dataset.visited
        unit_rows = scale_rows(visited, np.sqrt(invert_positive(np.diff(visited.indptr))))
        self.with_self = MatrixChain(unit_rows, unit_rows.T, visited)
        self.visited = MatrixChain(visited)
        self.social = MatrixChain(_compute_influences(dataset, mutual_friend_share), visited)
        points = _locate_venues(dataset)
        self.is_located = np.isfinite(points).all(axis=1)
        self.points, self.exponent = np.nan_to_num(points), exponent
        self.located_visits = (visited * self.is_located).astype(np.float64).tocsr()
        self.located_visits.eliminate_zeros()

    def compute(self, users: Indices, venues: Indices) -> tuple[Floats, Floats, Floats]:
        """Return U, S and ln G, each `len(users)` × `len(venues)`.

        ln G is −∞ for a venue without coordinates, and for a user with no located venue.
        """
        preference = self.with_self.compute_block(users, venues)
        preference -= self.visited.compute_block(users, venues)
        preference[preference < _ZERO_TOLERANCE] = 0
        social = self.social.compute_block(users, venues)
        return preference, social, self._compute_log_likelihood(users, venues)

    def _compute_log_likelihood(self, users: Indices, venues: Indices) -> Floats:
        from scipy.spatial.distance import cdist  # Slow to import, and every command lists methods.

        visits = self.located_visits[users]
        sources = np.flatnonzero(np.bincount(visits.indices))
        visits = visits[:, sources]
        sums = np.empty((len(users), len(venues)))
        for block in slice_rows(len(venues), 4 * max(len(sources), 1)):
            squares = cdist(self.points[sources], self.points[venues[block]], "sqeuclidean")
            np.maximum(squares, MIN_DISTANCE_KM**2, out=squares)
            sums[:, block] = visits @ np.log(squares, out=squares)
        sums *= self.exponent / 2
        sums[np.diff(visits.indptr) == 0] = -np.inf
        sums[:, ~self.is_located[venues]] = -np.inf
        return sums


def fit_distance_exponent(dataset: Dataset) -> float:
    """Return b of the power law a × kmᵇ, for the distance between two venues of one user.

    It is the least-squares slope of ln(pairs) on ln(km), in bins of 1 km without the first.
    """
    if "coordinates" not in dataset.features:
        return DEFAULT_EXPONENT
    points, counts = _locate_venues(dataset), np.zeros(int(2 * EARTH_RADIUS_KM) + 1)
    for block in slice_rows(dataset.n_venues, dataset.n_venues):
        shared = (dataset.visitors[block] @ dataset.visited).tocoo()
        distances_km = np.linalg.norm(points[block][shared.row] - points[shared.col], axis=1)
        counts += np.bincount(np.nan_to_num(distances_km).astype(int), shared.data, len(counts))
    bins = np.flatnonzero(counts[1:]) + 1
    if len(bins) < 2:
        return DEFAULT_EXPONENT
    return float(np.polyfit(np.log(bins), np.log(counts[bins]), 1)[0])


def _locate_venues(dataset: Dataset) -> Floats:
    """Return venues × 3 points in km, whose distances are chords of the sphere. NaN if unknown."""
    return EARTH_RADIUS_KM * convert_to_unit_vectors(*dataset.venues[["lat", "lon"]].to_numpy().T)


def _compute_influences(dataset: Dataset, mutual_friend_share: float) -> sp.csr_array:
    """Return users × users: the influence on the row of the column, whom the row follows."""
    if dataset.ties.empty:
        return dataset.follows
    from lbsn_core.embedding.affinities import Affinities  # Imports numba, which is slow.

    jaccard = Affinities.from_dataset(dataset)
    weights = mutual_friend_share * jaccard.social + (1 - mutual_friend_share) * jaccard.covisit
    pairs = dataset.ties["user"].to_numpy(), dataset.ties["friend"].to_numpy()
    influences = sp.csr_array((weights, pairs), shape=dataset.follows.shape)
    return influences if dataset.directed else influences + influences.T
