"""Clusters of a projection, labelled by what distinguishes their members."""

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.naming import AreaNamer, Truncate, is_readable, make_distinct
from lbsn_core.explore.nodes import count_links
from lbsn_core.explore.projection import Projection
from lbsn_core.utils.arrays import Floats, Indices

LABEL_SEPARATOR = " · "
_POINTS_PER_CLUSTER = 10
# With a smaller share of venues, a cluster is described by the venues that its users visit.
_MIN_VENUE_SHARE = 0.2
# An over-represented value has this share of a cluster, odds ratio and binomial z-score.
_MIN_SHARE, _MIN_ODDS_RATIO, _MIN_Z_SCORE = 0.05, 2, 3
_MAX_CATEGORIES = 3


def find_labelled_clusters(
    projection: Projection,
    nodes: Indices,
    max_clusters: int = 10,
    communities: Indices | None = None,
    truncate: Truncate = str,
) -> pd.DataFrame:
    """Cluster the positions of `nodes` by k-means. Return `label`, `size` and median `position`.

    The largest cluster is first. Labels are distinct, and contain no id.

    Args:
        communities: Each user's community from 0, or -1, as in `Communities.labels`.
        truncate: Applied to venue and category names before labels are compared.
    """
    from sklearn.cluster import KMeans

    positions = projection.get_positions(nodes)
    count = min(max_clusters, len(np.unique(positions, axis=0)) // _POINTS_PER_CLUSTER)
    assignments = KMeans(max(1, count), random_state=0).fit_predict(positions)
    masks = sorted((assignments == index for index in np.unique(assignments)), key=np.sum)[::-1]
    describer = _ClusterDescriber(projection.space.dataset, nodes, communities, truncate)
    labels: list[str] = []
    for mask in masks:
        candidates = describer.list_labels(nodes[mask])
        labels.append(next((label for label in candidates if label not in labels), candidates[0]))
    return pd.DataFrame(
        {
            "label": make_distinct(labels),
            "size": [mask.sum() for mask in masks],
            "position": [np.median(positions[mask], axis=0) for mask in masks],
        }
    )


class _ClusterDescriber:
    """Compares subsets of `nodes` with the whole."""

    def __init__(
        self, dataset: Dataset, nodes: Indices, communities: Indices | None, truncate: Truncate
    ) -> None:
        self.dataset, self.truncate = dataset, truncate
        self.users, self.venues = self._split_nodes(nodes)
        has_coordinates = "coordinates" in dataset.features
        self.area_namer = AreaNamer(dataset, truncate) if has_coordinates else None
        categories = dataset.venues["category"]
        self.categories = categories.where(is_readable(categories)).astype("category")
        self.communities = pd.Series(np.nan, self.users)
        if communities is not None:
            numbers = pd.Series(communities[self.users] + 1, self.users)
            self.communities = ("Community " + numbers.astype("str")).where(numbers > 0)
        is_user, degrees = nodes < dataset.n_users, pd.Series(count_links(dataset)[nodes], nodes)
        is_active = degrees > degrees.groupby(is_user).transform("median")
        names = np.array([["Quiet venues", "Busy venues"], ["Occasional users", "Active users"]])
        self.activity = pd.Series(
            names[is_user.astype(int), is_active.astype(int)], nodes, "category"
        )

    def list_labels(self, members: Indices) -> list[str]:
        """Return at least one label for the nodes `members`, best first."""
        users, venues = self._split_nodes(members)
        if len(venues) >= _MIN_VENUE_SHARE * len(members):
            sample_size = len(venues)
            weights, baseline = map(self._compute_venue_weights, (venues, self.venues))
        else:
            sample_size = len(users)
            weights, baseline = map(self._compute_visit_weights, (users, self.users))

        traits = []
        if self.area_namer and self.area_namer.is_localised(weights, baseline):
            traits.append(self.area_namer.name_area(weights))
        elif self.area_namer and self.area_namer.is_outlying(weights, baseline):
            traits.append("Outskirts")
        categories = _find_over_represented(self.categories, weights, baseline, sample_size)
        traits += map(self.truncate, categories[:_MAX_CATEGORIES])
        primary_count = len(traits)
        for values, subset in (self.communities, users), (self.activity, members):
            weights, baseline = values.index.isin(subset).astype(float), np.ones(len(values))
            traits += _find_over_represented(values, weights, baseline, len(subset))[:2]
        leading, *others = traits or ["Mixed"]
        pairs = [leading + LABEL_SEPARATOR + other for other in others]
        # Community and activity only stand in for an area or category, or resolve a repeat.
        return pairs if primary_count > 1 else [leading, *pairs]

    def _split_nodes(self, nodes: Indices) -> tuple[Indices, Indices]:
        """Return the user indices and the venue indices of `nodes`."""
        user_count = self.dataset.n_users
        return nodes[nodes < user_count], nodes[nodes >= user_count] - user_count

    def _compute_venue_weights(self, venues: Indices) -> Floats:
        """Return a weight by venue: 1 for `venues`, and otherwise 0."""
        return np.bincount(venues, minlength=self.dataset.n_venues).astype(float)

    def _compute_visit_weights(self, users: Indices) -> Floats:
        """Return a weight by venue. Each of `users` divides 1 among their visited venues."""
        visited = self.dataset.visited[users]
        return (1 / np.maximum(np.diff(visited.indptr), 1)) @ visited


def _find_over_represented(
    values: pd.Series, weights: Floats, baseline_weights: Floats, sample_size: int
) -> list[str]:
    """Return the `values` whose share of `weights` clearly exceeds that of `baseline_weights`.

    Both arrays have an entry for each of `values`. The order is by descending contribution to the
    Kullback-Leibler divergence. `sample_size` is the number of observations behind `weights`.
    """
    if not weights.any():
        return []
    table = pd.DataFrame({"cluster": weights, "baseline": baseline_weights}, values.index)
    totals = (table / table.sum()).groupby(values).sum()
    totals = totals[(totals["cluster"] >= _MIN_SHARE) & (totals["baseline"] < 1)]
    share, baseline = totals["cluster"], totals["baseline"]
    has_odds = share * (1 - baseline) >= _MIN_ODDS_RATIO * baseline * (1 - share)
    z_scores = (share - baseline) * np.sqrt(sample_size / (baseline * (1 - baseline)))
    divergences = (share * np.log(share / baseline))[has_odds & (z_scores >= _MIN_Z_SCORE)]
    return divergences.sort_values(ascending=False, kind="stable").index.tolist()
