"""The activity filters that made a dataset, which a backtest applies again to its history."""

import numpy as np
import pandas as pd
from pydantic import Field

from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.settings import Settings


class ActivityRule(Settings):
    """Minimum check-in counts, which hold simultaneously, and whether the paper's filter followed.

    The minimums are monotone: rows that meet them within a period also meet them within a longer
    one. Applying them to a period of the filtered dataset therefore selects the same rows as
    applying them to that period of the original. The paper's filter is not monotone.
    """

    min_user_checkins: int = Field(default=1, ge=1)
    min_venue_checkins: int = Field(default=1, ge=1)
    paper: bool = False

    def merge(self, other: ActivityRule | None) -> ActivityRule | None:
        """Return the stricter value of each field, or None if that rule would keep every row."""
        other = other or self
        merged = ActivityRule(**{name: max(value, getattr(other, name)) for name, value in self})
        return None if merged == ActivityRule() else merged

    def describe_minimums(self) -> list[str]:
        """Return a phrase for each minimum above 1."""
        minimums = {"users": self.min_user_checkins, "venues": self.min_venue_checkins}
        return [f"{kind} with {count}+ check-ins" for kind, count in minimums.items() if count > 1]

    def select_checkins(self, checkins: pd.DataFrame, mask: Mask) -> Mask:
        """Narrow `mask` until both minimum counts hold, since each removal lowers other counts."""
        rows = np.flatnonzero(mask)
        user, venue = (checkins[role].to_numpy()[rows] for role in ("user", "venue"))
        while True:
            is_active = np.bincount(user)[user] >= self.min_user_checkins
            is_active &= np.bincount(venue)[venue] >= self.min_venue_checkins
            if is_active.all():
                return np.bincount(rows, minlength=len(mask)) > 0
            rows, user, venue = rows[is_active], user[is_active], venue[is_active]
