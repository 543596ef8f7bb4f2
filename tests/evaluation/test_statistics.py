import numpy as np
import pytest
from scipy import stats

from lbsn_core.evaluation.statistics import adjust_holm, estimate_differences, estimate_mean


def test_one_fit_is_a_t_test_over_venues():
    values = np.random.default_rng(0).normal(0.2, 1, 40)
    actual, expected = estimate_mean(values[None]), stats.ttest_1samp(values, 0)
    assert actual.p == pytest.approx(expected.pvalue)
    assert actual.mean + actual.margin == pytest.approx(expected.confidence_interval().high)


def test_several_fits_control_false_positives_from_training_noise():
    rng = np.random.default_rng(0)
    differences = rng.normal(0, 1, (400, 4, 500)) + rng.normal(0, 0.3, (400, 4, 1))
    assert np.mean([estimate_mean(fits[:1]).p < 0.05 for fits in differences]) > 0.5
    assert np.mean([estimate_mean(fits).p < 0.05 for fits in differences]) < 0.08


def simulate_rejection_rate(fit_counts, shared_noise, independent_noise, gap=0):
    """Return the share of 1,500 pairs of methods, on 40 units, that differ significantly."""
    rng, counts, p_values = np.random.default_rng(0), np.tile(fit_counts, 50), []
    for _ in range(30):
        noise = rng.normal(0, shared_noise, (100, 3, 1)) + rng.normal(
            0, independent_noise, (100, 3, 40)
        )
        values = rng.normal(0, 1, (100, 1, 40)) + noise * (counts > 1)[:, None, None]
        values[::2] += gap
        first = np.arange(0, 100, 2)
        p_values.append(estimate_differences(values, first, first + 1, counts)[2])
    return np.mean(np.array(p_values) < 0.05)


@pytest.mark.parametrize("fit_counts", [(3, 3), (3, 1)])
@pytest.mark.parametrize("shared_noise", [0, 0.3, 1, 3])
@pytest.mark.parametrize("independent_noise", [0.3, 2])
def test_false_positives_are_near_the_nominal_rate(fit_counts, shared_noise, independent_noise):
    assert 0.02 < simulate_rejection_rate(fit_counts, shared_noise, independent_noise) < 0.09


def test_a_true_difference_is_found_despite_training_noise():
    assert simulate_rejection_rate((3, 1), 0.3, 0.3, gap=1.5) > 0.9


def test_padding_with_the_mean_over_fits_changes_no_estimate():
    values = np.random.default_rng(0).normal(0, 1, (2, 3, 30)) + np.arange(3)[:, None]
    padded = np.concatenate([values, values.mean(axis=1, keepdims=True)], axis=1)
    expected = estimate_differences(values, [0], [1])
    assert estimate_differences(padded, [0], [1], np.array([3, 3])) == pytest.approx(expected)


def test_few_venues_or_zero_differences_are_not_significant():
    assert estimate_mean(np.ones((1, 3))).p == estimate_mean(np.array([[1, 1.01, 1]])).p == 1
    assert estimate_mean(np.zeros((1, 50))).p == 1
    assert np.isnan(estimate_mean(np.ones((1, 1))).margin)


def test_holm_on_a_worked_example():
    assert adjust_holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.filterwarnings("error")
def test_methods_with_equal_fits_do_not_differ():
    fits = np.array([[0, 1] * 10, [1, 0] * 10, [1, 0] * 9 + [1, 1]], float)
    assert estimate_differences(np.array([fits, fits]), [0], [1]).ravel().tolist() == [0, 0, 1]
