"""`lbsn sites`."""

import json
from pathlib import Path
from typing import Any

import click

from lbsn_core.campaign.request import SiteQuery
from lbsn_core.campaign.sites import SiteComparison
from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.options import (
    OutputPath,
    add_parameter_options,
    convert_to_json_rows,
    reject_input_overwrite,
)
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.csv_export import format_csv
from lbsn_core.services.sites import compare_sites, read_site_list
from lbsn_core.utils.files import write_text
from lbsn_core.utils.formatting import replace_control_characters

site_option = click.option(
    "--site", "sites", multiple=True, metavar="LAT,LON[,NAME]", help="A candidate site. Repeatable."
)
store_option = click.option(
    "--store", "stores", multiple=True, metavar="ID", help="A venue of your chain. Repeatable."
)


@click.command("sites")
@add_data_options
@site_option
@click.option(
    "--site-list",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with LAT,LON[,NAME] on each line.",
)
@store_option
@add_parameter_options("options", SiteQuery.parameters())
@click.option("--out", type=OutputPath(), help="Write the table as CSV here.")
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
def command(
    dataset: Dataset,
    sites: tuple[str, ...],
    site_list: Path | None,
    stores: tuple[str, ...],
    options: dict[str, Any],
    out: Path | None,
    as_json: bool,
) -> None:
    """Compare candidate sites for a new venue by the people and venues around them."""
    reject_input_overwrite([site_list])
    listed_sites = read_site_list(site_list) if site_list else []
    comparison = compare_sites(dataset, sites=[*sites, *listed_sites], stores=stores, **options)
    if out:
        write_text(out, format_csv(comparison.table))
    if as_json:
        write_text(None, json.dumps(describe_sites(comparison), indent=1) + "\n")
    else:
        write_text(
            None, "\n".join(map(replace_control_characters, format_sites(comparison))) + "\n"
        )


def describe_sites(comparison: SiteComparison) -> dict[str, Any]:
    """Return the comparison as JSON-compatible values."""
    return {
        "radius_km": comparison.query.radius,
        "active_days": comparison.active_days,
        "sites": convert_to_json_rows(comparison.table),
    }


def format_sites(comparison: SiteComparison) -> list[str]:
    """Return the lines of the caption, the table and the warnings."""
    table = comparison.format_cells().to_string(index=False)
    return [comparison.caption, *table.split("\n"), *comparison.list_warnings()]
