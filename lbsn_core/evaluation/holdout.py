"""Holdout samples for link prediction: hidden links, and as many unlinked pairs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError

Sampling = Literal["random", "time"]
SampleOf = Literal["pairs", "checkins"]


@dataclass(frozen=True, eq=False)
class Holdout:
    """A network with some user-venue pairs hidden.

    Attributes:
        remaining: The network, with the same indices, without the check-ins of hidden pairs.
        positives: The hidden pairs, as 2 × count user and venue indices.
        negatives: Pairs with no check-in, in the same layout.
        period: The first and last Unix second of a time sample; None for a random sample.
    """

    remaining: Dataset
    positives: Indices
    negatives: Indices
    period: tuple[int, int] | None


def sample_holdout(
    network: Dataset,
    share: float,
    sampling: Sampling = "random",
    sample_of: SampleOf = "pairs",
    seed: int = 0,
) -> Holdout:
    """Hide a sample of the distinct user-venue pairs of `network`.

    Args:
        share: The number of hidden pairs, as a share of the count that `sample_of` names.
        sampling: "random" samples uniformly; "time" hides the pairs of a random time window.

    Raises:
        InputError: The sample would hide every pair, no pair is unlinked, or a time sample is
            requested without times.
    """
    rng = np.random.default_rng([seed, 3])
    pair_of_checkin = network.checkins["user"].to_numpy(np.int64) * network.n_venues
    pair_of_checkin = pair_of_checkin + network.checkins["venue"].to_numpy()
    linked = np.sort(pd.unique(pair_of_checkin))
    count = max(1, round(share * len(linked if sample_of == "pairs" else pair_of_checkin)))
    if count >= len(linked):
        raise InputError(
            f"A sample of {share * 100:g}% would hide {count:,} pairs, and the network has only "
            f"{len(linked):,}. Choose a smaller sample."
        )

    period = None
    if sampling == "random":
        hidden = rng.choice(linked, count, replace=False)
    else:
        network.require("times", "A time sample")
        hidden, first, last = _sample_window(pair_of_checkin, count, rng)
        period = int(network.seconds[first]), int(network.seconds[last])
    unlinked = sample_unlinked(linked, network.n_users * network.n_venues, count, rng)
    return Holdout(
        network.with_checkins(~np.isin(pair_of_checkin, hidden)),
        np.array(np.divmod(hidden, network.n_venues)),
        np.array(np.divmod(unlinked, network.n_venues)),
        period,
    )


def _sample_window(pairs: Indices, count: int, rng: Generator) -> tuple[Indices, int, int]:
    """Return the first `count` distinct pairs from a random index, and their index range."""
    latest_start = len(pairs) - 1 - _find_first_occurrences(pairs[::-1])[count - 1]
    start = int(rng.integers(latest_start + 1))
    first_indices = start + _find_first_occurrences(pairs[start:])[:count]
    return pairs[first_indices], start, int(first_indices[-1])


def _find_first_occurrences(pairs: Indices) -> Indices:
    return np.flatnonzero(~pd.Index(pairs).duplicated())


def sample_unlinked(linked: Indices, pair_count: int, count: int, rng: Generator) -> Indices:
    """Sample up to `count` values of `range(pair_count)` that are not in the sorted `linked`."""
    unlinked_count = pair_count - len(linked)
    if not unlinked_count:
        raise InputError("Every user has visited every venue, so there is no link to predict.")
    offsets = rng.choice(unlinked_count, min(count, unlinked_count), replace=False)
    unlinked_before = linked - np.arange(len(linked))
    return offsets + np.searchsorted(unlinked_before, offsets, "right")
