"""Forecasts that were stored without a `period`."""

import numpy as np
import pytest

from lbsn_core.data.dataset import SECONDS_PER_DAY
from lbsn_core.forecast.volume import VolumeForecast
from lbsn_core.methods.forecast import Forecast
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset


def test_a_rate_that_was_estimated_across_a_gap_is_corrected_on_loading(monkeypatch):
    complete, method = make_random_dataset(), Forecast(horizon=30)
    age_days = (complete.seconds[-1] - complete.seconds) / SECONDS_PER_DAY
    dataset = complete.with_checkins((age_days < 3) | (age_days > 60))
    volume = VolumeForecast(daily_checkins=0.2, retention=1, log_variance=0.1)
    monkeypatch.setattr("lbsn_core.forecast.training.forecast_volume", lambda *_: volume)
    learned = method.learn(dataset, Run(threads=1))
    del learned["period"], learned["dispersion"]

    model = method.model(dataset, learned)
    total = model.scores(np.arange(dataset.n_users), np.arange(dataset.n_venues)).sum()
    # 600 uniform check-ins in a year, nearly all of distinct pairs within 30 days.
    assert total == pytest.approx(600 * 30 / 365, rel=0.25)
