"""Selection of the users on each of a plan's lists, for a target that counts as one venue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.campaign.coverage import CoverageProblem
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.request import Goals
from lbsn_core.data.dataset import Dataset
from lbsn_core.ranking.tasks import select_top, shuffle_indices
from lbsn_core.utils.arrays import Floats, Indices, Mask
from lbsn_core.utils.errors import InputError

# Values of the stored `rule` column.
TEAM, TOP_K, MOST_FOLLOWED = "This team", "Plain top list", "Most followed"
# Values of the exported `list` column.
RECRUITS, GOOD_FITS = "recruit", "good-fit"
NEW_CUSTOMERS, LAPSED_REGULARS, AT_RISK_REGULARS = "invite-new", "invite-back", "invite-at-risk"
INVITEE_LISTS = NEW_CUSTOMERS, LAPSED_REGULARS, AT_RISK_REGULARS
LIST_TITLES = {
    RECRUITS: "Recruits",
    GOOD_FITS: "Good fits",
    NEW_CUSTOMERS: "New customers",
    LAPSED_REGULARS: "Lapsed regulars",
    AT_RISK_REGULARS: "At-risk regulars",
}


@dataclass(frozen=True, eq=False)
class UserList:
    """User indices, each paired with the index of their store in a list of `VisitProbabilities`."""

    users: Indices
    stores: Indices

    @classmethod
    def from_stores(cls, users_by_store: Sequence[Indices]) -> UserList:
        stores = np.repeat(np.arange(len(users_by_store)), list(map(len, users_by_store)))
        return cls(np.concatenate(users_by_store), stores)

    def map_stores[T](
        self, stores: Sequence[T], function: Callable[[T, Indices], Any], dtype: type = float
    ) -> Any:
        """Return an array with a value per user, from `function(store, its users in order)`."""
        values: Any = np.empty(len(self.users), dtype)
        for index in np.unique(self.stores):
            rows = self.stores == index
            values[rows] = function(stores[index], self.users[rows])
        return values

    def find_new_followers(self, stores: Sequence[VisitProbabilities]) -> UserList:
        """Return, for each store, its users' distinct followers who have never visited it."""
        teams = (self.users[self.stores == index] for index in range(len(stores)))
        pairs = zip(stores, teams, strict=True)
        return UserList.from_stores([store.find_new_followers(team) for store, team in pairs])


def compute_user_costs(dataset: Dataset, goals: Goals) -> Floats:
    """Return each user's `cost` value, or else `base_cost + cost_per_follower * followers`.

    The cost is NaN where the `cost` column's value is not a finite, non-negative number.
    """
    default_costs = goals.base_cost + goals.cost_per_follower * dataset.follower_counts
    if "cost" not in dataset.users:
        return default_costs.astype(float)
    costs = pd.to_numeric(dataset.users["cost"], errors="coerce").astype(float)
    costs = costs.where(np.isfinite(costs) & (costs >= 0))
    return np.where(dataset.users["cost"].isna(), default_costs, costs)


class UserSelector:
    """Selects recruits and invitees for the only item of `stores`. `seed` breaks ties.

    The users in the mask `omitted` are on no list, even if pinned or invited, but count as
    followers. Unknown ids in `goals` are ignored, because a backtest's history lacks later users.

    Attributes:
        allowed: The users who may be listed, in tie-breaking order.
        costs, budget: What a team is limited by. Without `goals.budget`, each user costs 1.

    Raises:
        InputError: With `goals.budget`, a cost is invalid or the pinned users cost more.
    """

    def __init__(
        self, stores: list[VisitProbabilities], goals: Goals, seed: int, omitted: Mask
    ) -> None:
        self.stores, self.goals, self.dataset = stores, goals, stores[0].dataset
        shuffled = shuffle_indices(self.dataset.n_users, seed)
        self.allowed = shuffled[~omitted[shuffled]]
        self.pinned = self._get_allowed_indices(goals.pinned, omitted)
        self.invited = self._get_allowed_indices(goals.invited, omitted)
        self.costs: Floats = np.ones(self.dataset.n_users)
        self.budget = float(goals.team_size * len(stores))
        if goals.budget is not None:
            self.costs, self.budget = compute_user_costs(self.dataset, goals), goals.budget
            if len(invalid := self.dataset.users.index[np.isnan(self.costs)]):
                raise InputError(f"The cost of user {invalid[0]!r} is not a number of 0 or more.")
            if round(total := self.costs[self.pinned].sum(), 6) > self.budget:
                raise InputError(f"The pinned people cost {total:,g}, which is over the budget.")

    @cached_property
    def teams(self) -> dict[str, UserList]:
        """By rule: the optimised team, and two baselines under the same budget."""
        problem = self._problem
        teams = {
            TEAM: problem.solve(),
            TOP_K: problem.select_by_score(problem.followers @ problem.weights),
            MOST_FOLLOWED: problem.select_by_score(problem.followers.sum(axis=1)),
        }
        return {rule: UserList.from_stores([team]) for rule, team in teams.items()}

    @cached_property
    def invitees(self) -> dict[str, UserList]:
        """The result of `select_invitees` for the forecast's probabilities."""
        return self.select_invitees(np.array([store.any_visit for store in self.stores]))

    def select_top_propagators(self, scores: Floats) -> UserList:
        """Return the team with the highest sums of `scores` (stores × users) over new followers."""
        sums = self.dataset.followers @ (scores[0] * self.stores[0].is_new)
        return UserList.from_stores([self._problem.select_by_score(sums)])

    def select_invitees(self, scores: Floats) -> dict[str, UserList]:
        """Return each of `INVITEE_LISTS`: `goals.invited`, then the top `scores` (stores × users).

        An invited past visitor joins the lapsed regulars. Regulars at risk are in the order of
        their `decline`, whatever the scores.
        """
        store, others = self.stores[0], self.allowed[~np.isin(self.allowed, self.invited)]
        is_new, lists = store.is_new, {}
        for name, manual, eligible in (
            (NEW_CUSTOMERS, self.invited[is_new[self.invited]], is_new),
            (
                LAPSED_REGULARS,
                self.invited[~is_new[self.invited]],
                store.get_visitor_values("lapsed"),
            ),
        ):
            count = max(0, self.goals.invites - len(manual))
            lists[name] = np.r_[manual, select_top(scores[0], others[eligible[others]], count)]
        lists[AT_RISK_REGULARS] = self._select_at_risk(store, others)
        return {name: UserList.from_stores([users]) for name, users in lists.items()}

    def _select_at_risk(self, store: VisitProbabilities, candidates: Indices) -> Indices:
        candidates = candidates[store.get_visitor_values("at_risk")[candidates]]
        return select_top(
            store.get_visitor_values("decline", float), candidates, self.goals.invites
        )

    @cached_property
    def _problem(self) -> CoverageProblem:
        """The problem of covering the most expected first-time visitors."""
        candidates = self.allowed[~np.isin(self.allowed, self.pinned)]
        followers, weights = self.dataset.followers, self.stores[0].first_visit
        return CoverageProblem(followers, weights, self.costs, self.budget, candidates, self.pinned)

    def _get_allowed_indices(self, user_ids: tuple[str, ...], omitted: Mask) -> Indices:
        indices = self.dataset.users.index.get_indexer(pd.Index(user_ids, dtype="str").unique())
        return indices[(indices >= 0) & ~omitted[indices]]
