"""Detection of user ids that cannot be one person, such as a till's id for walk-in customers.

Only ids that are far more active than the rest are examined. Each signal scores 1 if it is unusual
for a person and 2 if it is implausible, and an id is shared from a total of 2. A placeholder name
scores 1, so it never suffices.
"""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.data.isolated_dates import count_by_day
from lbsn_core.utils.arrays import Floats, Indices, Mask

if TYPE_CHECKING:
    from lbsn_core.data.dataset import Dataset

MIN_USERS, MIN_CHECKINS, _MIN_CHECKINS_PER_ID = 20, 200, 50
_SHARED_SCORE = 2
_MAX_SAMPLED_MOVES = 2000
_MAX_PERSON_CHECKINS = 5000
_PLACEHOLDER_WORD = re.compile(
    r"(guest|gast|invitado|anon(ym(ous|e)?)?|unknown|walk.?in|cash|default|generic|none|null|n/?a"
    r"|no.?(card|id|name|customer)|non.?member|unregistered)([\W_]*(customer|user|sale))?([\W_\d].*)?",
    re.IGNORECASE,
)
_PLACEHOLDER_NUMBER = re.compile(r"0+|-1|9{4,}|[-?]+")


class _Signal(NamedTuple):
    score: int
    evidence: str


def find_shared_ids(dataset: Dataset) -> dict[str, str]:
    """Return the evidence, as a phrase, against each user id that cannot be one person."""
    user = dataset.checkins["user"].to_numpy()
    if dataset.n_users < MIN_USERS or len(user) < MIN_CHECKINS:
        return {}
    counts = np.bincount(user, minlength=dataset.n_users)
    # Each id's rows as a multiple of an active user's, which suits any kind of business.
    ratios = counts / max(1, np.quantile(counts, 0.9, method="lower"))
    is_candidate = (ratios >= 20) | ((ratios >= 5) & (counts >= len(user) / 100))
    is_candidate &= counts >= _MIN_CHECKINS_PER_ID
    if not is_candidate.any():
        return {}
    is_candidate_row = is_candidate[user]
    rows = np.flatnonzero(is_candidate_row)
    has_times = "times" in dataset.features
    if has_times:
        rows_per_visit = _compute_rows_per_visit(user, dataset.seconds, ~is_candidate_row)
        day_count = len(count_by_day(dataset.seconds)[0])

    shared = {}
    for index, positions in pd.Series(rows).groupby(user[rows]).indices.items():
        user_id, own_rows = dataset.users.index[index], rows[positions]
        signals, peak = [], None
        if has_times:
            daily_visits = count_by_day(dataset.seconds[own_rows])[1] / rows_per_visit
            signals = [_score_rate(daily_visits, day_count), _score_travel(dataset, own_rows)]
            peak = daily_visits.max()
        signals = [
            _score_share(dataset, own_rows, ratios[index], peak, user_id),
            *signals,
            _score_name(user_id, dataset.users.index),
        ]
        if sum(signal.score for signal in signals) >= _SHARED_SCORE:
            shared[user_id] = ", ".join(signal.evidence for signal in signals if signal.score)
    return shared


def _compute_rows_per_visit(user: Indices, seconds: Indices, mask: Mask) -> float:
    """Return the mean rows per user and time within `mask`: a sales export has a row per item."""
    repeats = (user[1:] == user[:-1]) & (seconds[1:] == seconds[:-1]) & mask[1:]
    row_count = np.count_nonzero(mask)
    return float(row_count / (row_count - np.count_nonzero(repeats)))


def _score_share(
    dataset: Dataset, rows: Indices, ratio: float, peak: float | None, user_id: str
) -> _Signal:
    """Score the share that an id's `rows` have. `peak` is its most visits in a day, if known."""
    share = len(rows) / len(dataset.checkins)
    evidence = f"{share:.0%} of all rows"
    # Without times, no other signal can add to this one.
    is_dominant = share >= 0.15 if peak is None else share >= 1 / 3 and peak > 3
    # One person can dominate small data, but keeps to venues of their own.
    if is_dominant and ratio >= 10:
        is_suspect = len(rows) > _MAX_PERSON_CHECKINS or _PLACEHOLDER_NUMBER.fullmatch(user_id)
        if is_suspect or _compute_venue_overlap(dataset, rows) >= 0.5:
            return _Signal(2, evidence)
    return _Signal(int(share >= (0.02 if _PLACEHOLDER_WORD.fullmatch(user_id) else 0.05)), evidence)


def _compute_venue_overlap(dataset: Dataset, rows: Indices) -> float:
    """Return the overlap, from 0 to 1, of the venue distributions of `rows` and of all others."""
    venue = dataset.checkins["venue"].to_numpy()
    own = np.bincount(venue[rows], minlength=dataset.n_venues)
    others = np.bincount(venue, minlength=dataset.n_venues) - own
    return float(np.minimum(own / own.sum(), others / others.sum()).sum())


def _score_rate(daily_visits: Floats, day_count: int) -> _Signal:
    """Score an id's visits on each of its active days, of the dataset's `day_count`.

    Real users have bursts of over 100 check-ins a day, so only a sustained rate counts.
    """
    median = np.median(daily_visits)
    is_high = median >= 15 and len(daily_visits) >= min(20, day_count / 2)
    score = 2 if np.count_nonzero(daily_visits >= 40) >= 60 else int(is_high)
    return _Signal(score, f"{median:,.0f} check-ins on a typical day")


def _score_travel(dataset: Dataset, rows: Indices) -> _Signal:
    """Score how often consecutive `rows` of one id are too far apart for the time between them."""
    starts = np.arange(0, len(rows) - 1, 1 + len(rows) // _MAX_SAMPLED_MOVES)
    moves = rows[np.stack([starts, starts + 1])]  # 2 × moves: the origin and the destination.
    venues, seconds = dataset.checkins["venue"].to_numpy()[moves], dataset.seconds[moves]
    lat, lon = (dataset.venues[axis].to_numpy()[venues] for axis in ("lat", "lon"))
    km = compute_distance_km(lat[0], lon[0], lat[1], lon[1])
    local_seconds = seconds
    if "utc_offset" in dataset.checkins:
        local_seconds = seconds + 60 * dataset.checkins["utc_offset"].to_numpy()[moves].astype(int)
    # A time that is rounded to the day or the hour may be that much earlier or later.
    units = [86_400, 3600]
    rounding = np.select([(local_seconds % unit == 0).any(axis=0) for unit in units], units, 60)
    hours = (seconds[1] - seconds[0] + rounding) / 3600
    is_impossible = km > 3 + hours * np.where(km < 300, 150, 1000)
    # One venue with wrong coordinates makes every move to or from it impossible.
    if is_impossible.any():
        is_impossible &= (venues != np.bincount(venues[:, is_impossible].ravel()).argmax()).all(0)
    if np.count_nonzero(is_impossible) < 10:
        return _Signal(0, "")
    share = is_impossible.mean()
    score = 2 if (is_impossible & (km > 50)).mean() >= 0.2 else int(share >= 0.2)
    return _Signal(score, "often at distant venues at once")


def _score_name(user_id: str, user_ids: pd.Index) -> _Signal:
    is_placeholder = _PLACEHOLDER_WORD.fullmatch(user_id) is not None
    if _PLACEHOLDER_NUMBER.fullmatch(user_id):
        # Where users are numbered consecutively, 0 and 9999 are ordinary ids.
        number = int(user_id) if user_id.isdecimal() else None
        neighbours = [] if number is None else [number - 1, number + 1, number + 2]
        is_placeholder = not any(
            str(neighbour).zfill(len(user_id)) in user_ids
            for neighbour in neighbours
            if neighbour >= 0
        )
    return _Signal(int(is_placeholder), "a placeholder's name")
