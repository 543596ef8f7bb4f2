from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp

from lbsn_core.campaign.coverage import CoverageProblem


def build_problem(follower_sets, weights, costs, budget, pinned=()):
    ties = np.zeros((len(weights), len(weights)))
    for user, followers in enumerate(follower_sets):
        ties[user, list(followers)] = 1
    candidates = np.setdiff1d(np.arange(len(follower_sets)), pinned)
    costs = np.resize(np.array(costs, float), len(weights))
    weights, pinned = np.array(weights, float), np.array(pinned, int)
    return CoverageProblem(sp.csr_array(ties), weights, costs, budget, candidates, pinned)


def test_a_shared_follower_counts_once():
    problem = build_problem([{0, 1, 2}, {0, 1, 2}, {3}], [0.5, 0.25, 0.125, 0.0625], [1], budget=2)
    team, baseline = problem.solve(), problem.select_by_score(problem.followers @ problem.weights)
    assert list(team) == [0, 2]
    assert list(problem.compute_gains(team)) == [0.875, 0.0625]
    assert list(problem.compute_gains(baseline)) == [0.875, 0]


def test_solve_finds_the_optimum_where_greedy_selection_does_not():
    problem = build_problem([{0, 1, 2}, {3, 4, 5}, {1, 2, 3, 4}], np.ones(6), [1], budget=2)
    assert set(problem.solve()) == {0, 1}


@pytest.mark.parametrize("seed", range(40))
def test_solve_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    follower_sets = [set(rng.choice(25, rng.integers(9))) for _ in range(9)]
    weights = rng.random(25) * (rng.random(25) < 0.8) * 10.0 ** -rng.integers(6)
    costs = rng.integers(0, 9, 9) if seed % 2 else np.ones(9)
    pinned = [int(np.argmin(costs))] if seed % 3 == 0 else []
    budget = costs.min() + rng.integers(costs.sum() // 2)

    def compute_coverage(team):
        return weights[list(set().union(*(follower_sets[user] for user in team)))].sum()

    teams = (list(team) for size in range(10) for team in combinations(range(9), size))
    feasible = (team for team in teams if costs[team].sum() <= budget and set(pinned) <= set(team))
    optimum = max(map(compute_coverage, feasible))
    team = build_problem(follower_sets, weights, costs, budget, pinned).solve()
    assert compute_coverage(team) == pytest.approx(optimum, rel=1e-4)
    assert costs[team].sum() <= budget
    assert list(team[: len(pinned)]) == pinned
    assert len(set(team)) == len(team)
