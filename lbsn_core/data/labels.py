"""The text that stands for a venue or a user in lists, maps and reports."""

import re
import unicodedata

import numpy as np
import pandas as pd

_MAX_ID_LENGTH = 8
_SHORT_ID_LENGTH = 6
# No digit, or two letters and a space, or a word and a small number. Matched by `re`, because Arrow
# compiles a pattern on each call, which takes 10 ms with Unicode letters.
_WORDS = re.compile(r"\D+$|(?=.*\s).*[^\W\d_]{2}|[^\W\d_]{3,}[_-]?\d{1,3}$")


def label_venues(venues: pd.DataFrame) -> pd.Series:
    """Return each venue's name or else its category and a short id, by id.

    An id that reads as words, such as "Soho" or "Store 12", counts as a name.
    """
    details = venues.reindex(columns=["name", "category"]).astype("str")
    ids = venues.index.to_series().astype("str")
    is_name = [bool(_WORDS.match(venue_id)) for venue_id in ids.tolist()]
    # Generated ids often start with a timestamp, so their ends differ more.
    short_ids = ids.where(ids.str.len() <= _MAX_ID_LENGTH, "…" + ids.str[-_SHORT_ID_LENGTH:])
    coded = details["category"].fillna("Venue") + " " + short_ids
    return details["name"].fillna(ids.where(np.array(is_name, bool), coded))


def label_users(users: pd.DataFrame) -> pd.Series:
    """Return each user's name or else "User ID", by id."""
    fallback = "User " + users.index.to_series()
    return users["name"].astype("str").fillna(fallback) if "name" in users else fallback


def label_people(users: pd.DataFrame) -> pd.Series:
    """Return `label_users`, with the id after each name, since people may share a name."""
    labels, ids = label_users(users), users.index.to_series()
    return labels.where(labels == "User " + ids, labels + " (" + ids + ")")


def format_file_stem(*labels: str) -> str:
    """Join `labels` into a file name without a suffix, of letters, digits and hyphens."""
    words = (re.findall(r"[^\W_]+", unicodedata.normalize("NFC", label)) for label in labels)
    return "-".join("-".join(part)[:40].rstrip("-") for part in words if part).lower()
