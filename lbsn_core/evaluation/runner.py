"""Runs trials in parallel, skipping those whose outcome is cached."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, Self

import psutil

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.trials import REFUSED, Trial
from lbsn_core.execution.executors import create_executor, list_custom_modules
from lbsn_core.methods.base import Method
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

# Worker processes are started only if they can save this many seconds.
_MIN_PARALLEL_SECONDS = 3


class TrialCache(Protocol):
    """Outcomes of trials on one dataset."""

    def load_outcomes(self, trials: Sequence[Trial]) -> dict[str, Record]:
        """Return the cached outcomes among `trials`, by key."""

    def save_outcome(self, trial: Trial, outcome: Record) -> None: ...


@dataclass(frozen=True)
class TrialRunner:
    """Runs trials on `run.threads` local processes, or on the Dask `scheduler`."""

    run: Run = field(default_factory=Run)
    cache: TrialCache | None = None
    scheduler: str | None = None

    def slice_progress(self, start: float, end: float) -> Self:
        return replace(self, run=self.run.slice_progress(start, end))

    def run_trials(self, dataset: Dataset, trials: Sequence[Trial]) -> list[Record]:
        """Return an outcome for each trial. A refused method does not stop the others."""
        outcomes = self.cache.load_outcomes(trials) if self.cache else {}
        pending = {trial.key: trial for trial in trials if trial.key not in outcomes}
        outcomes.update(self._execute_trials(dataset, list(pending.values())))
        return [outcomes[trial.key] for trial in trials]

    def _execute_trials(
        self, dataset: Dataset, trials: list[Trial]
    ) -> Iterator[tuple[str, Record]]:
        costs = {trial: trial.estimate_cost(dataset) for trial in trials}
        # The longest training goes first, so that no core is idle at the end.
        trials = sorted(trials, key=lambda trial: -costs[trial].seconds * trial.method.trains())
        total_seconds, done_seconds = sum(cost.seconds for cost in costs.values()), 0.0
        worker_count = _count_workers(list(costs.values()), self.run.threads)
        executor = create_executor(self.scheduler, worker_count, _list_custom_modules(trials))
        work = [partial(_run_trial, trial) for trial in trials]
        self.run.report(0, f"Fitted 0 of {len(trials)}")
        with closing(executor.run(dataset, work)) as finished:
            for count, (index, outcome) in enumerate(finished, 1):
                trial = trials[index]
                if self.cache and REFUSED not in outcome.about:
                    self.cache.save_outcome(trial, outcome)
                done_seconds += costs[trial].seconds
                fraction = min(done_seconds / total_seconds, 1)
                self.run.report(fraction, f"Fitted {count} of {len(trials)}")
                yield trial.key, outcome


def _count_workers(costs: Sequence[Cost], core_count: int) -> int:
    seconds = sorted(cost.seconds for cost in costs)
    if sum(seconds[:-1]) < _MIN_PARALLEL_SECONDS:
        return 1
    max_workers_in_memory = psutil.virtual_memory().available // max(cost.memory for cost in costs)
    return int(max(1, min(core_count, max_workers_in_memory)))


def _list_custom_modules(trials: Sequence[Trial]) -> list[str]:
    classes = (cls for trial in trials for cls in type(trial.method).__mro__)
    return list_custom_modules(cls for cls in classes if issubclass(cls, Method))


def _run_trial(trial: Trial, dataset: Dataset) -> Record:
    try:
        return trial.compute_outcome(dataset)
    except InputError as error:
        return Record({REFUSED: error.message})
    except MemoryError:
        return Record({REFUSED: f"The method {trial.method.name} ran out of memory."})
