"""Affinities against networkx, and step frequencies against the formulas."""

import tracemalloc
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.embedding.affinities import Affinities
from lbsn_core.embedding.sampling import build_alias_table
from lbsn_core.embedding.walks import Corpus
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset, parse_dataset

# Eve's affinities are all zero, and so is that of Dan and Eve. Zoe, the last user, has no friend.
NETWORK = parse_dataset(
    "ann:cafe ann:cafe ann:cafe ann:bar bob:cafe bob:gym cat:bar cat:gym cat:gym dan:bar "
    "eve:park fay:zoo zoe:cafe zoe:zoo zoe:zoo",
    "ann-bob ann-cat bob-cat cat-dan dan-eve eve-fay",
)


def build_graphs(dataset):
    """Return the friendship graph and the graph of check-in counts, both by node index."""
    social, visits = nx.Graph(dataset.ties.to_numpy().tolist()), nx.Graph()
    for graph in (social, visits):
        graph.add_nodes_from(range(dataset.n_users + dataset.n_venues))
    for (user, venue), count in dataset.checkins.groupby(["user", "venue"]).size().items():
        visits.add_edge(user, dataset.n_users + venue, count=count)
    return social, visits


def compute_jaccard(graph, pairs):
    return [index for _, _, index in nx.jaccard_coefficient(graph, pairs)]


def normalise_weights(weights):
    return {node: weight / sum(weights.values()) for node, weight in weights.items()}


def compute_step_probabilities(method, social, visits, joint, previous, current):
    if method.name == "node2vec":
        weights, bias = dict.fromkeys(joint[current], 1), [1 / method.p, 1, 1 / method.q]
    else:
        bias = [method.rho, 1, 1 / 2] if method.name == "plbsn2vec" else [1, 1, 1]
        friends = {
            friend: method.social_weight * compute_jaccard(social, [(current, friend)])[0]
            + method.covisit_weight * compute_jaccard(visits, [(current, friend)])[0]
            for friend in social[current]
        }
        if not any(friends.values()):
            friends = dict.fromkeys(friends, 1)
        friends = normalise_weights(friends)
        venues = normalise_weights({node: link["count"] for node, link in visits[current].items()})
        alpha = method.alpha if friends and venues else bool(venues)
        weights = {node: (1 - alpha) * weight for node, weight in friends.items()}
        weights |= {node: alpha * weight for node, weight in venues.items()}
    if previous not in joint:
        return normalise_weights(weights)
    distance = nx.shortest_path_length(joint, previous)
    return normalise_weights({node: weights[node] * bias[distance[node]] for node in weights})


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_affinities_match_networkx(seed, directed):
    dataset = make_random_dataset(seed, ties=300, directed=directed)
    dataset = dataset.with_checkins(dataset.checkins["user"] > 9)
    social, visits = build_graphs(dataset)
    affinities, pairs = Affinities.from_dataset(dataset), dataset.ties.to_numpy().tolist()
    np.testing.assert_allclose(affinities.social, compute_jaccard(social, pairs))
    np.testing.assert_allclose(affinities.covisit, compute_jaccard(visits, pairs))
    assert affinities.social.any() and affinities.covisit.any()


def test_transition_probabilities_match_a_worked_example():
    # Ann and Bob: friends 1/3, venues 1/3. Ann and Cat: friends 1/4, venues 1/3.
    ann = create_method("lbsn2vec").build_walker(NETWORK).graph[[0]].toarray()[0]
    bob, cat = 0.9 * 8 / 15, 0.9 * 7 / 15
    np.testing.assert_allclose(ann, [0, bob, cat, 0, 0, 0, 0, 0.1 / 4, 0.3 / 4, 0, 0, 0])


@pytest.mark.parametrize(
    "dataset",
    [
        NETWORK,
        NETWORK.with_checkins(NETWORK.checkins["user"] != 2),
        parse_dataset("a:x a:y b:x c:y c:y d:z", "a-b b-a c-a b-c d-c", directed=True),
        parse_dataset("a:x a:x a:y b:x c:y"),
    ],
    ids=["undirected", "a user with no check-in", "directed", "no ties"],
)
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "lbsn2vec"},
        {"method": "lbsn2vec", "alpha": 0.6, "social_weight": 3, "covisit_weight": 0},
        {"method": "lbsn2vec", "alpha": 0, "social_weight": 0, "covisit_weight": 0},
        {"method": "plbsn2vec"},
        {"method": "plbsn2vec", "alpha": 0.5, "rho": 0.05},
        {"method": "plbsn2vec", "alpha": 1},
        {"method": "node2vec"},
        {"method": "node2vec", "p": 0.25, "q": 4},
        {"method": "node2vec", "p": 4, "q": 0.25},
    ],
    ids=str,
)
def test_step_frequencies_match_the_formulas(dataset, settings):
    method, (social, visits) = create_method(**settings), build_graphs(dataset)
    node_count, joint = len(social), nx.compose(social, visits)
    starts = np.repeat(np.arange(node_count), 20_000)
    walks = method.build_walker(dataset).generate_walks(starts, 4)
    # The first step has no previous node, which is counted here as node `node_count`.
    walks = np.c_[np.full(len(walks), node_count), walks]
    shape = node_count + 1, node_count, node_count
    triples = np.ravel_multi_index((walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), shape)
    counts = np.bincount(triples.ravel(), minlength=np.prod(shape)).reshape(shape)
    assert counts.sum() == 3 * len(starts)
    for previous, current in np.argwhere(counts.any(axis=2)).tolist():
        by_node = compute_step_probabilities(method, social, visits, joint, previous, current)
        expected = np.array([by_node.get(node, 0) for node in range(node_count)])
        observed = counts[previous, current]
        deviation = np.sqrt(observed.sum() * expected * (1 - expected))
        assert (abs(observed - observed.sum() * expected) <= 5 * deviation + 1e-6).all()


@given(st.lists(st.sampled_from([0, 1e-6, 0.1, 1, 3, 1e4]), min_size=1, max_size=30).filter(any))
def test_an_alias_table_encodes_its_weights(weights):
    size = len(weights)
    table = build_alias_table(np.array([0, size]), np.arange(size), np.array(weights))
    thresholds, items, aliases = table.T
    shares = thresholds / 2**32
    probabilities = (
        np.bincount(items, shares, size) + np.bincount(aliases, 1 - shares, size)
    ) / size
    np.testing.assert_allclose(probabilities, np.divide(weights, sum(weights)), atol=1e-9)
    assert not probabilities[np.equal(weights, 0)].any()


def test_walks_do_not_depend_on_batches_or_threads():
    corpus = Corpus(create_method("plbsn2vec").build_walker(make_random_dataset()), 30, 80, seed=4)
    expected = corpus.generate_walks(0, len(corpus))
    batches = [corpus.generate_walks(start, start + 37) for start in range(0, len(corpus), 37)]
    np.testing.assert_array_equal(expected, np.vstack(batches))
    assert set(Counter(expected[:, 0]).values()) == {30}
    assert len(np.unique(expected, axis=0)) == len(expected)
    for threads in (1, 3):
        frequencies = corpus.count_frequencies(len(corpus), Run(threads=threads))
        np.testing.assert_array_equal(frequencies, np.bincount(expected.ravel()))


def test_a_venue_with_20000_visitors_takes_memory_linear_in_edges():
    users = [f"u{number}" for number in range(20_000)]
    friends = pd.DataFrame({"user": "u0", "friend": users})
    dataset = Dataset.from_tables(pd.DataFrame({"user": users, "venue": "hub"}), friends)
    method = create_method("plbsn2vec", alpha=0.5)
    method.build_walker(NETWORK).generate_walks([0], 3)  # Compile first, outside the trace.
    tracemalloc.start()
    walks = method.build_walker(dataset).generate_walks(range(1000), 80)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (walks == dataset.n_users).mean() > 0.2
    assert peak < 300 * 40_000


@pytest.mark.parametrize(("start", "length"), [(-1, 5), (12, 5), (6, 5), (0, 0)])
def test_an_invalid_start_or_length_is_rejected(start, length):
    without_zoe = NETWORK.with_checkins(NETWORK.checkins["user"] != 6)
    with pytest.raises(InputError, match="walk"):
        create_method("lbsn2vec").build_walker(without_zoe).generate_walks([start], length)
