"""The options that `lbsn rank` and `lbsn recommend` share."""

import functools
from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.data_options import get_workspace_source
from lbsn_core.cli.options import (
    Command,
    OutputPath,
    add_method_options,
    add_run_options,
    reject_input_overwrite,
    workspace_option,
)
from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.registry import DEFAULT_METHOD, create_method, list_methods
from lbsn_core.services.suppression import collect_exclusions, load_blocked_entries
from lbsn_core.storage.workspace import Workspace


def add_list_options(command: Command) -> Command:
    """Add the options. The command gets a configured `method`, and the suppression `entries`."""

    @click.option(
        "--method",
        type=click.Choice(list(list_methods()), case_sensitive=False),
        default=DEFAULT_METHOD,
        show_default=True,
    )
    @click.option(
        "--exclude-list",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file of user ids, email addresses or phone numbers to leave out.",
    )
    @click.option(
        "--out",
        type=OutputPath(),
        help="Write here, not to standard output: Parquet if it ends in .parquet, or else CSV.",
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Make the lists on this Dask scheduler.")
    @workspace_option
    @add_run_options
    @add_method_options
    @functools.wraps(command)
    def call_with_method(
        method: str, parameters: dict[str, Any], exclude_list: Path | None, **arguments: Any
    ) -> None:
        reject_input_overwrite([exclude_list])
        stored = _load_stored_entries(arguments["dataset"], arguments["workspace"])
        entries = collect_exclusions(stored, exclude_list)
        command(**arguments, method=create_method(method, **parameters), entries=entries)

    return call_with_method


def _load_stored_entries(dataset: Dataset, root: Path | None) -> tuple[str, ...]:
    """Return the suppression list of DATA, also if it is files that the workspace `root` holds."""
    if source := get_workspace_source():
        return load_blocked_entries(source[0], source[1].key)
    entry = Workspace(root).find_version(dataset.digest) if root else None
    return load_blocked_entries(Workspace(root), entry.key) if entry else ()
