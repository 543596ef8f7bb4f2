"""Sample walks from the trainer's walker, and their summary statistics."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.geometry import compute_distance_km
from lbsn_core.methods.embedding import WalkMethod
from lbsn_core.methods.lbsn2vec import Lbsn2vec
from lbsn_core.utils.arrays import Indices

if TYPE_CHECKING:
    from lbsn_core.embedding.affinities import Affinities
    from lbsn_core.embedding.walks import Walker


class WalkPreview:
    """Caches the affinities, which no parameter changes, and the most recent walkers."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._get_walker = lru_cache(4)(self._build_walker)

    @cached_property
    def _affinities(self) -> Affinities:
        from lbsn_core.embedding.affinities import Affinities  # Imports numba, which is slow.

        return Affinities.from_dataset(self.dataset)

    def _build_walker(self, method: WalkMethod) -> Walker:
        if isinstance(method, Lbsn2vec) and (method.social_weight or method.covisit_weight):
            return method.build_walker(self.dataset, self._affinities)
        return method.build_walker(self.dataset)

    def generate_walks(
        self, method: WalkMethod, start: int, count: int, length: int, seed: int = 0
    ) -> Indices:
        """Return `count` × `length` nodes. Raise `InputError` if node `start` has no link."""
        return self._get_walker(method).generate_walks(np.full(count, start), length, seed)


@dataclass(frozen=True)
class WalkSummary:
    """Statistics of walks from one node. An undefined statistic is None.

    Attributes:
        return_rate: The share of steps after the first that return to the previous node.
        venue_rate: The share of steps that arrive at a venue.
        arrival_counts: Arrival counts by node, in descending order, without the start node.
        categories: The share of each category among arrivals at venues other than the start node.
        same_category: That share for the main category of the start node.
        median_km: The median distance from the start node to those arrivals.
    """

    return_rate: float | None
    venue_rate: float
    arrival_counts: pd.Series
    categories: pd.Series
    same_category: float | None
    median_km: float | None


def summarise_walks(dataset: Dataset, walks: Indices, start_coordinates: pd.Series) -> WalkSummary:
    """Summarise `walks`, count × length nodes from one node whose `lat` and `lon` are given."""
    start, arrivals = walks[0, 0], walks[:, 1:].ravel()
    destinations = arrivals[arrivals != start]
    venues = dataset.venues.iloc[destinations[destinations >= dataset.n_users] - dataset.n_users]
    categories = venues["category"].value_counts(normalize=True)
    main_category = find_main_category(dataset, start)
    lat, lon = venues["lat"].to_numpy(), venues["lon"].to_numpy()
    start_lat, start_lon = start_coordinates["lat"], start_coordinates["lon"]
    distances = pd.Series(compute_distance_km(lat, lon, start_lat, start_lon)).dropna()
    has_categories = main_category is not None and len(categories) > 0
    return WalkSummary(
        return_rate=float((walks[:, 2:] == walks[:, :-2]).mean()) if walks.shape[1] > 2 else None,
        venue_rate=float((arrivals >= dataset.n_users).mean()),
        arrival_counts=pd.Series(destinations).value_counts(),
        categories=categories,
        same_category=categories.get(main_category, 0.0) if has_categories else None,
        median_km=distances.median() if len(distances) else None,
    )


def find_main_category(dataset: Dataset, node: int) -> str | None:
    """Return a venue's category or a user's most frequent one, or None if there is none."""
    if node >= dataset.n_users:
        venues, counts = np.array([node - dataset.n_users]), np.ones(1)
    else:
        visits = dataset.visits[[node]]
        venues, counts = visits.indices, visits.data
    totals = pd.Series(counts).groupby(dataset.venues["category"].iloc[venues].array).sum()
    return str(totals.idxmax()) if len(totals) else None
