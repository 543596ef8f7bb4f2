"""Check-ins that a `Dataset` stores and exports, but withholds from every method and split."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lbsn_core.data.tables import build_tie_table, compact_indices, sort_checkins
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.errors import InputError

if TYPE_CHECKING:
    from lbsn_core.data.dataset import Dataset

ISOLATED_DATE, SHARED_ID = "isolated date", "shared id"


@dataclass(frozen=True, eq=False)
class Quarantine:
    """The rows that screening removed from a dataset's tables, with ids in place of indices.

    Attributes:
        checkins: The columns of `Dataset.checkins`, and `reason`: `ISOLATED_DATE` or `SHARED_ID`.
        users: The users who have no other check-in.
        venues: The unlisted venues whose check-ins all have isolated dates.
        ties: The supplied ties that name one of `users`.
    """

    checkins: pd.DataFrame
    users: pd.DataFrame
    venues: pd.DataFrame
    ties: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select_checkins(self, reason: str) -> pd.DataFrame:
        return self.checkins[self.checkins["reason"] == reason]


def quarantine_rows(
    dataset: Dataset, is_isolated: Mask, is_anonymous: Mask, listed_venues: Collection[str]
) -> Dataset:
    """Move the check-ins that either of the two disjoint masks selects to `quarantine`.

    The remaining tables equal those of the same files without these rows, except that a venue with
    only anonymous trade stays. Raises `InputError` if no check-in would remain.
    """
    is_moved = is_isolated | is_anonymous
    if not is_moved.any():
        return dataset
    if is_moved.all():
        raise InputError("Every id is set as shared, so no person is left.")
    user, venue = (dataset.checkins[role].to_numpy() for role in ("user", "venue"))
    kept_users = np.bincount(user[~is_moved], minlength=dataset.n_users) > 0
    kept_venues = np.ones(dataset.n_venues, bool)
    if is_isolated.any():
        kept_venues[venue[is_isolated]] = False
        kept_venues[venue[~is_isolated]] = True
        kept_venues[~kept_venues] = dataset.venues.index[~kept_venues].isin(listed_venues)
    user_map, venue_map = compact_indices(kept_users), compact_indices(kept_venues)

    pairs = dataset.ties.to_numpy()
    moved_pairs = pairs[~kept_users[pairs].all(axis=1)]
    user_ids, venue_ids = dataset.users.index, dataset.venues.index
    moved = dataset.checkins[is_moved].reset_index(drop=True)
    quarantine = Quarantine(
        checkins=moved.assign(
            user=_decode_ids(user[is_moved], user_ids),
            venue=_decode_ids(venue[is_moved], venue_ids),
            reason=pd.Categorical.from_codes(
                is_anonymous[is_moved].astype(np.int8), [ISOLATED_DATE, SHARED_ID]
            ),
        ),
        users=dataset.users[~kept_users],
        venues=dataset.venues[~kept_venues],
        ties=pd.DataFrame(
            {"user": user_ids[moved_pairs[:, 0]], "friend": user_ids[moved_pairs[:, 1]]}
        ),
    )
    kept = dataset.checkins[~is_moved].reset_index(drop=True)
    return replace(
        dataset,
        users=dataset.users[kept_users],
        venues=dataset.venues[kept_venues],
        checkins=kept.assign(user=user_map[kept["user"]], venue=venue_map[kept["venue"]]),
        ties=build_tie_table(user_map[pairs], dataset.directed),
        quarantine=quarantine,
    )


def restore_quarantined_rows(dataset: Dataset) -> Dataset:
    """Return the dataset as it was supplied: with every row, and without inferred ties."""
    if dataset.tie_rule:
        dataset = replace(dataset, ties=dataset.ties[:0], tie_rule=None)
    return _merge_rows(dataset, dataset.quarantine) if dataset.quarantine else dataset


def include_anonymous_checkins(dataset: Dataset) -> Dataset:
    """Return `dataset` with the check-ins of its shared ids, and unchanged venue indices."""
    if not (rows := dataset.quarantine):
        return dataset
    anonymous = rows.select_checkins(SHARED_ID)
    return _merge_rows(dataset, Quarantine(anonymous, rows.users, rows.venues[:0], rows.ties[:0]))


def _merge_rows(dataset: Dataset, rows: Quarantine) -> Dataset:
    users, venues = (
        pd.concat([table, extra]).sort_index() if len(extra) else table
        for table, extra in ((dataset.users, rows.users), (dataset.venues, rows.venues))
    )
    user_map = users.index.get_indexer(dataset.users.index).astype(np.int32)
    venue_map = venues.index.get_indexer(dataset.venues.index).astype(np.int32)
    kept = dataset.checkins.assign(
        user=user_map[dataset.checkins["user"]], venue=venue_map[dataset.checkins["venue"]]
    )
    restored = rows.checkins.drop(columns="reason").assign(
        user=_encode_ids(rows.checkins["user"], users.index),
        venue=_encode_ids(rows.checkins["venue"], venues.index),
    )
    restored_pairs = np.column_stack(
        [users.index.get_indexer(rows.ties[role]) for role in ("user", "friend")]
    )
    pairs = np.vstack([user_map[dataset.ties.to_numpy()], restored_pairs])
    return replace(
        dataset,
        users=users,
        venues=venues,
        checkins=sort_checkins(pd.concat([kept, restored], ignore_index=True)),
        ties=build_tie_table(pairs, dataset.directed),
        quarantine=None,
    )


def _decode_ids(indices: Indices, ids: pd.Index) -> pd.Categorical:
    is_used = np.bincount(indices, minlength=len(ids)) > 0
    return pd.Categorical.from_codes(compact_indices(is_used)[indices], ids[is_used].rename(None))


def _encode_ids(labels: pd.Series, ids: pd.Index) -> Indices:
    return ids.get_indexer(labels.cat.categories).astype(np.int32)[labels.cat.codes]
