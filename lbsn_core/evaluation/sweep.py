"""A parameter search, scored on a validation period that precedes the test period."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import (
    DEFAULT_DEPTH,
    MAX_DEPTH,
    SHORT_LIST_LENGTH,
    RankingProtocol,
    RankingTrial,
    get_backtest,
    validate_tasks,
)
from lbsn_core.evaluation.experiment import ExperimentSettings, MethodField
from lbsn_core.evaluation.metrics import Metric
from lbsn_core.evaluation.runner import TrialRunner
from lbsn_core.evaluation.search_space import Axis
from lbsn_core.evaluation.statistics import SIGNIFICANCE_LEVEL, estimate_differences, estimate_mean
from lbsn_core.evaluation.sweep_result import find_top_trials
from lbsn_core.evaluation.trials import REFUSED, count_default_fits, find_refusal
from lbsn_core.evaluation.truth import EvaluationTask
from lbsn_core.methods.base import Method
from lbsn_core.methods.labels import LabelFormatter, format_method_label
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.record import Record

MAX_TRIALS = 500
MEASURED_COLUMNS = ("score", "margin", "fit_seconds")


class SweepSettings(ExperimentSettings):
    """`method` holds the starting values; `vary` maps each swept parameter to `Axis` text."""

    command = "sweep"
    kind = "lbsn_core.evaluation.sweep:Sweep"

    method: MethodField
    vary: dict[str, str] = Field(min_length=1)
    protocol: RankingProtocol = Field(default_factory=RankingProtocol)
    search: Literal["grid", "random"] = Field(
        default="grid", title="Search", description="Every combination, or some drawn at random."
    )
    tries: int = Field(
        default=20,
        ge=1,
        le=MAX_TRIALS,
        title="Random tries",
        description="Combinations drawn by a random search.",
    )
    task: EvaluationTask = Field(
        default="new-customers", title="Task", description="The task to do well at."
    )
    metric: Metric = Field(default="ndcg", title="Metric", description="What is maximised.")
    depth: int = Field(
        default=DEFAULT_DEPTH,
        ge=1,
        le=MAX_DEPTH,
        title="List length N",
        description="How many people or venues of each list are scored.",
    )

    @model_validator(mode="after")
    def _validate_candidates(self) -> Self:
        self.list_candidates()
        return self

    @property
    def title(self) -> str:
        return f"Sweeping {join_names(list(self.vary))} of {format_method_label(self.method)}"

    @property
    def parameter_titles(self) -> dict[str, str]:
        """The title of each swept parameter, by name."""
        titles = {parameter.name: parameter.label for parameter in self.method.parameters()}
        return {name: titles[name] for name in self.vary}

    def format_title(self, format_label: LabelFormatter) -> str:
        label = format_label(format_method_label(self.method))
        return f"Sweeping {label}: {join_names(list(self.parameter_titles.values()))}"

    def list_candidates(self) -> list[Method]:
        """Return the distinct parameter combinations to try, in an order that stored keys use.

        Raises `InputError` for an invalid value, or a grid larger than `MAX_TRIALS`.
        """
        # Sorted, so that the order of `vary` affects neither the random samples nor stored keys.
        names = sorted(self.vary)
        axes = [Axis.parse(type(self.method), name, self.vary[name]) for name in names]
        points: Iterable[Sequence[Any]]
        if self.search == "random":
            rng = np.random.default_rng([self.seed, 5])
            points = ([axis.sample_value(rng) for axis in axes] for _ in range(20 * self.tries))
            points = list(dict.fromkeys(map(tuple, points)))[: self.tries]
        elif (size := math.prod(len(axis.list_grid_values()) for axis in axes)) > MAX_TRIALS:
            raise InputError(
                f"That grid has {size:,} combinations, and the limit is {MAX_TRIALS}. "
                "Give fewer values, or search at random."
            )
        else:
            points = product(*(axis.list_grid_values() for axis in axes))
        cls, initial = type(self.method), dict(self.method)
        return [cls(**initial | dict(zip(names, point, strict=True))) for point in points]

    def list_trials(self) -> list[RankingTrial]:
        return [self.create_trial(method, validation=True) for method in self.list_candidates()]

    def list_expected_trials(self) -> list[RankingTrial]:
        return self.list_trials() + self.list_test_trials(self.method)

    def list_test_trials(self, best: Method) -> list[RankingTrial]:
        """Return the fits of `best`, then as many of the starting values, on the test period."""
        fit_indices = range(count_default_fits(best))
        methods = best, self.method
        return [self.create_trial(each, False, index) for each in methods for index in fit_indices]

    def create_trial(self, method: Method, validation: bool, fit_index: int = 0) -> RankingTrial:
        length = SHORT_LIST_LENGTH if self.depth <= SHORT_LIST_LENGTH else MAX_DEPTH
        seed, tasks = self.get_seed(fit_index), (self.task,)
        return RankingTrial(method, seed, self.protocol, self.seed, tasks, validation, length)

    def score_outcome(self, dataset: Dataset, trial: RankingTrial, outcome: Record) -> Floats:
        """Return the objective for each scored unit."""
        return trial.score_outcome(dataset, outcome, self.task, self.metric, self.depth)


def compute_sweep(settings: SweepSettings, dataset: Dataset, runner: TrialRunner) -> Record:
    """Run the trials, and return the record that `SweepResult` reads.

    Raises `InputError` if the validation period has nothing relevant, or every trial is refused.
    """
    validation = get_backtest(dataset, settings.protocol, settings.seed, True)
    validate_tasks(validation.history, [settings.task])
    if not validation.get_truth(settings.task).counts.any():
        raise InputError(f"The validation period has nothing to score for {settings.task}.")
    trials = settings.list_trials()
    search_fraction = len(trials) / len(settings.list_expected_trials())
    outcomes = runner.slice_progress(0, search_fraction).run_trials(dataset, trials)
    outcomes_by_key = {trial.key: outcome for trial, outcome in zip(trials, outcomes, strict=True)}
    table = tabulate_trials(settings, dataset, trials, outcomes_by_key)
    if table.empty:
        raise InputError(str(find_refusal(outcomes)))
    top_trials = find_top_trials(table)
    best = trials[top_trials.index[0]].method if len(top_trials) == 1 else None
    test_runner = runner.slice_progress(search_fraction, 1)
    refusals = (find_refusal([outcome]) for outcome in outcomes)
    about = {
        "best": best.describe() if best else None,
        "validation": validation.describe(),
        "test": _score_test_period(settings, dataset, test_runner, best) if best else None,
        "skipped": list(dict.fromkeys(filter(None, refusals))),
    }
    return Record(about, {"trials": table})


def _score_test_period(
    settings: SweepSettings, dataset: Dataset, runner: TrialRunner, best: Method
) -> dict[str, Any] | None:
    """Compare `best` with the starting values on the test period. Return None if unscorable."""
    backtest = get_backtest(dataset, settings.protocol, settings.seed, False)
    trials, fit_count = settings.list_test_trials(best), count_default_fits(best)
    outcomes = runner.run_trials(dataset, trials)
    if find_refusal(outcomes) or not backtest.get_truth(settings.task).counts.any():
        return None
    scores = [settings.score_outcome(dataset, *pair) for pair in zip(trials, outcomes, strict=True)]
    values = np.reshape(scores, (2, fit_count, -1))
    p = estimate_differences(values, np.array([0]), np.array([1]))[2].item()
    means = {"best": float(values[0].mean()), "start": float(values[1].mean())}
    test = {"p": p, "significant": p < SIGNIFICANCE_LEVEL, "fits": fit_count}
    return backtest.describe() | means | test


def tabulate_trials(
    settings: SweepSettings,
    dataset: Dataset,
    trials: Sequence[RankingTrial],
    outcomes: Mapping[str, Record],
) -> pd.DataFrame:
    """Return `SweepResult.trials` for the `trials` whose key is in `outcomes`, unless refused."""
    rows = {}
    for index, trial in enumerate(trials):
        outcome = outcomes.get(trial.key)
        if outcome and REFUSED not in outcome.about:
            score = estimate_mean(settings.score_outcome(dataset, trial, outcome)[None])
            rows[index] = [getattr(trial.method, name) for name in settings.vary]
            rows[index] += [score.mean, score.margin, outcome.about["fit_seconds"]]
    return pd.DataFrame(list(rows.values()), list(rows), [*settings.vary, *MEASURED_COLUMNS])
