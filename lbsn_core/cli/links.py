"""`lbsn links`."""

from collections import Counter
from collections.abc import Iterable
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
from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links import LinkProtocol, LinksSettings
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.methods.imported import ImportedMethod


@click.command("links")
@add_data_options
@click.option(
    "--method",
    "methods",
    type=METHOD_NAMES,
    multiple=True,
    help="NAME, or NAME:PARAMETER=VALUE,... for one version of it; repeatable.",
)
@click.option(
    "--sample",
    "samples",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    multiple=True,
    help="The share to hide; repeatable.  [default: 0.1]",
)
@click.option(
    "--sampling",
    "samplings",
    type=click.Choice(get_args(Sampling)),
    multiple=True,
    help="Hide pairs at random, or those of a time window; repeatable.  [default: random]",
)
@add_parameter_options("protocol", LinkProtocol.parameters())
@add_parameter_options("options", LinksSettings.list_options())
@add_import_options
@add_experiment_options
def command(
    context: ExperimentContext,
    methods: tuple[str, ...],
    samples: tuple[float, ...],
    samplings: tuple[Sampling, ...],
    protocol: dict[str, Any],
    options: dict[str, Any],
) -> None:
    """Compare methods by how well they tell hidden visits from pairs that never met (AUC)."""
    options |= protocol | {"samples": samples, "samplings": samplings}
    result = LinksResult(context.run_experiment(LinksSettings, methods, **options))
    context.write_result(result, _describe_result, result.skipped)


def _describe_result(result: LinksResult) -> dict[str, Any]:
    summaries = {sampling: result.summary(sampling) for sampling in result.samplings}
    sampling = result.samplings[0]
    sample = result.samples(sampling)[0]
    first = summaries[sampling][summaries[sampling]["sample"] == sample]
    return {
        "network": result.network,
        "sampling": sampling,
        "sample": sample,
        "auc": dict(zip(_shorten_labels(result, first["method"]), first["auc"], strict=True)),
        "results": {name: convert_to_json_rows(table) for name, table in summaries.items()},
        "skipped": result.record.about["skipped"],
        "notes": result.notes,
        "filter": result.describe_filter(),
    }


def _shorten_labels(result: LinksResult, labels: Iterable[str]) -> list[str]:
    """Return the keys of `auc`: a method's name, or its label if it has several versions."""
    counts = Counter(method.name for method in result.methods.values())
    names = {
        label: method.name
        for label, method in result.methods.items()
        if counts[method.name] == 1 and not isinstance(method, ImportedMethod)
    }
    return [names.get(label, label) for label in labels]
