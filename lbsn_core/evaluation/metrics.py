"""Metrics of ranked lists and scored pairs.

`lists` is units × positions: item indices, best first, padded with `PADDING`. The units are venues
and the items users, or the reverse for the task "venues".

The tests compare these functions with scikit-learn's and ranx's. Those are not used here because
importing them adds 0.6 s or more to each command and worker, and they take dense scores or
dictionaries.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import numpy as np
import scipy.sparse as sp

from lbsn_core.evaluation.truth import Truth
from lbsn_core.utils.arrays import Floats, Indices

Metric = Literal[
    "precision", "recall", "ndcg", "paper-precision", "paper-recall", "paper-ndcg",
    "hit-rate", "mrr", "map",
]  # fmt: skip
METRICS: tuple[Metric, ...] = get_args(Metric)
# Novelty ignores relevance, so it is reported, but neither tested nor optimised.
ReportedMetric = Metric | Literal["novelty"]
Definitions = Literal["standard", "paper", "extended"]
# The last metric of each set orders the methods.
METRIC_SETS: dict[Definitions, tuple[Metric, ...]] = {
    "standard": METRICS[:3],
    "paper": METRICS[3:6],
    "extended": METRICS[6:],
}
METRIC_TITLES: dict[ReportedMetric, str] = {
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "NDCG",
    "paper-precision": "Paper's precision",
    "paper-recall": "Paper's recall",
    "paper-ndcg": "Paper's NDCG",
    "hit-rate": "Hit rate",
    "mrr": "MRR",
    "map": "MAP",
    "novelty": "Novelty",
}
PADDING = -1
PAPER_RECALL_DEPTH = 200


def pad_lists(rankings: Iterable[Indices], top: int) -> Indices:
    """Return `rankings`, each of at most `top` items, as a `lists` array with `top` columns."""
    rows = list(rankings)
    lists = np.full((len(rows), top), PADDING, np.int32)
    for row, items in zip(lists, rows, strict=True):
        row[: len(items)] = items
    return lists


def gather_values(values: sp.csr_array, lists: Indices) -> Floats:
    """Return `values[unit, item]` for each entry of `lists`, and 0 for padding."""
    gathered = np.zeros(lists.shape)
    rows, positions = np.nonzero(lists != PADDING)
    if len(rows):
        gathered[rows, positions] = values[rows, lists[rows, positions]]
    return gathered


class Hits:
    """The relevant entries of `lists`, from which any metric at any depth is a sparse sum.

    `lists` may have leading axes, such as fits × units × positions. Every unit of `truth` must
    have a relevant item.
    """

    def __init__(self, lists: Indices, truth: Truth) -> None:
        self.truth, self.shape = truth, lists.shape[:-1]
        by_fit = lists.reshape(math.prod(lists.shape[:-2]), *lists.shape[-2:])
        is_hit = np.concatenate([gather_values(truth.gains, fit) > 0 for fit in by_fit])
        self.rows, self.positions = np.nonzero(is_hit)
        units = self.rows % max(self.shape[-1], 1)
        items = np.concatenate(by_fit)[self.rows, self.positions]
        self.gains, self.ranks = (
            matrix[units, items] if len(units) else np.empty(0)
            for matrix in (truth.gains, truth.ranks)
        )
        self.hit_numbers = np.arange(len(units)) - np.searchsorted(self.rows, self.rows) + 1

    def compute_metric(self, metric: Metric, depth: int) -> Floats:
        """Return `metric` of each list, in the shape of `lists` without its last axis.

        At depth N, with `hits` relevant items among the first N listed:
            precision        hits / N
            recall           hits / the number of relevant items
            ndcg             Σ gain / log2(position + 1), over the same sum for the ideal list
            hit-rate         1 if there is a hit
            mrr              1 / the position of the first hit
            map              Σ the precision at each hit, over the number of relevant items
            paper-precision  listed items that are in the true top N, divided by N
            paper-recall     listed items that are in the true top 200, divided by N
            paper-ndcg       with gain N + 1 − true rank, over Σ (N + 1 − i) / log2(i + 1), i ≤ N
        """
        in_depth = self.positions < depth
        rows, positions, ranks = self.rows[in_depth], self.positions[in_depth], self.ranks[in_depth]
        discounts = 1 / np.log2(np.arange(depth) + 2)

        def sum_by_list(terms: Floats | None = None) -> Floats:
            weights = np.ones(len(rows)) if terms is None else terms
            return np.bincount(rows, weights, math.prod(self.shape)).reshape(self.shape)

        match metric:
            case "precision":
                return sum_by_list() / depth
            case "recall":
                return sum_by_list() / self.truth.counts
            case "ndcg":
                ideal = _compute_ideal_gains(self.truth, depth) @ discounts
                return sum_by_list(self.gains[in_depth] * discounts[positions]) / ideal
            case "hit-rate":
                return np.sign(sum_by_list())
            case "mrr":
                return sum_by_list((self.hit_numbers[in_depth] == 1) / (positions + 1))
            case "map":
                return sum_by_list(self.hit_numbers[in_depth] / (positions + 1)) / self.truth.counts
            case "paper-precision":
                return sum_by_list(ranks <= depth) / depth
            case "paper-recall":
                return sum_by_list(ranks <= PAPER_RECALL_DEPTH) / depth
            case "paper-ndcg":
                terms = np.maximum(depth + 1 - ranks, 0) * discounts[positions]
                return sum_by_list(terms) / (np.arange(depth, 0, -1) @ discounts)


def score_lists(lists: Indices, truth: Truth, metric: Metric, depth: int) -> Floats:
    """Return `metric` at `depth` for the units that have a relevant item, keeping leading axes."""
    scored = truth.counts > 0
    return Hits(lists[..., scored, :depth], truth.select_rows(scored)).compute_metric(metric, depth)


def compute_ranking_metrics(
    lists: Indices, truth: Truth, depths: Sequence[int]
) -> dict[Metric, Floats]:
    """Return each metric as units × `depths`, with NaN for a unit that has no relevant item."""
    scored = truth.counts > 0
    hits = Hits(lists[scored, : max(depths)], truth.select_rows(scored))
    result = {metric: np.full((len(lists), len(depths)), np.nan) for metric in METRICS}
    for metric, values in result.items():
        values[scored] = np.column_stack([hits.compute_metric(metric, depth) for depth in depths])
    return result


def compute_novelty(lists: Indices, shares: Floats) -> Floats:
    """Return the mean of −log2(`shares[item]`) over each list, in bits, or 0 for an empty list."""
    bits = np.append(-np.log2(shares), 0)  # `PADDING` indexes the appended zero.
    return bits[lists].sum(axis=-1) / np.maximum((lists != PADDING).sum(axis=-1), 1)


def _compute_ideal_gains(truth: Truth, top: int) -> Floats:
    """Return the gains of the true ranking, as units × `top`."""
    ranks = truth.ranks.tocoo()
    in_top = ranks.data <= top
    ideal = np.zeros((ranks.shape[0], top))
    if in_top.any():
        rows = ranks.row[in_top]
        ideal[rows, ranks.data[in_top] - 1] = truth.gains[rows, ranks.col[in_top]]
    return ideal


def compute_auc(positives: Floats, negatives: Floats) -> float:
    """Return the share of (positive, negative) score pairs in order, counting a tie as half."""
    ordered = np.sort(negatives)
    below, not_above = (np.searchsorted(ordered, positives, side) for side in ("left", "right"))
    return float((below + not_above).mean() / (2 * len(negatives)))


def compute_roc_curve(positives: Floats, negatives: Floats, false_positive_rates: Floats) -> Floats:
    """Return the true positive rate at `false_positive_rates`, interpolated across tied scores."""
    thresholds = np.unique(np.r_[positives, negatives])[::-1]
    curve_x, curve_y = (
        np.r_[0, 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)]
        for scores in (negatives, positives)
    )
    return np.interp(false_positive_rates, curve_x, curve_y)
