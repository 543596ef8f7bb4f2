"""Attribution of a check-in column to the venue, the user or the purchase, by its values."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from lbsn_core.io import layouts
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.values import encode_labels

_SAMPLE_ROWS = 50_000
_MAX_CONFLICT_SHARE = 0.2


@dataclass(frozen=True)
class _Dependence:
    """How well a key determines a value, over the rows that have both.

    Attributes:
        repeat_count: The rows whose key occurs in an earlier row.
        conflict_count: The rows that differ from their key's commonest value.
        minority_count: The rows that differ from the commonest value of all.
        mode_count: The distinct values that are commonest for some key.
    """

    repeat_count: int
    conflict_count: int
    minority_count: int
    mode_count: int

    @property
    def holds(self) -> bool:
        """Whether the key determines the value, apart from a few odd cells."""
        tolerance = _MAX_CONFLICT_SHARE * min(self.repeat_count, self.minority_count)
        return self.conflict_count <= max(tolerance, self.repeat_count > 1)

    @property
    def conflict_rate(self) -> float:
        """The share of repeats that conflict, which is 0.5 if there is no evidence."""
        return self.conflict_count / self.repeat_count if self.repeat_count else 0.5


def _measure_dependence(values: pd.Series, keys: pd.Series) -> _Dependence:
    step = len(values) // _SAMPLE_ROWS + 1
    codes = [encode_labels(column.iloc[::step]).cat.codes.to_numpy() for column in (keys, values)]
    pairs = pd.DataFrame({"key": codes[0], "value": codes[1]})[(codes[0] >= 0) & (codes[1] >= 0)]
    modes = pairs.value_counts().reset_index().drop_duplicates("key")
    return _Dependence(
        repeat_count=len(pairs) - len(modes),
        conflict_count=len(pairs) - int(modes["count"].sum()),
        minority_count=len(pairs) - max(pairs["value"].value_counts(), default=0),
        mode_count=modes["value"].nunique(),
    )


def describes_venue(values: pd.Series, venues: pd.Series, users: pd.Series, default: bool) -> bool:
    """Return whether `values` follow the venue rather than the user, or `default` if equally."""
    by_venue, by_user = _measure_dependence(values, venues), _measure_dependence(values, users)
    if by_venue.conflict_rate == by_user.conflict_rate:
        return by_venue.holds and default
    return by_venue.holds and by_venue.conflict_rate < by_user.conflict_rate


def describes_user(values: pd.Series, users: pd.Series, venues: pd.Series) -> bool:
    """Return whether a column of names or addresses is the user's. They may change over time."""
    by_venue, by_user = _measure_dependence(values, venues), _measure_dependence(values, users)
    is_venues = by_venue.holds and by_venue.repeat_count > 1
    if is_venues and by_venue.conflict_rate < by_user.conflict_rate:
        return False
    is_bare_name = normalise_name(str(values.name)) == "name"  # It may be the product's.
    return not is_bare_name or by_user.conflict_rate <= 0.5


def is_attribute(values: pd.Series, keys: pd.DataFrame) -> bool:
    """Return whether `values` vary, and are evidently a function of one column of `keys`."""
    dependences = (_measure_dependence(values, column) for _, column in keys.items())
    return any(
        d.repeat_count > 1 and d.mode_count > 1 and not d.conflict_count for d in dependences
    )


def is_venue_category(cells: pd.DataFrame, header: str, assigned: Mapping[str, str]) -> bool:
    """Return whether the column `header` classifies the venue, and not the product or the row."""
    name, values = normalise_name(header), cells[header]
    others = {normalise_name(other): other for other in cells if other != assigned["venue"]}
    has_items = not others.keys().isdisjoint(layouts.PURCHASE_NAMES) or (
        "amount" in assigned and "description" in others
    )
    if not (name == "type" or has_items or assigned.keys() & {"receipt", "amount"}):
        return True
    by_venue = _measure_dependence(values, cells[assigned["venue"]])
    if name.startswith(tuple(layouts.VENUE_NOUNS)) or not (name == "type" or has_items):
        return by_venue.holds
    # A product has one category wherever it is sold.
    products = (cells[others[other]] for other in others.keys() & set(layouts.PRODUCT_NAMES))
    follows_product = any(not _measure_dependence(values, ids).conflict_count for ids in products)
    return by_venue.holds and by_venue.mode_count > 1 and not follows_product
