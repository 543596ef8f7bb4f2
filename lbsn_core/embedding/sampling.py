"""Counter-based random numbers and constant-time weighted sampling, for use inside kernels."""

import numpy as np

from lbsn_core.embedding.kernels import inlined, kernel
from lbsn_core.utils.arrays import Floats, Indices

_HALF_WIDTH = np.uint64(32)
_LOW_HALF_MASK = np.uint64(2**32 - 1)
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
# The columns of an alias table.
_THRESHOLD, _ITEM, _ALIAS = range(3)


def derive_stream_key(*labels: int) -> np.uint64:
    """Return the key of a random stream that is independent of those with other `labels`."""
    return np.random.SeedSequence([len(labels), *labels]).generate_state(1, np.uint64)[0]


@inlined
def generate_random_bits(key: np.uint64, position: int) -> np.uint64:
    """Return the 64 bits at `position` in SplitMix64 stream `key`. Threads share no state."""
    bits = key + np.uint64(position + 1) * GOLDEN_GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def convert_to_uniform(bits: np.uint64) -> float:
    """Map the high 53 of `bits` to a float in [0, 1)."""
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inlined
def convert_to_index(limit: int, bits: np.uint64) -> np.uint64:
    """Map the high 32 of `bits` to an integer in [0, `limit`), for a `limit` below 2³²."""
    return (bits >> _HALF_WIDTH) * np.uint64(limit) >> _HALF_WIDTH


@inlined
def sample_alias_table(table: Indices, start: int, stop: int, bits: np.uint64) -> int:
    """Return the item that 64 random `bits` select from the distribution `table[start:stop]`."""
    slot = np.uint64(start) + convert_to_index(stop - start, bits)
    return table[slot, _ITEM + ((bits & _LOW_HALF_MASK) >= table[slot, _THRESHOLD])]


def build_alias_table(indptr: Indices, items: Indices, weights: Floats) -> Indices:
    """Return Vose's alias tables as `len(items)` × 3 uint32: threshold, item and alias.

    Each slice `indptr[i]:indptr[i + 1]` of `items` and `weights` is one distribution. Its weights
    must be non-negative and, unless it is empty, have a positive sum.
    """
    table = np.zeros((len(items), 3), np.uint32)
    table[:, _ITEM] = table[:, _ALIAS] = items
    stack = np.empty(len(items), np.int64)
    _fill_alias_table(table, indptr.astype(np.int64), weights.astype(np.float64), stack)
    return table


@kernel
def _fill_alias_table(table: Indices, indptr: Indices, weights: Floats, stack: Indices) -> None:
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        total = 0.0
        for slot in range(start, stop):
            total += weights[slot]
        # Two stacks share `stack`: weights below 1 from the left, the others from the right.
        small_top, large_top = start, stop
        for slot in range(start, stop):
            weights[slot] *= (stop - start) / total
            if weights[slot] < 1:
                stack[small_top] = slot
                small_top += 1
            else:
                large_top -= 1
                stack[large_top] = slot
        while small_top > start and large_top < stop:
            small, large = stack[small_top - 1], stack[large_top]
            table[small, _THRESHOLD] = weights[small] * 2.0**32
            table[small, _ALIAS] = table[large, _ITEM]
            weights[large] = (weights[large] + weights[small]) - 1
            if weights[large] < 1:
                stack[small_top - 1] = large
                large_top += 1
            else:
                small_top -= 1
