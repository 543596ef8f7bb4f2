"""The gradient step of negative sampling, which skip-gram and LINE share.

In a pair of nodes, the *source's* row of `inputs` should have a high dot product with the
*positive's* row of `outputs`, and a low one with the rows of random *negatives*.

One step takes a group of `GROUP_SIZE` independent sources, each with up to `MAX_POSITIVES`
positives. All its pairs share their negatives, which are weighted so that the expected gradient
is that of `negative_count` separate negatives per pair.
"""

import math
from typing import Any

import numpy as np

from lbsn_core.embedding.kernels import inlined, kernel
from lbsn_core.embedding.sampling import build_alias_table, generate_random_bits, sample_alias_table
from lbsn_core.embedding.simd import (
    CACHE_LINE_FLOATS,
    LANES,
    MIN_LANES,
    allocate_aligned_rows,
    allocate_stack,
    clip_lanes,
    expand_bits,
    get_lane,
    get_vector_pointer,
    prefetch_line,
    select_unequal,
    sum_lanes,
)
from lbsn_core.utils.arrays import Floats, Indices

INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE = 0.025, 0.0001
NOISE_EXPONENT = 0.75
# Sources that share their negatives. Larger groups are slightly faster, but diverge from gensim.
GROUP_SIZE = 8
TILE_SIZE = 4  # Negatives held in registers at once.
MAX_POSITIVES = MIN_LANES - TILE_SIZE  # Per source and step, so that its scores fit in one vector.
# The part of `negative_count` that one tile represents, at most. It bounds a negative's weight.
NEGATIVES_PER_TILE = 5
# Above this sampling probability, a node's weighted updates are frequent enough to overshoot,
# which makes the vectors shorter than gensim's.
HUB_PROBABILITY = 0.01
_MAX_PAIRS = GROUP_SIZE * MAX_POSITIVES


def initialise_vectors(node_count: int, nodes: Indices, dimensions: int, seed: int) -> Floats:
    """Return `node_count` aligned rows, uniform in ±1 / `dimensions` for `nodes`, as in gensim.

    Other rows, and the padding columns from `dimensions` on, are zero.
    """
    rows = allocate_aligned_rows(node_count, dimensions)
    noise = np.random.default_rng([seed, dimensions]).random((len(nodes), dimensions), np.float32)
    noise -= 0.5
    noise *= 2 / dimensions
    rows[nodes, :dimensions] = noise
    return rows


def compute_learning_rates(start: int, stop: int, step_count: int) -> Floats:
    """Return a linearly decaying rate for each group in steps `start:stop` of `step_count`."""
    change_per_step = (FINAL_LEARNING_RATE - INITIAL_LEARNING_RATE) / step_count
    return INITIAL_LEARNING_RATE + change_per_step * np.arange(start, stop, GROUP_SIZE)


class NegativeSampler:
    """Samples nodes in proportion to `frequencies ** NOISE_EXPONENT`.

    If a step has a `positive_count` above 1 and a node's probability exceeds `HUB_PROBABILITY`,
    each tile represents half as many negatives.

    Attributes:
        sample_count: The negatives per step, in whole tiles.
        weight: The weight of each per pair. The weights sum to `negative_count`.
    """

    def __init__(self, frequencies: Indices, negative_count: int, positive_count: int = 1) -> None:
        nodes = np.flatnonzero(frequencies)
        weights = frequencies[nodes] ** NOISE_EXPONENT
        self._table = build_alias_table(np.array([0, len(nodes)]), nodes, weights)
        has_hub = weights.max(initial=0) > HUB_PROBABILITY * weights.sum()
        oversampling = 2 if has_hub and positive_count > 1 else 1
        tile_count = math.ceil(oversampling * negative_count / NEGATIVES_PER_TILE)
        self.sample_count = TILE_SIZE * tile_count
        self.weight = negative_count / self.sample_count

    def sample_negatives(self, step_count: int, key: np.uint64) -> Indices:
        """Return `step_count` × `sample_count` nodes from the random stream `key`."""
        samples = np.empty((step_count, self.sample_count), np.int32)
        _fill_samples(self._table, key, samples.ravel())
        return samples


@kernel
def _fill_samples(table: Indices, key: np.uint64, samples: Indices) -> None:
    for index in range(len(samples)):
        samples[index] = sample_alias_table(table, 0, len(table), generate_random_bits(key, index))


@inlined
def _prefetch_rows(rows: Floats, nodes: Indices, index: int, stride: int) -> None:
    """Prefetch every cache line of `rows[nodes[index::stride]]`."""
    while index < len(nodes):
        for column in range(0, rows.shape[1], CACHE_LINE_FLOATS):
            prefetch_line(rows, nodes[index], column)
        index += stride


@inlined
def _compute_sigmoid(score: Any) -> Any:
    """Approximate (1 + tanh(score / 2)) / 2 within 0.0001, by Lambert's continued fraction."""
    x = clip_lanes(score * 0.5, 4.97)
    square = x * x
    numerator = ((square + 378.0) * square + 17325.0) * square + 135135.0
    denominator = ((square * 56.0 + 6300.0) * square + 124740.0) * square + 270270.0
    return x * numerator / denominator + 0.5


@inlined
def apply_gradient_step(
    inputs: Floats,
    outputs: Floats,
    sources: Indices,
    positives: tuple[Indices, ...],
    positive_count: int,
    negatives: Indices,
    negative_weight: float,
    rate: float,
    upcoming: tuple[Indices, Indices, Indices],
) -> None:
    """Update `inputs` and `outputs` in place for one group of `sources` that share `negatives`.

    Args:
        inputs: The source rows, from `allocate_aligned_rows`.
        outputs: The positive and negative rows, in the same layout.
        sources: At most `GROUP_SIZE` nodes.
        positives: At most `MAX_POSITIVES` slots, each with one node per source. The tuple's length
            is a compile-time constant, so the loops over it are unrolled.
        positive_count: The slots in use. The others must hold valid nodes, which are ignored.
        negatives: Whole tiles of nodes.
        negative_weight: A negative's weight per pair. As in word2vec, a pair skips a negative that
            equals its positive.
        rate: The learning rate.
        upcoming: The sources, positives and negatives to prefetch for later steps.
    """
    vector_count, zero = inputs.shape[1] // LANES, expand_bits(0)
    pointer = get_vector_pointer(inputs, 0, 0)
    source_rows = allocate_stack(pointer, GROUP_SIZE)
    positive_rows = allocate_stack(pointer, _MAX_PAIRS)
    tile_rows, tile = allocate_stack(pointer, TILE_SIZE), allocate_stack(np.int32(0), LANES)
    sums, old_tile = allocate_stack(zero, MIN_LANES), allocate_stack(zero, TILE_SIZE)
    # One vector per source. The first `TILE_SIZE` lanes are the negatives', then the positives'.
    errors, rates = allocate_stack(zero, GROUP_SIZE), allocate_stack(zero, GROUP_SIZE)
    labels = expand_bits(((1 << positive_count) - 1) << TILE_SIZE)
    negative_rates = expand_bits((1 << TILE_SIZE) - 1) * (rate * negative_weight)

    for first in range(0, len(negatives), TILE_SIZE):
        for lane in range(LANES):
            tile[lane] = negatives[first + lane % TILE_SIZE]
        for lane in range(TILE_SIZE):
            tile_rows[lane] = get_vector_pointer(outputs, tile[lane], 0)
        for member in range(len(sources)):
            source_rows[member] = get_vector_pointer(inputs, sources[member], 0)
            total = labels * (rate * (first == 0))  # The positives count with the first tile only.
            for slot in range(len(positives)):
                node = positives[slot][member]
                positive_rows[member * MAX_POSITIVES + slot] = get_vector_pointer(outputs, node, 0)
                total += select_unequal(tile, node, negative_rates * int(slot < positive_count))
            rates[member] = total

        # error = rate * (label - sigmoid(source . target))
        for member in range(len(sources)):
            for lane in range(MIN_LANES):
                sums[lane] = zero
            for column in range(vector_count):
                source = source_rows[member][column]
                for lane in range(TILE_SIZE):
                    sums[lane] += source * tile_rows[lane][column]
                for slot in range(len(positives)):
                    row = positive_rows[member * MAX_POSITIVES + slot]
                    sums[TILE_SIZE + slot] += source * row[column]
            errors[member] = sum_lanes(sums)
        # A separate loop, so that the latencies of the sigmoids overlap.
        for member in range(len(sources)):
            errors[member] = (labels - _compute_sigmoid(errors[member])) * rates[member]

        # source += error * target, and target += error * source
        for column in range(vector_count):
            if first == 0:  # Spread over the columns, because a burst of prefetches stalls.
                _prefetch_rows(inputs, upcoming[0], column, vector_count)
                _prefetch_rows(outputs, upcoming[1], column, vector_count)
                _prefetch_rows(outputs, upcoming[2], vector_count - 1 - column, vector_count)
            for lane in range(TILE_SIZE):
                old_tile[lane], sums[lane] = tile_rows[lane][column], zero
            for member in range(len(sources)):
                updated = source = source_rows[member][column]
                for lane in range(TILE_SIZE):
                    error = get_lane(errors, member, lane)
                    updated += error * old_tile[lane]
                    sums[lane] += error * source
                for slot in range(len(positives)):
                    error = get_lane(errors, member, TILE_SIZE + slot)
                    row = positive_rows[member * MAX_POSITIVES + slot]
                    updated += error * row[column]
                    row[column] += error * source
                source_rows[member][column] = updated
            # Reload each row, because a node can occur twice in a step.
            for lane in range(TILE_SIZE):
                tile_rows[lane][column] += sums[lane]
