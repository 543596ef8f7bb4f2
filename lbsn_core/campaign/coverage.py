"""Team selection as budgeted maximum coverage: maximise the weight of the distinct followers.

A team of a fixed size is the case in which every user costs 1.
"""

import heapq
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from lbsn_core.utils.arrays import Floats, Indices

MAX_TEAM_SIZE = 200
# The integer program considers the heuristic teams, plus this many top users by gain and by
# gain per cost.
_SHORTLIST_SIZE = 60
_MILP_NODE_LIMIT = 50
# For larger teams the greedy solution is nearly optimal, and the integer program is slow.
_MAX_MILP_TEAM_SIZE = 20
_MAX_MILP_TIES = 30_000
# On a large problem, presolving and proving the last 1% take most of the time.
_MAX_EXACT_SHARED_FOLLOWERS, _LARGE_MILP_GAP = 100, 0.01


def compute_marginal_gains(followers: sp.csr_array, team: Indices, weights: Floats) -> Floats:
    """Return, for each of `team`, the sum of `weights` over followers of no earlier member."""
    rows = followers[team]
    covered, first_entries = np.unique(rows.indices, return_index=True)
    members = np.searchsorted(rows.indptr, first_entries, "right") - 1
    return np.bincount(members, weights[covered], len(team)).astype(float)


@dataclass(frozen=True, eq=False)
class CoverageProblem:
    """An instance of budgeted maximum coverage. Teams are arrays of user indices.

    Attributes:
        followers: Users × users; row `u` marks the followers of `u`.
        weights: For each user, the gain from covering them as a follower.
        costs: For each user, the cost of recruiting them.
        budget: The maximum total cost, `pinned` included.
        candidates: The users who may be added to `pinned`, in tie-breaking order.
        pinned: The users who start every team.
    """

    followers: sp.csr_array
    weights: Floats
    costs: Floats
    budget: float
    candidates: Indices
    pinned: Indices

    def compute_gains(self, team: Indices) -> Floats:
        """Return each member's marginal gain over the earlier members."""
        return compute_marginal_gains(self.followers, team, self.weights)

    def solve(self) -> Indices:
        """Return the best team from three heuristics and an integer program, `pinned` first."""
        teams = [self._select_greedily(self.candidates, per_cost) for per_cost in (True, False)]
        teams.append(self.select_by_score(self.followers @ self.weights))
        if len(teams[0]) - len(self.pinned) <= _MAX_MILP_TEAM_SIZE:
            members = self._solve_milp(np.concatenate(teams))
            teams.append(self._select_greedily(members, per_cost=True))
        return max(teams, key=lambda team: round(self.compute_gains(team).sum(), 9))

    def select_by_score(self, scores: Floats) -> Indices:
        """Return `pinned`, then each affordable candidate by descending positive `scores`."""
        team, budget = list(self.pinned), self._remaining_budget
        ranked = self.candidates[scores[self.candidates] > 0]
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        while len(team) < MAX_TEAM_SIZE and len(ranked := ranked[self.costs[ranked] <= budget]):
            team.append(ranked[0])
            budget, ranked = budget - self.costs[ranked[0]], ranked[1:]
        return np.array(team, int)

    @property
    def _remaining_budget(self) -> float:
        # The tolerance lets 0.1 + 0.2 fit a budget of 0.3.
        return float(self.budget * (1 + 1e-12) - self.costs[self.pinned].sum())

    def _get_followers(self, user: int) -> Indices:
        return self.followers.indices[self.followers.indptr[user] : self.followers.indptr[user + 1]]

    def _compute_uncovered_weights(self) -> Floats:
        """Return a copy of `weights` with 0 for the followers of `pinned`."""
        weights = self.weights.copy()
        weights[self.followers[self.pinned].indices] = 0
        return weights

    def _select_greedily(self, candidates: Indices, per_cost: bool) -> Indices:
        """Run lazy greedy selection by marginal gain, or by gain per cost.

        Gains never increase as the team grows, so only the top of the heap is recomputed.
        """
        team, budget = list(self.pinned), self._remaining_budget
        weights = self._compute_uncovered_weights()
        divisors = np.maximum(self.costs, 1e-9) if per_cost else np.ones(len(weights))
        priorities = -(self.followers @ weights / divisors)[candidates]
        eligible = np.flatnonzero((priorities < 0) & (self.costs[candidates] <= budget))
        heap = list(zip(priorities[eligible].tolist(), eligible.tolist(), strict=True))
        heapq.heapify(heap)
        min_cost = self.costs[candidates[eligible]].min(initial=np.inf)
        while heap and min_cost <= budget and len(team) < MAX_TEAM_SIZE:
            _, index = heapq.heappop(heap)
            user = candidates[index]
            if self.costs[user] > budget or not (gain := weights[self._get_followers(user)].sum()):
                continue
            if heap and -gain / divisors[user] > heap[0][0]:
                heapq.heappush(heap, (-gain / divisors[user], index))
            else:
                team.append(user)
                budget -= self.costs[user]
                weights[self._get_followers(user)] = 0
        return np.array(team, int)

    def _solve_milp(self, heuristic_members: Indices) -> Indices:
        """Return the best affordable subset of a shortlist that includes `heuristic_members`.

        The result excludes `pinned`. It is empty if the problem is too large or was not solved.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp

        weights = self._compute_uncovered_weights()
        affordable = self.candidates[self.costs[self.candidates] <= self._remaining_budget]
        gains = (self.followers @ weights)[affordable]
        scores = gains, gains / (self.costs[affordable] + 1e-9)
        top = np.concatenate([np.argsort(-score)[:_SHORTLIST_SIZE] for score in scores])
        shortlist = affordable[np.isin(affordable, np.r_[heuristic_members, affordable[top]])]
        ties = self.followers[shortlist]
        if not weights[ties.indices].any() or ties.nnz > _MAX_MILP_TIES:
            return shortlist[:0]

        # Only a follower of several candidates needs a variable in order to be counted once.
        weights = weights / weights[ties.indices].max()
        is_shared = ties.sum(axis=0) > 1
        shared = np.flatnonzero(is_shared & (weights > 0))
        is_member = np.r_[np.ones(len(shortlist)), np.zeros(len(shared))]
        coverage = sp.hstack([ties[:, shared].T, -sp.eye_array(len(shared))])
        costs = np.r_[self.costs[shortlist], np.zeros(len(shared))]
        limits = [self._remaining_budget, MAX_TEAM_SIZE - len(self.pinned)]
        gap = _LARGE_MILP_GAP if len(shared) > _MAX_EXACT_SHARED_FOLLOWERS else 0
        result = milp(
            -np.r_[ties @ (weights * ~is_shared), weights[shared]],
            integrality=is_member,
            bounds=Bounds(0, 1),
            constraints=[
                LinearConstraint(coverage, lb=0),
                LinearConstraint([costs, is_member], ub=limits),
            ],
            options={"node_limit": _MILP_NODE_LIMIT, "presolve": False, "mip_rel_gap": gap},
        )
        return shortlist[:0] if result.x is None else shortlist[result.x[: len(shortlist)] > 0.5]
