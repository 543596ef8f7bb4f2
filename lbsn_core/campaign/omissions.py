"""The users whom a plan may not name, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lbsn_core.campaign.request import Goals
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.suppression import find_suppressed_users, match_users
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.formatting import format_count, join_names

_REASON_LABELS = {
    "no_consent": "without consent",
    "suppression_list": "on the suppression list",
    "recently_contacted": "in a recent campaign",
    "excluded": "excluded from this campaign",
}


@dataclass(frozen=True, eq=False)
class Omissions:
    """The users who are on no list. They still count as followers and as expected visitors.

    Attributes:
        masks: By reason, disjoint masks over users. A user counts under their first reason.
        overridden: By reason, how many of `Goals.pinned` and `Goals.invited` it omits.
        unknown_entries: The entries of `Goals.excluded` that match no user.
    """

    masks: dict[str, Mask]
    overridden: dict[str, int]
    unknown_entries: tuple[str, ...]

    @cached_property
    def mask(self) -> Mask:
        return np.logical_or.reduce(list(self.masks.values()))

    @property
    def counts(self) -> dict[str, int]:
        """The number of users by reason."""
        return {reason: int(mask.sum()) for reason, mask in self.masks.items()}

    def describe(self) -> list[str]:
        """Return sentences on who is left out. They count people, and name none of them."""
        sentences = []
        if self.mask.any():
            sentences.append(f"Left out of every list: {_join_reasons(self.counts)}.")
        if total := sum(self.overridden.values()):
            people = format_count(total, "person", "people")
            reasons = _join_reasons(self.overridden)
            sentences.append(f"That includes {people} whom you pinned: {reasons}.")
        if self.unknown_entries:
            entries = format_count(len(self.unknown_entries), "exclusion")
            sentences.append(f"Kept for later: {entries} matching nobody in the data yet.")
        return sentences


def _join_reasons(counts: dict[str, int]) -> str:
    return join_names([f"{n:,} {_REASON_LABELS[reason]}" for reason, n in counts.items() if n])


def build_user_mask(dataset: Dataset, user_ids: Iterable[str]) -> Mask:
    """Return the mask of the known `user_ids`. `Index.isin` is slow for many strings."""
    indices = dataset.users.index.get_indexer(pd.Index(list(user_ids), dtype="str"))
    return np.bincount(indices[indices >= 0], minlength=dataset.n_users) > 0


def find_omissions(
    dataset: Dataset,
    goals: Goals,
    suppressed_entries: Iterable[str] = (),
    recently_contacted: Iterable[str] = (),
) -> Omissions:
    """Return the omitted users. `suppressed_entries` are ids or addresses; the others are ids."""
    suppression = find_suppressed_users(dataset, suppressed_entries)
    is_excluded, unknown_entries = match_users(dataset.users, goals.excluded)
    is_recent = build_user_mask(dataset, recently_contacted)
    masks, is_counted = {}, np.zeros(dataset.n_users, bool)
    reasons = suppression.refused, suppression.listed, is_recent, is_excluded
    for reason, mask in zip(_REASON_LABELS, reasons, strict=True):
        masks[reason] = mask & ~is_counted
        is_counted |= mask
    is_pinned = build_user_mask(dataset, [*goals.pinned, *goals.invited])
    overridden = {reason: int((mask & is_pinned).sum()) for reason, mask in masks.items()}
    return Omissions(masks, overridden, unknown_entries)
