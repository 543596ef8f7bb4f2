"""Random walks, first or second order, in memory linear in the edges."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import scipy.sparse as sp

from lbsn_core.embedding.adjacency import (
    build_bloom_filter,
    get_adjacency_arrays,
    is_linked,
    may_be_linked,
)
from lbsn_core.embedding.graph import find_linked_nodes
from lbsn_core.embedding.kernels import kernel, run_in_batches
from lbsn_core.embedding.sampling import (
    build_alias_table,
    convert_to_uniform,
    derive_stream_key,
    generate_random_bits,
    sample_alias_table,
)
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run

# The weights of a step to distance 0, 1 and 2 from the previous node.
Bias = tuple[float, float, float]
UNBIASED: Bias = (1.0, 1.0, 1.0)


class Walker:
    """Generates walks on a graph whose stored entries, explicit zeros included, are symmetric.

    A step's probability is proportional to its weight in `graph`, times `bias[d]` where the next
    node is at distance `d` (0, 1 or 2) from the previous one.
    """

    def __init__(self, graph: sp.csr_array, bias: Bias = UNBIASED) -> None:
        self.graph = graph
        self.bias = bias
        self.node_count = graph.shape[0]
        self._indptr, self._neighbours = get_adjacency_arrays(graph)
        self._alias_table = build_alias_table(graph.indptr, graph.indices, graph.data)
        self._bloom_filter = build_bloom_filter(self._indptr, self._neighbours)

    def generate_walks(
        self, starts: Sequence[int] | Indices, length: int, seed: int = 0, first_walk: int = 0
    ) -> Indices:
        """Return `len(starts)` × `length` nodes. Repeat a start node for more walks from it.

        Row `i` depends only on `starts[i]`, `seed` and `first_walk + i`. Raise `InputError` if
        `length` is below 1, or a start node is out of range or has no edge.
        """
        nodes = np.asarray(starts, np.int64)
        if length < 1:
            raise InputError(f"A walk's length must be at least 1, not {length}.")
        if ((nodes < 0) | (nodes >= self.node_count)).any():
            raise InputError("A walk must start at a user or venue of this dataset.")
        if (self._indptr[nodes] == self._indptr[nodes + 1]).any():
            raise InputError("No walk starts at a user or venue with no check-in and no friend.")
        steps = np.empty((length, len(nodes)), np.int32)
        steps[0] = nodes
        acceptance = tuple(weight / max(self.bias) for weight in self.bias)
        graph = self._indptr, self._neighbours, self._bloom_filter, self._alias_table
        _fill_walks(*graph, acceptance, derive_stream_key(seed), first_walk, steps)
        return steps.T


class Corpus:
    """`walks_per_node` shuffled walks from every node with an edge, generated on demand."""

    def __init__(self, walker: Walker, walks_per_node: int, length: int, seed: int) -> None:
        self.walker, self.length, self.seed = walker, length, seed
        self.nodes = find_linked_nodes(walker.graph)
        starts = np.tile(self.nodes, (walks_per_node, 1))
        self._starts = np.random.default_rng(seed).permuted(starts, axis=1, out=starts).ravel()

    def __len__(self) -> int:
        return len(self._starts)

    def generate_walks(self, start: int, stop: int) -> Indices:
        """Return walks `start:stop` as rows of `length` nodes, the same on every call."""
        return self.walker.generate_walks(self._starts[start:stop], self.length, self.seed, start)

    def count_frequencies(self, walk_count: int, run: Run) -> Indices:
        """Return each node's number of occurrences in the first `walk_count` walks."""
        frequencies = np.zeros(self.walker.node_count, np.int64)
        lock = Lock()

        def count_batch(start: int, stop: int) -> None:
            nodes = self.generate_walks(start, stop).T.ravel()
            with lock:
                np.add.at(frequencies, nodes, 1)

        run_in_batches(count_batch, walk_count, 50_000 // self.length, run, "Walking")
        return frequencies


@kernel
def _fill_walks(
    indptr: Indices,
    neighbours: Indices,
    bloom_filter: Indices,
    alias_table: Indices,
    acceptance: Bias,
    key: np.uint64,
    first_walk: int,
    steps: Indices,
) -> None:
    """Fill `steps`, length × walks, from the start nodes in its first row.

    A second-order step is rejection sampling: a first-order proposal is accepted with the
    probability in `acceptance`. Walks advance in lockstep, so that their cache misses overlap.
    """
    back, near, far = acceptance  # For distances 0, 1 and 2 from the previous node.
    pending = np.empty(steps.shape[1], np.uint32)
    ambiguous = np.empty(steps.shape[1], np.uint32)
    for step in range(1, len(steps)):
        for walk in range(steps.shape[1]):
            pending[walk] = walk
        pending_count, attempt = steps.shape[1], 0
        while pending_count:
            attempt_key = generate_random_bits(generate_random_bits(key, step), attempt)
            for index in range(pending_count):
                walk = pending[index]
                current = np.uint32(steps[step - 1, walk])
                bits = generate_random_bits(attempt_key, 2 * (first_walk + walk))
                start, stop = indptr[current], indptr[current + 1]
                steps[step, walk] = sample_alias_table(alias_table, start, stop, bits)
            if step == 1 or back == near == far:
                break
            # Branch-free appends: an entry is overwritten unless its list's count advances.
            rejected_count = ambiguous_count = 0
            for index in range(pending_count):
                walk = pending[index]
                previous, proposed = steps[step - 2, walk], steps[step, walk]
                bits = generate_random_bits(attempt_key, 2 * (first_walk + walk) + 1)
                uniform = convert_to_uniform(bits)
                is_return = proposed == previous
                depends_on_distance = (not is_return) & ((uniform < near) != (uniform < far))
                needs_search = depends_on_distance & may_be_linked(bloom_filter, previous, proposed)
                pending[rejected_count] = ambiguous[ambiguous_count] = walk
                rejected_count += (not needs_search) & (uniform >= (back if is_return else far))
                ambiguous_count += needs_search
            for index in range(ambiguous_count):
                walk = ambiguous[index]
                previous, proposed = steps[step - 2, walk], steps[step, walk]
                is_neighbour = is_linked(indptr, neighbours, previous, proposed)
                pending[rejected_count] = walk
                rejected_count += is_neighbour != (near > far)
            pending_count, attempt = rejected_count, attempt + 1
