"""Scores from vectors: section 4.3 of "Finding potential propagators and customers"."""

from functools import cached_property

import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.matrices import compute_row_dots, normalise_rows


class EmbeddingModel(Model):
    """A model whose visit scores and tie strengths are cosine similarities, in [-1, 1].

    `vectors` is (`n_users` + `n_venues`) × dimensions, users first. The row of a user or venue
    with no check-in and no friend is zero, and so are its cosines.
    """

    def __init__(self, dataset: Dataset, vectors: Floats) -> None:
        super().__init__(dataset)
        self.vectors = vectors
        self.user_vectors = vectors[: dataset.n_users]
        self.venue_vectors = vectors[dataset.n_users :]

    @cached_property
    def _unit_users(self) -> Floats:
        return normalise_rows(self.user_vectors)

    def scores(self, users: Indices, venues: Indices) -> Floats:
        return self._unit_users[users] @ normalise_rows(self.venue_vectors[venues]).T

    def pair_scores(self, users: Indices, venues: Indices) -> Floats:
        unit_venues = normalise_rows(self.venue_vectors)
        return compute_row_dots(self._unit_users, users, unit_venues, venues)

    @cached_property
    def tie_strengths(self) -> sp.csr_array:
        strengths = self.dataset.followers.copy()
        users, followers = strengths.nonzero()
        strengths.data = compute_row_dots(self._unit_users, users, self._unit_users, followers)
        return strengths
