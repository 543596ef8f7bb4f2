"""`lbsn split`."""

from pathlib import Path
from typing import Any, get_args

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.options import add_parameter_options
from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.backtest import RankingProtocol
from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links import LinkProtocol
from lbsn_core.services.split_export import DEFAULT_SAMPLE, TABLE_NAMES, split
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import write_text
from lbsn_core.utils.formatting import format_count


@click.command("split")
@add_data_options
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The directory to write, which is created if necessary.",
)
@add_parameter_options("ranking", RankingProtocol.parameters())
@click.option("--links", is_flag=True, help="Export a sample of lbsn links, not of lbsn evaluate.")
@click.option(
    "--sample", type=float, help=f"With --links: the share to hide.  [default: {DEFAULT_SAMPLE}]"
)
@click.option(
    "--sampling",
    type=click.Choice(get_args(Sampling)),
    help="With --links: how to hide pairs.  [default: random]",
)
@add_parameter_options("network", LinkProtocol.parameters())
@click.option("--seed", default=0, show_default=True, help="Fixes the targets, or the sample.")
def command(
    dataset: Dataset, out: Path, ranking: dict[str, Any], network: dict[str, Any], **options: Any
) -> None:
    """Export the exact split of a comparison, to train a model of your own on it."""
    _reject_input_directory(out)
    specified = {name: value for name, value in options.items() if value is not None}
    manifest = split(dataset, out=out, **ranking, **network, **specified).manifest
    lines = [f"{out / name}: {format_count(n, 'row')}" for name, n in manifest["rows"].items()]
    if cutoff := manifest.get("cutoff"):
        lines.append(f"The test period starts at {cutoff}.")
    next_command = f"lbsn {manifest['settings']['command']} DATA --split {out} --scores NAME=FILE"
    lines += [*manifest.get("notes", ()), f"Train on train.csv alone, then run: {next_command}"]
    write_text(None, "\n".join(lines) + "\n")


def _reject_input_directory(out: Path) -> None:
    """Raise `InputError` if the split would replace one of the command's input files."""
    outputs = {(out / f"{name}.csv").resolve() for name in TABLE_NAMES}
    for name, value in click.get_current_context().params.items():
        is_input = name == "checkins" or name.endswith("_file")
        if is_input and value and Path(value).resolve() in outputs:
            raise InputError(f"{value} is an input file. Choose another directory for --out.")
