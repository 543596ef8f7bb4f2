"""A small multilayer perceptron that corrects a prior log rate, and three loss gradients."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from itertools import batched, pairwise
from typing import Self

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from lbsn_core.forecast import mlp_kernels
from lbsn_core.utils.arrays import Arrays, Floats, Indices

# Maps a batch's (outputs, targets, group start indices) to the loss gradient at each output.
type LossGradient = Callable[[Floats, Floats, Indices], Floats]
LEARNING_RATE = 0.004
WEIGHT_DECAY = 1.0
BATCH_ROWS = 2048
HIDDEN_SIZES = (64, 32)
_THREAD_POOLS = ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, which is deterministic and no slower for such small products."""
    return _THREAD_POOLS.limit(limits=1, user_api="blas")


@dataclass(frozen=True)
class Examples:
    """Training rows in consecutive groups. A group is never split across batches."""

    features: Floats  # Rows × features.
    prior: Floats  # Added to the network's output.
    target: Floats
    weight: Floats
    group_sizes: Indices
    total_keys: Indices  # Equal for the rows of one venue in one split.

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """Join `parts`. The result's `features` are row-major, whatever the order of theirs."""
        shape = sum(len(part.prior) for part in parts), parts[0].features.shape[1]
        features = np.concatenate([part.features for part in parts], out=np.empty(shape, "f4"))
        names = [field.name for field in fields(cls)[1:]]
        columns = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return cls(features, *columns)


def compute_poisson_gradient(output: Floats, counts: Floats, starts: Indices) -> Floats:
    """Return the gradient of the Poisson loss, where `output` is the log of the expected count."""
    return np.exp(np.minimum(output, 20)) - counts


def compute_logistic_gradient(output: Floats, labels: Floats, starts: Indices) -> Floats:
    """Return the gradient of binary cross-entropy, where `output` is the log odds."""
    return expit(output) - labels


def compute_softmax_gradient(output: Floats, labels: Floats, starts: Indices) -> Floats:
    """Return the gradient of sampled softmax: each positive row against its group's negatives."""
    group = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(output)))
    odds = np.exp(output - np.maximum.reduceat(output, starts)[group]) + 1e-20
    negative_odds = np.add.reduceat(odds * (1 - labels), starts)[group] + 1e-20
    errors = labels * negative_odds / (odds + negative_odds)
    return (1 - labels) * odds / negative_odds * np.add.reduceat(errors, starts)[group] - errors


@dataclass(frozen=True)
class MlpEnsemble:
    """The mean of several MLPs, which differ only in their initialisation and batch order."""

    scaling: Floats  # From `fit_scaling`.
    layers: list[Floats]  # Weights, biases, weights, ..., each with the members on its first axis.

    def __call__(self, features: Floats, is_scaled: bool = False) -> Floats:
        """Return one output for each row of `features`."""
        outputs = np.empty(len(features), np.float32)
        for start in range(0, len(features), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            inputs = features[rows] if is_scaled else scale_features(features[rows], self.scaling)
            outputs[rows] = forward(self.layers, inputs)[-1].mean(axis=(0, 2))
        return outputs

    def to_arrays(self, prefix: str) -> Arrays:
        """Return `scaling` as `PREFIX_0` and `layers` as `PREFIX_1` onwards."""
        return {f"{prefix}_{i}": array for i, array in enumerate([self.scaling, *self.layers])}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        scaling, *layers = (arrays[f"{prefix}_{i}"] for i in range(2 * len(HIDDEN_SIZES) + 3))
        return cls(scaling, layers)


def train_mlp(
    examples: Examples, loss_gradient: LossGradient, epochs: int, rng: np.random.Generator
) -> list[Floats]:
    """Train one MLP with AdamW on scaled features, and return its weights and biases.

    The output layer starts at 0, so with few examples predictions stay close to the prior.
    """
    layers: list[Floats] = []
    for n_in, n_out in pairwise([examples.features.shape[1], *HIDDEN_SIZES, 1]):
        std = 0 if n_out == 1 else n_in**-0.5
        layers += [rng.normal(0, std, (n_in, n_out)).astype("f4"), np.zeros((1, n_out), "f4")]
    group_starts = np.cumsum(examples.group_sizes) - examples.group_sizes
    n_batches = min(-(-len(examples.prior) // BATCH_ROWS), len(group_starts))
    # The layers are views of one vector, so that an AdamW step updates them all at once.
    parameters = np.concatenate(layers, axis=None)
    views = np.split(parameters, np.cumsum([layer.size for layer in layers[:-1]]))
    layers = [view.reshape(layer.shape) for view, layer in zip(views, layers, strict=True)]
    mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
    step, n_steps = 0, epochs * n_batches
    for _ in range(epochs if n_batches else 0):
        for groups in np.array_split(rng.permutation(len(group_starts)), n_batches):
            sizes = examples.group_sizes[groups]
            starts = np.cumsum(sizes) - sizes
            rows = np.repeat(group_starts[groups] - starts, sizes) + np.arange(sizes.sum())
            activations = forward(layers, examples.features.take(rows, axis=0))
            output = activations[-1][:, 0] + examples.prior[rows]
            delta = loss_gradient(output, examples.target[rows], starts) * examples.weight[rows]
            step += 1
            rate = LEARNING_RATE * min(step / 30, 1) * (1 - (step - 1) / n_steps)
            gradients = backward(layers, activations, delta.astype("f4")[:, None])
            gradient = np.concatenate(gradients, axis=None)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            rms = np.sqrt(square / (1 - 0.99**step)) + 1e-6
            parameters -= rate * (mean / (1 - 0.9**step) / rms + WEIGHT_DECAY * parameters)
    return layers


def forward(layers: list[Floats], inputs: Floats) -> list[Floats]:
    """Return `inputs`, the ReLU activations of each hidden layer, and the linear output."""
    activations = [inputs]
    for weights, biases in batched(layers[:-2], 2, strict=True):
        values = activations[-1] @ weights
        biases = biases.reshape(-1, biases.shape[-1])
        mlp_kernels.apply_bias_and_relu(values.reshape(len(biases), *values.shape[-2:]), biases)
        activations.append(values)
    return [*activations, activations[-1] @ layers[-2] + layers[-1]]


def backward(layers: list[Floats], activations: list[Floats], delta: Floats) -> list[Floats]:
    """Return the gradient of each of `layers`. `delta` is the rows × 1 gradient at the output."""
    gradients: list[Floats] = []
    for index in reversed(range(len(activations) - 1)):
        bias_gradient = np.ones((1, len(delta)), delta.dtype) @ delta
        gradients = [activations[index].T @ delta, bias_gradient, *gradients]
        if index:
            delta = np.dot(delta, layers[2 * index].T)
            mlp_kernels.apply_relu_gradient(delta.reshape(-1), activations[index].reshape(-1))
    return gradients


def fit_scaling(features: Floats) -> Floats:
    """Return 5 × features: the offset, minimum, maximum, mean and scale for `scale_features`.

    `features` must be non-negative.
    """
    scaling = np.zeros((5, features.shape[1]), np.float32)
    scaling[0] = 1
    for index, column in enumerate(np.ascontiguousarray(features.T)):
        if column.any():
            positive = column[column > 0]
            offset = max(np.quantile(positive, 0.1), positive.mean() / 50, 1e-12)
            logs = np.log(column + offset)
            # The lower bound keeps a nearly constant feature from being amplified.
            scale = 1 / max(logs.std(), 0.3)
            scaling[:, index] = offset, logs.min(), logs.max(), logs.mean(), scale
    return scaling


def scale_features(features: Floats, scaling: Floats, in_place: bool = False) -> Floats:
    """Return `log(features + offset)`, clipped to the training range and standardised."""
    values = np.add(features, scaling[0], out=features if in_place else None)
    np.log(values, out=values)
    scaling = np.ascontiguousarray(scaling)
    if values.flags.c_contiguous:
        mlp_kernels.standardise_columns(values, scaling)
    else:
        mlp_kernels.standardise_rows(values.T, scaling)
    return values
