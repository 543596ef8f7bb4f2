"""The tables, verdicts and captions of a ranking comparison."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lbsn_core.evaluation.backtest import RankingProtocol
from lbsn_core.evaluation.experiment import parse_stored_methods
from lbsn_core.evaluation.metrics import METRIC_SETS, METRIC_TITLES, Definitions, Metric
from lbsn_core.evaluation.reports import (
    BEST_MARK,
    WORSE_MARK,
    Report,
    format_seconds,
    format_with_error,
)
from lbsn_core.evaluation.statistics import MIN_FITS_TO_TEST, MIN_UNITS_TO_TEST
from lbsn_core.evaluation.truth import EvaluationTask
from lbsn_core.methods.labels import LabelFormatter
from lbsn_core.utils.formatting import format_count, join_names

if TYPE_CHECKING:
    from lbsn_core.evaluation.comparison_result import ComparisonResult


def build_comparison_report(
    result: ComparisonResult,
    task: EvaluationTask,
    depth: int,
    definitions: Definitions = "standard",
    format_label: LabelFormatter = str,
) -> Report:
    """Return the methods × metrics table of `task` at `depth`, with significance marks."""
    table, lists = result.table(task, depth, definitions), result.get_lists(task)
    is_novelty = table["metric"] == "novelty"
    highest = (table["mean"] == table.groupby("metric")["mean"].transform("max")) & ~is_novelty
    marks = np.select([highest, table["standing"] == "worse"], [BEST_MARK, WORSE_MARK], "")
    margins = np.maximum(table["high"] - table["mean"], table["mean"] - table["low"])
    table["cell"] = format_with_error(table["mean"], margins) + marks
    methods = table.drop_duplicates("method").set_index("method")
    floor_notes = np.where(methods.index.isin(result.floors), " (floor)", "")
    cells = pd.DataFrame({"Method": methods.index.map(format_label) + floor_notes})
    for metric, rows in table.groupby("metric", sort=False):
        cells[f"{METRIC_TITLES[metric]}@{depth}"] = rows["cell"].to_numpy()
    cells["Fits"] = methods["fits"].astype("str").to_numpy()
    stored = parse_stored_methods(result.record.about["settings"])
    cells["Fit (s)"] = format_seconds(methods["fit_seconds"], stored)
    cells["Ranking (s)"] = format_seconds(methods["rank_seconds"], stored)

    unit, count = lists.unit, len(lists.scored)
    scope = f"at the {count:,} venues where someone was relevant"
    sentences = [
        f"Task: {task}, {f'for {format_count(count, unit)}' if unit == 'user' else scope}.",
        format_protocol(result, [task]),
        f"Means over {unit}s and fits, with 95% intervals. ★ the highest; † significantly below it "
        f"(paired t test by {unit} with the variance between fits, at 5%, Holm-corrected over all "
        "pairs of methods and the three metrics).",
    ]
    if is_novelty.any():
        sentences.append(f"Novelty is in bits: higher means that rarer {lists.item}s are listed.")
    if result.untested:
        names = join_names(list(map(format_label, result.untested)), len(result.untested))
        sentences.append(
            f"Not tested, with random training and fewer than {MIN_FITS_TO_TEST} fits: {names}."
        )
    sentences += [f"{format_label(label)}: {note}" for label, note in result.notes.items()]
    verdict = format_verdict(result, task, table, METRIC_SETS[definitions][-1], depth, format_label)
    return Report(verdict, cells, " ".join(sentences))


def build_comparison_rows(result: ComparisonResult) -> pd.DataFrame:
    """Return `result.table` for every task and metric at each of `result.depths`, for CSV.

    `venues` counts the scored units, which are users for the task "venues".
    """
    tables = {
        (task, len(result.scored(task)), depth): pd.concat(
            result.table(task, depth, definitions) for definitions in METRIC_SETS
        )
        for task in result.tasks
        for depth in sorted({*result.depths, result.depth})
    }
    keys = ["task", "venues", "depth"]
    return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)


def format_verdict(
    result: ComparisonResult,
    task: EvaluationTask,
    table: pd.DataFrame,
    metric: Metric,
    depth: int,
    format_label: LabelFormatter,
) -> str:
    """Return a sentence on the best method by `metric` in `table`, which `result.table` gave."""
    table, lists = table[table["metric"] == metric], result.get_lists(task)
    if (count := len(lists.scored)) < MIN_UNITS_TO_TEST:
        return f"No method clearly wins: too few {lists.unit}s could be scored ({count})."
    best, second = table.iloc[0], table.iloc[min(1, len(table) - 1)]
    name = format_label(best["method"]) + (" (a floor)" if best["method"] in result.floors else "")
    score = f"{METRIC_TITLES[metric]}@{depth} {best['mean']:.3f}"
    if result.untested:
        return (
            f"No winner is claimed: {name} leads with {score}, but training noise is unknown with "
            f"fewer than {MIN_FITS_TO_TEST} fits of "
            f"{join_names(list(map(format_label, result.untested)))}."
        )
    if close := list(map(format_label, table["method"][table["standing"] == "close"])):
        return (
            f"No method clearly wins: {name} leads with {score}, "
            f"but cannot be told apart from {join_names(close)}."
        )
    return (
        f"{name} wins with {score}, significantly ahead of every other method; "
        f"next is {format_label(second['method'])} with {second['mean']:.3f}."
    )


def format_protocol(result: ComparisonResult, tasks: Sequence[EvaluationTask]) -> str:
    """Return the experimental conditions of `tasks`, as a table caption."""
    settings, split = result.record.about["settings"], result.record.about["split"]
    protocol = RankingProtocol(**settings["protocol"])
    sentences = [_format_split(protocol, split), *split.get("notes", [])]
    if set(tasks) - {"venues"}:
        minimum = f"at least {protocol.min_visitors}" if protocol.min_visitors else "any number of"
        sentences.append(
            f"{format_count(protocol.draws, 'draw')} of {protocol.targets:,} venues with {minimum} "
            f"past visitors gave {split['venues']:,} distinct ones. All "
            f"{split['users']:,} known users are candidates. Followers counted: "
            f"{protocol.followers}."
        )
    if "venues" in tasks:
        sentences.append(
            f"Up to {protocol.target_users:,} users were drawn from those with at least "
            f"{protocol.min_past_venues} past venues and a new one. Every known venue that a user "
            "has not visited is a candidate."
        )
    sentences.append(f"Seed {settings['seed']}.")
    if split["ties_inferred"]:
        sentences.append("Ties are inferred from the training period.")
    return " ".join(sentences)


def _format_split(protocol: RankingProtocol, split: Mapping[str, Any]) -> str:
    if split.get("is_supplied"):
        return f"Fitted on {format_count(split['checkins'], 'check-in')}."
    cutoff = pd.Timestamp(split["cutoff"], unit="s")
    training = f"the {split['checkins']:,} check-ins before {cutoff:%Y-%m-%d %H:%M} UTC"
    if not protocol.cutoff:
        share = f"{protocol.train_share * 100:g}%"
        training = f"the first {share} of the check-ins (before {cutoff:%Y-%m-%d})"
    return f"Fitted on {training} and scored on the {split['days']:,} days after."
