"""Training of the forecast's prediction heads: a dataset in, named arrays out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.forecast import mlp
from lbsn_core.forecast.examples import ExampleGenerator, make_random_masks, make_time_masks
from lbsn_core.forecast.history import Values
from lbsn_core.forecast.intervals import add_volume_variance, fit_dispersion
from lbsn_core.forecast.mlp import Examples, LossGradient, MlpEnsemble, limit_blas_threads
from lbsn_core.forecast.volume import forecast_volume
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.run import Run

# The span in activity days with random hold-outs. It is short because a link that is missing at
# random is as likely old as new, so decay should be weak.
UNTIMED_SPAN_DAYS = 10
# Bounds memory: the total check-ins of the splits that are processed in parallel.
MAX_CONCURRENT_CHECKINS = 6_000_000
MAX_SCALING_ROWS = 30_000


@dataclass(frozen=True)
class PredictionHead:
    """How one MLP ensemble is trained. `sample_examples` takes a generator and the horizon.

    The head takes examples from every `split_step`-th split, counted from the last.
    """

    sample_examples: Callable[[ExampleGenerator, float], Examples]
    loss_gradient: LossGradient
    epochs: int
    member_count: int = 2
    split_step: int = 1


# The keys are the prefixes of the stored arrays.
PREDICTION_HEADS = {
    "newcomers": PredictionHead(ExampleGenerator.sample_newcomers, mlp.compute_softmax_gradient, 3),
    "arrivals": PredictionHead(ExampleGenerator.sample_arrivals, mlp.compute_poisson_gradient, 10),
    "returns": PredictionHead(ExampleGenerator.sample_returns, mlp.compute_logistic_gradient, 5, 3),
    "venues": PredictionHead(
        ExampleGenerator.sample_new_venues, mlp.compute_softmax_gradient, 3, split_step=2
    ),
}
LINK_HEADS = ("newcomers", "arrivals")


def train_forecast(
    dataset: Dataset, horizon: float | None, missing: bool, run: Run, head_names: Sequence[str] = ()
) -> Arrays:
    """Train prediction heads. The result depends on `run.seed`, but not on `run.threads`.

    Args:
        horizon: Days to predict; None for a quarter of the dataset's span.
        missing: Predict links that are missing at random, instead of future visits.
        head_names: By default all heads or, with `missing`, those that link prediction uses.

    Returns:
        `horizon` in days (NaN if trained on random hold-outs), `daily` (check-ins per activity
        day), `period` (the horizon in activity days), `neighbourhoods` (for `FeatureExtractor`),
        each head's `MlpEnsemble.to_arrays` and, with a horizon, the `dispersion` of totals. No
        array is indexed by user or venue.
    """
    rng, n_checkins = np.random.default_rng(run.seed), len(dataset.checkins)
    span = float(np.ptp(dataset.seconds)) / SECONDS_PER_DAY if "times" in dataset.features else 0
    timed = span > 0 and not missing
    horizon = (horizon or span / 4) if timed else np.nan
    volume = forecast_volume(dataset, horizon) if timed else None
    days = horizon * volume.retention if volume else 1.0
    daily = volume.daily_checkins if volume else n_checkins / UNTIMED_SPAN_DAYS
    head_names = head_names or (LINK_HEADS if missing else list(PREDICTION_HEADS))
    heads = {name: PREDICTION_HEADS[name] for name in head_names}
    masks = make_time_masks(dataset) if timed else make_random_masks(dataset, rng, missing)
    # A single check-in or pair cannot be split, so nothing is held out.
    masks = masks or [np.ones(n_checkins, bool)]

    def generate_examples(index: int, rng: np.random.Generator) -> dict[str, Examples]:
        names = [name for name in heads if (len(masks) - 1 - index) % heads[name].split_step == 0]
        if not names:
            return {}
        generator = ExampleGenerator(dataset, masks[index], daily, timed, rng)
        return {name: heads[name].sample_examples(generator, days) for name in names}

    def train_member(name: str, rng: np.random.Generator) -> list[Floats]:
        return mlp.train_mlp(examples[name], heads[name].loss_gradient, heads[name].epochs, rng)

    threads = min(run.threads, max(1, MAX_CONCURRENT_CHECKINS // n_checkins))
    with limit_blas_threads():
        stage = replace(run.slice_progress(0, 0.6), threads=threads)
        splits = range(len(masks))
        parts = _map_in_threads(generate_examples, splits, rng, stage, "Replaying the history")
        examples, scalings = _join_and_scale(parts, list(heads), rng, threads)
        stage = run.slice_progress(0.6, 1)
        indices = range(max(head.member_count for head in heads.values()))
        names = [name for index in indices for name in heads if index < heads[name].member_count]
        # A member's seed depends on its position, and stored results predate the head "venues".
        names.sort(key=lambda name: name == "venues")
        members = _map_in_threads(train_member, names, rng, stage, "Learning")

    learned = {"horizon": np.array(horizon), "daily": np.array(daily), "period": np.array(days)}
    learned["neighbourhoods"] = np.array(timed)
    for name in heads:
        ensemble = [member for owner, member in zip(names, members, strict=True) if owner == name]
        layers = [np.stack(layer) for layer in zip(*ensemble, strict=True)]
        learned |= MlpEnsemble(scalings[name], layers).to_arrays(name)
    if volume and "returns" in heads:
        dispersion = fit_dispersion(*_compute_backtest_totals(learned, examples))
        learned["dispersion"] = add_volume_variance(dispersion, volume.log_variance)
    return learned


def _join_and_scale(
    parts: list[dict[str, Examples]], names: list[str], rng: np.random.Generator, threads: int
) -> tuple[dict[str, Examples], dict[str, Floats]]:
    """Return each head's scaled examples and its scaling. `parts` are emptied, to free memory."""
    row_counts = [sum(len(part[name].prior) for part in parts if name in part) for name in names]
    samples = [rng.permutation(count)[:MAX_SCALING_ROWS] for count in row_counts]

    def prepare_head(name: str, sample: Indices) -> tuple[Examples, Floats]:
        joined = Examples.concatenate([part.pop(name) for part in parts if name in part])
        scaling = mlp.fit_scaling(joined.features[sample])
        mlp.scale_features(joined.features, scaling, in_place=True)
        return joined, scaling

    with ThreadPoolExecutor(threads) as pool:
        examples, scalings = zip(*pool.map(prepare_head, names, samples), strict=True)
    return dict(zip(names, examples, strict=True)), dict(zip(names, scalings, strict=True))


def _compute_backtest_totals(
    learned: Arrays, examples: dict[str, Examples]
) -> tuple[Values, Values]:
    """Return the expected and actual visitors of each venue in each split's scaled `examples`."""
    arrivals, returns = examples["arrivals"], examples["returns"]
    with limit_blas_threads():
        log_counts = MlpEnsemble.from_arrays(learned, "arrivals")(arrivals.features, is_scaled=True)
        logits = MlpEnsemble.from_arrays(learned, "returns")(returns.features, is_scaled=True)
    expected = np.r_[np.exp(log_counts + arrivals.prior), expit(logits + returns.prior)]
    total = np.unique(np.r_[arrivals.total_keys, returns.total_keys], return_inverse=True)[1]
    return np.bincount(total, expected), np.bincount(total, np.r_[arrivals.target, returns.target])


def _map_in_threads[Item, Result](
    function: Callable[[Item, np.random.Generator], Result],
    items: Sequence[Item],
    rng: np.random.Generator,
    run: Run,
    message: str,
) -> list[Result]:
    """Apply `function` to each item with its own generator, spawned from `rng`.

    If `run.report` raises, the items that have not started are cancelled.
    """
    results: list[Result] = []
    run.report(0, message)
    pool = ThreadPoolExecutor(run.threads)
    try:
        for result in pool.map(function, items, rng.spawn(len(items))):
            results.append(result)
            run.report(len(results) / len(items), message)
    finally:
        pool.shutdown(cancel_futures=True)
    return results
