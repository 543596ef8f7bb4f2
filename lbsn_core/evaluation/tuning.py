"""The scores of the tuning loop: two ranking tasks and link AUC, from one fit.

The test period of a default comparison is discarded before anything else is computed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.held_out import HELD_OUT
from lbsn_core.evaluation.backtest import DEFAULT_DEPTH, RankingProtocol, sample_venues
from lbsn_core.evaluation.holdout import sample_holdout, sample_unlinked
from lbsn_core.evaluation.metrics import compute_ranking_metrics, pad_lists
from lbsn_core.evaluation.splits import Split, SplitRule
from lbsn_core.evaluation.statistics import Estimate, estimate_mean
from lbsn_core.evaluation.truth import MIN_VISITORS, Truth, build_ground_truth
from lbsn_core.methods.base import Method, Model, Task, check_finite_scores
from lbsn_core.methods.registry import HORIZON, create_method
from lbsn_core.ranking.tasks import generate_rankings, list_supported_tasks
from lbsn_core.utils.arrays import Arrays, Floats, Indices
from lbsn_core.utils.run import Run

# Part of stored keys. Increment it when the split, a sample or a measure changes.
PROTOCOL_REVISION = 1
Measure = Literal["propagators", "new-customers", "links"]
RANKING_TASKS: tuple[Task, ...] = ("propagators", "new-customers")
MAX_POSITIVES = 5000
HIDDEN_SHARE = 0.2
# Independent of a fit's seed, so that all fits are scored on the same venues and pairs.
_SAMPLE_SEED = 0


@dataclass(frozen=True, eq=False)
class Validation:
    """A validation split, with the venues and pairs on which every fit is scored."""

    split: Split

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Validation:
        """Split as a default sweep does or, without times, hide `HIDDEN_SHARE` of the pairs.

        Raises `InputError` if `dataset` is too small to split.
        """
        if "times" in dataset.features:
            return cls(SplitRule().split_dataset(dataset, validation=True))
        if HELD_OUT in dataset.checkins:
            dataset = SplitRule().split_dataset(dataset).history
        holdout = sample_holdout(dataset, HIDDEN_SHARE, seed=_SAMPLE_SEED)
        users, venues = holdout.positives
        hidden = pd.DataFrame({"user": users, "venue": venues, "seconds": 0})
        return cls(Split(holdout.remaining, hidden, cutoff=0, end=0))

    @property
    def history(self) -> Dataset:
        return self.split.history

    def describe(self) -> dict[str, Any]:
        """Return the period's `cutoff` and `end` in Unix seconds, or None for hidden pairs."""
        is_period = "times" in self.history.features
        period = {"cutoff": self.split.cutoff, "end": self.split.end}
        return period if is_period else dict.fromkeys(period)

    def fit_model(self, method: Method, run: Run) -> Model:
        """Fit `method` on `history`. As in a backtest, the default horizon is the period."""
        if self.split.days and HORIZON not in method.model_dump(exclude_defaults=True):
            method = create_method(method, **{HORIZON: self.split.days})
        return method.fit(self.history, run)

    def score_model(self, model: Model, run: Run) -> Arrays:
        """Return, for each `Measure` that can be computed, values whose mean is the score.

        A ranking task has the NDCG at `DEFAULT_DEPTH` of each sampled venue with a relevant user.
        "links" has the result of `compute_auc_terms`.
        """
        values: dict[str, Floats] = {}
        venues, truths = self._ranking_truths
        if truths:
            lists: dict[Task, list[Indices]] = {task: [] for task in truths}
            for ranking in generate_rankings(model, list(truths), venues, DEFAULT_DEPTH, run=run):
                lists[ranking.task].append(ranking.users)
            for task, truth in truths.items():
                padded = pad_lists(lists[task], DEFAULT_DEPTH)
                ndcg = compute_ranking_metrics(padded, truth, [DEFAULT_DEPTH])["ndcg"]
                values[task] = ndcg[truth.counts > 0, 0]
        if (pairs := np.concatenate(self.link_pairs, axis=1)).size:
            scores = check_finite_scores(model.pair_scores(*pairs))
            values["links"] = compute_auc_terms(*np.split(scores, 2))
        return values

    @cached_property
    def link_pairs(self) -> tuple[Indices, Indices]:
        """Equally many positives and negatives, each as 2 × count user and venue indices.

        A positive is in `split.future` and not in `history`. A negative is in neither.
        """
        venue_count = self.history.n_venues
        past, future = (
            np.unique(table["user"].to_numpy(np.int64) * venue_count + table["venue"].to_numpy())
            for table in (self.history.checkins, self.split.future)
        )
        rng, linked = np.random.default_rng([_SAMPLE_SEED, 6]), np.union1d(past, future)
        pair_count = self.history.n_users * venue_count
        count = min(MAX_POSITIVES, pair_count - len(linked))
        positives = negatives = rng.permutation(np.setdiff1d(future, past))[:count]
        if len(positives):
            negatives = sample_unlinked(linked, pair_count, len(positives), rng)
        return np.array(divmod(positives, venue_count)), np.array(divmod(negatives, venue_count))

    @cached_property
    def _ranking_truths(self) -> tuple[Indices, dict[Task, Truth]]:
        """The sampled venues with a relevant user, and the truth of each task that has one."""
        history = self.history
        min_visitors = MIN_VISITORS if history.visitor_counts.max() >= MIN_VISITORS else 1
        venues = sample_venues(history, RankingProtocol(min_visitors=min_visitors), _SAMPLE_SEED)
        truths = {
            task: build_ground_truth(self.split, task, venues, _SAMPLE_SEED)
            for task in RANKING_TASKS
            if task in list_supported_tasks(history)
        }
        rows = np.flatnonzero(sum(truth.counts for truth in truths.values()))
        scored = {task: truth for task, truth in truths.items() if truth.counts.any()}
        return venues[rows], {task: truth.select_rows(rows) for task, truth in scored.items()}


def compute_auc_terms(positives: Floats, negatives: Floats) -> Floats:
    """Return a term for each of the equally many `positives` and `negatives`. The mean is the AUC.

    Term `i` is the share of negatives below `positives[i]`, plus the share of positives above
    `negatives[i]`, less the AUC. The variance of the mean therefore estimates DeLong's.
    """

    def compute_shares_below(values: Floats, others: Floats) -> Floats:
        ordered = np.sort(others)
        counts = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
        return counts / (2 * len(others))

    positive_terms = compute_shares_below(positives, negatives)
    return positive_terms + 1 - compute_shares_below(negatives, positives) - positive_terms.mean()


def estimate_difference(
    values: Mapping[str, Floats], reference: Mapping[str, Floats], measure: Measure
) -> Estimate:
    """Return the paired difference in `measure` between two results of `score_model`."""
    return estimate_mean((values[measure] - reference[measure])[None])
