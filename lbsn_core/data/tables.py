"""The canonical columns, order and indices of a `Dataset`'s tables."""

import numpy as np
import pandas as pd

from lbsn_core.data.schema import COLUMNS, get_optional_dtypes
from lbsn_core.utils.arrays import Indices, Mask


def encode_ids(ids: pd.Series) -> tuple[Indices, pd.Index]:
    """Return each row's int32 code (-1 if missing) and the sorted text ids that codes index."""
    if isinstance(ids.dtype, pd.CategoricalDtype):
        codes, categories = ids.cat.codes.to_numpy(np.int32), ids.cat.categories
        if (
            categories.dtype == "str"
            and pd.Series(categories.array[1:] > categories.array[:-1]).all()
        ):
            used = np.zeros(len(categories) + 1, bool)
            used[codes] = True
            used[-1] = False
            return (
                (codes, categories)
                if used[:-1].all()
                else (compact_indices(used)[codes], categories[used[:-1]])
            )
    codes, categories = pd.factorize(ids.astype("str"), sort=True)
    return codes.astype(np.int32), categories


def build_venue_table(details: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Return the schema's venue columns of `details`, which is indexed by id, in `ids` order."""
    rows = details if ids.array.equals(details.index.array) else details.reindex(ids)
    always_present = {column.name for column in COLUMNS["venues"] if column.always_present}
    columns = {
        name: rows[name].astype(dtype).array
        if name in rows
        else pd.array([], dtype).take(np.full(len(ids), -1), allow_fill=True)
        for name, dtype in get_optional_dtypes("venues").items()
        if name in rows or name in always_present
    }
    return pd.DataFrame(columns, ids)


def sort_checkins(checkins: pd.DataFrame) -> pd.DataFrame:
    """Sort stably by time, user and venue."""
    user, venue = checkins["user"].to_numpy(), checkins["venue"].to_numpy()
    if "time" not in checkins:
        return checkins.take(np.lexsort([venue, user])).reset_index(drop=True)
    # Sorting one int64 that packs time and row index is several times faster than a lexsort.
    # The operations are in place, since allocation costs more than the arithmetic.
    seconds, index_bits = checkins["time"].array.asi8, len(checkins).bit_length()
    packed = seconds - (min_seconds := seconds.min())
    packed <<= index_bits
    order = np.arange(len(checkins))
    packed |= order
    packed.sort()
    np.bitwise_and(packed, (1 << index_bits) - 1, out=order)
    packed >>= index_bits
    packed += min_seconds
    equals_next = packed[1:] == packed[:-1]
    tied = np.flatnonzero(np.r_[equals_next, False] | np.r_[False, equals_next])
    rows = order[tied]
    order[tied] = rows[np.lexsort([venue[rows], user[rows], packed[tied]])]
    times = pd.DatetimeIndex(packed, dtype=checkins["time"].dtype, copy=False).array
    columns = {
        name: times if name == "time" else column.values.take(order)
        for name, column in checkins.items()
    }
    return pd.DataFrame(columns, copy=False)


def compact_indices(keep: Mask) -> Indices:
    """Map each index to its index among those that `keep` selects, or to -1."""
    return np.where(keep, np.cumsum(keep) - 1, -1).astype(np.int32)


def build_tie_table(pairs: Indices, directed: bool) -> pd.DataFrame:
    """Return the sorted, distinct rows of n × 2 `pairs`, without self-ties or -1 indices."""
    pairs = pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    ties = pd.DataFrame(pairs if directed else np.sort(pairs), columns=["user", "friend"])
    return ties.astype(np.int32).drop_duplicates().sort_values(list(ties), ignore_index=True)
