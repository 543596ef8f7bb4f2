"""Merging of the user and venue details of two exports."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from lbsn_core.data.consent import NOT_APPLICABLE, find_refusals, is_consent_header

_CHANNEL = re.compile(r"sms|text|phone|call|whatsapp|post|push|partner|third", re.IGNORECASE)
# Consents, consent dates and opt-outs each allow a different subset of these values.
_PROBE_VALUES = ["", "yes", "2000-01-01"]


def align_headers(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Return `new` with each respelt header as it is in `stored`.

    A consent column under another header continues a stored one only if it alone has the same
    meaning and channel. Otherwise both are kept, and a refusal in either applies.
    """
    stored_only = [header for header in stored if header not in new]
    new_only = [header for header in new if header not in stored]
    renames: dict[str, str] = {}
    for get_key in _normalise_header, _get_consent_meaning:
        stored_keys = {name: get_key(name) for name in stored_only if name not in renames.values()}
        new_keys = {name: get_key(name) for name in new_only if name not in renames}
        for name, key in new_keys.items():
            matches = [other for other in stored_keys if stored_keys[other] == key]
            if key and len(matches) == list(new_keys.values()).count(key) == 1:
                renames[name] = matches[0]
    return new.rename(columns=renames)


def merge_details(
    stored: pd.DataFrame, new: pd.DataFrame, *, replaces: bool, regranted: Collection[str] = ()
) -> pd.DataFrame:
    """Return the rows and columns of both tables, which are indexed by id.

    A blank in `new` never erases a value. If `replaces` is false, `new` only fills blanks and
    withdraws consent. A stored refusal is replaced only in the columns `regranted`.
    """
    ids = stored.index.union(new.index)
    merged, new = stored.reindex(ids), new.reindex(ids)
    for name, column in new.items():
        if name not in merged:
            merged[name] = column
            continue
        is_used = ~_is_blank(column)
        if not replaces:
            is_used &= _is_blank(merged[name]) | _match_stated_refusals(column)
        if name not in regranted:
            is_used &= ~_match_stated_refusals(merged[name])
        if column.dtype != merged[name].dtype:
            column, merged[name] = column.astype("str"), merged[name].astype("str")
        merged[name] = merged[name].mask(is_used, column)
    return merged


def fill_consent_blanks(
    stored: pd.DataFrame, new: pd.DataFrame, listed_ids: pd.Index
) -> pd.DataFrame:
    """Return the users `new` with the meaning of each blank consent, for `merge_details`.

    For a user whom `stored` allows, a blank is a refusal if `listed_ids` has the user and the
    column is new or never says no. In a new column, it does not apply to the other users.

    Args:
        listed_ids: The ids that the export's users files list.
    """
    allowed_ids = stored.index.difference(list_refusing_ids(stored))
    filled = new.reindex(new.index.union(allowed_ids))
    is_allowed, is_listed = filled.index.isin(allowed_ids), filled.index.isin(listed_ids)
    for name, is_refused in find_refusals(filled).items():
        column = filled[name]
        is_blank = _is_blank(column)
        is_target = is_blank & is_refused & is_allowed
        is_checkbox = not (is_refused & ~is_blank).any()
        if (name not in stored or is_checkbox) and not is_blank.all():
            column = column.astype("str").mask(is_target & is_listed, "no")
        if name not in stored:
            column = column.astype("str").mask(is_target & _is_blank(column), NOT_APPLICABLE)
        filled[name] = column
    return filled


def count_changed_rows(before: pd.DataFrame, after: pd.DataFrame) -> int:
    """Return how many ids of `before` have other details in `after`, which has all its rows."""
    before, after = before.reindex(columns=after.columns), after.reindex(before.index)
    is_equal = (before.astype(object) == after.astype(object)) | (before.isna() & after.isna())
    return int((~is_equal).any(axis=1).sum())


def list_refusing_ids(users: pd.DataFrame) -> pd.Index:
    """Return the ids that a consent or opt-out column of `users` forbids."""
    masks = [np.zeros(len(users), bool), *find_refusals(users).values()]
    return users.index[np.logical_or.reduce(masks)]


def list_withdrawn_ids(users: pd.DataFrame) -> pd.Index:
    """Return the ids of `list_refusing_ids` whose refusal is a value, as opposed to a blank."""
    masks = [mask & ~_is_blank(users[name]) for name, mask in find_refusals(users).items()]
    return users.index[np.logical_or.reduce([np.zeros(len(users), bool), *masks])]


def list_consenting_ids(users: pd.DataFrame, headers: Collection[str]) -> pd.Index:
    """Return the ids that no column forbids, and that a consent column in `headers` allows."""
    names = [name for name in users if name in headers and is_consent_header(name)]
    is_stated = [np.zeros(len(users), bool), *(~_is_blank(users[name]) for name in names)]
    return users.index[np.logical_or.reduce(is_stated)].difference(list_refusing_ids(users))


def _match_stated_refusals(column: pd.Series) -> pd.Series:
    is_refused = find_refusals(column.to_frame()).get(column.name)
    return pd.Series(False, column.index) if is_refused is None else is_refused & ~_is_blank(column)


def _is_blank(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip() == ""


def _normalise_header(header: str) -> object:
    return re.sub(r"[\W_]+", "", header.casefold())


def _get_consent_meaning(header: str) -> object:
    if not is_consent_header(header):
        return None
    refusals = find_refusals(pd.DataFrame({header: _PROBE_VALUES}))[header]
    return list(refusals), {channel.lower() for channel in _CHANNEL.findall(header)}
