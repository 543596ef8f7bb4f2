"""`lbsn recommend`."""

from pathlib import Path

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.list_options import add_list_options
from lbsn_core.cli.options import reject_input_overwrite
from lbsn_core.data.dataset import Dataset
from lbsn_core.io.lists import read_list
from lbsn_core.io.table_stream import write_chunks
from lbsn_core.methods.base import Method
from lbsn_core.ranking.tasks import validate_request
from lbsn_core.services.models import fit_model
from lbsn_core.services.recommendations import DEFAULT_TOP, select_users, stream_recommendations
from lbsn_core.utils.run import Run


@click.command("recommend")
@add_data_options
@click.option(
    "--user", "ids", multiple=True, metavar="ID", help="A user's id; repeatable.  [default: all]"
)
@click.option(
    "--user-list",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with a user id on each line.",
)
@click.option("--top", default=DEFAULT_TOP, show_default=True, help="Venues in each list.")
@add_list_options
def command(
    dataset: Dataset,
    ids: tuple[str, ...],
    user_list: Path | None,
    top: int,
    method: Method,
    entries: list[str],
    out: Path | None,
    scheduler: str | None,
    workspace: Path | None,
    run: Run,
) -> None:
    """List venues that each user has not visited, with reasons, as CSV or Parquet."""
    reject_input_overwrite([user_list])
    named = [*ids, *(read_list(user_list, "user") if user_list else ())]
    users, suppression = select_users(dataset, named if ids or user_list else None, entries)
    validate_request(dataset, (), top)
    if notice := suppression.describe():
        click.echo(notice, err=True)
    model = fit_model(dataset, method, run.slice_progress(0, 0.6), workspace)
    write_chunks(
        stream_recommendations(model, users, top, run.slice_progress(0.6, 1), scheduler), out
    )
