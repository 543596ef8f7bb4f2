"""The lists that every fit of a comparison made for one task, with their ground truth."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.evaluation.backtest import check_depth
from lbsn_core.evaluation.metrics import (
    PADDING,
    Hits,
    Metric,
    ReportedMetric,
    compute_novelty,
    gather_values,
    score_lists,
)
from lbsn_core.evaluation.slices import Grouping, assign_groups
from lbsn_core.evaluation.truth import EvaluationTask, Truth
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record


def serialise_task(task: EvaluationTask, lists: Indices, truth: Truth) -> Arrays:
    """Return `lists` in their smallest type, and `truth` as rows of unit, item, gain and rank."""
    ranks = truth.ranks.tocoo()
    gains = truth.gains[ranks.row, ranks.col]
    return {
        task: lists.astype(np.min_scalar_type(-ranks.shape[1])),
        f"{task}-truth": np.array([ranks.row, ranks.col, gains, ranks.data], np.int32),
    }


class TaskLists:
    """One task of the comparison in `record`, whose `methods` have `fit_counts` fits.

    Attributes:
        unit, item: What a list is for, and what it lists: "venue" and "user", or the reverse.
        units, items: Tables by id. Venues have past `visitors`. Users have past `venues`, except
            in runs that earlier versions stored.
        lists: Item indices, as the fits of all methods × units × positions.
    """

    def __init__(
        self, record: Record, task: EvaluationTask, methods: list[str], fit_counts: Indices
    ) -> None:
        self.methods, users = methods, record.tables["users"].set_index("user")
        if task == "venues":
            self.unit, self.units = "user", users.iloc[record.arrays["target-users"]]
            self.item, self.items = "venue", record.tables["candidates"]
        else:
            self.unit, self.units = "venue", record.tables["venues"]
            self.item, self.items = "user", users
        unit, item, gain, rank = record.arrays[f"{task}-truth"]
        shape = len(self.units), len(self.items)
        self.truth = Truth(*(sp.csr_array((data, (unit, item)), shape) for data in (gain, rank)))
        self.lists = record.arrays[task].reshape(fit_counts.sum(), len(self.units), -1)
        self.max_depth: int = self.lists.shape[-1]
        self.has_activity = "venues" in users
        self._unit_population = len(users) if task == "venues" else record.about.get("venue_count")
        self._first_fits = np.cumsum(fit_counts) - fit_counts

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The `units` whose count of `relevant` items is positive."""
        return self.units.assign(relevant=self.truth.counts).query("relevant > 0")

    @cached_property
    def _hits(self) -> Hits:
        is_scored = self.truth.counts > 0
        return Hits(self.lists[:, is_scored], self.truth.select_rows(is_scored))

    def compute_values(self, metric: ReportedMetric, depth: int) -> Floats:
        """Return `metric` at `depth`, as methods × fits × scored units."""
        check_depth(depth, self.max_depth)
        if metric != "novelty":
            return self._group_fits(self._hits.compute_metric(metric, depth))
        self._require_activity()
        degrees = self.items["visitors" if self.item == "venue" else "venues"].to_numpy()
        shares = np.maximum(degrees, 1) / self._unit_population
        lists = self.lists[:, self.truth.counts > 0, :depth]
        return self._group_fits(np.array([compute_novelty(fit, shares) for fit in lists]))

    def groups_units(self, by: Grouping) -> bool:
        """Return whether `by` groups the units, rather than the items."""
        return (by == "activity") == (self.unit == "user")

    def generate_slices(
        self, metric: Metric, depth: int, by: Grouping
    ) -> Iterator[tuple[str, Floats]]:
        """Yield each group of `by` with its values, as methods × fits × units.

        A group of units selects their lists. For a group of items, the lists are unchanged and
        only the group's items count as relevant.
        """
        if by == "activity":
            self._require_activity()
        values = self.compute_values(metric, depth)
        if self.groups_units(by):
            groups = assign_groups(self.scored, by).remove_unused_categories()
            yield from ((group, values[..., groups == group]) for group in groups.categories)
            return
        groups = assign_groups(self.items, by)
        for group in groups.categories:
            if (truth := self.truth.restrict_items(groups == group)).counts.any():
                yield group, self._group_fits(score_lists(self.lists, truth, metric, depth))

    def measure_coverage(self, depth: int) -> pd.DataFrame:
        """Return `ComparisonResult.coverage`."""
        rows, unit_count = [], len(self.units)
        for label, lists in zip(self.methods, self._get_first_fits(depth), strict=True):
            list_counts = np.bincount(lists[lists != PADDING], minlength=1)
            item_count = np.count_nonzero(list_counts)
            pair_count = list_counts.sum() * (unit_count - 1)
            overlap = list_counts @ (list_counts - 1) / pair_count if pair_count else np.nan
            max_share = list_counts.max() / unit_count
            rows.append((label, item_count, item_count / len(self.items), max_share, overlap))
        columns = ["method", f"{self.item}s_named", "share_named", "most_listed", "overlap"]
        return pd.DataFrame(rows, columns=columns)

    def tabulate_lists(self, unit_id: str, depth: int) -> pd.DataFrame:
        """Return `method`, `rank`, the item's id and its `relevance`, from each first fit."""
        row = self._find_row(unit_id)
        lists = self._get_first_fits(depth, row)
        gains = gather_values(self.truth.gains[[row] * len(lists)], lists)
        method, position = np.nonzero(lists != PADDING)
        return pd.DataFrame(
            {
                "method": np.array(self.methods)[method],
                "rank": position + 1,
                self.item: self.items.index[lists[method, position]],
                "relevance": gains[method, position].astype(int),
            }
        )

    def tabulate_missed(self, unit_id: str, depth: int) -> pd.DataFrame:
        """Return the relevant `items` that `tabulate_lists` lacks, with `relevance`, best first."""
        row = self._find_row(unit_id)
        ranks = self.truth.ranks[[row]]
        relevant = ranks.indices[np.argsort(ranks.data)]
        missed = relevant[~np.isin(relevant, self._get_first_fits(depth, row))]
        relevance = gather_values(self.truth.gains[[row]], missed[None])[0].astype(int)
        return self.items.iloc[missed].assign(relevance=relevance).reset_index(names=self.item)

    def _group_fits(self, values: Floats) -> Floats:
        """Return all fits × units as methods × fits × units, padded with each method's mean."""
        parts = np.split(values, self._first_fits[1:])
        grouped = np.empty((len(parts), max(map(len, parts)), values.shape[1]))
        for padded, part in zip(grouped, parts, strict=True):
            padded[: len(part)], padded[len(part) :] = part, part.mean(axis=0)
        return grouped

    def _get_first_fits(self, depth: int, rows: int | slice = slice(None)) -> Indices:
        check_depth(depth, self.max_depth)
        return self.lists[self._first_fits, rows, :depth]

    def _find_row(self, unit_id: str) -> int:
        if unit_id not in self.units.index:
            raise InputError(f"The {self.unit} {unit_id!r} was not drawn in this comparison.")
        return int(self.units.index.get_indexer([unit_id])[0])

    def _require_activity(self) -> None:
        if not self.has_activity:
            raise InputError(
                "An earlier version stored this run without the users' activity. Run it again."
            )
