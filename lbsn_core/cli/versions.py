"""`lbsn versions`."""

import json
from pathlib import Path

import click

from lbsn_core.cli.data_options import print_lines, store_option
from lbsn_core.cli.options import convert_to_json_rows
from lbsn_core.services.dataset_api import versions
from lbsn_core.utils.files import write_text


@click.command("versions")
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@store_option
def command(name: str | None, as_json: bool, workspace: Path | None) -> None:
    """List the workspace's datasets, or only NAME, with their versions. A * marks the current."""
    table = versions(name, workspace=workspace)
    if as_json:
        write_text(None, json.dumps(convert_to_json_rows(table), indent=1) + "\n")
        return
    lines = []
    for (dataset_name, key), rows in table.groupby(["name", "key"], sort=False):
        lines.append(f"{dataset_name} (key {key})")
        lines += [
            f" {'*' if row.current else ' '} {row.version}  {row.created[:10]}  {row.changes}"
            for row in rows.itertuples()
        ]
    print_lines(lines or ["The workspace has no dataset. lbsn prepare --save NAME adds one."])
