"""LINE on graphs with a known answer, and GraphGAN against its formulas."""

import itertools
from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax

from lbsn_core.embedding import graphgan
from lbsn_core.embedding.adjacency import get_adjacency_arrays
from lbsn_core.embedding.graph import build_joint_graph
from lbsn_core.embedding.sampling import derive_stream_key
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset
from tests.embedding.planted import compute_community_auc, make_communities

ONE_THREAD = Run(threads=1)
GRAPH = build_joint_graph(make_random_dataset(users=9, venues=6, checkins=18, ties=5))
COMMUNITIES = make_communities()


def fit_vectors(name, dataset=COMMUNITIES, **settings):
    return create_method(name, **settings).fit(dataset, ONE_THREAD).vectors


@pytest.mark.parametrize("name", ["lbsn2vec", "plbsn2vec", "node2vec", "line", "graphgan"])
def test_planted_communities_are_recovered(name):
    assert compute_community_auc(create_method(name).fit(COMMUNITIES, ONE_THREAD)) > 0.85


def test_the_joint_graph_counts_each_pair_and_tie_once():
    graph = build_joint_graph(parse_dataset("a:x a:x b:x c:y", "a-b b-a c-a", directed=True))
    expected = nx.Graph([(0, 1), (0, 2), (0, 3), (1, 3), (2, 4)])
    np.testing.assert_array_equal(graph.toarray(), nx.to_numpy_array(expected, range(5)))


def test_first_order_preserves_edges_and_second_order_preserves_neighbourhoods():
    # Ten connected components, in each of which three users visit the same three venues.
    pairs = itertools.product(range(10), "abc", "xyz")
    components = parse_dataset(" ".join(f"{n}{user}:{n}{venue}" for n, user, venue in pairs))
    first = fit_vectors("line", components, proximity="first", samples_per_edge=2000)
    second = fit_vectors("line", components, proximity="second", samples_per_edge=2000)
    user, peer, other_user, venue = 0, 1, 3, 30
    assert first[user] @ first[venue] > 0.8 and first[user] @ first[other_user] < 0.3
    assert second[user] @ second[peer] > 0.9
    assert abs(second[user] @ second[venue] - second[user] @ second[other_user]) < 0.2
    assert second[user] @ second[venue] < 0.6


def test_both_orders_are_trained_separately_normalised_and_concatenated():
    first = fit_vectors("line", proximity="first", dimensions=4, samples_per_edge=20)
    second = fit_vectors("line", proximity="second", dimensions=5, samples_per_edge=20)
    both = fit_vectors("line", dimensions=9, samples_per_edge=20)
    np.testing.assert_array_equal(both, np.hstack([first, second]))
    np.testing.assert_allclose(np.linalg.norm(second, axis=1), 1, rtol=1e-5)


def compute_graph_softmax(root, vectors):
    """Return G(node | root) for every node, as the product along its path in networkx's tree."""
    tree = nx.bfs_tree(nx.Graph(GRAPH), root, sort_neighbors=sorted).to_undirected()

    def compute_step_probability(current, target):
        neighbours = list(tree[current])
        return softmax(vectors[neighbours] @ vectors[current])[neighbours.index(target)]

    probabilities = np.zeros(len(vectors))
    for node, path in nx.shortest_path(tree, root).items():
        if node != root:
            steps = itertools.pairwise([*path, path[-2]])
            probabilities[node] = np.prod([compute_step_probability(*step) for step in steps])
    return probabilities


def sample_from_root(root, sample_count):
    vectors = np.random.default_rng(root).normal(0, 0.6, (GRAPH.shape[0], 4)).astype(np.float32)
    tree = graphgan.build_bfs_tree(*get_adjacency_arrays(GRAPH), root)
    positions = graphgan.sample_nodes(tree, vectors, sample_count, derive_stream_key(root))
    return vectors, tree, positions


@pytest.mark.parametrize("root", [0, 5, 12])
def test_the_generator_samples_by_graph_softmax(root):
    vectors, tree, positions = sample_from_root(root, 200_000)
    expected = compute_graph_softmax(root, vectors)
    assert expected.sum() == pytest.approx(1) and np.count_nonzero(expected) > 8
    shares = np.bincount(tree.nodes[positions], minlength=len(vectors)) / len(positions)
    np.testing.assert_allclose(shares, expected, atol=0.004)


@pytest.mark.parametrize("root", [0, 12])
def test_the_policy_gradient_matches_finite_differences(root):
    vectors, tree, positions = sample_from_root(root, 20)
    rewards = np.random.default_rng(1).normal(size=len(positions))
    gradient = np.zeros(vectors.shape)
    edges = graphgan.compute_policy_gradient(tree, positions, rewards)
    for child, parent, edge_gradient in zip(*edges, strict=True):
        gradient[[child, parent]] += edge_gradient * vectors[[parent, child]]

    def compute_objective(perturbed):
        return rewards @ np.log(compute_graph_softmax(root, perturbed)[tree.nodes[positions]])

    for direction in np.random.default_rng(2).normal(size=(5, *vectors.shape)):
        step = 1e-5 * direction
        difference = compute_objective(vectors + step) - compute_objective(vectors - step)
        assert (gradient * direction).sum() == pytest.approx(difference / 2e-5, rel=1e-3)


def test_training_from_random_vectors_improves_both_models():
    initial = np.random.default_rng(0).normal(0, 0.3, (GRAPH.shape[0], 8))
    generator, discriminator = graphgan.train_graphgan(GRAPH, initial, 1500, 20, 0.1, ONE_THREAD)
    real = GRAPH.toarray() / GRAPH.sum(axis=1)[:, None]

    before, after = (
        np.array([compute_graph_softmax(root, vectors) for root in range(len(real))])
        for vectors in (initial, generator)
    )

    def compute_value(generated, discriminator):
        """Return the paper's V(G, D), which the discriminator maximises."""
        scores = discriminator @ discriminator.T
        losses = real * np.logaddexp(0, -scores) + generated * np.logaddexp(0, scores)
        return -losses.sum(1).mean()

    assert compute_value(after, discriminator) > compute_value(after, initial) + 0.05
    assert abs(after - real).sum() < 0.97 * abs(before - real).sum()


def test_graphgan_starts_from_node2vec_and_respects_tree_budget(monkeypatch):
    initial = fit_vectors("node2vec", walks_per_node=2)
    unchanged = fit_vectors("graphgan", walks_per_node=2, adversarial_rate=0, tree_budget=5)
    np.testing.assert_array_equal(unchanged, initial)

    monkeypatch.setattr(graphgan, "build_bfs_tree", spy := Mock(wraps=graphgan.build_bfs_tree))
    trained = fit_vectors("graphgan", walks_per_node=2, tree_budget=70)
    roots = [call.args[-1] for call in spy.call_args_list]
    assert len(roots) == len(set(roots)) == 70
    assert 0 < np.linalg.norm(trained - initial) < 0.1 * np.linalg.norm(initial)
