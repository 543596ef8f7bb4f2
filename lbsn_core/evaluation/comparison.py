"""The ranking comparison of "Finding Potential Propagators and Customers", for any methods."""

from typing import Any, Literal, Self, get_args

import numpy as np
from pydantic import Field

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import (
    MAX_DEPTH,
    SHORT_LIST_LENGTH,
    Backtest,
    RankingProtocol,
    RankingTrial,
    get_backtest,
    list_evaluation_tasks,
    validate_tasks,
)
from lbsn_core.evaluation.experiment import ExperimentSettings, MethodField, label_methods
from lbsn_core.evaluation.runner import TrialRunner
from lbsn_core.evaluation.task_lists import serialise_task
from lbsn_core.evaluation.trials import count_default_fits, find_refusal
from lbsn_core.evaluation.truth import EVALUATION_TASKS, EvaluationTask
from lbsn_core.methods.base import Method
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.methods.labels import LabelFormatter
from lbsn_core.methods.registry import list_methods
from lbsn_core.ranking.tasks import TASKS
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import Parameter

Rule = Literal["nearby", "nearby-nbi", "repeat"]
RULES: tuple[Rule, ...] = get_args(Rule)
_TIMINGS = ("fit_seconds", "rank_seconds")
_SINGLE_FILE_NOTE = (
    "Imported from one file, so its tests assume that its training is not random. If it is, "
    "import 3 fits under the same name."
)


class ComparisonSettings(ExperimentSettings):
    """Empty `tasks` selects every supported task. The floor methods are always included.

    Settings that earlier versions stored lack `rules` or `revision`, and keep their keys and their
    results. `rules` names the floors that version 1 lacked. Revision 1 has lists of 50, and its
    default tasks exclude "venues".
    """

    command = "evaluate"
    kind = "lbsn_core.evaluation.comparison:Comparison"

    methods: tuple[MethodField, ...] = Field(min_length=1)
    tasks: tuple[EvaluationTask, ...] = ()
    protocol: RankingProtocol = Field(default_factory=RankingProtocol)
    fits: int | None = Field(
        default=None,
        ge=1,
        le=20,
        title="Fits of each method",
        description="Each with its own seed. By default, 3 for methods with random training and 1 "
        "for the rest. With fewer than 3, no claim is made about the former.",
    )
    rules: tuple[Rule, ...] = Field(default=RULES, exclude_if=lambda rules: not rules)
    revision: Literal[1, 2] = Field(default=2, exclude_if=lambda revision: revision == 1)

    @classmethod
    def list_options(cls) -> list[Parameter]:
        return [option for option in super().list_options() if option.name != "revision"]

    @classmethod
    def parse_settings(cls, settings: Any) -> Self:
        if isinstance(settings, dict):
            settings = {"rules": (), "revision": 1, **settings}
        return super().parse_settings(settings)

    def describe_changes(self) -> str:
        note = "" if self.rules else "without the rules"
        return "; ".join(filter(None, [super().describe_changes(), note]))

    @property
    def title(self) -> str:
        return self.format_title(str)

    def format_title(self, format_label: LabelFormatter) -> str:
        return f"Comparing {join_names(list(map(format_label, label_methods(self.methods))))}"

    @property
    def labelled_methods(self) -> dict[str, Method]:
        omitted_names = {method.name for method in self.methods} | (set(RULES) - set(self.rules))
        floors = [cls for cls in list_methods().values() if cls.family == "floor"]
        added = [cls() for cls in floors if cls.name not in omitted_names]
        return label_methods([*self.methods, *added])

    @property
    def requested_tasks(self) -> tuple[EvaluationTask, ...]:
        return self.tasks or (TASKS if self.revision == 1 else EVALUATION_TASKS)

    def count_fits(self, method: Method) -> int:
        """Return the number of fits of `method`. An imported model has one for each file."""
        if isinstance(method, ImportedMethod):
            return len(method.contents)
        return self.fits or count_default_fits(method)

    def list_trials(self) -> list[RankingTrial]:
        tasks = tuple(task for task in EVALUATION_TASKS if task in self.requested_tasks)
        length = SHORT_LIST_LENGTH if self.revision == 1 else MAX_DEPTH
        return [
            RankingTrial(method, self.get_seed(fit), self.protocol, self.seed, tasks, False, length)
            for method in self.labelled_methods.values()
            for fit in range(self.count_fits(method))
        ]


def compute_comparison(
    settings: ComparisonSettings, dataset: Dataset, runner: TrialRunner
) -> Record:
    """Run the trials, and return the record that `ComparisonResult` reads.

    Raises `InputError` if a requested task has nothing relevant, or every one of `settings.methods`
    is refused.
    """
    backtest = get_backtest(dataset, settings.protocol, settings.seed, False)
    tasks = _list_scored_tasks(settings, backtest)
    outcomes = iter(runner.run_trials(dataset, settings.list_trials()))
    labelled = settings.labelled_methods
    fits = {
        label: [next(outcomes) for _ in range(settings.count_fits(method))]
        for label, method in labelled.items()
    }
    skipped = {label: reason for label in fits if (reason := find_refusal(fits[label]))}
    fits = {label: fits[label] for label in fits if label not in skipped}
    skipped = {
        label: reason  # A floor that was not selected is dropped silently if it lacks a feature.
        for label, reason in skipped.items()
        if (method := labelled[label]) in settings.methods
        or backtest.history.features.issuperset(method.needs)
    }
    if not label_methods(settings.methods).keys() & fits.keys():
        raise InputError(" ".join(dict.fromkeys(skipped.values())))

    methods = {label: _describe_fits(labelled[label], fits[label]) for label in fits}
    arrays: dict[str, Any] = {}
    for task in tasks:
        lists = np.array([fit.arrays[task] for label in fits for fit in fits[label]])
        arrays |= serialise_task(task, lists, backtest.get_truth(task))
    history = backtest.history
    venues = history.venues[["name", "category"]].assign(visitors=history.visitor_counts)
    users = history.users.index.to_frame(False).assign(venues=np.diff(history.visited.indptr))
    tables = {"venues": venues.iloc[backtest.venues], "users": users}
    if "venues" in tasks:
        tables["candidates"], arrays["target-users"] = venues, backtest.users
    about = {"split": backtest.describe(), "tasks": tasks, "methods": methods, "skipped": skipped}
    return Record(about | {"venue_count": history.n_venues}, tables, arrays)


def _describe_fits(method: Method, outcomes: list[Record]) -> dict[str, Any]:
    notes = outcomes[0].about.get("notes", [])
    if isinstance(method, ImportedMethod) and len(outcomes) == 1:
        notes = [*notes, _SINGLE_FILE_NOTE]
    return {
        # The median, because a process's first fit may include compilation.
        **{name: float(np.median([fit.about[name] for fit in outcomes])) for name in _TIMINGS},
        "floor": method.family == "floor",
        "fits": len(outcomes),
        "random_training": method.has_random_training(),
        "notes": notes,
    }


def _list_scored_tasks(settings: ComparisonSettings, backtest: Backtest) -> list[EvaluationTask]:
    validate_tasks(backtest.history, settings.tasks)
    supported = list_evaluation_tasks(backtest.history)
    requested = [task for task in dict.fromkeys(settings.requested_tasks) if task in supported]
    scored = [task for task in requested if backtest.get_truth(task).counts.any()]
    if scored and (scored == requested or not settings.tasks):
        return scored
    if missing := [task for task in requested if task not in (*scored, "venues")]:
        raise InputError(
            f"No drawn venue had any {join_names(missing)} after the cutoff, so there is nothing "
            "to score. Lower the training share, or draw more venues."
        )
    raise InputError(
        f"No user with {settings.protocol.min_past_venues} past venues went to a new one after the "
        "cutoff, so there is nothing to score. Ask for fewer past venues.",
        parameter="min_past_venues",
    )
