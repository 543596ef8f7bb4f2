"""The ranking protocol: fit before a cutoff, make lists for sampled units, and score after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.held_out import HELD_OUT
from lbsn_core.evaluation.metrics import Metric, pad_lists, score_lists
from lbsn_core.evaluation.splits import SplitRule
from lbsn_core.evaluation.trials import Trial, get_cpu_seconds
from lbsn_core.evaluation.truth import (
    EVALUATION_TASKS,
    MIN_VISITORS,
    EvaluationTask,
    Truth,
    build_ground_truth,
    build_new_venue_truth,
)
from lbsn_core.methods.base import Model
from lbsn_core.methods.imported import describe_missing_pairs
from lbsn_core.ranking.tasks import (
    TASKS,
    Followers,
    generate_rankings,
    list_supported_tasks,
    validate_request,
)
from lbsn_core.ranking.venues import generate_recommendations
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

DEFAULT_DEPTH = 10
MAX_DEPTH = 100
# The length of the lists in trials whose key does not state one.
SHORT_LIST_LENGTH = 50
_TARGET_USERS = 1000
_MIN_PAST_VENUES = 5


class RankingProtocol(SplitRule):
    """The split of a backtest, and its samples of venues and users."""

    targets: int = Field(
        default=200,
        ge=1,
        le=100_000,
        title="Venues in a draw",
        description="Target venues drawn at random each time.",
    )
    draws: int = Field(
        default=50,
        ge=1,
        le=1000,
        title="Draws",
        description="How often venues are drawn. One that is drawn again still counts once.",
    )
    min_visitors: int = Field(
        default=MIN_VISITORS,
        ge=0,
        le=100_000,
        title="Fewest past visitors",
        description="Only venues with this many visitors before the cutoff are drawn. "
        "0 adds venues with no history.",
    )
    followers: Followers = Field(
        default="new",
        title="Followers counted",
        description="Those who have not been yet, or all, as the paper's formula does.",
    )
    # These two are not serialised at their defaults, so that older stored keys stay valid.
    target_users: int = Field(
        default=_TARGET_USERS,
        ge=1,
        le=100_000,
        exclude_if=lambda count: count == _TARGET_USERS,
        title="Users drawn",
        description="The most users, drawn at random, for whom new venues are listed.",
    )
    min_past_venues: int = Field(
        default=_MIN_PAST_VENUES,
        ge=1,
        le=100_000,
        exclude_if=lambda count: count == _MIN_PAST_VENUES,
        title="Fewest past venues",
        description="Only users with this many venues before the cutoff, and a new one after it, "
        "are drawn.",
    )


class Backtest:
    """One split, with its sampled target `venues` and `users` as indices into `history`.

    If `validation` is true, the training period is split again and the test period is unused.
    Raises `InputError` if no venue has `protocol.min_visitors` visitors before the cutoff.
    """

    def __init__(
        self, dataset: Dataset, protocol: RankingProtocol, seed: int, validation: bool
    ) -> None:
        self.split = protocol.split_dataset(
            dataset, validation, keep_new_venues=protocol.min_visitors == 0
        )
        self.history, self.protocol, self.seed = self.split.history, protocol, seed
        self.venues = sample_venues(self.history, protocol, seed)
        self.is_supplied = HELD_OUT in dataset.checkins and not validation
        self._truths: dict[EvaluationTask, Truth] = {}

    @cached_property
    def users(self) -> Indices:
        """At most `protocol.target_users` of the users with enough past venues and a new one."""
        is_active = np.diff(self.history.visited.indptr) >= self.protocol.min_past_venues
        pool = np.flatnonzero(is_active & (self._new_venue_truth.counts > 0))
        shuffled = np.random.default_rng([self.seed, 7]).permutation(pool)
        return np.sort(shuffled[: self.protocol.target_users])

    @cached_property
    def _new_venue_truth(self) -> Truth:
        return build_new_venue_truth(self.split, self.seed)

    def get_truth(self, task: EvaluationTask) -> Truth:
        """Return the cached truth of `task`, with a row for each of `venues`, or of `users`."""
        if task not in self._truths:
            self._truths[task] = (
                self._new_venue_truth.select_rows(self.users)
                if task == "venues"
                else build_ground_truth(self.split, task, self.venues, self.seed)
            )
        return self._truths[task]

    def describe(self) -> dict[str, Any]:
        """Return the cutoff, in Unix seconds, the sizes of the split, and its notes."""
        return {
            "cutoff": self.split.cutoff,
            "days": self.split.days,
            "users": self.history.n_users,
            "checkins": len(self.history.checkins),
            "venues": len(self.venues),
            "ties_inferred": self.history.ties_inferred,
            "is_supplied": self.is_supplied,
            "notes": list(self.split.notes),
        }


# A worker's consecutive trials nearly always share one split.
get_backtest = lru_cache(maxsize=1)(Backtest)


def sample_venues(history: Dataset, protocol: RankingProtocol, seed: int) -> Indices:
    """Return the union of `protocol.draws` samples of `protocol.targets` eligible venues."""
    pool = np.flatnonzero(history.visitor_counts >= protocol.min_visitors)
    if not len(pool):
        raise InputError(
            f"No venue has {protocol.min_visitors} visitors before the cutoff. "
            "Ask for fewer past visitors, or use more data."
        )
    rng, size = np.random.default_rng([seed, 4]), min(protocol.targets, len(pool))
    is_sampled = np.zeros(len(pool), bool)
    for _ in range(protocol.draws):
        is_sampled[rng.choice(len(pool), size, replace=False)] = True
    return pool[is_sampled]


def list_evaluation_tasks(dataset: Dataset) -> tuple[EvaluationTask, ...]:
    """Return the tasks that can be scored on `dataset`."""
    return (*list_supported_tasks(dataset), "venues")


def validate_tasks(dataset: Dataset, tasks: Sequence[EvaluationTask]) -> None:
    """Raise `InputError` if `dataset` lacks a feature that one of `tasks` needs."""
    validate_request(dataset, [task for task in tasks if task != "venues"], 1)


def estimate_ranking_seconds(dataset: Dataset, ranking_count: int, user_count: int) -> float:
    """Estimate the time to turn scores into `ranking_count` lists of users, and users' lists."""
    seconds = 0.01 + 2e-7 * dataset.visited.nnz + ranking_count * (1.5e-5 + 8e-9 * dataset.n_users)
    return seconds + user_count * (2e-5 + 1e-8 * dataset.n_venues)


def check_depth(depth: object, max_depth: int = MAX_DEPTH) -> None:
    """Raise `InputError` unless `depth` is an integer from 1 to `max_depth`."""
    if not isinstance(depth, int | np.integer) or not 1 <= depth <= max_depth:
        raise InputError(
            f"depth must be an integer from 1 to {max_depth}, not {depth!r}.", parameter="depth"
        )


@dataclass(frozen=True)
class RankingTrial(Trial):
    """One method in one backtest. `draw_seed` seeds the samples and the ground truth.

    The outcome's `arrays[task]` holds the ranked lists, units × `list_length`.
    """

    kind = "RankingTrial"

    protocol: RankingProtocol
    draw_seed: int
    tasks: tuple[EvaluationTask, ...]
    validation: bool = False
    list_length: int = SHORT_LIST_LENGTH

    @property
    def ranked_tasks(self) -> tuple[EvaluationTask, ...]:
        """A trained model ranks users for all tasks or none, so that another needs no new fit."""
        if not self.method.trains() or self.tasks == ("venues",):
            return self.tasks
        return EVALUATION_TASKS if "venues" in self.tasks else TASKS

    def describe_conditions(self) -> Any:
        tasks = () if self.method.trains() and self.ranked_tasks == TASKS else self.ranked_tasks
        conditions = self.protocol.model_dump(), self.draw_seed, tasks, self.validation
        is_short = self.list_length == SHORT_LIST_LENGTH
        return conditions if is_short else (*conditions, self.list_length)

    def estimate_scoring_seconds(self, dataset: Dataset) -> float:
        protocol, venue_count, user_count = self.protocol, 0, 0
        if task_count := len(set(self.ranked_tasks) & set(list_supported_tasks(dataset))):
            pool_size = int((dataset.visitor_counts >= protocol.min_visitors).sum())
            venue_count = min(pool_size, protocol.targets * protocol.draws)
        if "venues" in self.ranked_tasks:
            pool_size = int((np.diff(dataset.visited.indptr) >= protocol.min_past_venues).sum())
            user_count = min(pool_size, protocol.target_users)
        seconds = estimate_ranking_seconds(dataset, task_count * venue_count, user_count)
        return seconds + self.method.estimate_scoring_seconds(dataset, venue_count, user_count)

    def get_backtest(self, dataset: Dataset) -> Backtest:
        return get_backtest(dataset, self.protocol, self.draw_seed, self.validation)

    def compute_outcome(self, dataset: Dataset) -> Record:
        backtest = self.get_backtest(dataset)
        overrides = {"horizon": backtest.split.days} if backtest.split.days else {}
        model, fit_seconds = self.fit_model(backtest.history, **overrides)
        start = get_cpu_seconds()
        lists = self._compute_lists(model, backtest)
        seconds = {"fit_seconds": fit_seconds, "rank_seconds": get_cpu_seconds() - start}
        return Record({**seconds, "notes": describe_missing_pairs(model)}, arrays=lists)

    def score_outcome(
        self, dataset: Dataset, outcome: Record, task: EvaluationTask, metric: Metric, depth: int
    ) -> Floats:
        """Return `metric` at `depth` for each unit of `outcome` that has a relevant item."""
        truth = self.get_backtest(dataset).get_truth(task)
        return score_lists(outcome.arrays[task], truth, metric, depth)

    def _compute_lists(self, model: Model, backtest: Backtest) -> dict[str, Indices]:
        run, top = Run(self.seed, threads=1), self.list_length
        rows: dict[str, list[Indices]] = {}
        supported = list_supported_tasks(backtest.history)
        if tasks := [task for task in supported if task in self.ranked_tasks]:
            followers = self.protocol.followers
            for ranking in generate_rankings(model, tasks, backtest.venues, top, followers, run):
                rows.setdefault(ranking.task, []).append(ranking.users)
        if "venues" in self.ranked_tasks:
            recommendations = generate_recommendations(model, backtest.users, top, run)
            rows["venues"] = [recommendation.venues for recommendation in recommendations]
        return {task: pad_lists(rankings, top) for task, rankings in rows.items()}
