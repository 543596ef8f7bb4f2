"""Options that several commands share, each group passed to the command as one object."""

import functools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

from lbsn_core.methods.registry import HORIZON, list_methods
from lbsn_core.services.progress import open_run
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import check_output_directory
from lbsn_core.utils.settings import Parameter

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]


def add_parameter_options(target: str, parameters: Iterable[Parameter]) -> Decorator:
    """Add an option per parameter. The specified values are passed as a dict named `target`."""
    by_name = {parameter.name: parameter for parameter in parameters}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call_with_values(**arguments: Any) -> None:
            values = {name: arguments.pop(f"{target}__{name}") for name in by_name}
            specified = {name: value for name, value in values.items() if value is not None}
            command(**arguments, **{target: specified})

        decorated: Command = call_with_values
        for parameter in reversed(by_name.values()):
            decorated = _create_option(target, parameter)(decorated)
        return decorated

    return decorate


def _create_option(target: str, parameter: Parameter) -> Decorator:
    flag = parameter.name.replace("_", "-")
    default = "" if parameter.default is None else f"  [default: {parameter.default}]"
    return click.option(
        f"--{flag}/--no-{flag}" if parameter.type is bool else f"--{flag}",
        f"{target}__{parameter.name}",
        type=click.Choice(parameter.choices) if parameter.choices else parameter.type,
        default=None,
        help=parameter.help + default,
    )


def add_method_options(command: Command) -> Command:
    """Add every method's parameters. The command gets `parameters`, for `create_methods`."""
    horizon = Parameter(HORIZON, "Horizon", "Days to look ahead.", float, None, None, None, ())
    by_name = defaultdict(dict, {HORIZON: {"any method": horizon}})
    for method in list_methods().values():
        for parameter in method.parameters():
            by_name[parameter.name][method.name] = parameter
    return add_parameter_options("parameters", map(_merge_parameters, by_name.values()))(command)


def _merge_parameters(by_method: dict[str, Parameter]) -> Parameter:
    """Return one option for the methods' parameters of one name."""
    first, *others = by_method.values()
    if any((other.type, other.choices) != (first.type, first.choices) for other in others):
        first = replace(first, type=str, choices=())  # Each method converts the text itself.
    owners = [
        name if parameter.default == first.default else f"{name}: default {parameter.default}"
        for name, parameter in by_method.items()
    ]
    return replace(first, help=f"{first.help} ({', '.join(owners)})")


def add_run_options(command: Command) -> Command:
    """Add `--seed` and `--threads`, passed as a `run` with a progress bar on standard error."""

    @click.option("--seed", default=0, show_default=True, help="Fixes every random choice.")
    @click.option("--threads", type=int, help="Cores to use.  [default: all]")
    @functools.wraps(command)
    def call_with_run(seed: int, threads: int | None, **arguments: Any) -> None:
        with open_run(seed, threads, progress=True) as run:
            command(**arguments, run=run)

    return call_with_run


workspace_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="LBSN_WORKSPACE",
    show_envvar=True,
    help="Keep the dataset and the model in this workspace, and reuse them from it.",
)


class OutputPath(click.Path):
    """An output file, validated before the command runs."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        check_output_directory(path)
        if ctx and param and (path.is_file() or not path.exists()):
            first_option = ctx.meta.setdefault("outputs", {}).setdefault(path.resolve(), param)
            if first_option is not param:
                raise InputError(f"{first_option.opts[0]} and {param.opts[0]} both name {path}.")
        return path


def reject_input_overwrite(inputs: Iterable[str | Path | None]) -> None:
    """Raise `InputError` if an `OutputPath` option of the current command is one of `inputs`."""
    context = click.get_current_context()
    existing = [path for path in inputs if path and Path(path).exists()]
    for option in context.command.params:
        out = context.params.get(option.name or "")
        is_output = isinstance(option.type, OutputPath)
        if is_output and out and out.exists() and any(map(out.samefile, existing)):
            raise InputError(f"{out} is an input file. Choose another name for {option.opts[0]}.")


def convert_to_json_rows(table: pd.DataFrame | None) -> Any:
    """Return a dict for each row, with None for a missing value or a missing table."""
    return None if table is None else json.loads(table.to_json(orient="records", date_format="iso"))


venue_list_option = click.option(
    "--venue-list",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="A UTF-8 file with a venue id on each line.",
)


def read_venue_ids(venues: Iterable[str], venue_list: Iterable[str] | None) -> list[str]:
    """Return `venues`, then the non-blank lines of the open file `venue_list`.

    Raise `InputError` if an output of the command would overwrite that file.
    """
    reject_input_overwrite([getattr(venue_list, "name", None)])
    return [*venues, *filter(None, map(str.strip, venue_list or ()))]
