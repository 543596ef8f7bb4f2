"""Each venue's expected visitors, with an 80% interval."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model
from lbsn_core.methods.forecast import Forecast, ForecastModel
from lbsn_core.services.models import fit_model
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

_PAIRS_PER_BLOCK = 200_000
_MAX_THREADS = 4  # Each holds about 1 kB of features per pair.


def forecast_visitors(model: Model, venues: Sequence[str], run: Run) -> pd.DataFrame:
    """Return `venue`, `expected`, `low` and `high`: distinct known users within the horizon.

    There is one row for each distinct id in `venues`, or for every visited venue if it is empty.
    `attrs["notices"]` holds the sentences of `ForecastModel.list_notices`.

    Raises:
        InputError: `model` is not a forecast with a horizon, or a venue is unknown or unvisited.
    """
    if not isinstance(model, ForecastModel):
        raise InputError("Expected visitors need a model of the method forecast.")
    dataset = model.dataset
    indices = _select_venues(dataset, venues)
    if model.horizon_days is None:
        raise InputError("Expected visitors need the target future, not missing.")
    totals = _sum_probabilities(model, indices, run)
    interval = model.compute_interval(totals)
    assert interval is not None
    low, high = np.minimum(interval, dataset.n_users)
    table = pd.DataFrame(
        {"venue": dataset.venues.index[indices], "expected": totals, "low": low, "high": high}
    )
    table.attrs["notices"] = model.list_notices()
    return table


def fit_and_forecast_visitors(
    dataset: Dataset,
    venues: Sequence[str],
    horizon: float | None,
    run: Run,
    workspace_root: Path | None = None,
) -> pd.DataFrame:
    """Fit the forecast and return `forecast_visitors`. Validate the request before the fit."""
    # Scoring 1,000 venues takes about as long as the fit.
    fit_share = 1000 / (1000 + len(_select_venues(dataset, venues)))
    method = Forecast(horizon=horizon)
    model = fit_model(dataset, method, run.slice_progress(0, fit_share), workspace_root)
    return forecast_visitors(model, venues, run.slice_progress(fit_share, 1))


def _sum_probabilities(model: ForecastModel, venues: Indices, run: Run) -> list[float]:
    """Return each venue's sum over all users, computed on up to `run.threads` threads."""
    from lbsn_core.forecast.mlp import limit_blas_threads  # Slow to import.

    users, totals = np.arange(model.dataset.n_users), list[float]()

    def sum_block(block: Indices) -> Floats:
        return model.scores(users, block).sum(axis=0, dtype=float)

    block_size = max(1, _PAIRS_PER_BLOCK // len(users))
    blocks = np.split(venues, range(block_size, len(venues), block_size))
    run.report(0, "Counting visitors")
    # The limit is process-wide, so it must outlast the ones that each block sets and restores.
    with limit_blas_threads(), ThreadPoolExecutor(min(run.threads, _MAX_THREADS)) as pool:
        # `buffersize` bounds the blocks that still run if `run.report` raises.
        for sums in pool.map(sum_block, blocks, buffersize=_MAX_THREADS):
            totals.extend(sums)
            run.report(len(totals) / len(venues), "Counting visitors")
    return totals


def _select_venues(dataset: Dataset, venues: Sequence[str]) -> Indices:
    """Return the indices to forecast. Raise `InputError` if `dataset` spans no time."""
    dataset.require("times", "Forecasting visitors")
    if dataset.seconds[0] == dataset.seconds[-1]:
        raise InputError("Forecasting visitors needs check-ins at more than one time.")
    if not venues:
        return np.flatnonzero(dataset.visitor_counts)
    indices = dataset.venue_indices(list(dict.fromkeys(venues)))
    # At real openings, predicted and actual totals are uncorrelated.
    if len(unvisited := indices[dataset.visitor_counts[indices] == 0]):
        raise InputError(
            f"The venue {dataset.venues.index[unvisited[0]]!r} has no check-ins by known users, so "
            "its visitors cannot be forecast. Compare it with other sites instead."
        )
    return indices
