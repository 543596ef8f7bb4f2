"""`lbsn sweep`."""

from typing import Any

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.experiment_options import (
    METHOD_NAMES,
    ExperimentContext,
    add_experiment_options,
)
from lbsn_core.cli.options import add_parameter_options, convert_to_json_rows
from lbsn_core.evaluation.backtest import RankingProtocol
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.evaluation.sweep_result import SweepResult
from lbsn_core.utils.errors import InputError


@click.command("sweep")
@add_data_options
@click.option("--method", type=METHOD_NAMES)
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=VALUES",
    help="A list such as alpha=0.1,0.3,0.5, or a range such as alpha=0.1:0.9; repeatable.",
)
@add_parameter_options("options", SweepSettings.list_options())
@add_parameter_options("protocol", RankingProtocol.parameters())
@add_experiment_options
def command(
    context: ExperimentContext,
    method: str | None,
    vary: tuple[str, ...],
    options: dict[str, Any],
    protocol: dict[str, Any],
) -> None:
    """Search a method's parameters on a validation period, then score the best on the test period.

    With --workspace, each fit is kept as it finishes, and the same command resumes the sweep.
    """
    if not (method and vary) and not context.settings:
        raise InputError("Name a method with --method and what to --vary, or give --settings.")
    options |= protocol | {"vary": _parse_axes(vary)}
    methods = [method] if method else []
    result = SweepResult(context.run_experiment(SweepSettings, methods, **options))
    context.write_result(result, _describe_result, result.skipped)


def _describe_result(result: SweepResult) -> dict[str, Any]:
    about = {key: result.record.about[key] for key in ("validation", "test", "skipped")}
    best, trials = result.best and result.best.describe(), convert_to_json_rows(result.trials)
    return {"verdict": result.verdict, "best": best, **about, "trials": trials}


def _parse_axes(texts: tuple[str, ...]) -> dict[str, str]:
    axes = {}
    for text in texts:
        name, equals, values = text.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or name in axes:
            raise InputError(f"--vary takes NAME=VALUES, once for each parameter, not {text!r}.")
        axes[name] = values
    return axes
