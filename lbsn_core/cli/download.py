"""`lbsn download`."""

from pathlib import Path

import click

from lbsn_core.cli.inspect import describe_dataset
from lbsn_core.cli.options import add_run_options
from lbsn_core.cli.prepare import add_crop_options, out_option, store_option
from lbsn_core.data.filters import Filter
from lbsn_core.data.screening_report import describe_quarantine
from lbsn_core.io.archive import export_zip
from lbsn_core.io.downloads import CITIES, PUBLIC_DATASETS
from lbsn_core.services.downloads import download_dataset
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.files import write_atomic, write_text
from lbsn_core.utils.run import Run


@click.command("download")
@click.argument("name", type=click.Choice(list(PUBLIC_DATASETS), case_sensitive=False))
@click.option("--city", type=click.Choice(list(CITIES), case_sensitive=False), help="Crop to it.")
@add_crop_options
@out_option
@store_option
@add_run_options
def command(
    name: str,
    city: str | None,
    crop: Filter | None,
    out: Path | None,
    workspace: Path | None,
    run: Run,
) -> None:
    """Fetch a public dataset from its publisher into the workspace."""
    dataset = download_dataset(Workspace(workspace), name, city, run, crop)
    if out:
        write_atomic(out, export_zip(dataset))
    credit = f"Credit: {PUBLIC_DATASETS[name].credit}"
    lines = [*describe_dataset(dataset), *describe_quarantine(dataset), credit]
    write_text(None, "\n".join(lines) + "\n")
