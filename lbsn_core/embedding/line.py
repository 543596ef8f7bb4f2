"""LINE's training: negative sampling on uniformly sampled edges."""

import numpy as np
import scipy.sparse as sp

from lbsn_core.embedding.graph import find_linked_nodes
from lbsn_core.embedding.kernels import kernel, run_in_batches
from lbsn_core.embedding.negative_sampling import (
    GROUP_SIZE,
    NegativeSampler,
    apply_gradient_step,
    compute_learning_rates,
    initialise_vectors,
)
from lbsn_core.embedding.sampling import derive_stream_key
from lbsn_core.embedding.simd import allocate_aligned_rows
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.run import Run

BATCH_EDGES = 8192 * GROUP_SIZE


def train_line(
    graph: sp.csr_array,
    order: int,
    dimensions: int,
    negative_count: int,
    sample_count: int,
    run: Run,
) -> Floats:
    """Return nodes × `dimensions` float32 vectors. Rows of isolated nodes are zero.

    Args:
        graph: A symmetric adjacency matrix, whose weights are ignored.
        order: 1 scores an edge with both nodes' vectors. 2 uses a separate context vector for
            the head, so that nodes with the same neighbours get similar vectors.
        dimensions: The length of each vector.
        negative_count: The total weight of the negative samples per edge.
        sample_count: The total number of edges to sample.
        run: The seed, thread count and progress callback.
    """
    degrees = np.diff(graph.indptr)
    tails, heads = (ends.astype(np.int32) for ends in graph.nonzero())
    sampler = NegativeSampler(degrees, negative_count)
    inputs = initialise_vectors(len(degrees), find_linked_nodes(graph), dimensions, run.seed)
    outputs = inputs if order == 1 else allocate_aligned_rows(*inputs.shape)

    def train_batch(start: int, stop: int) -> None:
        key = derive_stream_key(run.seed, order, start)
        edges = np.random.default_rng(key).integers(len(tails), size=stop - start)
        rates = compute_learning_rates(start, stop, sample_count)
        negatives = sampler.sample_negatives(len(rates), key)
        train_on_edges(
            inputs, outputs, tails[edges], heads[edges], negatives, sampler.weight, rates
        )

    run_in_batches(train_batch, sample_count, BATCH_EDGES, run, f"Training order {order}")
    return inputs[:, :dimensions]


@kernel
def train_on_edges(
    inputs: Floats,
    outputs: Floats,
    tails: Indices,
    heads: Indices,
    negatives: Indices,
    negative_weight: float,
    rates: Floats,
) -> None:
    """Update `inputs` and `outputs` in place, with `tails` as sources and `heads` as positives.

    Each group of `GROUP_SIZE` edges has one row of `negatives` and one entry of `rates`.
    """
    for group in range(len(rates)):
        first, stop, rate = group * GROUP_SIZE, (group + 1) * GROUP_SIZE, rates[group]
        upcoming = (
            tails[stop : stop + GROUP_SIZE],
            heads[stop : stop + GROUP_SIZE],
            negatives[min(group + 1, len(rates) - 1)],
        )
        sources, positives, shared = tails[first:stop], (heads[first:stop],), negatives[group]
        apply_gradient_step(
            inputs, outputs, sources, positives, 1, shared, negative_weight, rate, upcoming
        )
