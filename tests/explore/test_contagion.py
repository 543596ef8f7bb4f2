import networkx as nx
import numpy as np
import pytest

from lbsn_core.explore.contagion import Contagion, export_graphml
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from tests.builders import make_random_dataset, parse_dataset


def create_random_embedding(dataset):
    shape = dataset.n_users + dataset.n_venues, 8
    return EmbeddingModel(dataset, np.random.default_rng(0).standard_normal(shape, np.float32))


@pytest.mark.parametrize("fit", [create_random_embedding, create_method("nbi").fit])
@pytest.mark.parametrize("followers", ["new", "all"])
@pytest.mark.parametrize("directed", [False, True])
def test_shares_sum_to_the_ranked_score(fit, followers, directed):
    dataset = make_random_dataset(users=25, directed=directed, ties=40)
    model = fit(dataset)
    contagion = Contagion.from_model(model, 3, followers)
    ranked = rank_users(
        model, ["propagators"], [dataset.venues.index[3]], dataset.n_users, followers
    )
    assert len(ranked) == dataset.n_users
    for row, user in zip(ranked.itertuples(), dataset.user_indices(ranked["user"]), strict=True):
        shares = contagion.compute_shares(user)
        assert shares["share"].sum() == pytest.approx(row.score, abs=1e-6)
        assert (contagion.get_rank(user), len(shares)) == (row.rank, row.followers)
    assert not contagion.own_estimate


def test_a_worked_example_with_a_negative_share():
    dataset = parse_dataset("a:y b:y c:y d:x", "a-b a-c a-d")
    vectors = np.array([[1, 0], [3, 4], [-4, 3], [1, 1], [0, 2], [1, 0]], np.float32)
    shares = Contagion.from_model(EmbeddingModel(dataset, vectors), 0).compute_shares(0)
    assert shares["user"].tolist() == ["b", "d", "c"]
    assert shares["share"].tolist() == pytest.approx([0.6 * 0.8, 0, -0.8 * 0.6])
    assert shares["has_been"].tolist() == [False, True, False]


def test_a_models_own_estimate_is_flagged():
    class OwnEstimateModel(EmbeddingModel):
        def own_estimate(self, task, venues):
            return np.arange(self.dataset.n_users, dtype=float)[:, None]

    dataset = parse_dataset("a:x b:y c:y", "a-b b-c")
    model = OwnEstimateModel(dataset, create_random_embedding(dataset).vectors)
    contagion = Contagion.from_model(model, 0)
    assert contagion.own_estimate and contagion.scores.tolist() == [2, 1, 0]
    assert not Contagion.from_model(model, 0, "all").own_estimate


@pytest.mark.parametrize("directed", [False, True])
def test_graphml_round_trips_ids_with_special_characters(directed):
    dataset = parse_dataset(
        "007:x 7:y <b>&:y c\x01:y z:y", "7-007 <b>&-007 c\x01-007 7-<b>& z-7", directed
    )
    contagion = Contagion.from_model(create_random_embedding(dataset), 0)
    graph = nx.parse_graphml(export_graphml(contagion, 0))
    assert set(graph) == {"007", "7", "<b>&", "c\\u0001"}
    assert graph.is_directed() == directed and graph.number_of_edges() == 4
    assert graph.has_edge("7", "007") and graph.has_edge("007", "7") != directed
    total = sum(nx.get_node_attributes(graph, "share").values())
    assert total == pytest.approx(graph.nodes["007"]["score"], abs=1e-6)
    expected = {"z"} if directed else {"z", "7"}
    assert set(nx.parse_graphml(export_graphml(contagion, 4))) == expected
