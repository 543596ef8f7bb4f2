"""Trained BPR and LightGCN, against optima derived on paper and against `implicit`.

Every network has the venues x and y, so half of the sampled negatives are the visited venue. With
the margin d = score(visited) − score(other), a user's expected loss is softplus(−d) / 2 + λ/2 ×
(|user|² + |visited|² + |negative|²). If the smallest such sum of norms for a margin d is N(d), the
optimum has sigmoid(−d) = λ N'(d).
"""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit

from lbsn_core.embedding.lightgcn import LightGcnObjective
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.run import Run
from tests.builders import parse_dataset

TOLERANCE = 0.05  # For sampling noise. Doubling λ changes each margin by over 25%.
GROUP_SIZE = 400
# Two equal groups. By symmetry, the users' vectors are ±p, and the venues' are ±q without a bias.
TWO_GROUPS = parse_dataset(" ".join(f"a{n}:x b{n}:y" for n in range(GROUP_SIZE)))


def compute_mean_margin(scores, dataset):
    return (scores * (2 * dataset.visited.toarray() - 1)).sum(axis=1).mean()


def train_margin(name, dataset, **parameters):
    parameters = {"dimensions": 4, "epochs": 400, "learning_rate": 0.02, **parameters}
    model = create_method(name, activity_exponent=0, **parameters).fit(dataset, Run(threads=1))
    return compute_mean_margin(model.scores(np.arange(dataset.n_users), np.arange(2)), dataset)


def test_bpr_reaches_the_optimal_margin():
    # d = 2pq, so p² + 2q² is at least √2 d.
    regularisation = expit(-2) / math.sqrt(2)
    margin = train_margin("bpr", TWO_GROUPS, regularisation=regularisation)
    assert margin == pytest.approx(2, rel=TOLERANCE)


def test_bpr_explains_popularity_by_venue_biases():
    # With the biases d/4 and −3d/4, N(d) = (3/2)(d/4)² + (1/2)(3d/4)² = 3d²/8. Factors cost more.
    dataset = parse_dataset(" ".join(f"a{n}:x" for n in range(GROUP_SIZE)) + " b:y")
    margin = train_margin("bpr", dataset, regularisation=expit(-1) * 4 / 3)
    assert margin == pytest.approx(1, rel=TOLERANCE)


def test_bpr_matches_implicit_where_venues_are_equally_popular():
    bpr = pytest.importorskip("implicit.cpu.bpr")
    # `implicit` skips the regularisation of a triple whose negative is visited, which halves λ.
    reference = bpr.BayesianPersonalizedRanking(
        3,
        learning_rate=0.04,
        regularization=2 * 0.05,
        iterations=800,
        num_threads=1,
        random_state=0,
    )
    reference.fit(sp.csr_matrix(TWO_GROUPS.visited), show_progress=False)
    expected = compute_mean_margin(reference.user_factors @ reference.item_factors.T, TWO_GROUPS)
    assert train_margin("bpr", TWO_GROUPS, regularisation=0.05) == pytest.approx(
        expected, rel=TOLERANCE
    )


def test_lightgcn_reaches_the_optimal_margin():
    # For groups of n, one layer gives u = (p + q/√n) / 2 and v = √n u, so d = 2√n u². Then p² + 2q²
    # is at least 4u² / (1 + 1/2n).
    norm_per_margin = 2 / math.sqrt(GROUP_SIZE) / (1 + 1 / (2 * GROUP_SIZE))
    regularisation = expit(-3) / norm_per_margin
    margin = train_margin("lightgcn", TWO_GROUPS, layers=1, regularisation=regularisation)
    assert margin == pytest.approx(3, rel=TOLERANCE)


def test_lightgcn_averages_its_normalised_layers():
    # a and z have degree 4, and the others 1, so the edge a-z weighs 1/4 and every other edge 1/2.
    visited = parse_dataset("a:w a:x a:y a:z b:z c:z d:z").visited
    layers = {
        "a": (16, 4 / 2 + 8 / 4, 3 * 8 / 2 + 5 / 4),
        "b": (2, 8 / 2, 5 / 2),
        "c": (0, 8 / 2, 5 / 2),
        "d": (0, 8 / 2, 5 / 2),
        "w": (4, 16 / 2, 4 / 2),
        "x": (0, 16 / 2, 4 / 2),
        "y": (0, 16 / 2, 4 / 2),
        "z": (8, 16 / 4 + 2 / 2, 4 / 4 + 3 * 4 / 2),
    }
    values = np.array(list(layers.values()))
    actual = LightGcnObjective(visited, 2, 0).propagate(values[:, :1])
    np.testing.assert_allclose(actual[:, 0], values.mean(axis=1), rtol=1e-6)
