"""`lbsn visitors`."""

from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.options import (
    OutputPath,
    add_parameter_options,
    add_run_options,
    read_venue_ids,
    venue_list_option,
    workspace_option,
)
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.csv_export import format_csv
from lbsn_core.methods.forecast import Forecast
from lbsn_core.methods.registry import HORIZON
from lbsn_core.services.visitor_totals import fit_and_forecast_visitors
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import write_text
from lbsn_core.utils.run import Run


@click.command("visitors")
@add_data_options
@click.option(
    "--venue",
    "venues",
    multiple=True,
    metavar="ID",
    help="A venue's id; repeatable.  [default: all]",
)
@venue_list_option
@add_parameter_options(
    "parameters", [parameter for parameter in Forecast.parameters() if parameter.name == HORIZON]
)
@click.option("--out", type=OutputPath(), help="Write the CSV here, not to standard output.")
@workspace_option
@add_run_options
def command(
    dataset: Dataset,
    venues: tuple[str, ...],
    venue_list: Any,
    parameters: dict[str, Any],
    out: Path | None,
    workspace: Path | None,
    run: Run,
) -> None:
    """Forecast how many known users will visit each venue, with an 80% interval, as CSV."""
    ids = read_venue_ids(venues, venue_list)
    if venue_list and not ids:
        raise InputError("The file given as --venue-list names no venue.")
    table = fit_and_forecast_visitors(dataset, ids, parameters.get(HORIZON), run, workspace)
    for notice in table.attrs["notices"]:
        click.echo(notice, err=True)
    write_text(out, format_csv(table))
