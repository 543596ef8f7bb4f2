from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from lbsn_core.campaign.assignment import UNASSIGNED, assign_users


def make_problem(seed, user_count, store_count, max_quota):
    """Return a problem with two groups per store. Odd seeds give many equal values."""
    rng, shape = np.random.default_rng(seed), (user_count, store_count)
    values = rng.random(shape) * rng.random((user_count, 1))
    groups = 2 * np.arange(store_count) + rng.integers(2, size=shape)
    groups[rng.random(shape) < 0.2] = -1
    quotas = rng.integers(max_quota + 1, size=2 * store_count)
    return values.round(1) if seed % 2 else values, groups, quotas


def compute_assigned_total(values, groups, quotas):
    assigned = assign_users(values, groups, quotas)
    is_assigned = assigned != UNASSIGNED
    is_chosen = (groups == assigned[:, None])[is_assigned]
    assert (is_chosen.sum(axis=1) == 1).all()
    assert (np.bincount(assigned[is_assigned], minlength=len(quotas)) <= quotas).all()
    return values[is_assigned][is_chosen].sum()


def test_the_best_user_gives_way_to_one_with_no_other_option():
    values, groups = np.array([[0.9, 0.8], [0.7, 0.1]]), np.array([[0, 1], [0, 1]])
    assert list(assign_users(values, groups, np.array([1, 1]))) == [1, 0]


def test_the_total_equals_brute_force():
    for seed in range(200):
        values, groups, quotas = make_problem(seed, seed % 7, 1 + seed % 3, max_quota=2)
        options = [
            [(None, 0), *((group, value) for group, value in zip(*row, strict=True) if group >= 0)]
            for row in zip(groups.tolist(), values.tolist(), strict=True)
        ]
        expected = 0
        for choice in product(*options):
            chosen = [group for group, _ in choice]
            if all(chosen.count(group) <= quota for group, quota in enumerate(quotas)):
                expected = max(expected, sum(value for _, value in choice))
        assert compute_assigned_total(values, groups, quotas) == pytest.approx(expected), seed


def test_the_total_equals_scipy_on_larger_problems():
    for seed in range(20):
        values, groups, quotas = make_problem(seed, 300, 8, max_quota=10 + 2 * seed)
        slots = np.repeat(np.arange(len(quotas)), quotas)
        matrix = values[:, slots // 2] * (groups[:, slots // 2] == slots)
        expected = matrix[linear_sum_assignment(matrix, maximize=True)].sum()
        assert compute_assigned_total(values, groups, quotas) == pytest.approx(expected), seed
