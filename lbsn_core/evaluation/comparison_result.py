"""Tables and significance tests computed from the record of a ranking comparison."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd

from lbsn_core.evaluation.backtest import DEFAULT_DEPTH
from lbsn_core.evaluation.comparison_report import (
    build_comparison_report,
    format_protocol,
    format_verdict,
)
from lbsn_core.evaluation.comparison_upgrade import describe_methods
from lbsn_core.evaluation.metrics import (
    METRIC_SETS,
    METRIC_TITLES,
    METRICS,
    Definitions,
    Metric,
    ReportedMetric,
)
from lbsn_core.evaluation.reports import Report, ReportedResult
from lbsn_core.evaluation.slices import Grouping
from lbsn_core.evaluation.statistics import (
    MIN_FITS_TO_TEST,
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    estimate_differences,
    estimate_means,
)
from lbsn_core.evaluation.task_lists import TaskLists
from lbsn_core.evaluation.truth import EvaluationTask, Truth
from lbsn_core.methods.labels import LabelFormatter
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import check_choice
from lbsn_core.utils.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL_COLUMNS = ("mean", "low", "high")
_CURVE_DEPTHS = (1, *range(5, 50, 5), *range(50, 101, 10))


class ComparisonResult(ReportedResult):
    """A finished comparison. A *unit* is a venue or, for the task "venues", a user.

    Members raise `InputError` for a task that was not run, or an unknown metric, depth or grouping.

    Attributes:
        depth, definitions: The defaults of the parameters with those names.
        methods: The labels of the methods that ran, which state their non-default parameters.
        skipped: The reason why each other method did not run, by label.
        notes: Sentences on some methods, such as a count of missing scores, by label.
        fits: The `fits`, `fit_seconds` and `rank_seconds` of each method.
        untested: The methods with random training and too few fits for a significance test.
    """

    def __init__(
        self, record: Record, depth: int = DEFAULT_DEPTH, definitions: Definitions = "standard"
    ) -> None:
        self.record, self.depth, self.definitions = record, depth, definitions
        methods = describe_methods(record)
        self.tasks: list[EvaluationTask] = record.about["tasks"]
        self.methods: list[str] = list(methods)
        self.floors = [label for label, about in methods.items() if about["floor"]]
        self.skipped: dict[str, str] = record.about["skipped"]
        self.notes = {
            label: " ".join(one["notes"]) for label, one in methods.items() if one["notes"]
        }
        self.fits = pd.DataFrame(methods.values(), methods)[["fit_seconds", "rank_seconds", "fits"]]
        self.untested = [
            label
            for label, about in methods.items()
            if about["random_training"] and about["fits"] < MIN_FITS_TO_TEST
        ]
        self.venues = record.tables["venues"]
        self.users = pd.Index(record.tables["users"]["user"])
        self.max_depth: int = record.arrays[self.tasks[0]].shape[-1]
        self.depths = [depth for depth in _CURVE_DEPTHS if depth <= self.max_depth]
        self._fit_counts = self.fits["fits"].to_numpy()
        self._task_lists: dict[EvaluationTask, TaskLists] = {}

    @property
    def protocol(self) -> str:
        """The experimental conditions, as a table caption."""
        return format_protocol(self, self.tasks)

    def build_reports(self, format_label: LabelFormatter = str) -> list[Report]:
        return [
            build_comparison_report(self, task, self.depth, self.definitions, format_label)
            for task in self.tasks
        ]

    def plot(
        self, task: EvaluationTask | None = None, definitions: Definitions | None = None
    ) -> Figure:
        """Return a figure of each metric against the list length, by default for the first task."""
        from lbsn_core.evaluation.figures import plot_comparison

        return plot_comparison(self, task, definitions)

    def get_lists(self, task: EvaluationTask) -> TaskLists:
        check_choice("task", task, self.tasks)
        if task not in self._task_lists:
            self._task_lists[task] = TaskLists(self.record, task, self.methods, self._fit_counts)
        return self._task_lists[task]

    def truth(self, task: EvaluationTask) -> Truth:
        """Return the ground truth of `task`, with a row for each drawn unit."""
        return self.get_lists(task).truth

    def scored(self, task: EvaluationTask) -> pd.DataFrame:
        """Return the scored units: those whose count of `relevant` items is positive."""
        return self.get_lists(task).scored

    def values(
        self, task: EvaluationTask, metric: ReportedMetric, depth: int | None = None
    ) -> Floats:
        """Return `metric` as methods × fits × scored units.

        A method with fewer fits than others is padded with its mean over fits.
        """
        check_choice("metric", metric, METRIC_TITLES)
        return self.get_lists(task).compute_values(metric, self._get_depth(depth))

    def curves(self, task: EvaluationTask, metrics: Sequence[Metric] = METRICS) -> pd.DataFrame:
        """Return `mean`, `low` and `high` (95% interval) by `method`, `metric` and `depth`."""
        parts = [
            self._estimate_means(self.values(task, metric, depth), metric=metric, depth=depth)
            for metric, depth in product(metrics, self.depths)
        ]
        return pd.concat(parts, ignore_index=True)

    def differences(
        self, task: EvaluationTask, depth: int | None = None, definitions: Definitions | None = None
    ) -> pd.DataFrame:
        """Return a paired test for each `metric` and pair of methods.

        `gap` is the mean of `method` − `other`, `margin` the half-width of its 95% interval, and
        `p` is Holm-adjusted over all rows. The last two are NaN if either method is `untested`.
        """
        metrics, labels = self._get_metrics(definitions), np.array(self.methods)
        pairs, tests = self._test_pairs([self.values(task, metric, depth) for metric in metrics])
        columns = {"metric": np.repeat(metrics, pairs.shape[-1])}
        columns |= {"method": labels[pairs[0]].ravel(), "other": labels[pairs[1]].ravel()}
        return pd.DataFrame(
            columns | dict(zip(("gap", "margin", "p"), tests.reshape(3, -1), strict=True))
        )

    def table(
        self, task: EvaluationTask, depth: int | None = None, definitions: Definitions | None = None
    ) -> pd.DataFrame:
        """Return a row for each `method` and `metric`, best method first.

        `p` is from the test against the best method, and `standing` is "best", "close" (no
        significant difference), "worse" or "untested". The set "extended" ends with novelty.
        """
        metrics: list[ReportedMetric] = [*self._get_metrics(definitions)]
        values = [self.values(task, metric, depth) for metric in metrics]
        pairs, (_, _, p_values) = self._test_pairs(values)
        method_count, order = len(self.methods), _order_methods(values[-1])
        if (definitions or self.definitions) == "extended" and self.get_lists(task).has_activity:
            metrics.append("novelty")
            values.append(self.values(task, "novelty", depth))
        p = np.full((len(metrics), method_count), np.nan)
        is_best = np.zeros(p.shape, bool)
        for row, (first, second) in enumerate(zip(*pairs, strict=True)):
            # The pairs of the best method come first.
            is_best[row, first[0]] = True
            p[row, second[: method_count - 1]] = p_values[row, : method_count - 1]
        conditions = [is_best, np.isnan(p), p < SIGNIFICANCE_LEVEL]
        bounds = np.stack(list(map(self._compute_intervals, values, metrics, strict=True)), axis=1)
        columns = {
            "method": self.methods,
            "metric": np.array(metrics)[:, None],
            **dict(zip(_INTERVAL_COLUMNS, bounds, strict=True)),
            "p": p,
            "standing": np.select(conditions, ["best", "untested", "worse"], "close"),
            **{name: column.to_numpy() for name, column in self.fits.items()},
        }
        return pd.DataFrame(
            {
                name: np.broadcast_to(cells, p.shape).T[order].ravel()
                for name, cells in columns.items()
            }
        )

    def verdict(
        self, task: EvaluationTask, depth: int | None = None, definitions: Definitions | None = None
    ) -> str:
        """Return a sentence that names the best method and says whether its lead is significant."""
        table, metrics = self.table(task, depth, definitions), self._get_metrics(definitions)
        return format_verdict(self, task, table, metrics[-1], self._get_depth(depth), str)

    def breakdown(
        self, task: EvaluationTask, metric: Metric, depth: int, by: Grouping
    ) -> pd.DataFrame:
        """Return `mean`, `low`, `high` and the count of `venues` or `users`, by method and `group`.

        "popularity" and "category" group venues, and "activity" groups users. Where these are the
        listed items rather than the units, only the group's items count as relevant.
        """
        check_choice("by", by, get_args(Grouping))
        check_choice("metric", metric, METRICS)
        lists = self.get_lists(task)
        count_name = f"{lists.unit}s"
        parts = [
            self._estimate_means(values, group=group, **{count_name: values.shape[-1]})
            for group, values in lists.generate_slices(metric, depth, by)
        ]
        empty = pd.DataFrame(columns=["method", "group", count_name, "mean", "low", "high"])
        return pd.concat(parts or [empty], ignore_index=True)

    def coverage(self, task: EvaluationTask, depth: int | None = None) -> pd.DataFrame:
        """Return the diversity of each method's lists, from its first fit.

        `users_named`, or `venues_named`, counts the items in any list, and `share_named` is their
        share of all items. `most_listed` is the largest share of the lists that one item is in,
        and `overlap` the mean share of a list that is also in another unit's.
        """
        return self.get_lists(task).measure_coverage(self._get_depth(depth))

    def venue_lists(self, task: EvaluationTask, venue: str, depth: int) -> pd.DataFrame:
        """Return `method`, `rank`, `user` and true `relevance`, from each method's first fit.

        For the task "venues", `venue` is a user's id and the table has `venue` in place of `user`.
        Raises `InputError` if the id was not sampled.
        """
        return self.get_lists(task).tabulate_lists(venue, depth)

    def missed(self, task: EvaluationTask, venue: str, depth: int) -> pd.DataFrame:
        """Return the relevant items that `venue_lists` lacks, in their true order."""
        return self.get_lists(task).tabulate_missed(venue, depth)

    def overlap(self, task: EvaluationTask, venue: str, depth: int) -> pd.DataFrame:
        """Return the number of items that two of `venue_lists` share, as methods × methods."""
        lists = self.venue_lists(task, venue, depth)
        listed = pd.crosstab(lists["method"], lists[self.get_lists(task).item])
        listed = listed.reindex(self.methods, fill_value=0)
        return listed @ listed.T

    def _get_depth(self, depth: int | None) -> int:
        return self.depth if depth is None else depth

    def _get_metrics(self, definitions: Definitions | None) -> tuple[Metric, ...]:
        check_choice("definitions", definitions := definitions or self.definitions, METRIC_SETS)
        return METRIC_SETS[definitions]

    def _test_pairs(self, values: Sequence[Floats]) -> tuple[Indices, Floats]:
        """Return the better and worse method of each pair, and its gap, margin and adjusted p.

        `values` has an array for each metric. The shapes are 2 and 3 × metrics × pairs.
        """
        positions = np.array(np.triu_indices(len(self.methods), 1))
        pairs = [_order_methods(array)[positions] for array in values]
        tests = np.stack(
            [
                estimate_differences(array, first, second, self._fit_counts)
                for array, (first, second) in zip(values, pairs, strict=True)
            ],
            axis=1,
        )
        is_untested = np.isin(self.methods, self.untested)[np.array(pairs)].any(axis=1)
        tests[1:, is_untested] = np.nan
        tests[2, ~is_untested] = adjust_holm(tests[2, ~is_untested])
        return np.stack(pairs, axis=1), tests

    def _compute_intervals(self, values: Floats, metric: object = None) -> Floats:
        """Return the `_INTERVAL_COLUMNS` of each method, as 3 × methods."""
        means, margins, _ = estimate_means(values, self._fit_counts)
        upper_bound = np.inf if metric == "novelty" else 1
        return np.array([means, *np.clip([means - margins, means + margins], 0, upper_bound)])

    def _estimate_means(self, values: Floats, **labels: object) -> pd.DataFrame:
        intervals = zip(_INTERVAL_COLUMNS, self._compute_intervals(values), strict=True)
        return pd.DataFrame({"method": self.methods, **labels, **dict(intervals)})


def _order_methods(values: Floats) -> Indices:
    return np.argsort(-values.mean(axis=(1, 2)), kind="stable")
