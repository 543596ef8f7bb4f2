"""Selection of the lists of several stores at once, with each user on at most one."""

from functools import cached_property

import numpy as np

from lbsn_core.campaign.coverage import MAX_TEAM_SIZE, compute_marginal_gains
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.selection import (
    AT_RISK_REGULARS,
    INVITEE_LISTS,
    LAPSED_REGULARS,
    MOST_FOLLOWED,
    NEW_CUSTOMERS,
    TEAM,
    TOP_K,
    UserList,
    UserSelector,
)
from lbsn_core.ranking.tasks import select_top
from lbsn_core.utils.arrays import Floats, Indices, Mask

_SHORTLIST_SIZE = 1000
_NEW, _LAPSED, _AT_RISK = map(
    INVITEE_LISTS.index, (NEW_CUSTOMERS, LAPSED_REGULARS, AT_RISK_REGULARS)
)


def create_selector(
    stores: list[VisitProbabilities], goals: Goals, seed: int, omitted: Mask, per_venue: bool
) -> UserSelector:
    """Return a `StoreSelector` if `per_venue`, or else a `UserSelector`."""
    return (StoreSelector if per_venue else UserSelector)(stores, goals, seed, omitted)


class StoreSelector(UserSelector):
    """Selects the teams of all `stores`, and then assigns the other users to invitee lists.

    `goals.team_size` and `goals.invites` limit each store, and `goals.budget` all of them together.
    """

    @cached_property
    def teams(self) -> dict[str, UserList]:
        """By rule: the best of the greedy teams and the top list, and the two baselines."""
        reach = self._sum_over_new_followers([store.any_visit for store in self.stores])
        top_list = self._select_greedily(reach)
        teams = [self._select_greedily(reach.copy(), self.costs, discounts_overlap=True), top_list]
        if self.goals.budget is not None:
            teams.append(self._select_greedily(reach.copy(), discounts_overlap=True))
        # The second term is below 1, so it only chooses a much-followed user's store.
        follower_counts = self.dataset.follower_counts + reach / (reach.max() + 1)
        return {
            TEAM: max(teams, key=self._sum_gains),
            TOP_K: top_list,
            MOST_FOLLOWED: self._select_greedily(follower_counts),
        }

    def select_top_propagators(self, scores: Floats) -> UserList:
        return self._select_greedily(self._sum_over_new_followers(list(scores)))

    def select_invitees(self, scores: Floats) -> dict[str, UserList]:
        """Return the `INVITEE_LISTS` with the highest sum of `scores` (stores × users).

        Each of `goals.invited` goes to their highest-scoring store first. A store's candidates at
        risk are the `goals.invites` regulars with the largest `decline`.
        """
        from lbsn_core.campaign.assignment import assign_users  # Imports numba, which is slow.

        list_count, recruits = len(INVITEE_LISTS), self.teams[TEAM].users
        manual = self.invited[~np.isin(self.invited, recruits)]
        others = self.allowed[~np.isin(self.allowed, np.r_[manual, recruits])]
        # A group is one list of one store.
        groups = np.full(scores.shape, -1, np.int16)
        for index, store in enumerate(self.stores):
            row, first_group = groups[index], index * list_count
            row[store.get_visitor_values("lapsed")] = row[manual] = first_group + _LAPSED
            row[store.is_new] = first_group + _NEW
            row[self._select_at_risk(store, others)] = first_group + _AT_RISK
        manual_groups = groups[scores[:, manual].argmax(axis=0), manual]
        used = np.bincount(manual_groups, minlength=len(self.stores) * list_count)
        quotas = np.maximum(self.goals.invites - used, 0)
        assigned = assign_users(scores.T[others], groups.T[others], quotas)

        users = np.r_[manual, others[assigned >= 0]]
        stores, lists = np.divmod(np.r_[manual_groups, assigned[assigned >= 0]], list_count)
        declines = UserList(users, stores).map_stores(
            self.stores, lambda store, members: store.get_visitor_values("decline", float)[members]
        )
        priorities = np.where(lists == _AT_RISK, declines, scores[stores, users])
        priorities[: len(manual)] = np.inf
        order = np.lexsort((-priorities, stores))
        rows = (order[lists[order] == index] for index in range(list_count))
        return {
            name: UserList(users[row], stores[row])
            for name, row in zip(INVITEE_LISTS, rows, strict=True)
        }

    def _sum_over_new_followers(self, scores: list[Floats]) -> Floats:
        pairs = zip(self.stores, scores, strict=True)
        return np.array([self.dataset.followers @ (row * store.is_new) for store, row in pairs])

    def _sum_gains(self, team: UserList) -> float:
        def compute_gains(store: VisitProbabilities, users: Indices) -> Floats:
            return compute_marginal_gains(self.dataset.followers, users, store.first_visit)

        return round(team.map_stores(self.stores, compute_gains).sum(), 9)

    def _select_greedily(
        self, scores: Floats, divisors: Floats | None = None, discounts_overlap: bool = False
    ) -> UserList:
        """Add the pinned users, then repeatedly the feasible pair with the top score per divisor.

        `scores` are stores × users. With `discounts_overlap` they must be expected newcomers among
        followers, and are reduced in place as followers are covered.
        """
        dataset, budget = self.dataset, self.budget * (1 + 1e-12)
        size_limit = self.goals.team_size if self.goals.budget is None else MAX_TEAM_SIZE
        factors = np.zeros(dataset.n_users)  # 0 for users who cannot be added.
        factors[self.allowed] = 1 if divisors is None else 1 / divisors[self.allowed].clip(1e-9)
        factors[self.invited] = 0
        is_covered = np.zeros(scores.shape, bool)
        # By store: its top users, and an upper bound on the value of any other.
        shortlists = [(self.allowed[:0], np.inf)] * len(scores)
        sizes, pairs = np.zeros(len(scores), int), []

        def add_member(user: int, store: int) -> None:
            nonlocal budget
            pairs.append((user, store))
            budget -= self.costs[user]
            sizes[store] += 1
            factors[user] = 0
            if discounts_overlap:
                followers = dataset.followers[[user]].indices
                followers = followers[~is_covered[store, followers]]
                is_covered[store, followers] = True
                target = self.stores[store]
                weights = target.any_visit[followers] * target.is_new[followers]
                ties = dataset.follows[followers].tocoo()
                np.subtract.at(scores[store], ties.col, weights[ties.row])

        def compute_values(store: int, users: Indices | slice) -> Floats:
            # The threshold discards the rounding errors of the subtraction.
            is_feasible = (scores[store, users] > 1e-12) & (self.costs[users] <= budget)
            return scores[store, users] * factors[users] * is_feasible

        def find_best_user(store: int) -> tuple[float, int]:
            if sizes[store] >= size_limit:
                return 0, -1
            users, bound = shortlists[store]
            if compute_values(store, users).max(initial=0) < bound:
                values = compute_values(store, slice(None))
                users = select_top(values, self.allowed[values[self.allowed] > 0], _SHORTLIST_SIZE)
                shortlists[store] = users, values[users[-1]] if len(users) == _SHORTLIST_SIZE else 0
            values = compute_values(store, users)
            return (float(values.max()), users[values.argmax()]) if values.any() else (0, -1)

        for user in self.pinned:
            add_member(user, int(np.where(sizes < size_limit, scores[:, user], -1).argmax()))
        # A store's best value never rises, so only the highest needs to be checked again.
        best = [find_best_user(store) for store in range(len(scores))]
        while (user := best[store := int(np.argmax([value for value, _ in best]))][1]) >= 0:
            if factors[user] and self.costs[user] <= budget:
                add_member(user, store)
            best[store] = find_best_user(store)
        return UserList(*np.array(pairs, int).reshape(-1, 2).T)
