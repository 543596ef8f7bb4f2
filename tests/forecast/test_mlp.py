from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.neural_network import MLPRegressor

from lbsn_core.forecast import mlp
from lbsn_core.forecast.mlp import Examples, MlpEnsemble

GROUP_STARTS = np.array([0, 4, 9])
LABELS = np.array([1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0.0])


@pytest.fixture(autouse=True)
def single_blas_thread():
    with mlp.limit_blas_threads():
        yield


def compute_softmax_loss(output):
    groups = np.split(np.c_[output, LABELS], GROUP_STARTS[1:])
    return sum(
        logsumexp([positive, *logits[labels == 0]]) - positive
        for logits, labels in map(np.transpose, groups)
        for positive in logits[labels == 1]
    )


def estimate_gradient(function, values):
    """Return the gradient of `function` at `values` by central differences."""
    steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    gradient = [(function(values + step) - function(values - step)) / 2e-6 for step in steps]
    return np.reshape(gradient, values.shape)


@pytest.mark.parametrize(
    ("gradient", "loss"),
    [
        (mlp.compute_softmax_gradient, compute_softmax_loss),
        (mlp.compute_poisson_gradient, lambda x: np.sum(np.exp(x) - LABELS * x)),
        (mlp.compute_logistic_gradient, lambda x: np.sum(np.logaddexp(0, x) - LABELS * x)),
    ],
)
def test_loss_gradients_match_finite_differences(gradient, loss):
    output = np.random.default_rng(0).normal(size=len(LABELS))
    expected = estimate_gradient(loss, output)
    assert gradient(output, LABELS, GROUP_STARTS) == pytest.approx(expected, abs=1e-6)


def test_backward_matches_finite_differences():
    rng = np.random.default_rng(1)
    shapes = [(rows, n_out) for n_in, n_out in pairwise([3, 5, 4, 1]) for rows in (n_in, 1)]
    layers = [rng.normal(size=shape) for shape in shapes]
    inputs, delta = rng.normal(size=(7, 3)), rng.normal(size=(7, 1))
    gradients = mlp.backward(layers, mlp.forward(layers, inputs), delta)
    for index, layer in enumerate(layers):

        def compute_loss(perturbed, index=index):
            output = mlp.forward([*layers[:index], perturbed, *layers[index + 1 :]], inputs)[-1]
            return np.sum(output * delta)

        assert gradients[index] == pytest.approx(estimate_gradient(compute_loss, layer), abs=1e-5)


def test_a_stored_ensemble_predicts_the_mean_of_scikit_learn_models():
    rng = np.random.default_rng(2)
    features = rng.exponential(size=(mlp.BATCH_ROWS + 100, 6)).astype("f4")
    scaling = mlp.fit_scaling(features)
    inputs = mlp.scale_features(features, scaling)
    members, predictions = [], []
    for seed in range(2):
        reference = MLPRegressor(hidden_layer_sizes=mlp.HIDDEN_SIZES, random_state=seed)
        predictions.append(reference.partial_fit(inputs, inputs[:, 0]).predict(inputs))
        parameters = zip(reference.coefs_, reference.intercepts_, strict=True)
        members.append([array for weights, bias in parameters for array in (weights, bias[None])])
    layers = [np.stack(layer) for layer in zip(*members, strict=True)]
    restored = MlpEnsemble.from_arrays(MlpEnsemble(scaling, layers).to_arrays("head"), "head")
    assert restored(features) == pytest.approx(np.mean(predictions, axis=0), abs=1e-4)


def test_training_recovers_known_poisson_rates():
    rng = np.random.default_rng(3)
    features = rng.uniform(1, 4, size=(60_000, 2)).astype("f4")
    rates, ones = features[:, 0] ** 2 / features[:, 1], np.ones(len(features), int)
    scaling = mlp.fit_scaling(features)
    inputs = mlp.scale_features(features, scaling)
    examples = Examples(inputs, np.zeros_like(rates), rng.poisson(rates), ones, ones, ones)
    layers = mlp.train_mlp(examples, mlp.compute_poisson_gradient, 10, rng)
    predicted = np.exp(MlpEnsemble(scaling, [layer[None] for layer in layers])(features))
    assert np.median(np.abs(predicted / rates - 1)) < 0.04


def test_scaling_clips_features_to_the_training_range():
    training = np.array([[1, 0, 5], [9, 0, 5]], "f4")
    scaling = mlp.fit_scaling(training)
    outlier = mlp.scale_features(np.array([[1e9, 7, 0]], "f4"), scaling)
    assert outlier == pytest.approx(mlp.scale_features(training[1:], scaling), abs=1e-5)
