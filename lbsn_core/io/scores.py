"""Reading of the user-venue scores of an external model."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.io.lists import read_columns
from lbsn_core.io.values import encode_id_labels, parse_amounts, parse_numbers
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError

_COLUMNS = ("user", "venue", "score")
_PRECISION_SAMPLE_SIZE = 50_000
# Scores that agree to this relative precision differ only by summation order.
_SUMMATION_NOISE = 1e-12
_MAX_MERGED_SHARE = 0.01


def read_scores(source: Any, train: Dataset, limits: Limits = LIMITS) -> pd.DataFrame:
    """Return categorical `user` and `venue` ids and a `score`, sorted, with one row for each pair.

    Pairs that score −infinity are omitted. The dtype of `score` is that of `_select_precision`.

    Args:
        source: A file or a DataFrame with the columns `user`, `venue` and `score`; a DataFrame of
            users × venues, labelled by id; or a dense or sparse users × venues array.
        train: The dataset whose indices an array follows.

    Raises:
        InputError: `source` is unreadable, empty or over `limits`, an id is blank, a score is not a
            number, or a pair has two different scores.
    """
    if isinstance(source, np.ndarray) or sp.issparse(source):
        table = _convert_matrix(source, train.users.index, train.venues.index, limits)
    elif isinstance(source, pd.DataFrame) and _has_venue_columns(source, train):
        table = _convert_matrix(source.to_numpy(), source.index, source.columns, limits)
    else:
        table = _parse_cells(read_columns(source, _COLUMNS, limits))
    table = table[table["score"] != -np.inf]
    if table.empty:
        raise InputError("There are no scores.")
    if not (is_finite := np.isfinite(table["score"])).all():
        user, venue, score = table[~is_finite].iloc[0]
        raise InputError(f"The score of user {user!r} at venue {venue!r} is {score}.")
    table = _sort_distinct_pairs(table)
    return table.assign(
        user=table["user"].cat.remove_unused_categories(),
        venue=table["venue"].cat.remove_unused_categories(),
        score=_select_precision(table["score"].to_numpy()),
    )


def _has_venue_columns(frame: pd.DataFrame, train: Dataset) -> bool:
    """Return whether `frame` is users × venues. Default labels are positions, not ids."""
    is_labelled = not isinstance(frame.columns, pd.RangeIndex) and "score" not in frame
    return is_labelled and frame.columns.astype("str").isin(train.venues.index).any()


def _convert_matrix(matrix: Any, users: pd.Index, venues: pd.Index, limits: Limits) -> pd.DataFrame:
    if matrix.shape != (len(users), len(venues)) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"An array of scores must hold numbers, for {len(users):,} users × {len(venues):,} "
            f"venues. This one has the shape {matrix.shape} and the dtype {matrix.dtype}."
        )
    if matrix.size > limits.max_rows:
        raise InputError(
            f"It has {matrix.size:,} scores, and the limit is {limits.max_rows:,}. Give a table or "
            "a sparse array with only the split's targets and target users."
        )
    if sp.issparse(matrix):
        entries = sp.csr_array(matrix).tocoo()
        rows, columns, values = entries.row, entries.col, entries.data
    else:
        rows, columns = np.indices(matrix.shape, np.int32).reshape(2, -1)
        values = np.asarray(matrix).ravel()
    user_ids, venue_ids = (encode_id_labels(ids.to_series()).array for ids in (users, venues))
    return pd.DataFrame(
        {"user": user_ids[rows], "venue": venue_ids[columns], "score": values.astype(np.float64)}
    )


def _parse_cells(cells: pd.DataFrame) -> pd.DataFrame:
    ids = {role: cells[role] for role in ("user", "venue")}
    for role, labels in ids.items():
        if labels.isna().any():
            raise InputError(f"Line {labels.isna().idxmax()} has no {role}.")
    if pd.api.types.is_numeric_dtype(cells["score"]):
        return pd.DataFrame(ids | {"score": cells["score"].astype("float64")})
    text = cells["score"]
    is_masked = text.isin(["-inf", "-Inf", "-Infinity"])
    scores = parse_numbers(text.mask(is_masked, "0"))
    if scores.isna().any():
        try:
            scores = parse_amounts(text.mask(is_masked, "0"), None, "score")
        except InputError as error:
            cause = error.message.removesuffix("Choose the decimal mark.")
            raise InputError(f"{cause}Use a decimal point, and no thousands separator.") from None
    if scores.isna().any():
        line = scores.isna().idxmax()
        raise InputError(f"The score {text[line]!r} on line {line} is not a finite number.")
    return pd.DataFrame(ids | {"score": scores.mask(is_masked, -np.inf)})


def _sort_distinct_pairs(table: pd.DataFrame) -> pd.DataFrame:
    users, venues = (table[role].cat.codes.to_numpy(np.int64) for role in ("user", "venue"))
    keys = users * len(table["venue"].cat.categories) + venues
    order = np.argsort(keys, kind="stable")
    table, is_repeat = table.iloc[order], np.diff(keys[order], prepend=-1) == 0
    if (is_conflict := is_repeat & (table["score"].diff() != 0)).any():
        user, venue, _ = table[is_conflict].iloc[0]
        raise InputError(f"The user {user!r} has two different scores at the venue {venue!r}.")
    return table[~is_repeat].reset_index(drop=True)


def _select_precision(scores: Floats) -> Floats:
    """Round to float32, as built-in methods do, so that summation order breaks no tie.

    Keep float64 if that would overflow, or tie over `_MAX_MERGED_SHARE` of the distinct scores.
    """
    if np.abs(scores).max() > np.sqrt(np.finfo(np.float32).max):  # Followers' scores are summed.
        return scores
    sample = np.unique(scores[:: len(scores) // _PRECISION_SAMPLE_SIZE + 1])
    is_distinct = np.diff(sample) > _SUMMATION_NOISE * np.abs(sample[1:])
    is_merged = is_distinct & (np.diff(sample.astype(np.float32)) == 0)
    is_lossy = is_merged.sum() > _MAX_MERGED_SHARE * is_distinct.sum()
    return scores if is_lossy else scores.astype(np.float32)
