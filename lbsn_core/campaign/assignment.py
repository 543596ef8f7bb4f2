"""The assignment of users to groups with quotas that has the highest total value.

It is a transportation problem with few sinks, solved exactly by successive shortest paths. Each
group has a price (its dual variable), and every user is in their best group at those prices.
Adding a user may move others along a path of groups, so the search runs over groups, not users.
"""

import heapq
from typing import Any

import numpy as np

from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.jit import compile_kernel

UNASSIGNED = -1


def assign_users(values: Floats, groups: Any, quotas: Indices) -> Indices:
    """Return each user's group, or `UNASSIGNED`, so that the sum of their values is highest.

    Args:
        values: Users × options: the value of each option. One of 0 or less is never chosen.
        groups: Users × options: the group that the option puts the user in, or -1 if the user
            lacks the option. A user's options have distinct groups.
        quotas: The maximum number of users in each group.
    """
    is_open = (groups >= 0) & (values > 0) & (quotas > 0)[groups]
    groups = np.where(is_open, groups, -1).astype(np.int16, order="C")
    values = np.where(is_open, values, 0).astype(float, order="C", copy=False)
    # Users who come late in this order rarely displace anyone.
    order = np.argsort(-values.max(axis=1, initial=0), kind="stable")
    return _insert_users(values, groups, quotas.astype(np.int64), order)


@compile_kernel()
def _insert_users(values: Floats, groups: Any, quotas: Indices, order: Indices) -> Indices:
    sink = len(quotas)  # The group of the unassigned: it has no quota, and its price stays 0.
    size = sink + 1
    assigned = np.full(len(values), UNASSIGNED)
    prices, counts = np.zeros(size), np.zeros(size, np.int64)
    # heaps[g * size + h] has (the value lost, user) for moving each member of g to h. Entries of
    # former members are removed when they reach the top, which `losses` and `movers` mirror.
    heaps = [[(np.inf, -1)] for _ in range(sink * size)]
    losses, movers = np.full((sink, size), np.inf), np.full((sink, size), -1)
    distances, parents = np.empty(size), np.empty(size, np.int64)
    is_settled = np.empty(size, np.bool_)
    for user in order:
        distances[:], parents[:], is_settled[:] = np.inf, -1, False
        distances[sink] = 0
        for option, group in enumerate(groups[user]):
            if group >= 0:
                distances[group] = prices[group] - values[user, option]

        # Dijkstra's algorithm, until the nearest group has room.
        while True:
            group = sink
            for other in range(sink):
                if not is_settled[other] and distances[other] < distances[group]:
                    group = other
            if group == sink or counts[group] < quotas[group]:
                break
            is_settled[group] = True
            offset = distances[group] - prices[group]
            for other in range(size):
                distance = offset + losses[group, other] + prices[other]
                if distance < distances[other] and not is_settled[other]:
                    distances[other], parents[other] = distance, group
        for other in range(sink):
            if is_settled[other]:
                prices[other] += distances[group] - distances[other]

        # Move one user along each edge of the path, from its end.
        counts[group] += 1
        while group >= 0:
            source = parents[group]
            mover = user if source < 0 else movers[source, group]
            assigned[mover] = UNASSIGNED if group == sink else group
            if source >= 0:
                for other in range(size):
                    if movers[source, other] == mover:
                        heap = heaps[source * size + other]
                        while heap[0][1] >= 0 and assigned[heap[0][1]] != source:
                            heapq.heappop(heap)
                        losses[source, other], movers[source, other] = heap[0]
            if group != sink:
                value = values[mover, np.argmax(groups[mover] == group)]
                for option in range(groups.shape[1] + 1):
                    other, loss = sink, value
                    if option < groups.shape[1]:
                        other, loss = groups[mover, option], value - values[mover, option]
                    if other >= 0 and other != group:
                        heap = heaps[group * size + other]
                        heapq.heappush(heap, (loss, mover))
                        losses[group, other], movers[group, other] = heap[0]
            group = source
    return assigned
