"""The published recommenders, against `implicit`, dense formulas and finite differences."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity, haversine_distances

from lbsn_core.embedding.lightgcn import LightGcnObjective, train_lightgcn
from lbsn_core.evaluation.holdout import sample_holdout
from lbsn_core.methods import ials
from lbsn_core.methods.presets import FAMILY_TITLES, PRESETS, group_by_family
from lbsn_core.methods.registry import create_method, list_methods
from lbsn_core.methods.styles import assign_method_styles, get_method_style
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

NETWORK = make_random_dataset(users=25, venues=20, checkins=110, ties=60)
LINKS = NETWORK.visited.toarray().astype(float)
RUN = Run(threads=1)
# Negatives for the stored pairs, some of which are visited venues.
NEGATIVES = np.random.default_rng(0).integers(NETWORK.n_venues, size=NETWORK.visited.nnz)


def compute_scores(name, dataset=NETWORK, **parameters):
    model = create_method(name, **parameters).fit(dataset, RUN)
    return model.scores(np.arange(dataset.n_users), np.arange(dataset.n_venues))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_ials_solves_the_papers_normal_equations():
    pytest.importorskip("implicit")
    method = create_method("ials", dimensions=3, regularisation=2, confidence=5, epochs=10)
    learned = method.learn(NETWORK, RUN)
    users, confidences = learned["users"], 1 + 5 * np.log1p(NETWORK.visits.toarray())
    for venue, actual in enumerate(learned["venues"]):
        weighted = users.T * confidences[:, venue]
        expected = np.linalg.solve(weighted @ users + 2 * np.eye(3), weighted @ LINKS[:, venue])
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    assert np.abs(learned["venues"]).mean() > 0.1


def test_ials_names_its_missing_package(monkeypatch):
    monkeypatch.setattr(ials, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="needs the package implicit"):
        compute_scores("ials")


@pytest.mark.filterwarnings("ignore:Method expects CSR")
def test_item_knn_without_shrinkage_matches_implicit():
    neighbours = pytest.importorskip("implicit.nearest_neighbours")
    reference = neighbours.CosineRecommender(K=NETWORK.n_venues, num_threads=1)
    reference.fit(sp.csr_matrix(LINKS), show_progress=False)
    similarities = reference.similarity.toarray()
    np.fill_diagonal(similarities, 0)
    actual = compute_scores("item-knn", shrinkage=0)
    np.testing.assert_allclose(actual, LINKS @ similarities, rtol=1e-5)


def test_item_knn_keeps_the_nearest_venues_after_shrinkage():
    dataset = parse_dataset("a:x b:x c:x d:x a:y b:y e:y f:y g:y h:y i:y j:y k:y c:z")
    # For x, the cosine is 2 / (2 × 3) with y and 1 / (2 × 1) with z. Only d visits x alone.
    unshrunk = compute_scores("item-knn", dataset, neighbours=1, shrinkage=0)[3]
    np.testing.assert_allclose(unshrunk, [0, 0, 1 / 2])
    shrunk = compute_scores("item-knn", dataset, neighbours=1, shrinkage=4)[3]
    np.testing.assert_allclose(shrunk, [0, 2 / (6 + 4), 0])


def propagate_densely(vectors, layer_count):
    graph = np.block([[np.zeros((len(LINKS),) * 2), LINKS], [LINKS.T, 0 * LINKS.T @ LINKS]])
    roots = np.sqrt(np.maximum(graph.sum(axis=1), 1))
    adjacency = graph / np.outer(roots, roots)
    layers = [np.linalg.matrix_power(adjacency, k) @ vectors for k in range(layer_count + 1)]
    return np.mean(layers, axis=0)


def compute_loss(vectors, layer_count, regularisation):
    final, loss = propagate_densely(vectors, layer_count), 0
    for (user, venue), negative in zip(np.argwhere(LINKS), NEGATIVES, strict=True):
        nodes = [user, len(LINKS) + venue, len(LINKS) + negative]
        if not LINKS[user, negative]:
            loss += np.logaddexp(0, final[user] @ (final[nodes[2]] - final[nodes[1]]))
        loss += regularisation / 2 * np.square(vectors[nodes]).sum()
    return loss


@pytest.mark.parametrize("layer_count", [0, 3])
def test_the_lightgcn_gradient_matches_finite_differences_of_the_papers_loss(layer_count):
    objective = LightGcnObjective(sp.csr_array(LINKS), layer_count, 0.02)
    vectors, *directions = np.random.default_rng(1).normal(size=(4, sum(LINKS.shape), 5))
    expected = propagate_densely(vectors, layer_count)
    np.testing.assert_allclose(objective.propagate(vectors), expected)
    gradient = objective.compute_gradient(vectors, NEGATIVES)
    for direction in directions:
        low, high = (
            compute_loss(vectors + h * direction, layer_count, 0.02) for h in (-1e-5, 1e-5)
        )
        assert (gradient * direction).sum() == pytest.approx((high - low) / 2e-5, rel=1e-5)


def test_lightgcn_takes_adams_steps(monkeypatch):
    objective, inputs = LightGcnObjective(NETWORK.visited, 1, 0), []

    def compute_gradient(vectors, negatives):
        inputs.append(vectors.copy())
        return np.full_like(vectors, [1, -3, 0][len(inputs) - 1])

    monkeypatch.setattr(objective, "compute_gradient", compute_gradient)
    train_lightgcn(objective, 2, 3, 0.1, RUN)
    mean, square = (0.9 * 0.1 - 0.1 * 3) / (1 - 0.9**2), (0.999 + 9) * 0.001 / (1 - 0.999**2)
    np.testing.assert_allclose(inputs[0] - inputs[1], 0.1, rtol=1e-4)
    np.testing.assert_allclose(inputs[1] - inputs[2], 0.1 * mean / math.sqrt(square), rtol=1e-4)


@pytest.mark.parametrize("name", ["bpr", "lightgcn", "item-knn", "usg", "ials"])
def test_defaults_recover_planted_communities(name):
    if name == "ials":
        pytest.importorskip("implicit")
    rng = np.random.default_rng(0)
    visits = [f"u{u}:v{u % 3}-{v}" for u in range(120) for v in rng.choice(20, 15, replace=False)]
    holdout = sample_holdout(parse_dataset(" ".join(visits)), 0.1)
    # The builder's coordinates carry no information.
    remaining = replace(holdout.remaining, venues=holdout.remaining.venues.assign(lat=np.nan))
    scores = compute_scores(name, remaining)[*np.c_[holdout.positives, holdout.negatives]]
    # A ninth of the negatives are within a community, so the best AUC is about 0.94.
    assert roc_auc_score(np.arange(len(scores)) < len(scores) / 2, scores) > 0.9


@pytest.mark.parametrize("name", ["bpr", "lightgcn", "usg"])
def test_the_activity_exponent_scales_each_users_scores(name):
    plain, scaled = (compute_scores(name, activity_exponent=power) for power in (0, 2))
    np.testing.assert_allclose(scaled, plain * LINKS.sum(axis=1)[:, None] ** 2, 1e-4, 1e-4)


def compute_jaccard(first, second):
    return np.logical_and(first, second).sum() / max(np.logical_or(first, second).sum(), 1)


@pytest.mark.parametrize("directed", [False, True])
def test_usg_matches_the_papers_formulas(directed):
    dataset = replace(NETWORK, directed=directed)
    km = 6371 * haversine_distances(np.radians(dataset.venues[["lat", "lon"]]))
    pairs = (pair for row in LINKS for pair in combinations(np.flatnonzero(row), 2))
    histogram = Counter(int(km[pair]) for pair in pairs if km[pair] >= 1)
    shares = np.array(list(histogram.values())) / histogram.total()
    exponent, log_factor = np.polyfit(np.log10(list(histogram)), np.log10(shares), 1)
    follows = dataset.follows.toarray()
    friends, cosines = follows + follows.T, cosine_similarity(LINKS) - np.eye(len(LINKS))
    parameters = {"social_share": 0.2, "distance_share": 0.3, "mutual_friend_share": 0.4}
    actual = compute_scores("usg", dataset, activity_exponent=0, **parameters)
    for user, row in enumerate(LINKS):
        influences = follows[user] * [
            0.4 * compute_jaccard(friends[user], friends[other])
            + 0.6 * compute_jaccard(row, LINKS[other])
            for other in range(len(LINKS))
        ]
        distance = np.prod(10**log_factor * np.maximum(km[row > 0], 0.01) ** exponent, axis=0)
        terms = np.array([cosines[user] @ LINKS, influences @ LINKS, distance])[:, row == 0]
        maxima = terms.max(axis=1, keepdims=True)
        expected = [0.5, 0.2, 0.3] @ (terms / np.where(maxima > 0, maxima, 1))
        np.testing.assert_allclose(actual[user, row == 0], expected, rtol=1e-4, atol=1e-7)


def test_usg_gives_no_distance_score_without_coordinates():
    is_located = np.arange(NETWORK.n_venues) > 0
    dataset = replace(NETWORK, venues=NETWORK.venues.assign(lat=NETWORK.venues["lat"][is_located]))
    scores = compute_scores("usg", dataset, social_share=0, distance_share=1)
    assert not scores[:, 0].any() and scores[:, 1:].any(axis=0).all()


def test_usg_rejects_shares_above_one():
    with pytest.raises(InputError, match="at most 1"):
        create_method("usg", social_share=0.6, distance_share=0.5)


@pytest.mark.parametrize("name", ["bpr", "lightgcn", "item-knn", "usg", "ease"])
def test_random_training_is_declared_truthfully(name):
    method = create_method(name)
    first, second = (method.learn(NETWORK, Run(seed, threads=1)) for seed in (1, 2))
    differs = any(not np.array_equal(first[key], second[key]) for key in first)
    assert method.has_random_training() == differs


def test_presets_and_families_cover_registered_methods():
    assert {name for preset in PRESETS.values() for name in preset.names} <= set(list_methods())
    assert list(group_by_family(list_methods())) == list(FAMILY_TITLES)
    groups = group_by_family(["nbi", "usg", "bpr"])
    assert groups == {"recommender": ["bpr", "usg"], "network": ["nbi"]}


def test_versions_of_a_method_get_different_colours_and_defaults_keep_theirs():
    labels = ["nbi", "bpr", *(f"bpr epochs={count}" for count in range(1, 6))]
    styles = assign_method_styles(labels)
    assert len({style["color"] for style in styles.values()}) == len(labels)
    assert styles["bpr"] == get_method_style("bpr")
    assert styles == assign_method_styles(reversed(labels))
