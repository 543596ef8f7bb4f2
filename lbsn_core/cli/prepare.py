"""`lbsn prepare`."""

import functools
from pathlib import Path
from typing import Any

import click

from lbsn_core.cli.data_options import (
    add_data_options_with_report,
    get_workspace_source,
    print_data_notices,
)
from lbsn_core.cli.inspect import describe_dataset
from lbsn_core.cli.options import Command, OutputPath
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.report import ImportReport
from lbsn_core.io.archive import export_zip
from lbsn_core.services.datasets import save_dataset
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.files import write_atomic, write_text

out_option = click.option(
    "--out", type=OutputPath(), help="Write a zip of CSV files, which any command takes as DATA."
)
store_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    help="The workspace to keep it in.  [default: the dashboard's]",
)


def add_crop_options(command: Command) -> Command:
    """Add the area and date options. Pass all `Filter` fields as `crop`, or None if unset."""

    @click.option("--first-day", metavar="YYYY-MM-DD", help="Keep check-ins from this local date.")
    @click.option("--last-day", metavar="YYYY-MM-DD", help="Keep check-ins up to and on this date.")
    @click.option("--area", nargs=4, type=float, metavar="S W N E", help="Keep venues in this box.")
    @click.option("--around", nargs=3, type=float, metavar="LAT LON KM", help="Or in this circle.")
    @functools.wraps(command)
    def call_with_crop(**arguments: Any) -> None:
        crop = Filter(
            **{name: arguments.pop(name) for name in Filter.model_fields if name in arguments}
        )
        command(**arguments, crop=crop if str(crop) else None)

    return call_with_crop


@click.command("prepare")
@add_crop_options
@add_data_options_with_report
@click.option("--category", "categories", multiple=True, help="A category to keep; repeatable.")
@click.option("--min-user-checkins", default=1, help="Drop users with fewer.")
@click.option("--min-venue-checkins", default=1, help="Drop venues with fewer.")
@click.option(
    "--paper-filter",
    "paper",
    is_flag=True,
    help="Drop venues with under 20 check-ins, or over 90% of them by one user.",
)
@out_option
@click.option("--save", metavar="NAME", help="Keep it for the dashboard under this name.")
@store_option
def command(
    dataset: Dataset,
    report: ImportReport,
    crop: Filter | None,
    out: Path | None,
    save: str | None,
    workspace: Path | None,
) -> None:
    """Filter a dataset and show what remains; then export it or keep it in the workspace.

    The area and dates apply while files are read, so the files may exceed the size limits.
    """
    print_data_notices(dataset, report)
    lines = describe_dataset(dataset)
    if save is not None:
        source = f"Prepared by the lbsn command: {crop or 'no filter'}"
        new_report = None if get_workspace_source() else report
        entry = save_dataset(Workspace(workspace), dataset, save, source, new_report)
        version = f", version {entry.version}" if entry.version > 1 else ""
        lines.append(f"In the workspace as {entry.name!r}{version}")
    if out:
        write_atomic(out, export_zip(dataset))
    write_text(None, "\n".join(lines) + "\n")
