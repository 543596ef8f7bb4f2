import numpy as np
import pytest

from lbsn_core.forecast.intervals import (
    VOLUME_ELASTICITY,
    add_volume_variance,
    compute_interval,
    fit_dispersion,
)

pytestmark = pytest.mark.filterwarnings("error")


def test_interval_without_dispersion_has_the_poisson_quantiles():
    # For a Poisson mean of 10, the cumulative probability passes 0.1 at 6 and 0.9 at 14.
    low, high = compute_interval(np.array([0, 0.05, 10]), np.array([1e-6, 0]))
    assert (low.tolist(), high.tolist()) == ([0, 0, 6], [0, 1, 14])


def test_fit_recovers_the_variance_of_a_gamma_poisson_mixture():
    rng = np.random.default_rng(0)
    expected = rng.uniform(1, 100, 5000)
    linear, quadratic = fit_dispersion(expected, rng.poisson(expected * rng.gamma(4, 1 / 4, 5000)))
    assert quadratic == pytest.approx(1 / 4, rel=0.1)
    assert linear < 0.3


def test_interval_covers_totals_with_a_venue_error_and_a_volume_error():
    rng = np.random.default_rng(0)
    venue_error = rng.gamma(10, 1 / 10, 20_000)
    volume_error = rng.lognormal(0, 0.4, 20_000) ** VOLUME_ELASTICITY
    actual = rng.poisson(200 * venue_error * volume_error / volume_error.mean())
    low, high = compute_interval(np.array(200), add_volume_variance(np.array([0, 0.1]), 0.4**2))
    assert np.mean((low <= actual) & (actual <= high)) == pytest.approx(0.8, abs=0.03)
