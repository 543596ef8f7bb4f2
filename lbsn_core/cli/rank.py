"""`lbsn rank`."""

from pathlib import Path
from typing import Any, get_args

import click

from lbsn_core.cli.data_options import add_data_options
from lbsn_core.cli.list_options import add_list_options
from lbsn_core.cli.options import read_venue_ids, venue_list_option
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users
from lbsn_core.io.table_stream import write_chunks
from lbsn_core.methods.base import Method, Task
from lbsn_core.ranking.tasks import TASKS, Followers, validate_request
from lbsn_core.services.models import fit_model
from lbsn_core.services.rankings import select_venues, stream_rankings
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run


@click.command("rank")
@add_data_options
@click.option("--task", "tasks", type=click.Choice(TASKS), multiple=True, required=True)
@click.option("--venue", "ids", multiple=True, metavar="ID", help="A venue's id; repeatable.")
@venue_list_option
@click.option("--all-venues", is_flag=True, help="Rank people for every venue with a check-in.")
@click.option("--top", default=20, show_default=True, help="People in each list.")
@click.option(
    "--followers",
    type=click.Choice(get_args(Followers)),
    default="new",
    show_default=True,
    help="Count only followers who have not been yet, or all, as the paper's formula does.",
)
@add_list_options
def command(
    dataset: Dataset,
    tasks: tuple[Task, ...],
    ids: tuple[str, ...],
    venue_list: Any,
    all_venues: bool,
    top: int,
    followers: Followers,
    method: Method,
    entries: list[str],
    out: Path | None,
    scheduler: str | None,
    workspace: Path | None,
    run: Run,
) -> None:
    """List the likely customers or propagators of venues, as CSV or Parquet."""
    named = read_venue_ids(ids, venue_list)
    if all_venues and (ids or venue_list):
        raise InputError("--all-venues takes no --venue or --venue-list.")
    if not (named or all_venues):
        raise InputError("Name a venue with --venue or --venue-list, or give --all-venues.")
    venues = select_venues(dataset, None if all_venues else named)
    validate_request(dataset, tasks, top)
    suppression = find_suppressed_users(dataset, entries)
    if notice := suppression.describe():
        click.echo(notice, err=True)
    fit_share = 0.2 if all_venues else 0.9
    model = fit_model(dataset, method, run.slice_progress(0, fit_share), workspace)
    stage = run.slice_progress(fit_share, 1)
    chunks = stream_rankings(model, tasks, venues, top, followers, suppression, stage, scheduler)
    write_chunks(chunks, out)
