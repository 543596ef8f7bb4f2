"""The users who could be recruited: their reach, fit, cost and past visits, and their overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

MAX_COMPARED = 3
_MIN_NEW_FOLLOWERS = 3

SortKey = Literal["reach", "fit", "cost", "past_visits", "followers"]


class CandidateQuery(Settings):
    """The order of candidates, lowest first for `cost` and otherwise highest, and their filters."""

    sort_by: SortKey = "reach"
    min_reach: float = Field(default=0, ge=0)
    min_fit: float = Field(default=0, ge=0)
    max_cost: float | None = Field(default=None, ge=0)
    min_past_visits: int = Field(default=0, ge=0)


def compute_fit(probabilities: VisitProbabilities, baseline_probabilities: Floats) -> Floats:
    """Return the lift of each user's followers for the target; NaN with too few new followers.

    `baseline_probabilities` are each user's probability of a first visit to an average venue.
    They are rescaled to the target's total, so a lift of 1 is average at any popularity.
    """
    followers, is_new = probabilities.dataset.followers, probabilities.is_new
    expected = followers @ probabilities.first_visit
    baseline = followers @ (baseline_probabilities * is_new)
    is_eligible = followers @ is_new >= _MIN_NEW_FOLLOWERS
    if not baseline[is_eligible].sum() or not expected[is_eligible].sum():
        return np.full(len(expected), np.nan)
    baseline *= expected[is_eligible].sum() / baseline[is_eligible].sum()
    # Additive smoothing keeps a single high-probability follower from topping the list.
    smoothing = expected[is_eligible].mean()
    return np.where(is_eligible, (expected + smoothing) / (baseline + smoothing), np.nan)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The users who may be contacted and have a follower.

    `table` is indexed by user id, and has these columns:

    followers, new_followers: all their followers, and those who have never visited.
    reach:       the expected newcomers among them. For a target without history, the percentage
                 of its likely visitors.
    fit, cost:   as `compute_fit` and `compute_user_costs` give them.
    past_visits: their own check-ins at the target.
    """

    probabilities: VisitProbabilities
    table: pd.DataFrame

    @classmethod
    def from_users(
        cls, probabilities: VisitProbabilities, users: Indices, fit: Floats, costs: Floats
    ) -> Candidates:
        """Tabulate those of `users` who have a follower. `fit` and `costs` cover all users."""
        dataset = probabilities.dataset
        users = users[dataset.follower_counts[users] > 0]
        columns = {
            "followers": dataset.follower_counts,
            "new_followers": (dataset.followers @ probabilities.is_new).astype(int),
            "reach": dataset.followers @ _compute_reach_weights(probabilities),
            "fit": fit,
            "cost": costs,
            "past_visits": probabilities.visit_counts,
        }
        return cls(probabilities, pd.DataFrame(columns, dataset.users.index).iloc[users])

    def search(self, query: CandidateQuery) -> pd.DataFrame:
        """Return the rows of `table` that pass the filters, sorted, with ties broken by reach."""
        table = self.table
        keep = (table["reach"] >= query.min_reach) & (table["fit"].fillna(0) >= query.min_fit)
        keep &= table["past_visits"] >= query.min_past_visits
        if query.max_cost is not None:
            keep &= table["cost"] <= query.max_cost
        table = table[keep].sort_values("reach", ascending=False, kind="stable")
        return table.sort_values(query.sort_by, ascending=query.sort_by == "cost", kind="stable")

    def compute_overlap(self, user_ids: Sequence[str]) -> pd.DataFrame:
        """Partition the followers of `user_ids` by which of them they follow.

        Returns:
            A row for each non-empty subset of `user_ids`, smallest first: the tuple `users`, and
            the `followers` of exactly those users, with their `new_followers` and `reach`.

        Raises:
            InputError: There are not 2 to `MAX_COMPARED` distinct ids, or one is no candidate.
        """
        user_ids = list(dict.fromkeys(user_ids))
        if not 2 <= len(user_ids) <= MAX_COMPARED:
            raise InputError(f"Compare 2 to {MAX_COMPARED} different people.")
        if unknown := [user_id for user_id in user_ids if user_id not in self.table.index]:
            raise InputError(f"The user {unknown[0]!r} is not a candidate for this plan.")
        dataset, bits = self.probabilities.dataset, 2 ** np.arange(len(user_ids))
        subset_codes = bits @ dataset.followers[dataset.user_indices(user_ids)]
        is_new, weights = self.probabilities.is_new, _compute_reach_weights(self.probabilities)
        rows = []
        for size in range(1, len(user_ids) + 1):
            for subset in combinations(range(len(user_ids)), size):
                mask = subset_codes == bits[list(subset)].sum()
                users = tuple(user_ids[index] for index in subset)
                rows.append((users, mask.sum(), is_new[mask].sum(), weights[mask].sum()))
        return pd.DataFrame(rows, columns=["users", "followers", "new_followers", "reach"])


def _compute_reach_weights(probabilities: VisitProbabilities) -> Floats:
    return probabilities.first_visit * (1 if probabilities.has_history else 100)
