"""GraphGAN's adversarial training, one breadth-first search (BFS) tree at a time.

The generator samples a node by *graph softmax*: from the root it repeatedly steps to a neighbour
in the tree, chosen by a softmax of dot products, and returns the node from which it first steps
back to the parent. The discriminator's probability of an edge is the sigmoid of a dot product.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numba import njit
from scipy.special import expit

from lbsn_core.embedding.adjacency import get_adjacency_arrays
from lbsn_core.embedding.graph import find_linked_nodes
from lbsn_core.embedding.kernels import inlined, kernel, run_in_batches
from lbsn_core.embedding.sampling import convert_to_uniform, derive_stream_key, generate_random_bits
from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.run import Run

BATCH_EDGES = 10_000_000  # Edges traversed between two progress reports.
_NOT_COMPUTED = -1.0


class BfsTree(NamedTuple):
    """Arrays indexed by *position* in BFS order. The root has position 0.

    Attributes:
        nodes: The node at each position.
        parents: The parent's position.
        child_indptr: The children of `i` have positions `child_indptr[i]:child_indptr[i + 1]`.
        down_probabilities: The generator's probability of stepping here from the parent.
        up_probabilities: Its probability of stepping from here to the parent. `sample_nodes`
            fills both arrays lazily, along the paths that it samples.
    """

    nodes: Indices
    parents: Indices
    child_indptr: Indices
    down_probabilities: Floats
    up_probabilities: Floats


def train_graphgan(
    graph: sp.csr_array,
    initial_vectors: Floats,
    tree_count: int,
    sample_count: int,
    learning_rate: float,
    run: Run,
) -> tuple[Floats, Floats]:
    """Return the generator's and the discriminator's vectors, each nodes × dimensions float32.

    Args:
        graph: A symmetric adjacency matrix with at least one edge.
        initial_vectors: Nodes × dimensions, copied to initialise both models.
        tree_count: The number of BFS trees. Each gives one update of both models.
        sample_count: The generated nodes, and as many real neighbours, per tree. At least 2.
        learning_rate: The step size along the mean gradient of a tree's samples.
        run: The seed, thread count and progress callback.
    """
    generator, discriminator = (np.array(initial_vectors, np.float32, order="C") for _ in range(2))
    indptr, neighbours = get_adjacency_arrays(graph)
    nodes = np.random.default_rng(run.seed).permutation(find_linked_nodes(graph))
    roots = np.resize(nodes, tree_count)
    step_size = learning_rate / sample_count  # Steps follow the mean gradient of a tree.

    def train_batch(first: int, stop: int) -> None:
        rng = np.random.default_rng(derive_stream_key(run.seed, first))
        for root in roots[first:stop]:
            tree = build_bfs_tree(indptr, neighbours, root)
            key = rng.integers(2**64, dtype=np.uint64)
            positions = sample_nodes(tree, generator, sample_count, key)
            real = neighbours[rng.integers(indptr[root], indptr[root + 1], sample_count)]
            candidates = np.concatenate([real, tree.nodes[positions]])
            scores = (discriminator[candidates] @ discriminator[root]).astype(np.float64)

            # The discriminator maximises log D of real nodes and log(1 - D) of generated ones.
            errors = (np.arange(len(candidates)) < sample_count) - expit(scores)
            sources = np.full_like(candidates, root)
            _update_pairs(discriminator, sources, candidates, step_size * errors)

            # The generator minimises log(1 - D). A leave-one-out baseline reduces the variance
            # of the gradient without biasing it.
            rewards = np.logaddexp(0, scores[sample_count:])
            advantages = rewards - (rewards.sum() - rewards) / (sample_count - 1)
            children, parents, gradients = compute_policy_gradient(tree, positions, advantages)
            _update_pairs(generator, children, parents, step_size * gradients)

    batch_size = min(50, BATCH_EDGES // graph.nnz)
    run_in_batches(train_batch, tree_count, batch_size, run, "Playing the game")
    return generator, discriminator


def build_bfs_tree(indptr: Indices, neighbours: Indices, root: int) -> BfsTree:
    """Return the BFS tree of the connected component of `root`."""
    nodes, parents, child_indptr = np.empty((3, len(indptr)), np.int32)
    visited = np.zeros(len(indptr), np.uint8)
    size = _fill_bfs_tree(indptr, neighbours, root, visited, nodes, parents, child_indptr)
    probabilities = np.zeros(size), np.full(size, _NOT_COMPUTED)
    return BfsTree(nodes[:size], parents[:size], child_indptr[: size + 1], *probabilities)


def sample_nodes(tree: BfsTree, vectors: Floats, sample_count: int, key: np.uint64) -> Indices:
    """Return the positions of `sample_count` nodes, sampled by graph softmax from stream `key`."""
    positions = np.empty(sample_count, np.int32)
    _sample_positions(tree, vectors, key, positions)
    return positions


def compute_policy_gradient(
    tree: BfsTree, positions: Indices, rewards: Floats
) -> tuple[Indices, Indices, Floats]:
    """Differentiate Σ reward × log G(position) by the dot product across each edge of `tree`.

    `positions` must come from `sample_nodes(tree, ...)`. Return the child nodes, parent nodes and
    gradients of the edges whose gradient is not zero.
    """
    gradients, exit_rewards = np.zeros((2, len(tree.nodes)))
    _accumulate_gradients(tree, positions, rewards, exit_rewards, gradients)
    edges = np.flatnonzero(gradients != 0)
    return tree.nodes[edges], tree.nodes[tree.parents[edges]], gradients[edges]


@kernel
def _fill_bfs_tree(
    indptr: Indices,
    neighbours: Indices,
    root: int,
    visited: Indices,
    nodes: Indices,
    parents: Indices,
    child_indptr: Indices,
) -> int:
    nodes[0], parents[0], visited[root] = root, 0, 1
    position, size = 0, np.uint64(1)
    while position < np.int64(size):
        child_indptr[position] = size
        parent = nodes[position]
        for edge in range(np.uint64(indptr[parent]), np.uint64(indptr[parent + 1])):
            # Branch-free append: the entry is overwritten unless the node is unvisited.
            node = np.uint32(neighbours[edge])
            nodes[size], parents[size] = node, position
            size += np.uint64(visited[node] == 0)
            visited[node] = 1
        position += 1
    child_indptr[position] = size
    return position


@njit(fastmath={"reassoc", "contract"})
def _compute_dot(vectors: Floats, first: int, second: int) -> np.float32:
    total = np.float32(0)
    for column in range(vectors.shape[1]):
        total += vectors[first, column] * vectors[second, column]
    return total


@inlined
def _compute_softmax(tree: BfsTree, vectors: Floats, position: int) -> None:
    """Store in `tree` the probability of each step from `position`."""
    nodes, parents, child_indptr, down_probabilities, up_probabilities = tree
    first, stop = child_indptr[position], child_indptr[position + 1]
    node, parent = nodes[position], nodes[parents[position]]
    max_score = parent_score = _compute_dot(vectors, node, parent) if position else -np.inf
    for child in range(first, stop):
        down_probabilities[child] = _compute_dot(vectors, node, nodes[child])
        max_score = max(max_score, down_probabilities[child])
    total = parent_weight = np.exp(parent_score - max_score)
    for child in range(first, stop):
        down_probabilities[child] = np.exp(down_probabilities[child] - max_score)
        total += down_probabilities[child]
    for child in range(first, stop):
        down_probabilities[child] /= total
    up_probabilities[position] = parent_weight / total


@kernel
def _sample_positions(tree: BfsTree, vectors: Floats, key: np.uint64, positions: Indices) -> None:
    step_count = 0
    for sample in range(len(positions)):
        position = 0
        while True:
            if tree.up_probabilities[position] == _NOT_COMPUTED:
                _compute_softmax(tree, vectors, position)
            step_count += 1
            uniform = convert_to_uniform(generate_random_bits(key, step_count))
            uniform -= tree.up_probabilities[position]
            child, stop = tree.child_indptr[position], tree.child_indptr[position + 1]
            if uniform < 0 or child == stop:
                break
            while uniform >= tree.down_probabilities[child] and child + 1 < stop:
                uniform -= tree.down_probabilities[child]
                child += 1
            position = child
        positions[sample] = position


@kernel
def _accumulate_gradients(
    tree: BfsTree, positions: Indices, rewards: Floats, exit_rewards: Floats, gradients: Floats
) -> None:
    """Add each step's one-hot vector less its softmax to `gradients`, indexed by child position."""
    for sample in range(len(positions)):
        position, reward = positions[sample], rewards[sample]
        gradients[position] += reward  # The final step, back to the parent.
        exit_rewards[0] += reward
        while position:
            gradients[position] += reward
            exit_rewards[position] += reward
            position = tree.parents[position]
    for position in range(1, len(gradients)):
        parent = tree.parents[position]
        gradients[position] -= exit_rewards[parent] * tree.down_probabilities[position]
        gradients[position] -= exit_rewards[position] * tree.up_probabilities[position]


@kernel
def _update_pairs(
    vectors: Floats, first_rows: Indices, second_rows: Indices, step_sizes: Floats
) -> None:
    """Move each pair of rows by its step size along the gradient of their dot product."""
    for pair in range(len(step_sizes)):
        first, second = vectors[first_rows[pair]], vectors[second_rows[pair]]
        step_size = np.float32(step_sizes[pair])
        for column in range(len(first)):
            a, b = first[column], second[column]
            first[column], second[column] = a + step_size * b, b + step_size * a
