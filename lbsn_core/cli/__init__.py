"""The `lbsn` command. Each subcommand is a module here, imported only when it is called."""

import importlib
import os
from collections import Counter
from pathlib import Path
from typing import Any

import click

from lbsn_core.methods.discovery import PLUGINS_VARIABLE
from lbsn_core.utils.errors import InputError, format_storage_error

COMMANDS = {
    "app": "Open the dashboard.",
    "inspect": "Show what is read from a dataset's files.",
    "prepare": "Filter a dataset, then export it or keep it in the workspace.",
    "append": "Add a newer export to a dataset in the workspace.",
    "versions": "List the workspace's datasets and their versions.",
    "rollback": "Return a dataset to an earlier version.",
    "erase": "Remove people from everything in the workspace.",
    "download": "Fetch Gowalla, Brightkite or Foursquare from its publisher.",
    "rank": "List the likely customers or propagators of venues.",
    "recommend": "List new venues for one user or for everyone.",
    "visitors": "Forecast each venue's visitors, with an 80% interval.",
    "campaign": "Plan whom to recruit and invite, and launch the campaign.",
    "outcome": "Show who came after a campaign, against its control group.",
    "suppress": "Show or change the list of people who are never contacted.",
    "sites": "Compare candidate sites for a new venue.",
    "embed": "Write user and venue vectors.",
    "split": "Export a comparison's split, to train a model of your own on.",
    "evaluate": "Compare methods' rankings against what happened later.",
    "links": "Compare methods by link-prediction AUC.",
    "sweep": "Search a method's parameters.",
}


class _InputException(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = importlib.import_module(f"{__name__}.{cmd_name}").command
        _prefix_conflicting_flags(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except InputError as error:
            raise _InputException(error.format_message(_format_remedy(error))) from error
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise _InputException(prefix + format_storage_error(error)) from error


def _prefix_conflicting_flags(command: click.Command) -> None:
    """Offer a method's parameter as `--method-NAME` if the command has its own `--NAME`."""
    flag_counts = Counter(flag for option in command.params for flag in _list_flags(option))
    for option in command.params:
        has_conflict = any(flag_counts[flag] > 1 for flag in _list_flags(option))
        if has_conflict and str(option.name).startswith("parameters__"):
            name = option.opts[0].removeprefix("--")
            option.opts = [f"--method-{name}"]
            option.secondary_opts = [f"--no-method-{name}"] if option.secondary_opts else []


def _list_flags(option: click.Parameter) -> list[str]:
    return [*option.opts, *option.secondary_opts]


def _format_remedy(error: InputError) -> str:
    """Return the option, with the suggested values, that sets `error.parameter`."""
    flag = "column" if error.parameter == "columns" else str(error.parameter).replace("_", "-")
    values = [
        " ".join(f"{key}={item or ''}" for key, item in value.items())
        if isinstance(value, dict)
        else str(value)
        for value in error.values
    ]
    return f"--{flag} {' or '.join(values)}"


def _add_plugins(ctx: click.Context, param: click.Parameter, paths: tuple[Path, ...]) -> None:
    """Put `paths` in the environment, which the server and job processes inherit."""
    if paths:
        listed = [os.environ.get(PLUGINS_VARIABLE, ""), *map(str, paths)]
        os.environ[PLUGINS_VARIABLE] = os.pathsep.join(filter(None, listed))


@click.group("lbsn", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_add_plugins,
    help=f"A Python file with a method of your own; repeatable. Also read from {PLUGINS_VARIABLE}.",
)
@click.version_option(package_name="lbsn-explorer")
def main() -> None:
    """Find propagators and customers in check-in data."""
