"""Features of user-venue pairs that are defined whether or not the user has visited the venue."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lbsn_core.forecast import graphs
from lbsn_core.forecast.geography import GeographicFeatures
from lbsn_core.forecast.history import Columns, History, apply_decay
from lbsn_core.forecast.paths import PairBatch, UserEdges
from lbsn_core.forecast.profiles import ProfileFeatures
from lbsn_core.utils.arrays import Floats, Indices

# Paths pass only through a venue's most recent visitors, which bounds the cost of a hub.
MAX_VISITORS_PER_VENUE = 500


class AffinityFeatures:
    """All pair features. Stored models depend on the order of the columns."""

    def __init__(self, history: History) -> None:
        self.geography, self.profiles = GeographicFeatures(history), ProfileFeatures(history)
        self.item_based, self.user_based = ItemBasedFeatures(history), UserBasedFeatures(history)

    def __call__(self, pairs: PairBatch) -> Columns:
        columns = self.geography(pairs) | self.profiles(pairs)
        return columns | self.item_based(pairs) | self.user_based(pairs)


class ItemBasedFeatures:
    """Similarities between the venue and the other venues and categories that the user visited.

    Each similarity gives two columns: `NAME 0` over all visited venues, `NAME 1` recency-weighted.
    """

    def __init__(self, history: History) -> None:
        user, venue, recency = history.pair_user, history.pair_venue, history.recency_weights
        self.visited_venues = UserEdges(history.build_matrix(np.ones(len(recency))), recency)
        recency_rank = pd.Series(history.pairs["since last"]).groupby(venue).rank(method="first")
        included = (recency_rank.to_numpy() <= MAX_VISITORS_PER_VENUE).astype(float)
        self.visitors = _build_visitor_matrix(history, included)
        self.recent_visitors = _build_visitor_matrix(history, recency * included)
        user_degree, venue_degree = history.users["pairs"][user], history.venues["pairs"][venue]
        self.diffusion = history.build_matrix(1 / user_degree / venue_degree)
        user_totals, venue_totals = history.sum_by_user(recency), history.sum_by_venue(recency)
        norms = np.sqrt((user_totals[user] + 1) * (venue_totals[venue] + 1))
        self.recent_diffusion = history.build_matrix(recency / norms)
        self.normalised_visits = history.build_matrix(user_degree**-0.25 * venue_degree**-0.5)
        self.transitions = graphs.build_transition_graph(history)

        codes, names = history.dataset.venues["category"].factorize()
        rows = np.flatnonzero(codes >= 0)
        self.categories = sp.csr_array(
            (np.ones(len(rows), np.float32), (rows, codes[rows])), (len(codes), len(names))
        )
        # One complex product gives both weights the same sparsity pattern.
        counts = (history.dataset.visited + 1j * history.build_matrix(recency)) @ self.categories
        self.visited_categories = UserEdges(counts.real, counts.data.imag)
        user_scale = sp.diags_array(1 / (history.users["pairs"] + 5))
        category_scale = sp.diags_array(1 / (counts.real.sum(0) + 20))
        self.category_shares = user_scale @ counts.real @ category_scale

    def __call__(self, pairs: PairBatch) -> Columns:
        venues = pairs.venues
        visitors, transitions = self.visitors[venues], self.transitions[venues]
        covisitation = _square_entries(visitors @ self.normalised_visits)
        similarities = {
            "diffusion": visitors @ self.diffusion,
            "recent diffusion": self.recent_visitors[venues] @ self.recent_diffusion,
            "covisitation": covisitation,
            "squared covisitation": _square_entries(covisitation),
            "transitions": transitions,
            "two-step transitions": transitions @ self.transitions,
        }
        lifts = {
            name: self.visited_venues.compute_lift(pairs, _zero_self_similarity(matrix, venues))
            for name, matrix in similarities.items()
        }
        lifts["category"] = self.visited_categories.compute_lift(pairs, self.categories[venues])
        related = _square_entries(visitors @ self.category_shares)
        lifts["related categories"] = self.visited_categories.compute_lift(pairs, related)
        return _split_into_columns(lifts)


class UserBasedFeatures:
    """Weighted counts of the venue's visitors among the user's neighbours in three graphs.

    The graphs are friendship, co-presence and cosine similarity. Each count gives two columns,
    `NAME 0` and `NAME 1`, one for each edge weight.
    """

    def __init__(self, history: History) -> None:
        dataset, users = history.dataset, history.users
        self.visitors, self.followers = dataset.visitors, dataset.followers
        self.recent_visitors = _build_visitor_matrix(history, history.recency_weights)
        self.new_visitors = _build_visitor_matrix(history, apply_decay(history.first_age, 10))
        copresence = graphs.build_copresence_graph(history)
        similarity = graphs.build_similar_user_graph(history)
        self.copresent_users = UserEdges(copresence, copresence.data**2)
        self.similar_users = UserEdges(similarity, similarity.data**3)
        tie_strength = dataset.follows + dataset.follows * copresence
        self.friends = UserEdges(tie_strength.sign(), tie_strength.data - 1)
        ties = dataset.follows @ sp.diags_array(1 / (users["followers"] + 1))
        self.normalised_friends = UserEdges(ties, (users["pairs"][ties.indices] + 1) ** -0.5)

    def __call__(self, pairs: PairBatch) -> Columns:
        visitors, recent_visitors = self.visitors[pairs.venues], self.recent_visitors[pairs.venues]
        paths = {
            "friends": (self.friends, visitors),
            "recent friends": (self.friends, recent_visitors),
            "first-time friends": (self.friends, self.new_visitors[pairs.venues]),
            "normalised friends": (self.normalised_friends, visitors),
            "friends of friends": (self.normalised_friends, visitors @ self.followers),
            "copresent users": (self.copresent_users, visitors),
            "recent copresent users": (self.copresent_users, recent_visitors),
            "similar users": (self.similar_users, visitors),
            "recent similar users": (self.similar_users, recent_visitors),
        }
        sums = {name: edges.sum_paths(pairs, matrix) for name, (edges, matrix) in paths.items()}
        return _split_into_columns(sums)


def _build_visitor_matrix(history: History, pair_values: Floats) -> sp.csr_array:
    """Return `pair_values` as a venues × users matrix without explicit zeros."""
    visitors = history.build_matrix(pair_values).T.tocsr()
    visitors.eliminate_zeros()
    return visitors


def _split_into_columns(features: dict[str, Floats]) -> Columns:
    """Split each 2 × pairs array into the columns `NAME 0` and `NAME 1`."""
    return {f"{name} {row}": values[row] for name, values in features.items() for row in range(2)}


def _square_entries(matrix: sp.csr_array) -> sp.csr_array:
    """Square elementwise. Unlike `matrix.power`, this does not sort the indices."""
    return sp.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)


def _zero_self_similarity(similarity: sp.csr_array, venues: Indices) -> sp.csr_array:
    """Set `similarity[i, venues[i]]` to 0 in place, and return `similarity`."""
    similarity.data[similarity.indices == np.repeat(venues, np.diff(similarity.indptr))] = 0
    return similarity
