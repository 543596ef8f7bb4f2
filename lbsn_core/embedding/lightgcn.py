"""LightGCN's training: linear propagation, the BPR loss and Adam, through sparse products.

Vectors are nodes × dimensions, users first. Propagation is a symmetric linear map, so the same
function maps the gradient of its output to the gradient of its input.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from lbsn_core.utils.arrays import Floats, Indices
from lbsn_core.utils.matrices import compute_row_dots, invert_positive
from lbsn_core.utils.run import Run

INITIAL_DEVIATION = 0.1
_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class LightGcnObjective:
    """The loss of one triple (user, visited venue, negative venue) for each visited pair.

    It is the sum over triples of softplus(negative score − visited score), plus `regularisation`
    / 2 × the squared norms of the triple's three vectors before propagation.

    Args:
        visited: Users × venues, 1 for each pair. Its dtype is that of the computation.
        layer_count: The number of propagation steps. With 0, this is BPR matrix factorisation.
    """

    def __init__(self, visited: sp.csr_array, layer_count: int, regularisation: float) -> None:
        self.visited, self.layer_count, self.regularisation = visited, layer_count, regularisation
        self.users = np.repeat(np.arange(visited.shape[0]), np.diff(visited.indptr))
        graph = sp.block_array([[None, visited], [visited.T, None]], format="csr")
        self.degrees = np.diff(graph.indptr)
        scale = sp.diags_array(np.sqrt(invert_positive(self.degrees)))
        self.adjacency = (scale @ graph @ scale).astype(visited.dtype).tocsr()

    def propagate(self, vectors: Floats) -> Floats:
        """Return the mean of `adjacency`ᵏ @ `vectors` for k from 0 to `layer_count`."""
        total = vectors
        for _ in range(self.layer_count):
            total = self.adjacency @ total
            total += vectors
        return total / (self.layer_count + 1) if self.layer_count else vectors

    def compute_gradient(self, vectors: Floats, negatives: Indices) -> Floats:
        """Return the loss gradient at `vectors`. `negatives` has a venue for each stored pair.

        A triple whose negative is a venue that the user has visited adds only its regularisation.
        """
        visited = self.visited
        users, venues = np.split(self.propagate(vectors), [visited.shape[0]])
        differences = compute_row_dots(users, self.users, venues, negatives)
        differences -= compute_row_dots(users, self.users, venues, visited.indices)
        errors = expit(differences) * (1 - visited[self.users, negatives])
        # The derivative of the loss by each user-venue score.
        indices = np.column_stack([negatives, visited.indices]).ravel()
        entries = np.column_stack([errors, -errors]).ravel(), indices, 2 * visited.indptr
        by_score = sp.csr_array(entries, shape=visited.shape)
        gradient = self.propagate(np.vstack([by_score @ venues, by_score.T @ users]))
        counts = self.degrees + np.bincount(negatives + len(users), minlength=len(vectors))
        gradient += (self.regularisation * counts).astype(vectors.dtype)[:, None] * vectors
        return gradient


def train_lightgcn(
    objective: LightGcnObjective, dimensions: int, epoch_count: int, learning_rate: float, run: Run
) -> Floats:
    """Return the propagated float32 vectors. Those of nodes without a pair are zero.

    Each epoch samples negatives uniformly from the visited venues, and takes one Adam step on all
    triples: a step propagates over the whole graph, whatever the batch size. Without layers, each
    user's last dimension is fixed at 1, which makes each venue's a bias.
    """
    rng = np.random.default_rng(run.seed)
    vectors = rng.standard_normal((len(objective.degrees), dimensions), np.float32)
    vectors *= INITIAL_DEVIATION
    vectors[objective.degrees == 0] = 0
    candidates = np.unique(objective.visited.indices)
    mean, square = np.zeros_like(vectors), np.zeros_like(vectors)
    for step in range(1, epoch_count + 1):
        run.report((step - 1) / epoch_count, "Training")
        gradient = objective.compute_gradient(vectors, rng.choice(candidates, len(objective.users)))
        # The moments omit their factors (1 − decay), which are applied with the bias corrections.
        mean *= _FIRST_DECAY
        mean += gradient
        square *= _SECOND_DECAY
        square += np.square(gradient, out=gradient)
        mean_scale = (1 - _FIRST_DECAY) / (1 - _FIRST_DECAY**step)
        root_scale = ((1 - _SECOND_DECAY) / (1 - _SECOND_DECAY**step)) ** 0.5
        update = np.sqrt(square, out=gradient)
        update += _EPSILON / root_scale
        np.divide(mean, update, out=update)
        update *= learning_rate * mean_scale / root_scale
        vectors -= update
        if not objective.layer_count:
            vectors[objective.users, -1] = 1
    return objective.propagate(vectors)
