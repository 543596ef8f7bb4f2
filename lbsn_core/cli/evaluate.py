"""`lbsn evaluate`."""

from typing import Any, get_args

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.experiment_options import (
    METHOD_NAMES,
    ExperimentContext,
    add_experiment_options,
)
from lbsn_core.cli.import_options import add_import_options
from lbsn_core.cli.options import add_parameter_options, convert_to_json_rows
from lbsn_core.evaluation.backtest import DEFAULT_DEPTH, MAX_DEPTH, RankingProtocol
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_core.evaluation.metrics import METRIC_SETS, Definitions
from lbsn_core.evaluation.truth import EVALUATION_TASKS, EvaluationTask


@click.command("evaluate")
@add_data_options
@click.option(
    "--method",
    "methods",
    type=METHOD_NAMES,
    multiple=True,
    help="Repeatable, also for one method with other parameters: plbsn2vec:rho=0.5.",
)
@click.option(
    "--task", "tasks", type=click.Choice(EVALUATION_TASKS), multiple=True, help="[default: all]"
)
@click.option(
    "--depth",
    type=click.IntRange(1, MAX_DEPTH),
    default=DEFAULT_DEPTH,
    show_default=True,
    help="The list length N of the tables.",
)
@click.option(
    "--definitions",
    type=click.Choice(get_args(Definitions)),
    default="standard",
    show_default=True,
    help="The tables' metrics: precision, recall and NDCG; the paper's versions of those; or hit "
    "rate, MRR, MAP and novelty.",
)
@add_parameter_options("protocol", RankingProtocol.parameters())
@add_parameter_options("options", ComparisonSettings.list_options())
@add_import_options
@add_experiment_options
def command(
    context: ExperimentContext,
    methods: tuple[str, ...],
    tasks: tuple[EvaluationTask, ...],
    depth: int,
    definitions: Definitions,
    protocol: dict[str, Any],
    options: dict[str, Any],
) -> None:
    """Compare methods' rankings against what happened later. The floors always take part."""
    record = context.run_experiment(ComparisonSettings, methods, tasks=tasks, **protocol, **options)
    result = ComparisonResult(record, depth, definitions)
    context.write_result(result, _describe_result, result.skipped.values())


def _describe_result(result: ComparisonResult) -> dict[str, Any]:
    return {
        "split": result.record.about["split"],
        "depth": result.depth,
        "tasks": {task: _describe_task(result, task) for task in result.tasks},
        "skipped": result.skipped,
        "notes": result.notes,
    }


def _describe_task(result: ComparisonResult, task: EvaluationTask) -> dict[str, Any]:
    metric, depth = METRIC_SETS[result.definitions][-1], result.depth
    tables = {
        "table": result.table(task),
        "differences": result.differences(task),
        "by_popularity": result.breakdown(task, metric, depth, "popularity"),
        "by_category": result.breakdown(task, metric, depth, "category"),
        "coverage": result.coverage(task, depth),
        "curves": result.curves(task),
    }
    lists = result.get_lists(task)
    if lists.has_activity:
        tables["by_activity"] = result.breakdown(task, metric, depth, "activity")
    return {
        "verdict": result.verdict(task),
        f"{lists.unit}s": len(lists.scored),
        **{name: convert_to_json_rows(table) for name, table in tables.items()},
    }
