"""Turns what is typed into a people input into user ids."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_users
from lbsn_core.data.lookup import search_rows
from lbsn_core.data.suppression import match_users
from lbsn_core.utils.formatting import join_names

_LABEL_SEPARATOR = " · "
_MAX_SUGGESTIONS = 4


def format_person_labels(dataset: Dataset, user_ids: Iterable[str]) -> dict[str, str]:
    """Return "NAME · ID" by id, or the id alone for someone unnamed or unknown."""
    names = label_users(dataset.users.reindex(list(user_ids)))
    return {
        user: user if name == f"User {user}" else f"{name}{_LABEL_SEPARATOR}{user}"
        for user, name in names.items()
    }


def resolve_typed_people(
    dataset: Dataset, entries: Iterable[str], known: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the ids that `entries` stand for, and a message for each that stands for nobody.

    An entry in `known` is kept as it is. Any other is an exact id, an address, a name that one
    person has, or a pasted list of ids and addresses, in that order. A partial match only suggests.
    """
    user_ids, errors = [], []
    for entry in entries:
        if entry in known:
            user_ids.append(entry)
        elif matches := _find_exact_matches(dataset, entry.strip()):
            user_ids += matches
        else:
            parts = re.split(r"[,;]" if re.search(r"[,;]", entry) else r"\s", entry)
            mask, unknown = match_users(dataset.users, parts)
            user_ids += dataset.users.index[mask].tolist()
            if unknown or not mask.any():
                errors.append(_describe_mismatch(dataset, unknown if mask.any() else [entry]))
    return list(dict.fromkeys(user_ids)), errors


def _find_exact_matches(dataset: Dataset, text: str) -> list[str]:
    users = dataset.users
    # The browser may send the label of a person whom another tab has just removed.
    for candidate in text, text.rpartition(_LABEL_SEPARATOR)[2]:
        if candidate in users.index:
            return [candidate]
    # Digits with spaces between them may be a list of ids, which must not pass for a phone number.
    if set(parts := text.split()).issubset(users.index[users.index.isin(parts)]):
        return parts
    mask, _ = match_users(users, [text])
    if not mask.any() and "name" in users:
        mask = (users["name"].astype("str").str.lower() == text.lower()).to_numpy()
        mask = mask & (mask.sum() == 1)
    return users.index[mask].tolist()


def _describe_mismatch(dataset: Dataset, entries: Collection[str]) -> str:
    text = (
        f"Not added: no one person has the id, address or name {join_names([*map(repr, entries)])}."
    )
    if len(entries) == 1 and "@" not in min(entries):  # The search does not cover addresses.
        weights = np.diff(dataset.visited.indptr)
        rows = search_rows(dataset.users, weights, min(entries), _MAX_SUGGESTIONS)
        if labels := format_person_labels(dataset, dataset.users.index[rows]).values():
            text += f" Similar: {', '.join(labels)}."
    return text
