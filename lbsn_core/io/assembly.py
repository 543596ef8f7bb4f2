"""Assembly of validated rows into a `Dataset`, with counts of the rows that do not join."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.schema import TABLE_KINDS, TEXT, TableKind, get_optional_dtypes
from lbsn_core.data.tables import build_venue_table, encode_ids
from lbsn_core.io.user_details import UserDetails, merge_user_details
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.errors import InputError

_BLOCK_ROWS = 16_384


@dataclass
class ValidatedTables:
    """The validated rows of all files, and the findings on them.

    Attributes:
        rows: The tables of each kind, in the order of `TABLE_KINDS`.
        user_headers: The headers of the users files, by role.
        user_details: What each check-ins file says about its users.
        counts, unmatched: See `ImportReport`.
    """

    rows: dict[TableKind, list[pd.DataFrame]] = field(
        default_factory=lambda: {kind: [] for kind in TABLE_KINDS}
    )
    user_headers: dict[str, str] = field(default_factory=dict)
    user_details: list[UserDetails] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    unmatched: dict[TableKind, pd.DataFrame] = field(default_factory=dict)


def assemble_dataset(validated: ValidatedTables, directed: bool) -> Dataset:
    """Build an unscreened dataset, and add its findings to `validated`.

    `validated.rows` is emptied to free memory early. Raises `InputError` if only some of the
    check-in tables have times.
    """
    tables, counts = validated.rows, validated.counts
    if len({"time" in rows for rows in tables["checkins"]}) > 1:
        raise InputError("Some of the check-in files have times and some do not. Use one sort.")
    checkins = _concat_tables(tables.pop("checkins"))
    friends, listed, users = (_concat_tables(rows) if rows else None for rows in tables.values())
    tables.clear()

    listed = None if listed is None else _index_by_id(listed, "venue")
    listed_users = None if users is None else _index_by_id(users, "user")
    users, headers = merge_user_details(
        listed_users, validated.user_headers, validated.user_details
    )
    if "utc_offset" in checkins and not checkins["utc_offset"].any():
        del checkins["utc_offset"]
    with ThreadPoolExecutor(1) as pool:
        details = pool.submit(_aggregate_venue_details, checkins.copy(deep=False), counts)
        dataset = Dataset.encode_tables(checkins, friends, listed, users, directed=directed)
    venues = details.result()
    if listed is not None:
        counts["unlisted_venues"] = int((listed.index.get_indexer(venues.index) < 0).sum())
        venues = listed.combine_first(venues) if len(venues.columns) else listed
    venues = build_venue_table(venues, dataset.venues.index)
    dataset = replace(dataset, venues=venues, user_headers=headers)

    keys = [dataset.checkins[name].array for name in ("user", "venue", "time") if name in checkins]
    repeats = np.logical_and.reduce([column[1:] == column[:-1] for column in keys])
    counts["repeated_checkins"] = int(repeats.sum()) - counts["counted_checkins"]
    visited = np.bincount(dataset.checkins["venue"], minlength=dataset.n_venues) > 0
    counts["unvisited_venues"] = int((~visited).sum())
    if "coordinates" in dataset.features:
        counts["unplaced_venues"] = int(dataset.venues["lat"][visited].isna().sum())
    if users is not None:
        unknown = users[dataset.users.index.get_indexer(users.index) < 0]
        validated.unmatched["users"] = unknown
        if listed_users is not None:
            counts["unknown_users"] = int(
                (listed_users.index.get_indexer(unknown.index) >= 0).sum()
            )
    if friends is not None:
        user, friend = (dataset.users.index.get_indexer(friends[role]) for role in friends)
        is_known = (user >= 0) & (friend >= 0)
        validated.unmatched["friends"] = friends[~is_known].astype(TEXT).reset_index(drop=True)
        counts["unknown_ties"] = int((~is_known).sum())
        counts["self_ties"] = int((is_known & (user == friend)).sum())
        counts["repeated_ties"] = int((is_known & (user != friend)).sum()) - len(dataset.ties)
    return dataset


def _concat_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]


def _index_by_id(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    dtypes = dict.fromkeys([key, *rows.select_dtypes("category")], "str")
    table = rows.astype(dtypes).set_index(key)
    # Several files may list one id: take the first non-missing value of each column.
    return table if table.index.is_unique else table.groupby(level=0).first()


def _aggregate_venue_details(checkins: pd.DataFrame, counts: Counter[str]) -> pd.DataFrame:
    """Return the most frequent value of each venue column in `checkins`, indexed by venue id."""
    venue, ids = encode_ids(checkins["venue"])
    details = pd.DataFrame(index=ids)
    for name, dtype in get_optional_dtypes("venues").items():
        if name not in checkins or name in ("lat", "lon"):
            continue
        if dtype == TEXT:
            codes, labels = encode_ids(checkins[name])
            (modes,) = _compute_modes(venue, [np.where(codes < 0, np.nan, codes)], len(ids), counts)
            indices = np.nan_to_num(modes, nan=-1).astype(int)
            details[name] = labels.array.take(indices, allow_fill=True)
        else:
            (details[name],) = _compute_modes(venue, [checkins[name].to_numpy()], len(ids), counts)
    if "lat" in checkins:  # The two coordinates must come from the same row.
        point = [checkins[axis].to_numpy() for axis in ("lat", "lon")]
        details["lat"], details["lon"] = _compute_modes(venue, point, len(ids), counts)
    return details


def _compute_modes(
    venue: Indices, columns: list[Floats], n_venues: int, counts: Counter[str]
) -> Floats:
    """Return each venue's most frequent row of `columns`, as a columns × `n_venues` array.

    The smallest row wins a tie, so the result does not depend on row order.
    """
    if (missing := np.isnan(columns[0])).any():
        venue, columns = venue[~missing], [column[~missing] for column in columns]
    modes = np.full((n_venues, len(columns)), np.nan)
    conflicts = np.zeros(n_venues, bool)
    # In blocks, so that no temporary is as long as the table.
    for start in range(0, len(venue), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        keys, block_rows = venue[block], np.column_stack([column[block] for column in columns])
        is_new = np.isnan(modes.take(keys, axis=0)[:, 0])
        modes[keys[is_new]] = block_rows[is_new]
        differences = np.flatnonzero(modes.take(keys, axis=0) != block_rows)
        conflicts[keys[differences // len(columns)]] = True
    if conflicts.any():
        counts["conflicting_venues"] += int(conflicts.sum())
        rows = conflicts[venue]
        values = pd.DataFrame({index: column[rows] for index, column in enumerate(columns)})
        frequencies = values.assign(venue=venue[rows]).groupby(["venue", *values]).size()
        ranked = frequencies.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
        top_rows = ranked.drop_duplicates("venue").set_index("venue")
        modes[top_rows.index] = top_rows.to_numpy()
    return modes.T
