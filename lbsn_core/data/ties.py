"""Inference of ties from repeated co-presence at venues."""

import numpy as np
import pandas as pd
from pydantic import Field

from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Settings

# Above this many check-ins in the time window, co-presence is no evidence of a tie.
MAX_CHECKINS_PER_WINDOW = 20
MAX_MEETINGS = 50_000_000
_SECONDS_PER_DAY = 86_400


class TieRule(Settings):
    minutes: int = Field(
        default=30,
        ge=1,
        le=720,
        title="Minutes apart, at most",
        description="Two check-ins at one venue this close in time are a meeting.",
    )
    days: int = Field(
        default=3,
        ge=2,
        le=1000,
        title="Days with a meeting, at least",
        description="Two people are tied once they have met on this many different days.",
    )
    venues: int = Field(
        default=1,
        ge=1,
        le=100,
        title="Different venues, at least",
        description="Above 1, people who only share an office or a station are not tied.",
    )

    def __str__(self) -> str:
        suffix = f", at {self.venues} or more venues" if self.venues > 1 else ""
        return f"at a venue within {self.minutes} minutes on {self.days} or more days{suffix}"

    def infer_pairs(self, checkins: pd.DataFrame) -> Indices:
        """Return the n × 2 indices of the tied users in `Dataset.checkins`, lower index first.

        Raises `InputError` if there are more than `MAX_MEETINGS` meetings.
        """
        meetings = self._find_meetings(checkins)
        by_pair = meetings[meetings.duplicated("pair", keep=False)].groupby("pair").nunique()
        tied = by_pair.index[(by_pair["day"] >= self.days) & (by_pair["venue"] >= self.venues)]
        return np.column_stack(np.divmod(tied.to_numpy(), 1 << 32))

    def _find_meetings(self, checkins: pd.DataFrame) -> pd.DataFrame:
        """Return a row per meeting: `pair` (two packed user indices), local `day` and `venue`."""
        visits = checkins.drop_duplicates(["user", "venue", "time"])
        visits = visits.sort_values("venue", kind="stable")
        user, venue = visits["user"].to_numpy(np.int64), visits["venue"].to_numpy()
        seconds = visits["time"].astype("int64").to_numpy()
        local_seconds = seconds + 60 * np.asarray(visits.get("utc_offset", 0), np.int64)
        # One ascending key packs venue and time, so that binary search finds each window.
        sort_key = (venue.astype(np.int64) << 34) + seconds
        start = np.searchsorted(sort_key, sort_key - self.minutes * 60, "left")
        end = np.searchsorted(sort_key, sort_key + self.minutes * 60, "right")
        is_uncrowded = end - start <= MAX_CHECKINS_PER_WINDOW
        successor_counts = np.where(is_uncrowded, end - np.arange(len(user)) - 1, 0)
        if successor_counts.sum() > MAX_MEETINGS:
            raise InputError(f"There are over {MAX_MEETINGS:,} meetings. Allow fewer minutes.")
        meetings = []
        for lag in range(1, MAX_CHECKINS_PER_WINDOW):
            rows = np.flatnonzero(successor_counts >= lag)
            rows = rows[is_uncrowded[rows + lag] & (user[rows] != user[rows + lag])]
            low, high = np.sort([user[rows], user[rows + lag]], axis=0)
            day = (local_seconds[rows] // _SECONDS_PER_DAY).astype(np.int32)
            pair = low << 32 | high
            meetings.append(pd.DataFrame({"pair": pair, "day": day, "venue": venue[rows]}))
        return pd.concat(meetings, ignore_index=True)
