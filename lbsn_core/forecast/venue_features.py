"""Features that order the candidate venues of one user. Their cost is per user, not per venue."""

import numpy as np
import pandas as pd

from lbsn_core.forecast.candidates import CandidateSampler, assign_cells
from lbsn_core.forecast.covisits import CovisitFeatures
from lbsn_core.forecast.features import FeatureExtractor
from lbsn_core.forecast.graphs import build_similar_venue_graph
from lbsn_core.forecast.history import RECENT_HALF_LIFE, Columns, History, apply_decay
from lbsn_core.forecast.kernels import sum_proximities
from lbsn_core.forecast.paths import PairBatch, UserEdges
from lbsn_core.forecast.tastes import GroupFeatures
from lbsn_core.utils.arrays import Floats, Indices

DISTRICT_KM = 1.0
DENSITY_CELLS_KM = (0.4, 2.5)
RADII_KM = {"recent": (0.03, 0.12, 0.4, 1.5, 6.0), "habitual": (0.4, 1.5)}
USER_COLUMNS = (
    *("pairs", "since first", "since last", "first visits 10", "first visits 45"),
    *("weeks", "follows", "return rate", "venue popularity"),
)
# A user is also described by the geometric means of these columns over their venues.
TASTE_COLUMNS = ("distance", "return rate", "visitor degree", "category return rate")


class VenueFeatureExtractor:
    """Computes the venue ranker's inputs. Stored models depend on the order of the features."""

    def __init__(self, features: FeatureExtractor) -> None:
        self.history = history = features.history
        affinities, dataset = features.affinities, history.dataset
        self.geography = geography = affinities.geography
        self.profiles = affinities.profiles
        self.candidates, self.covisits = CandidateSampler(features), CovisitFeatures(history)
        self.groups = {
            "category": GroupFeatures(history, dataset.venues["category"].factorize()[0]),
            "district": GroupFeatures(history, assign_cells(geography, DISTRICT_KM)),
        }
        venues = history.venues | geography.venues | _compute_trends(history)
        venues["unvisited share"] = (1 - dataset.visitors @ features.newcomer_prior).clip(1e-3)
        for size in DENSITY_CELLS_KM:
            cells = assign_cells(geography, size) + 1
            venues[f"density {size}"] = np.bincount(cells, self.candidates.popularity)[cells]
        users = {name: history.users[name] for name in USER_COLUMNS} | geography.users
        for name in TASTE_COLUMNS:
            logs = np.log(venues[name][history.pair_venue] + 0.01)
            means = (history.sum_by_user(logs) + logs.mean()) / (history.users["pairs"] + 1)
            users[f"venue {name}"] = np.exp(means)
        self.user_features = np.array(list(users.values()), np.float32)
        self.venue_features = np.array(list(venues.values()), np.float32)

        first_visits = apply_decay(history.first_age, RECENT_HALF_LIFE)
        user_since_last = history.users["since last"][history.pair_user]
        last_visits = apply_decay(history.pairs["since last"] - user_since_last, 3)
        is_located = geography.has_coordinates[history.pair_venue]
        location_weights = {
            "recent": (first_visits + 0.1, history.recency_weights + 0.02),
            "habitual": (last_visits, history.pairs["days"]),
        }
        self.locations = {
            name: UserEdges(history.build_matrix(first * is_located), second * is_located)
            for name, (first, second) in location_weights.items()
        }

        # Each path is (the user's edges to nodes, the candidate venue's edges to those nodes).
        recency = history.build_matrix(apply_decay(history.pairs["since last"], 20)).T.tocsr()
        visitors = UserEdges(recency.sign(), recency.data)
        transitions, similar = affinities.item_based.transitions, build_similar_venue_graph(history)
        successors = UserEdges(transitions, transitions.data**2)
        similar_venues, neighbours = UserEdges(similar, similar.data**3), affinities.user_based
        self.paths = {
            "friends": (dataset.follows, visitors),
            "close friends": (neighbours.friends.to_matrix(1), visitors),
            "copresent users": (neighbours.copresent_users.to_matrix(), visitors),
            "similar users": (neighbours.similar_users.to_matrix(1), visitors),
            "transitions": (history.build_matrix(history.recency_weights + 0.05), successors),
            "last transitions": (history.build_matrix(last_visits), successors),
            "similar venues": (dataset.visited, similar_venues),
            "recent similar venues": (history.build_matrix(first_visits), similar_venues),
        }

    def compute_inputs(
        self, users: Indices, venues: Indices, probabilities: Floats
    ) -> tuple[Floats, Floats]:
        """Return pairs × features, and prior logits, for the pairs (`users[i]`, `venues[i]`).

        Equal `users` must be adjacent. `probabilities` are those of `candidates` for the pairs.
        """
        users, venues = users.astype(np.int64), venues.astype(np.int64)
        # With the roles of users and venues exchanged, the path kernels work user by user.
        batch = PairBatch.from_sorted(venues, users)
        distinct_users, rows = batch.venues, batch.repeat_per_pair(np.arange(len(batch.venues)))
        popularity = self.candidates.popularity[venues] + 1e-12
        columns = {"walk lift": probabilities / popularity} | self.covisits(batch)
        columns |= self.profiles(PairBatch(users, venues, np.arange(len(users) + 1)))
        for name, (user_edges, venue_edges) in self.paths.items():
            sums = venue_edges.sum_paths(batch, user_edges[distinct_users])
            columns[f"{name} 0"], columns[f"{name} 1"] = sums
        for name, group in self.groups.items():
            values = group(distinct_users, rows, venues)
            columns |= {f"{name} {key}": column for key, column in values.items()}
        columns |= self._compute_proximities(users, venues)
        prior = np.log(popularity) + 0.25 * np.log(columns["covisits 0"] * columns["covisits 1"])
        tables = self.user_features.take(users, axis=1), self.venue_features.take(venues, axis=1)
        return np.vstack([*tables, *columns.values()], dtype=np.float32).T, prior

    def _compute_proximities(self, users: Indices, venues: Indices) -> Columns:
        """Return the km from the user's centroid, and the shares of their venues within radii."""
        geography = self.geography
        targets = geography.points.take(venues, axis=1)
        is_located = geography.has_coordinates[venues] & geography.has_centroid[users]
        distance = np.linalg.norm(geography.centroids.take(users, axis=1) - targets, axis=0) + 0.2
        columns = {"distance": np.where(is_located, distance, geography.mean_distance)}
        for name, edges in self.locations.items():
            totals = edges.user_totals.take(users, axis=1) + 0.3
            user_points = edges.offsets, geography.pair_points, edges.weights
            for radius in RADII_KM[name]:
                shares = np.zeros_like(totals)
                if is_located.any():
                    shares = sum_proximities(users, targets, *user_points, radius) / totals
                columns[f"{name} within {radius} 0"], columns[f"{name} within {radius} 1"] = shares
        return columns


def _compute_trends(history: History) -> Columns:
    """Return each venue's rates of first visits, with less weight on one-day events."""
    first_days = np.zeros(len(history.pair_keys), np.int64)
    np.maximum.at(first_days, history.pair, history.days_ago.astype(np.int64))
    venue_day = pd.factorize(history.pair_venue * (first_days.max() + 1) + first_days)[0]
    day_share = 1 / np.bincount(venue_day)[venue_day]
    # A new user's first visits are mostly to venues that they already knew.
    tenure = history.users["since first"][history.pair_user] - history.first_age
    established = np.sqrt(day_share) * tenure / (tenure + 15)
    activity = history.sum_by_user(apply_decay(history.first_age, RECENT_HALF_LIFE))
    weights_and_half_lives = {
        "days with first visits": (day_share, (10, 45, 180)),
        "established users": (established, (10, 45, 180)),
        "occasional users": (established / (activity[history.pair_user] + 3), (20, 90)),
    }
    return {
        f"{name} {half_life}": history.compute_rate(
            history.sum_by_venue(weights * apply_decay(history.first_age, half_life)), half_life
        )
        for name, (weights, half_lives) in weights_and_half_lives.items()
        for half_life in half_lives
    }
