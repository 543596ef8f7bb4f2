"""`lbsn suppress`: show or change a named dataset's suppression list."""

from pathlib import Path

import click

from lbsn_core.cli.data_options import store_option
from lbsn_core.io.csv_export import format_csv
from lbsn_core.services.suppression import suppress
from lbsn_core.utils.files import write_text


@click.command("suppress")
@click.argument("name")
@click.option("--add", multiple=True, metavar="ENTRY", help="An id or an address. Repeatable.")
@click.option("--add-list", metavar="FILE", help="A file of ids or addresses.")
@click.option("--remove", multiple=True, metavar="ENTRY", help="An entry, as listed. Repeatable.")
@store_option
def command(
    name: str,
    add: tuple[str, ...],
    add_list: str | None,
    remove: tuple[str, ...],
    workspace: Path | None,
) -> None:
    """Change the list of people in the dataset NAME who are never contacted, and print it."""
    table = suppress(name, add=add, add_list=add_list, remove=remove, workspace=workspace)
    write_text(None, format_csv(table))
    click.echo(table.attrs["summary"] or "Nobody is left out.", err=True)
