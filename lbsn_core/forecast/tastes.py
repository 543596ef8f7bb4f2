"""Features from the categories and the districts of the venues that a user has visited."""

import numpy as np

from lbsn_core.forecast.candidates import build_membership_matrix
from lbsn_core.forecast.history import RECENT_HALF_LIFE, Columns, History, apply_decay
from lbsn_core.forecast.kernels import compute_dot_products
from lbsn_core.utils.arrays import Floats, Indices

# Only the most visited groups are distinguished, which bounds the dense users × groups arrays.
MAX_GROUP_COUNT = 250
PROFILE_DIMENSIONS = 32


class GroupFeatures:
    """The user's preference for a venue's group, and for the groups of the venue's visitors.

    Args:
        groups: Each venue's category or grid cell, or -1. Venues without one form one more group.
    """

    def __init__(self, history: History, groups: Indices) -> None:
        dataset = history.dataset
        sizes = np.bincount(groups + 1, history.venues["pairs"])
        ranks = np.argsort(np.argsort(-sizes, kind="stable"), kind="stable")
        self.groups = ranks.clip(max=MAX_GROUP_COUNT)[groups + 1]
        members = build_membership_matrix(self.groups)
        first_visits = history.build_matrix(apply_decay(history.first_age, RECENT_HALF_LIFE))
        self.counts, self.recent_counts = dataset.visited @ members, first_visits @ members
        counts = self.counts.toarray()
        self.shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
        totals = counts.sum(axis=1, keepdims=True)

        # The lift of group j among a user's other venues, given a visit to group i.
        weighted = counts / (totals + 5)
        joint = weighted.T @ counts - np.diag(weighted.sum(axis=0))
        self.relatedness = (joint + 3) / (joint.sum(axis=1, keepdims=True) * self.shares + 3)

        profiles, confidence = np.sqrt(counts / (totals + 3)), np.sqrt(totals / (totals + 3))
        profiles -= confidence * (profiles.sum(axis=0) / confidence.sum())
        components = np.linalg.eigh(profiles.T @ profiles)[1][:, -PROFILE_DIMENSIONS:]
        self.user_profiles = profiles @ components
        visitor_counts = dataset.visitor_counts[:, None].astype(np.float32)
        self.venue_profiles = dataset.visitors @ self.user_profiles / (visitor_counts + 5)

    def __call__(self, users: Indices, rows: Indices, venues: Indices) -> Columns:
        """Return the columns for the pairs (`users[rows[i]]`, `venues[i]`)."""
        group, counts = self.groups[venues], self.counts[users].toarray()
        related = (counts @ self.relatedness + 2) / (counts.sum(axis=1, keepdims=True) + 2)
        profiles = self.user_profiles, self.venue_profiles
        return {
            "share": self.shares[group],
            "visits": counts[rows, group],
            "lift": self._compute_lift(counts)[rows, group],
            "recent lift": self._compute_lift(self.recent_counts[users].toarray())[rows, group],
            "related lift": related[rows, group],
            "profile": np.exp(8 * compute_dot_products(users[rows], venues, *profiles)),
        }

    def _compute_lift(self, counts: Floats) -> Floats:
        return (counts / self.shares + 5) / (counts.sum(axis=1, keepdims=True) + 5)
