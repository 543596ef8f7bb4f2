"""Datasets that arrive already split, with 1 in the check-in column `held_out` for test rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.screening import Overrides, screen_dataset
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.errors import InputError

HELD_OUT = "held_out"


def find_held_out_checkins(dataset: Dataset) -> Mask | None:
    """Return which check-ins are test rows, or None if `dataset` is not already split."""
    return dataset.checkins[HELD_OUT].to_numpy() == 1 if HELD_OUT in dataset.checkins else None


def join_split(train: Dataset, test: Dataset) -> Dataset:
    """Return one dataset whose backtests fit on the check-ins of `train` and score those of `test`.

    Friendships, and details of users and of known venues, come from `train`.

    Raises:
        InputError: `train` is already split, only one has times, or they share no user or no venue.
    """
    if HELD_OUT in train.checkins:
        raise InputError("The training data already has test check-ins.")
    if ("times" in train.features) != ("times" in test.features):
        raise InputError("Only one of the training file and the test file has times.")
    first, second = map(restore_quarantined_rows, (train, test))
    for kind in ("users", "venues"):
        if getattr(first, kind).index.intersection(getattr(second, kind).index).empty:
            raise InputError(f"None of the test file's {kind} is in the training file.")
    checkins = pd.concat([_decode_checkins(first, 0), _decode_checkins(second, 1)])
    if "utc_offset" in checkins:
        checkins["utc_offset"] = checkins["utc_offset"].fillna(0).astype(np.int16)
    friends = first.ties.apply(lambda users: first.users.index[users])
    new_venues = second.venues[~second.venues.index.isin(first.venues.index)]
    venues = pd.concat([first.venues, new_venues]).sort_index()
    whole = Dataset.encode_tables(checkins, friends, venues, first.users, directed=train.directed)
    inherited = "user_headers", "activity_rule", "withdrawn_ids"
    whole = replace(whole, **{name: getattr(train, name) for name in inherited})
    joined = screen_dataset(whole, Overrides(), train.venues.index, train.screening)
    return joined.with_inferred_ties(train.tie_rule) if train.tie_rule else joined


def _decode_checkins(dataset: Dataset, held_out: int) -> pd.DataFrame:
    return dataset.checkins.assign(
        user=dataset.users.index[dataset.checkins["user"]],
        venue=dataset.venues.index[dataset.checkins["venue"]],
        **{HELD_OUT: held_out},
    )
