"""A trial is one method fitted once and scored."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.statistics import MIN_FITS_TO_TEST
from lbsn_core.methods.base import Method, Model
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import compute_key

# The key in an outcome's `about` of the reason why the method could not run.
REFUSED = "refused"
# Covers a worker's dataset, its training split, and their sparse matrices.
_BYTES_PER_CHECKIN = 250


@dataclass(frozen=True)
class Trial(ABC):
    kind: ClassVar[str]  # Part of stored keys, so it must never change.

    method: Method
    seed: int

    @abstractmethod
    def describe_conditions(self) -> Any:
        """Return the other inputs that determine the outcome, as a JSON-serialisable value."""

    @abstractmethod
    def compute_outcome(self, dataset: Dataset) -> Record: ...

    @abstractmethod
    def estimate_scoring_seconds(self, dataset: Dataset) -> float:
        """Return the estimated seconds of scoring the fitted model."""

    def estimate_cost(self, dataset: Dataset) -> Cost:
        """Return the estimated time and memory of fitting and scoring."""
        try:
            self.method.check(dataset)
        except InputError:  # It will be skipped, unless the check passes on the training split.
            fit_cost = Cost()
        else:
            fit_cost = self.method.cost(dataset)
        data_bytes = _BYTES_PER_CHECKIN * len(dataset.checkins)
        seconds = fit_cost.seconds + self.estimate_scoring_seconds(dataset)
        return Cost(seconds, fit_cost.memory + data_bytes)

    @property
    def method_revision(self) -> int:
        return self.method.revision

    @property
    def key(self) -> str:
        method = self.method.describe(), self.method_revision
        return compute_key([self.kind, method, self.seed, self.describe_conditions()])

    def fit_model(self, dataset: Dataset, **overrides: Any) -> tuple[Model, float]:
        """Return the model and the CPU seconds that fitting took, on one thread.

        `overrides` replace the parameters that the method has and that are at their defaults.
        """
        cls = type(self.method)
        values = {name: value for name, value in overrides.items() if name in cls.model_fields}
        method = self.method  # Kept if possible: an instance may have private state.
        if values:
            method = cls(**values | method.model_dump(exclude_defaults=True))
        # Computes the shared cached properties, so that they do not count as the first fit's time.
        _ = dataset.visitor_counts, dataset.followers, dataset.features
        start = get_cpu_seconds()
        return method.fit(dataset, Run(self.seed, threads=1)), get_cpu_seconds() - start


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and its finished children, such as gensim's trainer.

    Unlike wall time, it does not depend on how many other fits run side by side.
    """
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def count_default_fits(method: Method) -> int:
    """Return the fewest fits from which a difference in the score of `method` can be tested."""
    return MIN_FITS_TO_TEST if method.has_random_training() else 1


def find_refusal(outcomes: Sequence[Record]) -> str | None:
    """Return why one of these trials could not run, or None if all ran."""
    return next((outcome.about[REFUSED] for outcome in outcomes if REFUSED in outcome.about), None)


def sum_costs(costs: Sequence[Cost]) -> Cost:
    """Return the total time and the largest memory of trials that can run in parallel."""
    seconds = [cost.seconds for cost in costs]
    memory = max((cost.memory for cost in costs), default=0)
    return Cost(sum(seconds), memory, parallel=2 * max(seconds, default=0) <= sum(seconds))
