"""New venues for one user or for everyone, as a table, a stream of chunks or a background job."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import Suppression, find_suppressed_users
from lbsn_core.methods.base import Model
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import validate_request
from lbsn_core.ranking.venues import tabulate_recommendations
from lbsn_core.services.chunks import generate_chunks
from lbsn_core.services.jobs import Job
from lbsn_core.services.models import load_or_fit_model
from lbsn_core.services.options import convert_to_tuple
from lbsn_core.services.progress import Progress, open_run
from lbsn_core.services.rankings import attach_suppression
from lbsn_core.services.suppression import collect_exclusions
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.cost import Cost
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import Run

DEFAULT_TOP = 10
RECOMMENDATIONS = "recommendations"
# A job's table is held in memory. `lbsn recommend` streams larger ones.
MAX_JOB_ROWS = 1_000_000


def select_users(
    dataset: Dataset, ids: Sequence[str] | None, entries: Sequence[str]
) -> tuple[Indices, Suppression]:
    """Return the indices of the distinct `ids` who may be contacted, and who among them may not.

    `ids` is None for every user. `entries` is the suppression list. Raises `InputError` if `ids`
    is empty or has an unknown id.
    """
    if ids is not None and not ids:
        raise InputError("Name at least one user.")
    users: Indices = np.arange(dataset.n_users)
    if ids is not None:
        users = dataset.user_indices(list(dict.fromkeys(ids)))
    is_requested = np.bincount(users, minlength=dataset.n_users) > 0
    found = find_suppressed_users(dataset, entries)
    found = replace(found, refused=found.refused & is_requested, listed=found.listed & is_requested)
    return users[~found.mask[users]], found


def stream_recommendations(
    model: Model, users: Indices, top: int, run: Run, scheduler: str | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the table of `tabulate_recommendations` in chunks, in the order of `users`."""
    validate_request(model.dataset, (), top)
    tabulate = partial(tabulate_recommendations, top=top, seed=run.seed)
    row_count = min(top, model.dataset.n_venues)
    return generate_chunks(model, tabulate, users, row_count, run, scheduler)


def recommend(
    model: Model,
    user: str | Sequence[str] | None = None,
    top: int = DEFAULT_TOP,
    *,
    exclude: str | Sequence[str] = (),
    exclude_list: Path | str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = False,
) -> pd.DataFrame:
    """Return the `top` venues that each user has not visited, with the columns of `lbsn recommend`.

    Users without consent, or excluded, get no rows. `attrs["left_out"]` is their number.

    Args:
        user: One or more ids; by default, everyone.
        exclude, exclude_list, seed, scheduler, progress: As for `rank`.

    Raises:
        InputError: A user is unknown, `top` is below 1, or the model's scores are not finite.
    """
    ids = None if user is None else convert_to_tuple(user)
    users, suppression = select_users(model.dataset, ids, collect_exclusions(exclude, exclude_list))
    with open_run(seed, None, progress) as run:
        chunks = stream_recommendations(model, users, top, run, scheduler)
        return attach_suppression(pd.concat(chunks, ignore_index=True), suppression)


class RecommendJob(Job):
    """Stores every user's list, including those of suppressed users, whom readers must omit."""

    kind = "recommendations"

    method: dict[str, Any]  # As from `Method.describe`.
    seed: int = 0
    model_version: str  # Gives a model that was trained again another key.
    top: int

    @property
    def title(self) -> str:
        return "Finding venues for everyone"

    def estimate_cost(self, dataset: Dataset) -> Cost:
        """Return the cost. Raise `InputError` if the table would exceed `MAX_JOB_ROWS`."""
        row_count = dataset.n_users * min(self.top, dataset.n_venues)
        if row_count > MAX_JOB_ROWS:
            raise InputError(
                f"These lists would have {row_count:,} rows, and this page holds {MAX_JOB_ROWS:,}. "
                "Shorten the lists, or run lbsn recommend, which has no limit."
            )
        user_count = dataset.n_users
        seconds = 1 + create_method(**self.method).estimate_scoring_seconds(dataset, 0, user_count)
        # A user's reasons read the visitors of each of their venues.
        visitor_count = np.square(dataset.visitor_counts, dtype=float).sum()
        seconds += user_count * (5e-4 + 1e-8 * dataset.n_venues) + 1e-8 * visitor_count
        return Cost(seconds, 4e8 + 500 * (row_count + len(dataset.checkins)))

    def is_done(self, workspace: Workspace) -> bool:
        return workspace.has_result(self.dataset, RECOMMENDATIONS, self.key)

    def execute(self, workspace: Workspace, run: Run) -> None:
        dataset, run = workspace.load_dataset(self.dataset), replace(run, seed=self.seed)
        method = create_method(**self.method)
        model = load_or_fit_model(workspace, dataset, method, run.slice_progress(0, 0.1))
        users = np.arange(dataset.n_users)
        chunks = stream_recommendations(model, users, self.top, run.slice_progress(0.1, 1))
        record = Record(
            self.model_dump(mode="json"), {"lists": pd.concat(chunks, ignore_index=True)}
        )
        workspace.save_result(self.dataset, RECOMMENDATIONS, self.key, record)

    def load(self, workspace: Workspace, dataset: Dataset, omitted: Suppression) -> pd.DataFrame:
        """Return the stored table without the users in `omitted`. The job must be done."""
        table = workspace.load_result(self.dataset, RECOMMENDATIONS, self.key).tables["lists"]
        return table[~table["user"].isin(dataset.users.index[omitted.mask])]
