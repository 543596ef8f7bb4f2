"""Ranking people for venues, from the dataset to the table."""

import pickle
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from lbsn_core.campaign.findings import describe_visitors
from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import Suppression, find_suppressed_users
from lbsn_core.methods.base import Model, Task
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.ranking.tasks import Followers, tabulate_rankings, validate_request, validate_targets
from lbsn_core.services.chunks import generate_chunks
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.services.progress import Progress, open_run
from lbsn_core.services.suppression import collect_exclusions
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import check_choice
from lbsn_core.utils.run import Run


def select_venues(dataset: Dataset, ids: Sequence[str] | None) -> Indices:
    """Return the indices of the distinct `ids` or, for None, of every venue with a check-in."""
    if ids is None:
        return np.flatnonzero(dataset.visitor_counts)
    return dataset.venue_indices(list(dict.fromkeys(ids)))


def attach_suppression(table: pd.DataFrame, suppression: Suppression) -> pd.DataFrame:
    """Return `table` with the number of suppressed users as `attrs["left_out"]`. Warn of any."""
    table.attrs["left_out"] = int(suppression.mask.sum())
    if notice := suppression.describe():
        warnings.warn(notice, stacklevel=3)
    return table


def stream_rankings(
    model: Model,
    tasks: Sequence[Task],
    venues: Indices,
    top: int,
    followers: Followers,
    suppression: Suppression,
    run: Run,
    scheduler: str | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the table of `rank_users` in chunks, for the distinct indices `venues`."""
    tasks = list(dict.fromkeys(tasks))
    validate_request(model.dataset, tasks, top)
    validate_targets(model, tasks, venues)
    tabulate = partial(
        tabulate_rankings,
        tasks=tasks,
        top=top,
        followers=followers,
        seed=run.seed,
        suppressed=suppression.mask,
    )
    row_count = len(tasks) * min(top, model.dataset.n_users)
    return _sort_by_task(generate_chunks(model, tabulate, venues, row_count, run, scheduler), tasks)


def _sort_by_task(chunks: Iterable[pd.DataFrame], tasks: Sequence[Task]) -> Iterator[pd.DataFrame]:
    """Yield the rows task by task. Those of later tasks wait in unnamed temporary files."""
    with ExitStack() as stack:
        spools = {task: stack.enter_context(tempfile.TemporaryFile()) for task in tasks[1:]}
        chunk_count = 0
        for chunk in chunks:
            chunk_count += 1
            for task, spool in spools.items():
                pickle.dump(chunk[chunk["task"] == task], spool)
            yield chunk[chunk["task"] == tasks[0]]
        for spool in spools.values():
            spool.seek(0)
            yield from (pickle.load(spool) for _ in range(chunk_count))


def rank(
    model: Model,
    task: Task | Sequence[Task],
    venue: str | Sequence[str] | None,
    top: int = 20,
    *,
    followers: Followers = "new",
    exclude: str | Sequence[str] = (),
    exclude_list: Path | str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = False,
) -> pd.DataFrame:
    """Return the `top` people for each task at each venue id, with the columns of `lbsn rank`.

    People without consent, or excluded, are replaced by the next best, with a warning.
    `attrs["left_out"]` is their number.

    Args:
        venue: One or more ids, or None for every venue with a check-in.
        followers: Count only followers who have not visited ("new"), or "all".
        exclude: User ids, email addresses or phone numbers to leave out.
        exclude_list: A file of them.
        seed: Orders equal scores.
        scheduler: The address of a Dask scheduler that makes the lists.
        progress: As for `fit`.

    Raises:
        InputError: A task, a venue or `followers` is unknown, or the model's scores are not finite.
    """
    check_choice("followers", followers, get_args(Followers))
    dataset, tasks = model.dataset, convert_to_tuple(task)
    venues = select_venues(dataset, None if venue is None else convert_to_tuple(venue))
    suppression = find_suppressed_users(dataset, collect_exclusions(exclude, exclude_list))
    with open_run(seed, None, progress) as run:
        chunks = stream_rankings(model, tasks, venues, top, followers, suppression, run, scheduler)
        return attach_suppression(pd.concat(chunks, ignore_index=True), suppression)


def describe_forecast(model: Model, venue: int) -> tuple[str, list[str]]:
    """Return a sentence on the expected visitors of the index `venue`, and the model's notices.

    Both are empty unless `model` is a forecast with a horizon.
    """
    if not isinstance(model, ForecastModel) or model.horizon_days is None:
        return "", []
    probabilities = VisitProbabilities.from_model(model, np.array([venue]))
    notices = model.list_notices() if probabilities.has_history else []
    return describe_visitors(probabilities), notices
