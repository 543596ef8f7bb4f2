"""Venue recommendations: for each user, the best venues that they have not visited."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lbsn_core.methods.base import Model, check_finite_scores
from lbsn_core.ranking.reasons import VenueExplainer
from lbsn_core.ranking.tasks import join_user_columns, select_top, shuffle_indices, validate_request
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.run import Run


@dataclass(frozen=True)
class Recommendation:
    """The top unvisited `venues` and their `scores` for one user, as indices, best first."""

    user: int
    venues: Indices
    scores: Floats


def generate_recommendations(
    model: Model,
    users: Indices,
    top: int,
    run: Run | None = None,
) -> Iterator[Recommendation]:
    """Yield at most `top` unvisited venues for each of the indices `users`, in that order.

    Memory is bounded by one block of scores. `run.seed` breaks ties. A venue without a check-in is
    never listed.

    Raises:
        InputError: `top` is below 1, or a score is not finite.
    """
    dataset, run = model.dataset, run or Run()
    validate_request(dataset, (), top)
    candidates = np.flatnonzero(dataset.visitor_counts)
    shuffled = shuffle_indices(len(candidates), run.seed)
    ranked_count = 0
    for block in model.blocks(users):
        run.report(ranked_count / len(users), "Recommending")
        ranked_count += len(block)
        scores = check_finite_scores(model.score_new_venues(block, candidates))
        is_new = dataset.visited[block].astype(bool).toarray()[:, candidates[shuffled]] == 0
        for user, row, mask in zip(block, scores, is_new, strict=True):
            best = select_top(row, shuffled[mask], top)
            yield Recommendation(int(user), candidates[best], row[best])


def tabulate_recommendations(model: Model, users: Indices, top: int, seed: int = 0) -> pd.DataFrame:
    """Return the lists of `generate_recommendations` for the indices `users`, with reasons.

    Returns:
        The columns `user`, `rank` (from 1), `venue`, `score`, `venue_name`, `category`, `lat`,
        `lon` and `reasons`, then those of the users file.
    """
    dataset, explainer = model.dataset, VenueExplainer(model.dataset)
    lists = list(generate_recommendations(model, users, top, Run(seed)))
    lengths = np.array([len(best.venues) for best in lists], int)
    venues = np.concatenate([np.empty(0, int), *(best.venues for best in lists)])
    reasons = [line for best in lists for line in explainer.explain_venues(best.user, best.venues)]
    details = dataset.venues[["name", "category", "lat", "lon"]].iloc[venues]
    table = pd.DataFrame(
        {
            "user": dataset.users.index[np.repeat(users, lengths)],
            "rank": np.arange(len(venues)) - np.repeat(lengths.cumsum() - lengths, lengths) + 1,
            "venue": details.index,
            "score": np.concatenate([np.empty(0, np.float32), *(best.scores for best in lists)]),
            **details.rename(columns={"name": "venue_name"}).reset_index(drop=True),
            "reasons": pd.array(reasons, "str"),
        }
    )
    return join_user_columns(table, dataset)
