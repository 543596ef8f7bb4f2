"""Explanations of why each user is listed. None identifies another venue, a date or a friend.

A *clause* list has one string per user, which is empty where the clause does not apply.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from lbsn_core.campaign.probabilities import VisitProbabilities
from lbsn_core.data.dataset import SECONDS_PER_DAY, Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.formatting import format_count

DAYS_PER_MONTH = 30
NEARBY_KM = 1.0
_MAX_CLAUSES = 3


def explain_invitees(probabilities: VisitProbabilities, users: Indices) -> list[str]:
    """Return one explanation per user, from their visits, their friends' and their activity."""
    return _join_clauses(
        _describe_target_visits(probabilities, users),
        _describe_usual_gap(probabilities, users),
        _describe_friend_visits(probabilities, users),
        *_describe_activity(probabilities, users),
    )


def explain_recruits(
    probabilities: VisitProbabilities, team: Indices, is_team: bool = True
) -> list[str]:
    """Return one explanation per user in `team`, from their followers and their visits.

    With `is_team`, it also counts each member's new followers who follow no other member.
    """
    followers = probabilities.dataset.followers[team]
    noun = "follower" if probabilities.dataset.directed else _get_friend_noun(probabilities.dataset)
    totals, new_counts = np.diff(followers.indptr), followers @ probabilities.is_new
    exclusive_counts = np.zeros(len(team))
    if is_team and len(team) > 1:
        exclusive_counts = followers @ (probabilities.is_new & (followers.sum(axis=0) == 1))
    audience = [
        f"{format_count(total, noun)}, of whom {new_count:,.0f} never came"
        for total, new_count in zip(totals, new_counts, strict=True)
    ]
    exclusive = [
        f"the only recruit for {count:,.0f} of them" if count else "" for count in exclusive_counts
    ]
    return _join_clauses(audience, exclusive, _describe_target_visits(probabilities, team))


def _join_clauses(*clauses: list[str]) -> list[str]:
    """Join each user's first `_MAX_CLAUSES` non-empty clauses, and capitalise the result."""
    rows = zip(*clauses, strict=True)
    lines = ("; ".join(list(filter(None, row))[:_MAX_CLAUSES]) for row in rows)
    return [line[:1].upper() + line[1:] for line in lines]


def _get_friend_noun(dataset: Dataset) -> str:
    return "inferred friend" if dataset.ties_inferred else "friend"


def _describe_target_visits(probabilities: VisitProbabilities, users: Indices) -> list[str]:
    suffixes = [""] * len(users)
    if "times" in probabilities.dataset.features:
        ages = probabilities.visitor_statistics["since_last"].reindex(users).fillna(0)
        suffixes = [f", the last {_format_age(days)}" for days in ages]
    return [
        f"{format_count(count, 'visit')} here{suffix}" if count else ""
        for count, suffix in zip(probabilities.visit_counts[users], suffixes, strict=True)
    ]


def _describe_usual_gap(probabilities: VisitProbabilities, users: Indices) -> list[str]:
    is_regular = probabilities.get_visitor_values("regular")[users]
    gaps = probabilities.get_visitor_values("mean_gap", float)[users]
    return [
        f"used to come about every {format_count(max(round(gap), 1), 'day')}" if regular else ""
        for regular, gap in zip(is_regular, gaps.tolist(), strict=True)
    ]


def _format_age(days: float) -> str:
    if months := int(days // DAYS_PER_MONTH):
        return f"over {format_count(months, 'month')} ago"
    return "over 2 weeks ago" if days > 14 else "within 2 weeks"


def _describe_friend_visits(probabilities: VisitProbabilities, users: Indices) -> list[str]:
    dataset = probabilities.dataset
    follows, is_recent = dataset.follows[users], np.zeros(dataset.n_users)
    if "times" in dataset.features:
        since_last = probabilities.visitor_statistics["since_last"]
        is_recent[since_last.index[since_last <= DAYS_PER_MONTH]] = 1
    noun = "followed user" if dataset.directed else _get_friend_noun(dataset)
    clauses = []
    for recent, total in zip(follows @ is_recent, follows @ ~probabilities.is_new, strict=True):
        count, period = (recent, "in the last month") if recent else (total, "before")
        clauses.append(f"{format_count(int(count), noun)} came {period}" if count else "")
    return clauses


def _describe_activity(probabilities: VisitProbabilities, users: Indices) -> Iterator[list[str]]:
    """Yield clauses on nearby venues, the target's category, recent first visits and all visits."""
    dataset, venues = probabilities.dataset, probabilities.dataset.venues
    if dataset.n_venues == 1:
        return
    is_other = np.ones(dataset.n_venues)
    is_other[probabilities.venues] = 0
    visited = dataset.visited[users]
    venue_counts = np.diff(visited.indptr)

    visited_venues = np.unique(visited.indices)
    lat, lon = (venues[axis].to_numpy()[visited_venues] for axis in ("lat", "lon"))
    is_nearby = np.zeros(dataset.n_venues, bool)
    for venue in probabilities.venue_table.itertuples():
        distances = compute_distance_km(lat, lon, venue.lat, venue.lon)
        is_nearby[visited_venues] |= distances <= NEARBY_KM
    yield [
        f"visited {format_count(int(count), 'venue')} within {NEARBY_KM:g} km" if count > 1 else ""
        for count in (visited @ (is_nearby * is_other)).tolist()
    ]

    for category in probabilities.venue_table["category"].mode()[:1]:
        in_category = (venues["category"] == category).to_numpy() * is_other
        baselines = dataset.visitor_counts @ in_category / dataset.visited.nnz * venue_counts
        counts = (visited @ in_category).tolist()
        yield [
            f"visited {count:,.0f} other {category} venues" if count > max(1, baseline) else ""
            for count, baseline in zip(counts, baselines.tolist(), strict=True)
        ]

    if "times" in dataset.features:
        yield [
            f"tried {format_count(count, 'new venue')} in the last month" if count else ""
            for count in _count_recent_first_visits(dataset, users).tolist()
        ]
    yield [f"visited {format_count(count, 'venue')} in all" for count in venue_counts]


def _count_recent_first_visits(dataset: Dataset, users: Indices) -> Indices:
    """Return, for each of `users`, the venues with all their check-ins in the last month."""
    start = np.searchsorted(dataset.seconds, dataset.seconds[-1] - DAYS_PER_MONTH * SECONDS_PER_DAY)
    pairs = tuple(dataset.checkins[name].to_numpy()[start:] for name in ("user", "venue"))
    recent = sp.csr_array((np.ones(len(pairs[0])), pairs), dataset.visits.shape)[users]
    visits = dataset.visits[users]
    return np.diff(visits.indptr) - (visits > recent).sum(axis=1)
