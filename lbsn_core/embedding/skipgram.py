"""Skip-gram with negative sampling, over walks that are generated batch by batch.

It trains on the same pairs as word2vec. A group of walks is read in lockstep, and a step pairs one
node of each walk with up to `MAX_POSITIVES` nodes of its window. Pairs with the same source have
the same gradient on a negative, so the step computes it once and multiplies it by their number.
"""

from typing import NamedTuple

import numpy as np

from lbsn_core.embedding.kernels import inlined, kernel, run_in_batches
from lbsn_core.embedding.negative_sampling import (
    GROUP_SIZE,
    MAX_POSITIVES,
    NegativeSampler,
    apply_gradient_step,
    compute_learning_rates,
    initialise_vectors,
)
from lbsn_core.embedding.sampling import derive_stream_key
from lbsn_core.embedding.simd import allocate_aligned_rows
from lbsn_core.embedding.walks import Corpus
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.run import Run

BATCH_NODES = 60_000  # About 15 milliseconds of work.
MIN_BATCH_COUNT = 32  # So that a small corpus also reports progress and uses every thread.


class SkipGramWeights(NamedTuple):
    """A trained skip-gram. `inputs @ outputs.T` estimates shifted pointwise mutual information.

    Attributes:
        inputs: Nodes × dimensions float32 source vectors. Rows of isolated nodes are zero.
        outputs: The context vectors, in the same layout.
        frequencies: Each node's count in the walks that the negative sampler was built from. Only
            the proportions are comparable between trainers.
    """

    inputs: Floats
    outputs: Floats
    frequencies: Indices


def train_skipgram(
    corpus: Corpus, dimensions: int, window: int, negative_count: int, run: Run
) -> SkipGramWeights:
    """Train on one pass over `corpus`, and return both weight matrices.

    Args:
        corpus: The walks, each used once.
        dimensions: The length of each vector.
        window: The maximum distance, in steps, between the two nodes of a pair.
        negative_count: The total weight of the negative samples per pair.
        run: The seed, thread count and progress callback. Threads update rows without locks, as
            in word2vec, so only one thread gives reproducible vectors.
    """
    # One walk per node is enough to estimate the frequencies.
    frequencies = corpus.count_frequencies(len(corpus.nodes), run.slice_progress(0, 0.02))
    sampler = NegativeSampler(frequencies, negative_count, MAX_POSITIVES)
    inputs = initialise_vectors(corpus.walker.node_count, corpus.nodes, dimensions, run.seed)
    outputs = allocate_aligned_rows(*inputs.shape)

    def train_batch(start: int, stop: int) -> None:
        walks = corpus.generate_walks(start, stop)
        key = derive_stream_key(run.seed, start)
        rates = compute_learning_rates(start, stop, len(corpus))
        radii = np.random.default_rng(key).integers(1, window + 1, (len(rates), corpus.length))
        step_count = int(((2 * radii + MAX_POSITIVES - 1) // MAX_POSITIVES).sum())
        negatives = sampler.sample_negatives(step_count, key)
        train_on_walks(inputs, outputs, walks.T, window, radii, negatives, sampler.weight, rates)

    walk_count = min(BATCH_NODES // corpus.length, len(corpus) // MIN_BATCH_COUNT)
    batch_size = GROUP_SIZE * (walk_count // GROUP_SIZE + 1)
    run_in_batches(train_batch, len(corpus), batch_size, run.slice_progress(0.02, 1), "Training")
    return SkipGramWeights(inputs[:, :dimensions], outputs[:, :dimensions], frequencies)


@inlined
def _get_context(walks: Indices, centre: int, index: int, high: int) -> Indices:
    """Return row `index` of `walks[: high + 1]` without row `centre`, or else its last row."""
    index = min(index, high - 1)
    return walks[index + (index >= centre)]


@kernel
def train_on_walks(
    inputs: Floats,
    outputs: Floats,
    steps: Indices,
    window: int,
    radii: Indices,
    negatives: Indices,
    negative_weight: float,
    rates: Floats,
) -> None:
    """Update `inputs` and `outputs` in place from the walks in the columns of `steps`.

    Each group of `GROUP_SIZE` walks has one entry of `rates`. Each centre is a source whose
    positives are the nodes within `radii[group, centre]` steps. They are taken in order,
    `MAX_POSITIVES` at a time, and each such step consumes one row of `negatives`.
    """
    last, negative_row = len(steps) - 1, 0
    for group in range(len(rates)):
        walks = steps[:, group * GROUP_SIZE : (group + 1) * GROUP_SIZE]
        for centre in range(len(steps)):
            radius = radii[group, centre]
            low, high = max(centre - radius, 0), min(centre + radius, last)
            for index in range(low, high, MAX_POSITIVES):
                positives = (
                    _get_context(walks, centre, index, high),
                    _get_context(walks, centre, index + 1, high),
                    _get_context(walks, centre, index + 2, high),
                    _get_context(walks, centre, index + 3, high),
                )
                prefetch_count = GROUP_SIZE * (index == low)  # Once per centre.
                upcoming = (
                    walks[min(centre + 1, last), :prefetch_count],
                    walks[min(centre + window + 1, last), :prefetch_count],
                    negatives[min(negative_row + 1, len(negatives) - 1)],
                )
                apply_gradient_step(
                    inputs,
                    outputs,
                    walks[centre],
                    positives,
                    min(high - index, MAX_POSITIVES),
                    negatives[negative_row],
                    negative_weight,
                    rates[group],
                    upcoming,
                )
                negative_row += 1
