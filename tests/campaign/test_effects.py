"""The control group, the intervals and the detectable effect, against independent answers."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbsn_core.campaign.effects import (
    Z_95,
    compute_null_variance,
    estimate_spend_effect,
    estimate_visit_effect,
)
from lbsn_core.campaign.holdout import compute_sensitivity, count_control_group, draw_control_group


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8), st.floats(0.01, 0.9), st.integers(0))
def test_each_stratum_holds_out_its_share(sizes, share, seed):
    strata = np.repeat(range(len(sizes)), sizes)
    is_control = draw_control_group(strata, share, np.random.default_rng(seed))
    assert 0 < is_control.sum() < len(strata)
    assert abs(is_control.sum() - share * len(strata)) < 1
    assert (abs(np.bincount(strata, is_control) - is_control.mean() * np.array(sizes)) < 1).all()


def test_people_in_small_strata_are_held_out_as_often_as_others():
    strata, rng = np.repeat(range(4), [1, 2, 3, 14]), np.random.default_rng(0)
    rates = np.mean([draw_control_group(strata, 0.2, rng) for _ in range(3000)], axis=0)
    assert rates == pytest.approx(0.2, abs=0.025)


@pytest.mark.parametrize(
    ("contacted", "control", "expected"),
    [  # Newcombe (1998), "Interval estimation for the difference between independent proportions".
        ((56, 70), (48, 80), (0.0528, 0.3382)),
        ((9, 10), (3, 10), (0.1700, 0.8406)),
        ((5, 56), (0, 29), (-0.0326, 0.1933)),
        ((0, 10), (0, 20), (-0.1658, 0.2844)),
        ((10, 10), (0, 20), (0.7156, 1)),
    ],
)
def test_one_stratum_gives_the_miettinen_nurminen_interval(contacted, control, expected):
    visited = np.concatenate([np.arange(size) < count for count, size in (contacted, control)])
    is_control = np.arange(len(visited)) >= contacted[1]
    effect = estimate_visit_effect(visited, is_control, np.zeros(len(visited), int))
    assert effect.estimate == pytest.approx(contacted[0] / contacted[1] - control[0] / control[1])
    assert (effect.low, effect.high) == pytest.approx(expected, abs=1e-4)


def test_null_variance_equals_that_of_every_possible_control_group():
    values, strata = np.random.default_rng(0).exponential(size=12), np.repeat([0, 1], [4, 8])
    masks = [
        np.isin(range(12), first + second)
        for first, second in product(combinations(range(4), 1), combinations(range(4, 12), 2))
    ]
    expected = np.var([values[~mask].mean() - values[mask].mean() for mask in masks])
    assert compute_null_variance(values, masks[0], strata) == pytest.approx(expected)


def test_spend_bounds_are_the_shifts_at_which_the_test_rejects():
    rng, strata = np.random.default_rng(0), np.repeat([0, 1, 2], [7, 20, 13])
    spend, is_control = rng.exponential(1 + strata), draw_control_group(strata, 0.3, rng)
    effect = estimate_spend_effect(spend, is_control, strata)
    for shift, sign in (effect.low, 1), (effect.high, -1):
        variance = compute_null_variance(spend - shift * ~is_control, is_control, strata)
        assert (effect.estimate - shift) / variance**0.5 == pytest.approx(sign * Z_95)
    assert estimate_spend_effect(0 * spend, is_control, strata) is None
    assert estimate_spend_effect(np.r_[1.0, 5, 2], np.arange(3) < 1, np.zeros(3, int)) is None


def test_intervals_cover_no_effect_and_detect_the_stated_one():
    rng, strata = np.random.default_rng(0), np.repeat(range(6), 50)
    rates = np.array([0.01, 0.03, 0.1, 0.2, 0.5, 0.7])[strata]
    sensitivity = compute_sensitivity(rates, strata, count_control_group(300, 0.1))
    conversion = sensitivity.uplift / (1 - sensitivity.baseline)
    covers_zero, planted = [], []
    for index in range(1000):
        is_control, visited = draw_control_group(strata, 0.1, rng), rng.random(300) < rates
        spend = visited * rng.lognormal(3, 1, 300)
        effects = [
            estimate_visit_effect(visited, is_control, strata),
            estimate_spend_effect(spend, is_control, strata),
        ]
        covers_zero.append([effect.low <= 0 <= effect.high for effect in effects])
        if index < 300:
            visited |= ~is_control & (rng.random(300) < conversion)
            planted.append(estimate_visit_effect(visited, is_control, strata))
    assert np.mean(covers_zero, axis=0) == pytest.approx(0.95, abs=0.02)
    assert np.mean([each.estimate for each in planted]) == pytest.approx(sensitivity.uplift, 0.05)
    assert np.mean([each.low > 0 for each in planted]) == pytest.approx(0.8, abs=0.06)


def test_sensitivity_matches_the_textbook_sample_size():
    # Telling 10% from 15% with 80% power takes 686 people in each of two equal groups.
    strata = np.zeros(2 * 686, int)
    sensitivity = compute_sensitivity(np.full(len(strata), 0.1), strata, 686)
    assert sensitivity.uplift == pytest.approx(0.05, abs=1e-4) and not sensitivity.is_too_small
    assert compute_sensitivity(np.full(50, 0.1), strata[:50], 10).is_too_small
    assert compute_sensitivity(np.full(4, 0.5), strata[:4], 1).uplift is None
    unknown = compute_sensitivity(np.full(len(strata), np.nan), strata, 686)
    assert unknown.baseline is None and unknown.uplift > sensitivity.uplift
