"""The backtest of a new venue's invitation list, on venues first seen after the cutoff."""

import numpy as np
import pandas as pd

from lbsn_core.campaign.probabilities import append_venues
from lbsn_core.campaign.request import Goals
from lbsn_core.campaign.rules import OPENING_RULES, fit_rules
from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.splits import Split
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.ranking.tasks import select_top, shuffle_indices
from lbsn_core.utils.arrays import Arrays, Indices
from lbsn_core.utils.run import Run

INVITED = "This list"  # A value of the stored `rule` column.
# A venue with fewer known visitors is more often a one-off check-in than a business.
MIN_OPENING_VISITORS = 3
_COLUMN_DTYPES = {"venue": "str", "visitors": "int64", "rule": "str", "actual": "int64"}


def replay_openings(
    dataset: Dataset, split: Split, learned: Arrays, max_count: int, run: Run
) -> pd.DataFrame:
    """Score the default invitation list and the rules' at up to `max_count` random openings.

    `split` is a split of `dataset`, and `learned` is the forecast trained on its history. As for a
    planned venue, the lists see only an opening's coordinates and category.

    Returns:
        A row for each `venue` id and `rule`: the venue's known `visitors` after the cutoff, and
        the `actual` number of them on the rule's list. It is empty if there is no opening.
    """
    visitors = _find_opening_visitors(dataset, split)
    sampled = np.random.default_rng(run.seed).permutation(list(visitors))[:max_count].astype(int)
    rows: list[tuple[object, ...]] = []
    if len(sampled):
        history = append_venues(split.history, dataset.venues.iloc[sampled])
        forecast = ForecastModel(history, learned)
        models = {INVITED: forecast, **fit_rules(history, OPENING_RULES)}
        users, shuffled = np.arange(history.n_users), shuffle_indices(history.n_users, run.seed)
        for index, venue in enumerate(sampled):
            run.report(index / len(sampled), "Replaying openings")
            appended = np.array([split.history.n_venues + index])
            for rule, model in models.items():
                scores = model.scores(users, appended)[:, 0]
                invitees = select_top(scores, shuffled, Goals().invites)
                hit_count = np.isin(invitees, visitors[venue]).sum()
                rows.append((dataset.venues.index[venue], len(visitors[venue]), rule, hit_count))
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)


def _find_opening_visitors(dataset: Dataset, split: Split) -> dict[int, Indices]:
    """Map each opening's index in `dataset` to its visitors' indices in `split.history`.

    An opening has no check-in before the cutoff, `MIN_OPENING_VISITORS` known visitors after it,
    and coordinates or, if the history has none, a category.
    """
    history = split.history
    column = "lat" if "coordinates" in history.features else "category"
    # Not `history.venues`, which lacks the venues that an activity filter dropped.
    past_venues = dataset.checkins["venue"][dataset.seconds < split.cutoff]
    is_new = np.bincount(past_venues, minlength=dataset.n_venues) == 0
    is_opening = dataset.venues[column].notna() & is_new
    future = dataset.checkins.iloc[
        slice(*np.searchsorted(dataset.seconds, [split.cutoff, split.end]))
    ]
    venues = future["venue"].to_numpy()
    users = history.users.index.get_indexer(dataset.users.index)[future["user"].to_numpy()]
    pairs = pd.DataFrame({"venue": venues, "user": users})
    pairs = pairs[is_opening.to_numpy()[venues] & (users >= 0)].drop_duplicates()
    pairs = pairs[pairs.groupby("venue")["user"].transform("size") >= MIN_OPENING_VISITORS]
    return dict(pairs.groupby("venue")["user"].unique())
