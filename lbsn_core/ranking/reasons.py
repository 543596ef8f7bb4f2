"""Observed facts that link a user to a recommended venue, whichever method recommended it.

None identifies another venue, a date or another person, so an export shows nobody's trail.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.data.geometry import EARTH_RADIUS_KM, convert_to_unit_vectors
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.formatting import format_count

NEARBY_KM = 0.5
RECENT_DAYS = 30
SIMILAR_USER_COUNT = 50
_MAX_CLAUSES = 3


class VenueExplainer:
    """Explains recommendations by friends, similar users, proximity, category and popularity."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, venues = dataset, dataset.venues
        self.points = convert_to_unit_vectors(*venues[["lat", "lon"]].to_numpy().T)
        self.category, self.category_names = venues["category"].factorize()
        sizes = np.bincount(self.category + 1, dataset.visitor_counts)
        self.category_shares = sizes[self.category + 1] / sizes.sum()
        self.venue_counts = np.diff(dataset.visited.indptr)
        self.recent_counts = np.zeros(dataset.n_venues, int)
        if "times" in dataset.features:
            start = dataset.seconds[-1] - RECENT_DAYS * SECONDS_PER_DAY
            is_recent = dataset.seconds > start
            visitors = dataset.weighted_visits(is_recent.astype(np.float32)).sign()
            self.recent_counts = visitors.sum(axis=0).astype(int)
        self.friend_noun = "inferred friend" if dataset.ties_inferred else "friend"
        if dataset.directed:
            self.friend_noun = "followed user"

    def explain_venues(self, user: int, venues: Indices) -> list[str]:
        """Return one explanation for each of the indices `venues`, for the index `user`."""
        if not len(venues):
            return []
        visited, follows = self.dataset.visited, self.dataset.follows
        own = visited.indices[visited.indptr[user] : visited.indptr[user + 1]]
        groups = np.zeros((self.dataset.n_users, 2), np.float32)
        groups[follows.indices[follows.indptr[user] : follows.indptr[user + 1]], 0] = 1
        groups[self._find_similar_users(user, own), 1] = 1
        friend_counts, similar_counts = (self.dataset.visitors[venues] @ groups).astype(int).T
        is_nearby = self.points[venues] @ self.points[own].T >= np.cos(NEARBY_KM / EARTH_RADIUS_KM)
        category = self.category[venues, None]
        category_counts = ((category == self.category[own]) & (category >= 0)).sum(axis=1)
        category_counts[category_counts <= self.category_shares[venues] * len(own)] = 0
        columns = venues, friend_counts, similar_counts, is_nearby.sum(axis=1), category_counts
        rows = zip(*(column.tolist() for column in columns), strict=True)
        lines = ("; ".join(islice(self._generate_clauses(*row), _MAX_CLAUSES)) for row in rows)
        return [line[:1].upper() + line[1:] for line in lines]

    def _find_similar_users(self, user: int, own_venues: Indices) -> Indices:
        """Return the users of highest cosine similarity who share at least two venues."""
        visitors = self.dataset.visitors[own_venues].indices
        shared_counts = np.bincount(visitors, minlength=self.dataset.n_users)
        shared_counts[user] = 0
        others = np.flatnonzero(shared_counts > 1)
        similarity: Floats = shared_counts[others] / np.sqrt(self.venue_counts[others])
        return others[np.argsort(-similarity, kind="stable")[:SIMILAR_USER_COUNT]]

    def _generate_clauses(
        self, venue: int, friend_count: int, similar_count: int, nearby_count: int, same_count: int
    ) -> Iterator[str]:
        if friend_count:
            yield f"{format_count(friend_count, self.friend_noun)} came"
        if same_count > 1:
            yield f"visited {same_count:,} other {self.category_names[self.category[venue]]} venues"
        if nearby_count > 1:
            yield f"visited {nearby_count:,} venues within {NEARBY_KM * 1000:.0f} m"
        if similar_count:
            yield f"{format_count(similar_count, 'person', 'people')} with similar habits came"
        if recent_count := int(self.recent_counts[venue]):
            yield f"{format_count(recent_count, 'visitor')} in the last {RECENT_DAYS} days"
        else:
            yield f"{format_count(int(self.dataset.visitor_counts[venue]), 'visitor')} in all"
