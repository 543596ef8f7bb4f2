"""The visit and contagion scores of an embedding, on a worked example."""

import numpy as np
import pytest

from lbsn_core.io.word2vec import format_word2vec
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import rank_users
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import parse_dataset

NAMES = ["lbsn2vec", "plbsn2vec", "node2vec", "line", "graphgan"]
# Ann, Bob, Cat and Dan, then the bar and the cafe. Cosines with the cafe: 1, 0.6, 0.8 and -0.6.
# Between friends: Ann and Bob 0.6, Ann and Cat 0.8, Bob and Cat 0.96, Cat and Dan 0.
VECTORS = np.array([[2, 0], [3, 4], [8, 6], [-3, 4], [0, 1], [7, 0]], np.float32)


def rank_at_cafe(task, directed=False, **options):
    ties = "ann-bob ann-cat bob-cat cat-dan"
    dataset = parse_dataset("ann:bar bob:cafe cat:bar dan:bar", ties, directed)
    model = create_method("plbsn2vec").model(dataset, {"vectors": VECTORS})
    table = rank_users(model, [task], ["cafe"], **options)
    return [(user, round(float(score), 4)) for user, score in table[["user", "score"]].to_numpy()]


def test_the_visit_score_is_the_cosine():
    assert rank_at_cafe("customers") == [("ann", 1), ("cat", 0.8), ("bob", 0.6), ("dan", -0.6)]
    assert rank_at_cafe("new-customers") == [("ann", 1), ("cat", 0.8), ("dan", -0.6)]


def test_the_contagion_score_matches_the_paper_with_all_followers():
    # Cat: 0.8 × 1 + 0.96 × 0.6 + 0. Bob: 0.6 × 1 + 0.96 × 0.8. Ann: 0.6 × 0.6 + 0.8 × 0.8.
    expected = [("cat", 1.376), ("bob", 1.368), ("ann", 1), ("dan", 0)]
    assert rank_at_cafe("propagators", followers="all") == expected


def test_followers_who_have_visited_are_excluded_by_default():
    assert rank_at_cafe("propagators") == [("bob", 1.368), ("cat", 0.8), ("ann", 0.64), ("dan", 0)]
    assert rank_at_cafe("advocates", followers="all")[:2] == [("bob", 1.368), ("cat", 1.376)]


def test_the_contagion_score_sums_over_followers_in_a_directed_network():
    scores = dict(rank_at_cafe("propagators", directed=True, followers="all"))
    assert scores == {"ann": 0, "bob": 0.6, "cat": 1.376, "dan": 0}


@pytest.mark.parametrize("name", NAMES)
def test_isolated_nodes_have_zero_vectors(name):
    dataset = parse_dataset("ann:bar bob:bar bob:cafe cat:cafe zoe:zoo", "ann-cat")
    dataset = dataset.with_checkins(dataset.checkins["user"] < 2)
    model = create_method(name, dimensions=6).fit(dataset, Run(threads=1))
    assert model.user_vectors.any(axis=1).tolist() == [True, True, True, False]
    assert model.venue_vectors.any(axis=1).tolist() == [True, True, False]
    assert rank_users(model, ["customers"], ["bar"]).set_index("user")["score"]["zoe"] == 0
    assert format_word2vec(dataset, model.vectors).startswith("5 6\nuser:ann ")
    with pytest.raises(InputError, match="no history"):
        rank_users(model, ["customers"], ["zoo"])
