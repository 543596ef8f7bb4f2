import networkx as nx
import numpy as np
import pytest

from lbsn_core.data.synthetic import City
from lbsn_core.embedding.graph import build_friendship_graph
from lbsn_core.explore.communities import describe_communities, find_communities
from lbsn_core.utils.errors import InputError
from tests.builders import parse_dataset

CHECKINS = "a:x b:x c:x d:x e:y f:y g:y h:x a:z e:z"
TIES = "a-b a-c a-d b-c b-d c-d d-e e-f e-g f-g"


@pytest.mark.parametrize("directed", [False, True])
def test_two_cliques_and_an_isolated_user(directed):
    communities = find_communities(parse_dataset(CHECKINS, TIES, directed))
    assert communities.labels.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    assert communities.share_within == 0.9 and not communities.approximate


def test_each_community_has_its_hub_and_typical_venue():
    dataset = parse_dataset(CHECKINS, TIES)
    table = describe_communities(dataset, find_communities(dataset), 5)
    assert table.to_numpy().tolist() == [[4, 3, 0], [3, 4, 1]]


def test_coarsening_is_deterministic_and_keeps_most_modularity():
    dataset = City(users=3000, venues=100, checkins=3000).generate_dataset()
    graph = nx.from_scipy_sparse_array(build_friendship_graph(dataset))
    coarse = find_communities(dataset, max_ties=3000)
    groups = [np.flatnonzero(coarse.labels == label) for label in np.unique(coarse.labels)]
    exact = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))
    assert coarse.approximate and nx.community.modularity(graph, groups) > 0.85 * exact
    assert (coarse.labels == find_communities(dataset, max_ties=3000).labels).all()


def test_a_dataset_without_ties_raises():
    with pytest.raises(InputError, match="needs friendships"):
        find_communities(parse_dataset("a:x"))
