"""Groups of venues and users, for which a comparison's scores are broken down."""

from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

# "activity" groups users. The others group venues.
Grouping = Literal["popularity", "activity", "category"]
_VISITOR_EDGES = (0, 1, 5, 10, 20, 50, 100)
_PAST_VENUE_EDGES = (1, 2, 5, 10, 20, 50, 100)
_MAX_CATEGORIES = 10


def assign_groups(table: pd.DataFrame, by: Grouping) -> pd.Categorical:
    """Return the group of each row of a comparison's `table` of users or venues.

    "popularity" bins past `visitors`, and "activity" past `venues`. Only the commonest categories
    form groups.
    """
    if by == "category":
        categories = table["category"].value_counts().index[:_MAX_CATEGORIES]
        return pd.Categorical.from_codes(categories.get_indexer(table["category"]), categories)
    column, edges = (
        ("visitors", _VISITOR_EDGES) if by == "popularity" else ("venues", _PAST_VENUE_EDGES)
    )
    names = [str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in pairwise(edges)]
    names.append(f"{edges[-1]}+")
    return pd.cut(table[column].to_numpy(), [*edges, np.inf], right=False, labels=names)
