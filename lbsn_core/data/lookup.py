"""Text search over venues and users, and the default venue."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Indices

# Unicode does not split these into a base letter and an accent.
_BASE_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ß": "ss", "æ": "ae", "œ": "oe"}


def search_rows(table: pd.DataFrame, weights: Indices, query: str, limit: int) -> Indices:
    """Return up to `limit` indices of rows whose id, name and category contain all query words.

    Accents, letter case and punctuation are ignored. An exact id comes first, then an exact name,
    and the rest are in descending order of `weights`.
    """
    query = query.strip()
    matches, is_exact_name = np.ones(len(table), bool), np.zeros(len(table), bool)
    if query:
        columns = {"id": table.index.to_series(), **table.filter(["name", "category"])}
        texts = {name: column.astype("str").fillna("") for name, column in columns.items()}
        # A query of punctuation alone, such as "&", is matched as it is typed.
        if folded_query := _fold_text(pd.Series([query])).item():
            texts = {name: _fold_text(text) for name, text in texts.items()}
        for word in (folded_query or query).split():
            found = [text.str.contains(word, regex=False) for text in texts.values()]
            matches &= np.logical_or.reduce(found)
        if "name" in texts:
            is_exact_name = (texts["name"] == (folded_query or query)).to_numpy()
    rows = np.flatnonzero(matches)
    order = np.lexsort((-weights[rows], ~is_exact_name[rows], table.index[rows] != query))
    return rows[order[:limit]]


def _fold_text(text: pd.Series) -> pd.Series:
    """Return `text` in lower case, without accents or punctuation."""
    text = text.str.normalize("NFKD").str.lower().str.replace(r"[^\pL\pN\s]", "", regex=True)
    for letter, replacement in _BASE_LETTERS.items():
        text = text.str.replace(letter, replacement)
    return text.str.strip()


def find_default_venue(dataset: Dataset) -> int:
    """Return the index of the venue with most visitors, preferring a name and coordinates."""
    venues = dataset.venues
    completeness = (venues["name"].notna().astype(int) + venues["lat"].notna()).to_numpy()
    counts = dataset.visitor_counts
    return int(np.argmax(counts + (counts > 0) * completeness * dataset.n_users))
