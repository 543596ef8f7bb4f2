"""The task, metrics and list length that the Compare rankings page shows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from lbsn_core.evaluation.backtest import DEFAULT_DEPTH
from lbsn_core.evaluation.comparison_report import build_comparison_report
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.metrics import METRIC_SETS, METRIC_TITLES, Definitions, Metric
from lbsn_core.evaluation.reports import Report
from lbsn_core.evaluation.task_lists import TaskLists
from lbsn_core.evaluation.truth import EvaluationTask
from lbsn_core.methods.labels import format_label_title
from lbsn_core.services.runs import StoredRun
from lbsn_ui.components.experiments import TASK_TITLES
from lbsn_ui.shell.context import Page

_CHARACTER_PIXELS = 7
_METRIC_SET_TITLES = {"standard": "Standard", "extended": "More", "paper": "As in the paper"}


@dataclass(frozen=True)
class ComparisonView:
    """One task, depth and metric set of the `result` of `run`."""

    page: Page
    run: StoredRun
    result: ComparisonResult
    task: EvaluationTask
    depth: int
    definitions: Definitions

    def get_cached[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached by `name` and the fields of this view."""
        key = self.run.key, self.run.ended, self.task, self.depth, self.definitions
        return self.page.get_cached(("comparison", name, *key), compute)

    @property
    def lists(self) -> TaskLists:
        return self.result.get_lists(self.task)

    @property
    def report(self) -> Report:
        arguments = self.result, self.task, self.depth, self.definitions, format_label_title
        return self.get_cached("report", lambda: build_comparison_report(*arguments))

    @property
    def metric(self) -> Metric:
        """The metric that orders the methods: the last of the metric set."""
        return METRIC_SETS[self.definitions][-1]

    @property
    def score_title(self) -> str:
        return f"{METRIC_TITLES[self.metric]}@{self.depth}"

    @cached_property
    def titles(self) -> dict[str, str]:
        """The title of each method by its label, in descending order of mean `metric`."""
        means = self.result.values(self.task, self.metric, self.depth).mean(axis=(1, 2))
        labels = [self.result.methods[index] for index in (-means).argsort(kind="stable")]
        return {label: format_label_title(label) for label in labels}

    @property
    def method_column(self) -> Any:
        """The configuration of a table's index of methods, wide enough for their parameters."""
        width = 24 + _CHARACTER_PIXELS * max(map(len, self.titles.values()))
        return st.column_config.TextColumn("Method", width=width, pinned=False)


def pick_view(page: Page, run: StoredRun, result: ComparisonResult) -> ComparisonView:
    """Show the controls of the view, whose values are stored in the URL, and return it."""
    with st.container(horizontal=True, gap="small"):
        task = st.segmented_control(
            "Task",
            result.tasks,
            default=result.tasks[0],
            required=True,
            format_func=TASK_TITLES.__getitem__,
            help="Four tasks list people for a venue: the paper's targeted customer discovery "
            "(TCD) and propagator discovery (TPD). The other lists new venues for a user.",
            size="large",
            wrap=True,
            key="task",
            bind="query-params",
        )
        definitions = st.segmented_control(
            "Metrics",
            sorted(METRIC_SETS, key=list(_METRIC_SET_TITLES).index),
            default="standard",
            required=True,
            format_func=_METRIC_SET_TITLES.__getitem__,
            help="**Standard**: precision, recall and NDCG.\n\n**More**: hit rate, MRR, MAP and "
            "novelty.\n\n**As in the paper**: overlap with the true top N (precision) or top 200 "
            "(recall), and NDCG with a gain of N + 1 − true rank.",
            size="large",
            key="metrics",
            bind="query-params",
        )
        depth = st.selectbox(
            "List length",
            range(1, result.max_depth + 1),
            DEFAULT_DEPTH - 1,
            help="How many people or venues of each list are scored.",
            width=115,
            key="depth",
            bind="query-params",
        )
    return ComparisonView(page, run, result, task, depth, definitions)
