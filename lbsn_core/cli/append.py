"""`lbsn append`."""

from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.data_options import (
    add_file_options,
    print_import_warnings,
    print_lines,
    store_option,
)
from lbsn_core.services.dataset_api import append


@click.command("append")
@click.argument("name")
@click.argument("checkins", required=False)
@add_file_options
@store_option
def command(
    name: str, checkins: str | None, reading: dict[str, Any], workspace: Path | None
) -> None:
    """Add an export to the dataset NAME, as a new version.

    Rows that the dataset already has count once, and newer details replace older ones. Leave
    CHECKINS out if only the friendships, venues or users changed.
    """
    result = append(name, checkins, workspace=workspace, **reading)
    print_import_warnings(result.report)
    print_lines(result.describe())
