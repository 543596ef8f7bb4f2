"""Ranked users for each of the four tasks, from a model's visit scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.methods.base import Model, Task, check_finite_scores
from lbsn_core.utils.arrays import Floats, Indices, Mask
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

TASKS: tuple[Task, ...] = get_args(Task)
SOCIAL_TASKS: tuple[Task, ...] = ("propagators", "advocates")
# The followers who count towards a propagator's score: the venue's non-visitors, or all.
Followers = Literal["new", "all"]
# A users file's column with one of these names becomes `user_NAME` in every result table.
RESULT_COLUMNS = (
    *("list", "rank", "user", "chance", "adds", "newcomers", "fit", "fee", "reasons"),
    *("interval_low", "interval_high"),
)


@dataclass(frozen=True)
class Ranking:
    """The top `users` and their `scores` for one task at one venue, as indices, best first."""

    task: Task
    venue: int
    users: Indices
    scores: Floats


def list_supported_tasks(dataset: Dataset) -> tuple[Task, ...]:
    """Return `TASKS`, without `SOCIAL_TASKS` if `dataset` has no friendships."""
    has_ties = "friendships" in dataset.features
    return tuple(task for task in TASKS if has_ties or task not in SOCIAL_TASKS)


def validate_request(dataset: Dataset, tasks: Sequence[Task], top: int) -> None:
    """Raise `InputError` if `top` is below 1, or a task is unknown or unsupported by `dataset`."""
    if top < 1:
        raise InputError("The length of a list must be at least 1.")
    for task in tasks:
        if task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
        if task in SOCIAL_TASKS:
            dataset.require("friendships", f"Ranking {task}")


def shuffle_indices(count: int, seed: int) -> Indices:
    """Return the permutation of `range(count)` that breaks ties between equal scores."""
    return np.random.default_rng(seed).permutation(count)


def select_top(scores: Floats, candidates: Indices, top: int) -> Indices:
    """Return the `top` highest-scoring `candidates`. Equal scores keep their order."""
    values = scores[candidates]
    if 0 < top < len(values):
        in_top = values >= np.partition(values, -top)[-top]
        candidates, values = candidates[in_top], values[in_top]
    return candidates[np.argsort(-values, kind="stable")[:top]]


def generate_rankings(
    model: Model,
    tasks: Sequence[Task],
    venues: Indices,
    top: int,
    followers: Followers = "new",
    run: Run | None = None,
    suppressed: Mask | None = None,
) -> Iterator[Ranking]:
    """Yield a ranking of at most `top` users for each task and venue index, block by block.

    `run.seed` breaks ties. Users in the mask `suppressed` are never listed, but count as followers.
    Raises `InputError` for an invalid request or a non-finite score.
    """
    dataset, run = model.dataset, run or Run()
    validate_request(dataset, tasks, top)
    if followers not in get_args(Followers):
        raise InputError(f"Followers are counted as 'new' or 'all', not {followers!r}.")
    shuffled = shuffle_indices(dataset.n_users, run.seed)
    if suppressed is not None:
        shuffled = shuffled[~suppressed[shuffled]]
    ranked_count = 0
    for block in model.blocks(venues):
        run.report(ranked_count / len(venues), "Ranking")
        ranked_count += len(block)
        visited = dataset.visitors[block].toarray().T > 0
        visit_scores = check_finite_scores(model.scores(np.arange(dataset.n_users), block))
        for task in tasks:
            # `followers="all"` selects the paper's formula, even if the model has its own.
            use_paper_formula = task in SOCIAL_TASKS and followers == "all"
            scores = None if use_paper_formula else model.own_estimate(task, block)
            visitors_first = task == "advocates" and scores is None
            if scores is None:
                scores = _derive_task_scores(model, task, visit_scores, visited, followers)
            if scores is not visit_scores:
                check_finite_scores(scores)
            visitor_masks = visited[shuffled].T
            for venue, column, is_visitor in zip(block, scores.T, visitor_masks, strict=True):
                if visitors_first:
                    users = select_top(column, shuffled[is_visitor], top)
                    others = select_top(column, shuffled[~is_visitor], top - len(users))
                    users = np.r_[users, others]
                else:
                    candidates = shuffled[~is_visitor] if task == "new-customers" else shuffled
                    users = select_top(column, candidates, top)
                yield Ranking(task, int(venue), users, column[users])


def _derive_task_scores(
    model: Model, task: Task, visit_scores: Floats, visited: Mask, followers: Followers
) -> Floats:
    if task not in SOCIAL_TASKS:
        return visit_scores
    return model.tie_strengths @ (visit_scores if followers == "all" else visit_scores * ~visited)


def rank_users(
    model: Model,
    tasks: Sequence[Task],
    venues: Sequence[str],
    top: int = 20,
    followers: Followers = "new",
    run: Run | None = None,
    suppressed: Mask | None = None,
) -> pd.DataFrame:
    """Return the `top` users for each of `tasks` at each of the venue ids `venues`.

    Users in the mask `suppressed` are replaced by the next best, and still count as followers.

    Returns:
        The columns `task`, `venue`, `rank` (from 1), `user`, `score`, `past_visits` (the user's
        check-ins at the venue) and `followers`, then those of the users file.

    Raises:
        InputError: The request is empty or invalid, a venue is unknown, or a venue has no check-in
            and the model cannot score such venues.
    """
    indices = model.dataset.venue_indices(list(dict.fromkeys(venues)))
    validate_targets(model, tasks, indices)
    seed = run.seed if run else 0
    return tabulate_rankings(model, indices, tasks, top, followers, seed, suppressed)


def validate_targets(model: Model, tasks: Sequence[Task], venues: Indices) -> None:
    """Raise `InputError` if `tasks` or `venues` is empty, or `model` cannot score a venue."""
    dataset = model.dataset
    if not tasks or not len(venues):
        raise InputError("Name at least one task and one venue.")
    unvisited = dataset.venues.index[venues[dataset.visitor_counts[venues] == 0]]
    if len(unvisited) and not model.scores_unvisited_venues:
        raise InputError(f"The venue {unvisited[0]!r} has no history: nobody has checked in there.")


def tabulate_rankings(
    model: Model,
    venues: Indices,
    tasks: Sequence[Task],
    top: int,
    followers: Followers,
    seed: int,
    suppressed: Mask | None,
) -> pd.DataFrame:
    """Return the table of `rank_users` for the distinct, validated indices `venues`."""
    dataset, tasks = model.dataset, list(dict.fromkeys(tasks))
    lists = list(generate_rankings(model, tasks, venues, top, followers, Run(seed), suppressed))
    lists.sort(key=lambda ranking: tasks.index(ranking.task))
    lengths = [len(ranking.users) for ranking in lists]
    user = np.concatenate([ranking.users for ranking in lists])
    venue = np.repeat([ranking.venue for ranking in lists], lengths)
    table = pd.DataFrame(
        {
            "task": np.repeat([ranking.task for ranking in lists], lengths),
            "venue": dataset.venues.index[venue],
            "rank": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "user": dataset.users.index[user],
            "score": np.concatenate([ranking.scores for ranking in lists]),
            "past_visits": dataset.visits[user, venue].astype(int) if len(user) else 0,
            "followers": dataset.follower_counts[user],
        }
    )
    return join_user_columns(table, dataset)


def join_user_columns(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return `table`, whose `user` column holds ids, joined with the columns of the users file."""
    reserved, renamed = {*table, *RESULT_COLUMNS}, {}
    for name in reserved.intersection(dataset.users):
        renamed[name] = f"user_{name}"
        while renamed[name] in dataset.users:
            renamed[name] = f"user_{renamed[name]}"
    return table.join(dataset.users.rename(columns=renamed), on="user")
