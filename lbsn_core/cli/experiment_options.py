"""The options that `lbsn evaluate`, `lbsn links` and `lbsn sweep` share."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from lbsn_core.cli.import_options import get_imports
from lbsn_core.cli.options import (
    Command,
    OutputPath,
    add_method_options,
    add_run_options,
    reject_input_overwrite,
    workspace_option,
)
from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.experiment import ExperimentSettings
from lbsn_core.methods.registry import create_methods, list_methods
from lbsn_core.services.datasets import open_workspace_with
from lbsn_core.services.experiment_files import ExperimentResult, write_result_files
from lbsn_core.services.experiments import resolve_settings, run_experiment
from lbsn_core.utils.files import write_text
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run


class _MethodType(click.ParamType):
    """A method's name, optionally with its own parameters. The name may be in any case."""

    name = "method"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"[{'|'.join(list_methods())}][:PARAMETER=VALUE,...]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return re.sub(r"^[\w-]+", lambda name: name[0].lower(), value.strip())


METHOD_NAMES = _MethodType()


@dataclass(frozen=True)
class ExperimentContext:
    """The values of the options that `add_experiment_options` adds."""

    dataset: Dataset
    run: Run
    parameters: dict[str, Any]
    workspace: Path | None
    scheduler: str | None
    settings: Path | None
    as_json: bool
    csv: Path | None
    latex: Path | None
    save_settings: Path | None
    figures: Path | None

    def run_experiment(
        self,
        settings_class: type[ExperimentSettings],
        specs: Sequence[str],
        **options: Any,
    ) -> Record:
        """Run the methods in `specs` with `options`, ignoring empty tuples and dicts.

        A parameter in a spec takes precedence over the shared option of the same name.
        """
        options = {name: value for name, value in options.items() if value not in ((), {})}
        if click.get_current_context().get_parameter_source("seed") is ParameterSource.COMMANDLINE:
            options["seed"] = self.run.seed
        # Methods get their parameters here, because one may share its name with an option.
        methods = create_methods(specs, **self.parameters) if specs else []
        if not specs:
            options |= self.parameters  # So that they are refused together with --settings.
        warn = functools.partial(click.echo, err=True)
        settings = resolve_settings(
            settings_class, self.dataset, methods, options, self.settings, warn, get_imports()
        )
        workspace = open_workspace_with(self.dataset, self.workspace)
        return run_experiment(settings, self.dataset, self.run, workspace, self.scheduler)

    def write_result[R: ExperimentResult](
        self, result: R, describe: Callable[[R], Mapping[str, Any]], skipped: Iterable[str]
    ) -> None:
        """Write the requested files, and the tables or the JSON from `describe`."""
        for reason in dict.fromkeys(skipped):
            click.echo(f"Skipped: {reason}", err=True)
        write_result_files(result, self.csv, self.latex, self.save_settings, self.figures)
        if self.as_json:
            content = {**describe(result), "settings": result.record.about["settings"]}
            write_text(None, json.dumps(content, indent=1, allow_nan=False) + "\n")
        else:
            write_text(None, "\n\n".join(table.format_text() for table in result.build_reports()))


def add_experiment_options(command: Command) -> Command:
    """Add the shared options. The command gets them, with `dataset`, as `context`."""

    @click.option(
        "--settings",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Repeat the run that this settings file describes.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
    @click.option("--csv", type=OutputPath(), help="Also write every figure here.")
    @click.option("--latex", type=OutputPath(), help="Also write the tables here.")
    @click.option("--save-settings", type=OutputPath(), help="Also write a file for --settings.")
    @click.option(
        "--figures",
        type=click.Path(file_okay=False, writable=True, path_type=Path),
        help="Also write SVG and PDF figures in this directory.",
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask scheduler.")
    @workspace_option
    @add_run_options
    @add_method_options
    @functools.wraps(command)
    def call_with_context(**arguments: Any) -> None:
        reject_input_overwrite([arguments["settings"]])
        values = [arguments.pop(field.name) for field in fields(ExperimentContext)]
        command(**arguments, context=ExperimentContext(*values))

    return call_with_context
