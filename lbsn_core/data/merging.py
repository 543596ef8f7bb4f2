"""Merging of a further export into a dataset."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from lbsn_core.data.changes import Changes
from lbsn_core.data.consent import is_consent_header
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.details import (
    align_headers,
    count_changed_rows,
    fill_consent_blanks,
    list_consenting_ids,
    list_refusing_ids,
    list_withdrawn_ids,
    merge_details,
)
from lbsn_core.data.overlap import unite_checkins
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TableKind
from lbsn_core.data.screening import Overrides, infer_ties_like, screen_dataset
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count, join_names

_TIE_ROLES = ["user", "friend"]
DECIMAL_ZEROS = re.compile(r"^(-?\d+)\.0+$")


@dataclass(frozen=True, eq=False)
class Export:
    """Every row of an export or of a stored dataset, by id, whether or not it joins a check-in.

    Attributes:
        checkins: With categorical ids, or None if the export has only other tables.
        ties: Supplied ties, with the columns `user` and `friend`.
        last_time: The last check-in that is not isolated, or None without times.
        listed_users: See `ImportReport`.
    """

    checkins: pd.DataFrame | None
    users: pd.DataFrame
    venues: pd.DataFrame
    ties: pd.DataFrame
    directed: bool
    last_time: pd.Timestamp | None
    overrides: Overrides
    user_headers: dict[str, str]
    listed_users: pd.Index

    @classmethod
    def from_dataset(cls, dataset: Dataset, report: ImportReport | None = None) -> Self:
        """Return the rows of `dataset`, with the unmatched rows of its `report`."""
        whole, unmatched = restore_quarantined_rows(dataset), report.unmatched if report else {}
        user_ids = whole.users.index
        ties = pd.DataFrame({role: user_ids[whole.ties[role]] for role in _TIE_ROLES})
        users = whole.users
        if len(listed := unmatched.get("users", users[:0])):
            users = merge_details(listed, users, replaces=True)
            users = users[whole.users.columns.union(listed.columns, sort=False)]
        return cls(
            checkins=whole.checkins.assign(
                user=pd.Categorical.from_codes(whole.checkins["user"], user_ids),
                venue=pd.Categorical.from_codes(whole.checkins["venue"], whole.venues.index),
            ),
            users=users,
            venues=whole.venues,
            ties=pd.concat([ties, unmatched.get("friends")], ignore_index=True),
            directed=whole.directed,
            last_time=dataset.checkins["time"].max() if "times" in dataset.features else None,
            overrides=dataset.screening.overrides,
            user_headers=dict(dataset.user_headers),
            listed_users=report.listed_users if report else user_ids[:0],
        )


@dataclass(frozen=True, eq=False)
class Merge:
    """The result of `merge_export`.

    Attributes:
        unmatched: The ties and users that join no check-in yet, as in `ImportReport`.
        regranted_ids: The users who had refused contact, in any version, and now consent.
    """

    dataset: Dataset
    unmatched: dict[TableKind, pd.DataFrame]
    changes: Changes
    regranted_ids: pd.Index


def merge_export(dataset: Dataset, report: ImportReport | None, export: Export) -> Merge:
    """Return `dataset` with the rows of `export`, screened again with the same overrides.

    Only an export without check-ins replaces a refusal of consent, under the same header, because
    a till or a stale users file repeats old consents with every export.

    Args:
        report: The import report of `dataset`, whose unmatched rows may join now.

    Raises:
        InputError: The ties' directions differ, or the times cannot be compared.
    """
    stored = Export.from_dataset(dataset, report)
    export = _adopt_id_spellings(export, stored)
    if len(stored.ties) and len(export.ties) and stored.directed != export.directed:
        kinds = {True: "one-way", False: "mutual"}
        raise InputError(
            f"The dataset's ties are {kinds[stored.directed]} and this export's are "
            f"{kinds[export.directed]}. Read them as {kinds[stored.directed]}, or leave them out."
        )
    directed = export.directed if len(export.ties) else stored.directed
    is_older = bool(export.last_time and stored.last_time and export.last_time < stored.last_time)
    new_users = align_headers(stored.users, export.users)
    regranted = list(export.users) if export.checkins is None else []
    filled = fill_consent_blanks(stored.users, new_users, export.listed_users)
    users = merge_details(stored.users, filled, replaces=not is_older, regranted=regranted)
    venues = merge_details(stored.venues, export.venues, replaces=not is_older)
    ties = pd.concat([stored.ties, export.ties], ignore_index=True).drop_duplicates()

    ids = {"user": users.index, "venue": venues.index}
    tables = [
        _encode_ids(side.checkins, ids) for side in (stored, export) if side.checkins is not None
    ]
    checkins = unite_checkins(*tables) if len(tables) > 1 else tables[0]
    labels = {role: pd.Categorical.from_codes(checkins[role], ids[role]) for role in ids}
    encoded = Dataset.encode_tables(
        checkins.assign(**labels), ties, venues, users, directed=directed
    )
    whole = replace(
        restore_quarantined_rows(dataset),  # Keeps every other field.
        **{name: getattr(encoded, name) for name in ("users", "venues", "checkins", "ties")},
        directed=directed,
        user_headers=stored.user_headers | export.user_headers,
    )
    listed_venues = venues.index.difference(_list_isolated_venues(dataset))
    merged = screen_dataset(whole, export.overrides, listed_venues, dataset.screening)
    if export.ties.empty:
        merged = infer_ties_like(merged, dataset)

    notes = _list_column_notes(tables, stored.users, new_users)
    if is_older and count_changed_rows(users, merge_details(users, new_users, replaces=True)):
        notes.append(
            "This export ends before the dataset does, so its user details only filled blanks and "
            "withdrew consent. Append a users file alone to replace details."
        )
    if dataset.ties_inferred and len(export.ties):
        notes.append("The export's ties replace the inferred ones.")
    added_count = len(checkins) - len(tables[0])
    if (set_aside := added_count - len(merged.checkins) + len(dataset.checkins)) > 0:
        count = format_count(set_aside, "more check-in")
        notes.append(f"Set aside for a shared id or an isolated date: {count}.")
    refusing_ids = list_refusing_ids(merged.users).difference(list_refusing_ids(dataset.users))
    withdrawn_ids = list_withdrawn_ids(stored.users).union(dataset.withdrawn_ids)
    consenting_ids = list_consenting_ids(new_users, new_users.columns).intersection(withdrawn_ids)
    regranted_ids = list_consenting_ids(new_users, regranted).intersection(withdrawn_ids)
    regranted_ids = regranted_ids.difference(list_refusing_ids(users))
    changes = Changes(
        checkins=added_count,
        users=len(merged.users.index.difference(dataset.users.index)),
        venues=len(venues) - len(stored.venues),
        ties=max(len(merged.ties) - len(dataset.ties), 0),
        repeated_checkins=sum(map(len, tables)) - len(checkins),
        updated_users=count_changed_rows(stored.users, users),
        updated_venues=count_changed_rows(stored.venues, venues),
        withdrawals=len(refusing_ids.intersection(dataset.users.index)),
        regrants=len(regranted_ids),
        ignored_regrants=len(consenting_ids) - len(regranted_ids),
        notes=notes,
    )
    is_joined = ties["user"].isin(whole.users.index) & ties["friend"].isin(whole.users.index)
    unmatched: dict[TableKind, pd.DataFrame] = {
        "friends": ties[~is_joined].reset_index(drop=True),
        "users": users[~users.index.isin(whole.users.index)],
    }
    return Merge(merged, unmatched, changes, regranted_ids)


def _list_isolated_venues(dataset: Dataset) -> pd.Index:
    return (dataset.quarantine.venues if dataset.quarantine else dataset.venues[:0]).index


def _encode_ids(checkins: pd.DataFrame, ids: dict[str, pd.Index]) -> pd.DataFrame:
    codes = {role: checkins[role].cat.set_categories(ids[role]).cat.codes for role in ids}
    return checkins.assign(**codes).astype(dict.fromkeys(ids, np.int32)).reset_index(drop=True)


def _adopt_id_spellings(export: Export, stored: Export) -> Export:
    """Rename the id "12" to "12.0" if it was stored so, as version 0.2 read a float column."""
    renames = {}
    for role, table in ("user", "users"), ("venue", "venues"):
        stored_ids, new_ids = getattr(stored, table).index, getattr(export, table).index
        floats = stored_ids[stored_ids.str.fullmatch(DECIMAL_ZEROS.pattern)].difference(new_ids)
        spellings = pd.Series(floats, floats.str.replace(DECIMAL_ZEROS.pattern, r"\1", regex=True))
        renames[role] = spellings[stored_ids.get_indexer(spellings.index) < 0].to_dict()
    checkins = export.checkins
    if checkins is not None:
        columns = {role: checkins[role].cat.rename_categories(renames[role]) for role in renames}
        checkins = checkins.assign(**columns)
    return replace(
        export,
        checkins=checkins,
        users=export.users.rename(index=renames["user"]),
        listed_users=export.listed_users.map(lambda user: renames["user"].get(user, user)),
        venues=export.venues.rename(index=renames["venue"]),
        ties=export.ties.apply(lambda ids: ids.map(renames["user"]).astype("str").fillna(ids)),
    )


def _list_column_notes(
    checkins: list[pd.DataFrame], stored_users: pd.DataFrame, new_users: pd.DataFrame
) -> list[str]:
    """Return a sentence for each column that only one side has, if that affects a result."""
    stored, new = checkins[0], checkins[-1]
    stored_consents, new_consents = (
        set(filter(is_consent_header, users)) for users in (stored_users, new_users)
    )
    new_ids = new_users.index.difference(stored_users.index)
    conditions = {
        "Without times, a repeat visit cannot be told from an overlap: each user and venue keeps "
        "the larger of its two counts.": len(checkins) > 1 and "time" not in stored,
        "This export has no amounts, so its check-ins have none.": (
            "amount" in stored and "amount" not in new
        ),
        "The added check-ins are not in the test set.": "held_out" in stored
        and "held_out" not in new,
        "The earlier check-ins have no amounts.": "amount" in new and "amount" not in stored,
        "This export has no time zone, so its times are taken as UTC.": (
            "utc_offset" in stored and "utc_offset" not in new and not _is_utc_season(stored, new)
        ),
        "The earlier check-ins have no time zone, so their times are taken as UTC.": (
            "utc_offset" in new and "utc_offset" not in stored
        ),
        f"Consent is now in {join_names(sorted(map(repr, stored_consents | new_consents)))}. "
        "A person is contacted only if each of them allows it.": (
            stored_consents and new_consents - stored_consents
        ),
        "This export has no consent column. Stored users keep their consent, and new ones have "
        "none until a users file gives it.": (
            not new_consents
            and len(list_refusing_ids(stored_users.reindex(new_ids)))  # Blank rows.
        ),
        "This export adds a consent column. It does not apply to stored users who are not in it.": (
            new_consents - stored_consents
        ),
    }
    return [note for note, applies in conditions.items() if applies]


def _is_utc_season(stored: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Return whether `stored` has offset 0 in the months of `new`, as London has in winter."""
    offsets = stored["utc_offset"][stored["time"].dt.month.isin(new["time"].dt.month.unique())]
    return len(offsets) > 0 and not offsets.any()
