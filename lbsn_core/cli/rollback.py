"""`lbsn rollback`."""

from pathlib import Path

import click

from lbsn_core.cli.data_options import print_lines, store_option
from lbsn_core.services.versions import describe_withdrawals, roll_back_dataset
from lbsn_core.storage.workspace import Workspace


@click.command("rollback")
@click.argument("name")
@click.argument("version", type=int, required=False)
@store_option
def command(name: str, version: int | None, workspace: Path | None) -> None:
    """Move the dataset NAME to VERSION, or else to the version before. No version is deleted."""
    store = Workspace(workspace)
    entry = roll_back_dataset(store, store.find_dataset(name).key, version)
    print_lines([f"{entry.name} is now at version {entry.version}."])
    if notice := describe_withdrawals(store.load_dataset(entry.digest)):
        print_lines([notice])
