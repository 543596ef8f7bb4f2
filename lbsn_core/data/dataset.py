"""The immutable, integer-encoded `Dataset` of users, venues, check-ins and ties."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.data.activity import ActivityRule
from lbsn_core.data.quarantine import Quarantine, include_anonymous_checkins
from lbsn_core.data.schema import COLUMNS, NUMBER, TEXT, Feature, get_optional_dtypes
from lbsn_core.data.screening import Overrides, Screening, rescreen_dataset, screen_dataset
from lbsn_core.data.tables import (
    build_tie_table,
    build_venue_table,
    compact_indices,
    encode_ids,
    sort_checkins,
)
from lbsn_core.data.ties import TieRule
from lbsn_core.utils.arrays import Floats, Indices, Mask
from lbsn_core.utils.errors import InputError

# The dtype, by name, of each column that every dataset's `venues` table has.
VENUE_COLUMNS = {column.name: column.dtype for column in COLUMNS["venues"] if column.always_present}
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Users, venues, check-ins and ties, with the columns that `schema.COLUMNS` declares.

    A user's or venue's *index* is its row number in `users` or `venues`, and its *id* is that row's
    label.

    Attributes:
        users: Indexed by id, with every column of the users file, such as `name` and `cost`.
        venues: Indexed by id. `name`, `category`, `lat` and `lon` are NaN where unknown.
        checkins: `user` and `venue` indices and, if supplied, `time` (UTC), `utc_offset`
            (minutes), `amount` (NaN where unknown) and `held_out` (1 for a test row). Sorted by
            time, user and venue.
        ties: `user` and `friend` indices.
        directed: If true, `user` follows `friend`. If false, each friendship is listed once, with
            the lower index first.
        tie_rule: The rule that inferred `ties` from `checkins`, or None if they were supplied.
        screening: The shared ids and the period that were found, and the user's overrides.
        quarantine: The rows with an isolated date or a shared id, which the tables above omit, or
            None if there is none.
        user_headers: The source file's header for "user" and for each column of `users` that has a
            role, such as {"user": "Card no.", "contact": "E-mail"}. Other columns of `users` are
            named by their headers already. It may be empty, and is not part of `digest`.
        activity_rule: The activity filters that selected the check-ins, or None if none did.
        withdrawn_ids: The users who refused contact in another version of the stored dataset, and
            not in `users`. `Workspace.load_dataset` sets it, and it is not part of `digest`.
    """

    users: pd.DataFrame
    venues: pd.DataFrame
    checkins: pd.DataFrame
    ties: pd.DataFrame
    directed: bool = False
    tie_rule: TieRule | None = None
    screening: Screening = field(default_factory=Screening)
    quarantine: Quarantine | None = None
    user_headers: Mapping[str, str] = field(default_factory=dict)
    activity_rule: ActivityRule | None = None
    withdrawn_ids: tuple[str, ...] = ()

    @classmethod
    def from_tables(
        cls,
        checkins: pd.DataFrame,
        friends: pd.DataFrame | None = None,
        venues: pd.DataFrame | None = None,
        users: pd.DataFrame | None = None,
        *,
        directed: bool = False,
        **overrides: Any,
    ) -> Dataset:
        """Build a dataset from validated tables that hold text ids in place of indices.

        `venues` and `users` are indexed by id. Users without a check-in, ties that name them and
        self-ties are dropped. Rows with an isolated date or a shared id move to `quarantine`,
        subject to `overrides` (see `with_overrides`). Raises `InputError` if `checkins` is empty.
        """
        dataset = cls.encode_tables(checkins, friends, venues, users, directed=directed)
        listed_venues = () if venues is None else venues.index
        return screen_dataset(dataset, Overrides(**overrides), listed_venues)

    @classmethod
    def encode_tables(
        cls,
        checkins: pd.DataFrame,
        friends: pd.DataFrame | None = None,
        venues: pd.DataFrame | None = None,
        users: pd.DataFrame | None = None,
        *,
        directed: bool = False,
    ) -> Dataset:
        """Build a dataset as `from_tables` does, without screening it."""
        if checkins.empty:
            raise InputError("There are no check-ins.")
        user, user_ids = encode_ids(checkins["user"])
        venue, visited_ids = encode_ids(checkins["venue"])
        venues = pd.DataFrame(index=visited_ids) if venues is None else venues
        users = pd.DataFrame(index=user_ids) if users is None else users
        venue_ids = visited_ids
        if not visited_ids.array.equals(venues.index.astype("str").array):
            venue_ids = visited_ids.union(venues.index)
            venue = venue_ids.get_indexer(visited_ids).astype(np.int32)[venue]

        encoded = checkins.filter(list(get_optional_dtypes("checkins"))).reset_index(drop=True)
        encoded.insert(0, "user", user)
        encoded.insert(1, "venue", venue)
        if "time" in encoded:
            encoded["time"] = pd.to_datetime(encoded["time"], utc=True, cache=False).dt.as_unit("s")
        dtypes = get_optional_dtypes("checkins", TEXT, NUMBER)
        if dtypes := {name: dtype for name, dtype in dtypes.items() if name in encoded}:
            # The next sort is stable, so these columns break its ties, whatever the row order.
            encoded = encoded.astype(dtypes).sort_values(list(dtypes))

        pairs = np.empty((0, 2), np.int32)
        if friends is not None:
            endpoints = [user_ids.get_indexer(friends[role]) for role in ("user", "friend")]
            pairs = np.column_stack(endpoints)
        return cls(
            users=users.reindex(user_ids.rename("user")),
            venues=build_venue_table(venues, venue_ids.rename("venue")),
            checkins=sort_checkins(encoded),
            ties=build_tie_table(pairs, directed),
            directed=directed,
        )

    def __repr__(self) -> str:
        suffix = f", {len(self.quarantine.checkins):,} in quarantine" if self.quarantine else ""
        return (
            f"Dataset({self.n_users:,} users, {self.n_venues:,} venues, "
            f"{len(self.checkins):,} check-ins, {len(self.ties):,} ties{suffix})"
        )

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_venues(self) -> int:
        return len(self.venues)

    @property
    def ties_inferred(self) -> bool:
        return self.tie_rule is not None

    @cached_property
    def digest(self) -> str:
        """A 16-digit content hash, independent of the source files' layout and row order."""
        digest = hashlib.sha256(repr(self.directed).encode())
        for rule in (self.tie_rule, self.activity_rule):
            digest.update(rule.model_dump_json().encode() if rule else b"")
        quarantined = self.quarantine.tables.values() if self.quarantine else ()
        for table in (self.users, self.venues, self.checkins, self.ties, *quarantined):
            digest.update(repr((len(table), list(table.columns))).encode())
            digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def features(self) -> frozenset[Feature]:
        """The features that the columns enable. Missing values alone enable none."""
        tables = self.checkins, self.ties, self.venues, self.users
        return frozenset(
            column.feature
            for columns, table in zip(COLUMNS.values(), tables, strict=True)
            for column in columns
            if column.feature and column.name in table
            if not (column.required or column.always_present) or table[column.name].notna().any()
        )

    @property
    def trade(self) -> Dataset:
        """This dataset plus the check-ins of shared ids, for totals by venue or time only.

        Its venue indices are this dataset's. Its user indices are not.
        """
        return self._trade_with_anonymous if self.quarantine and self.screening.shared else self

    @cached_property
    def _trade_with_anonymous(self) -> Dataset:
        return include_anonymous_checkins(self)

    def require(self, feature: Feature, purpose: str) -> None:
        """Raise `InputError`, with `purpose` as its subject, if `feature` is absent."""
        if feature not in self.features:
            raise InputError(f"{purpose} needs {feature}, and this dataset has none.")

    def weighted_visits(self, weights: Floats) -> sp.csr_array:
        """Return the users × venues sums of `weights`, which has one value per check-in."""
        pairs = self.checkins["user"].to_numpy(), self.checkins["venue"].to_numpy()
        return sp.csr_array((weights, pairs), shape=(self.n_users, self.n_venues))

    @cached_property
    def visits(self) -> sp.csr_array:
        """Users × venues: the number of check-ins."""
        return self.weighted_visits(np.ones(len(self.checkins), np.float32))

    @cached_property
    def visited(self) -> sp.csr_array:
        """Users × venues: 1 for each distinct pair."""
        return self.visits.sign()

    @cached_property
    def visitors(self) -> sp.csr_array:
        """Venues × users: 1 for each distinct pair."""
        return self.visited.T.tocsr()

    @cached_property
    def visitor_counts(self) -> Indices:
        """The number of distinct visitors of each venue."""
        return np.diff(self.visitors.indptr)

    @cached_property
    def follows(self) -> sp.csr_array:
        """Users × users: 1 where the row follows the column. Friends follow each other."""
        pairs = self.ties["user"].to_numpy(), self.ties["friend"].to_numpy()
        ones = np.ones(len(self.ties), np.float32)
        adjacency = sp.csr_array((ones, pairs), shape=(self.n_users, self.n_users))
        return adjacency if self.directed else (adjacency + adjacency.T).tocsr()

    @cached_property
    def followers(self) -> sp.csr_array:
        """Users × users: 1 where the column follows the row."""
        return self.follows.T.tocsr() if self.directed else self.follows

    @cached_property
    def follower_counts(self) -> Indices:
        """The number of followers, or friends, of each user."""
        return np.diff(self.followers.indptr)

    @cached_property
    def seconds(self) -> Indices:
        """Each check-in's Unix time in seconds, ascending."""
        return self.checkins["time"].astype("int64").to_numpy()

    @cached_property
    def local_times(self) -> pd.Series:
        """Each check-in's naive local time: `time` plus any `utc_offset`."""
        times = self.checkins["time"].dt.tz_localize(None)
        if "utc_offset" in self.checkins:
            return times + self.checkins["utc_offset"].to_numpy().astype("timedelta64[m]")
        return times

    def user_indices(self, ids: list[str]) -> Indices:
        """Return the index of each user id. Raise `InputError` if one is unknown."""
        if shared_id := next(filter(self.screening.shared.__contains__, ids), None):
            raise InputError(f"The id {shared_id!r} is shared, so it counts as anonymous trade.")
        return _get_indices(self.users.index, ids, "user")

    def venue_indices(self, ids: list[str]) -> Indices:
        """Return the index of each venue id. Raise `InputError` if one is unknown."""
        return _get_indices(self.venues.index, ids, "venue")

    def with_checkins(self, keep: Mask) -> Dataset:
        """Return a copy with the check-ins that `keep` selects, and unchanged indices.

        Some users and venues may then have no check-in. Inferred ties are inferred again, so that
        no information from the dropped check-ins remains. The copy has no `quarantine`.
        """
        checkins = self.checkins[keep].reset_index(drop=True)
        rule = self.tie_rule
        ties = build_tie_table(rule.infer_pairs(checkins), False) if rule else self.ties
        return replace(self, checkins=checkins, ties=ties, quarantine=None)

    def with_overrides(self, **overrides: Any) -> Dataset:
        """Return a copy that is screened with `overrides`, in addition to earlier ones.

        Args:
            **overrides: `shared_ids` and `person_ids`, each an id or a list, and
                `keep_isolated_dates`.

        Raises:
            InputError: An id is unknown or in both lists, or no person would remain.
        """
        return rescreen_dataset(self, Overrides(**overrides))

    def with_inferred_ties(self, rule: TieRule) -> Dataset:
        """Return a copy with the undirected ties that `rule` infers from the check-ins.

        Raises `InputError` if the dataset has supplied friendships, or no times of day.
        """
        has_quarantined_ties = self.quarantine and len(self.quarantine.ties)
        if has_quarantined_ties or ("friendships" in self.features and not self.ties_inferred):
            raise InputError("This dataset has friendships of its own, so none are inferred.")
        self.require("times", "Inferring ties")
        if (self.local_times == self.local_times.dt.normalize()).all():
            raise InputError("Inferring ties needs times of day, and this dataset has only dates.")
        ties = build_tie_table(rule.infer_pairs(self.checkins), False)
        return replace(self, ties=ties, directed=False, tie_rule=rule)

    def compacted(self) -> Dataset:
        """Return a reindexed copy without `quarantine`, or users and venues with no check-in."""
        active_users = np.bincount(self.checkins["user"], minlength=self.n_users) > 0
        active_venues = np.bincount(self.checkins["venue"], minlength=self.n_venues) > 0
        user_map, venue_map = compact_indices(active_users), compact_indices(active_venues)
        return replace(
            self,
            users=self.users[active_users],
            venues=self.venues[active_venues],
            checkins=self.checkins.assign(
                user=user_map[self.checkins["user"]], venue=venue_map[self.checkins["venue"]]
            ),
            ties=build_tie_table(user_map[self.ties.to_numpy()], self.directed),
            quarantine=None,
        )


def _get_indices(index: pd.Index, ids: list[str], kind: str) -> Indices:
    indices = index.get_indexer(pd.Index(ids, dtype="str"))
    if (indices < 0).any():
        unknown_id = ids[int(np.argmin(indices))]
        raise InputError(f"There is no {kind} with the id {unknown_id!r} in this dataset.")
    return indices
