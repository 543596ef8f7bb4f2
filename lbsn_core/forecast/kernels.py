"""Compiled loops over the edges of each user in a batch of user-venue pairs."""

import numpy as np

from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.jit import compile_kernel


@compile_kernel(fastmath=True)
def sum_path_weights(
    users: Indices,
    pair_offsets: Indices,
    user_offsets: Indices,
    user_nodes: Indices,
    user_weights: Floats,
    venue_offsets: Indices,
    venue_nodes: Indices,
    venue_weights: Floats,
    n_nodes: int,
) -> Floats:
    """Return 2 × pairs: the sum over paths user → node → venue of the product of edge weights.

    `users[pair_offsets[j]:pair_offsets[j + 1]]` are paired with venue j. The `user_*` and `venue_*`
    arrays are CSR matrices with `n_nodes` columns; `user_weights` has shape 2 × edges.
    """
    sums = np.zeros((2, len(users)), np.float32)
    dense_row = np.zeros(n_nodes, np.float32)
    for venue in range(len(pair_offsets) - 1):
        venue_edges = range(venue_offsets[venue], venue_offsets[venue + 1])
        for venue_edge in venue_edges:
            dense_row[venue_nodes[venue_edge]] = venue_weights[venue_edge]
        for pair in range(pair_offsets[venue], pair_offsets[venue + 1]):
            user = users[pair]
            first = second = np.float32(0)
            # Unsigned indices need no wraparound check, so the loop is vectorised.
            for edge in range(np.uint64(user_offsets[user]), np.uint64(user_offsets[user + 1])):
                venue_weight = dense_row[np.uint32(user_nodes[edge])]
                first += user_weights[0, edge] * venue_weight
                second += user_weights[1, edge] * venue_weight
            sums[0, pair], sums[1, pair] = first, second
        for venue_edge in venue_edges:
            dense_row[venue_nodes[venue_edge]] = 0
    return sums


@compile_kernel(fastmath=True, error_model="numpy")
def sum_proximities(
    users: Indices,
    targets: Floats,
    offsets: Indices,
    points: Floats,
    weights: Floats,
    radius: float,
) -> Floats:
    """Return 2 × pairs: the sum over the user's points of `weight / (1 + (d / radius)²)²`.

    `d` is the distance from the point to the pair's target. `targets` (3 × pairs) and `points`
    (3 × n) are in the unit of `radius`, and `weights` is 2 × n. User `u` has the points
    `offsets[u]:offsets[u + 1]`.
    """
    sums = np.zeros((2, len(users)), np.float32)
    one, scale = np.float32(1), np.float32(radius**-2)
    for pair in range(len(users)):
        x, y, z = targets[0, pair], targets[1, pair], targets[2, pair]
        first = second = np.float32(0)
        for point in range(np.uint64(offsets[users[pair]]), np.uint64(offsets[users[pair] + 1])):
            dx, dy, dz = points[0, point] - x, points[1, point] - y, points[2, point] - z
            decay = one / (one + (dx * dx + dy * dy + dz * dz) * scale)
            first += weights[0, point] * decay * decay
            second += weights[1, point] * decay * decay
        sums[0, pair], sums[1, pair] = first, second
    return sums


@compile_kernel()
def find_top_neighbours(
    user_offsets: Indices,
    venues: Indices,
    user_weights: Floats,
    venue_starts: Indices,
    venue_ends: Indices,
    visitors: Indices,
    visitor_weights: Floats,
    k: int,
) -> tuple[Indices, Floats]:
    """Return each user's top `k` other users and their scores, both users × `k` and zero-padded.

    A score is the sum over paths user → venue → other user of the product of edge weights. The
    first three arguments are a CSR users × venues matrix. Venue `v` has the `visitors` and
    `visitor_weights` at `venue_starts[v]:venue_ends[v]`. Unlike a matrix product, this holds only
    one full row in memory.
    """
    n_users = len(user_offsets) - 1
    top_users, top_scores = np.zeros((n_users, k), np.int32), np.zeros((n_users, k), np.float32)
    scores, candidates = np.zeros(n_users, np.float32), np.zeros(n_users, np.int32)
    for user in range(n_users):
        n_candidates = 0
        for edge in range(user_offsets[user], user_offsets[user + 1]):
            for venue_edge in range(venue_starts[venues[edge]], venue_ends[venues[edge]]):
                other = visitors[venue_edge]
                if scores[other] == 0 and other != user:
                    candidates[n_candidates] = other
                    n_candidates += 1
                scores[other] += user_weights[edge] * visitor_weights[venue_edge]
        scores[user] = 0
        for index in range(n_candidates):
            other, rank = candidates[index], k - 1
            if scores[other] > top_scores[user, rank]:
                while rank and scores[other] > top_scores[user, rank - 1]:
                    top_users[user, rank] = top_users[user, rank - 1]
                    top_scores[user, rank] = top_scores[user, rank - 1]
                    rank -= 1
                top_users[user, rank], top_scores[user, rank] = other, scores[other]
            scores[other] = 0
    return top_users, top_scores


@compile_kernel(fastmath=True)
def compute_dot_products(
    users: Indices, venues: Indices, user_vectors: Floats, venue_vectors: Floats
) -> Floats:
    """Return `user_vectors[users[i]] @ venue_vectors[venues[i]]` for each i."""
    products = np.zeros(len(users), np.float32)
    for pair in range(len(users)):
        user_vector, venue_vector = user_vectors[users[pair]], venue_vectors[venues[pair]]
        total = np.float32(0)
        for index in range(len(user_vector)):
            total += user_vector[index] * venue_vector[index]
        products[pair] = total
    return products


@compile_kernel(fastmath=True, error_model="numpy")
def sum_visitor_similarities(
    users: Indices,
    pair_offsets: Indices,
    candidates: Indices,
    user_offsets: Indices,
    user_venues: Indices,
    user_weights: Floats,
    venue_offsets: Indices,
    visitors: Indices,
    visitor_weights: Floats,
    visitor_shares: Floats,
) -> Floats:
    """Return pairs × 8: how similar each candidate venue's visitors are to the user.

    `candidates[pair_offsets[j]:pair_offsets[j + 1]]` are paired with `users[j]`. The `user_*` and
    `venue_offsets`, `visitor*` arrays are CSR matrices with 4 weights on each edge. For each
    weight, the similarity of another user is the sum over paths user → venue → other user. Columns
    0 to 3 sum it over the candidate's visitors, times the edge's weight, and columns 4 to 7 sum
    its square. Each is divided by its mean under `visitor_shares` (users × 4).
    """
    sums = np.zeros((len(candidates), 8), np.float32)
    similarity, means = np.zeros(visitor_shares.shape, np.float32), np.zeros(8, np.float32)
    for index in range(len(users)):
        user = users[index]
        similarity[:] = 0
        for edge in range(np.uint64(user_offsets[user]), np.uint64(user_offsets[user + 1])):
            venue = user_venues[edge]
            a0, a1 = user_weights[edge, 0], user_weights[edge, 1]
            a2, a3 = user_weights[edge, 2], user_weights[edge, 3]
            for step in range(np.uint64(venue_offsets[venue]), np.uint64(venue_offsets[venue + 1])):
                other = np.uint32(visitors[step])
                similarity[other, 0] += a0 * visitor_weights[step, 0]
                similarity[other, 1] += a1 * visitor_weights[step, 1]
                similarity[other, 2] += a2 * visitor_weights[step, 2]
                similarity[other, 3] += a3 * visitor_weights[step, 3]
        for channel in range(4):
            similarity[user, channel] = 0
            first = second = np.float32(1e-30)
            for row in range(len(similarity)):
                term = similarity[row, channel] * visitor_shares[row, channel]
                first += term
                second += term * similarity[row, channel]
            means[channel], means[4 + channel] = first, second
        for pair in range(pair_offsets[index], pair_offsets[index + 1]):
            venue = candidates[pair]
            start, end = np.uint64(venue_offsets[venue]), np.uint64(venue_offsets[venue + 1])
            for channel in range(4):
                first = second = np.float32(0)
                for step in range(start, end):
                    value = similarity[np.uint32(visitors[step]), channel]
                    term = value * visitor_weights[step, channel]
                    first += term
                    second += term * value
                sums[pair, channel] = first / means[channel]
                sums[pair, 4 + channel] = second / means[4 + channel]
    return sums
