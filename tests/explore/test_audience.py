import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lbsn_core.explore.audience import build_audience
from lbsn_core.methods.embedding_model import EmbeddingModel
from lbsn_core.methods.probability_model import ProbabilityModel, ProbabilityRule
from tests.builders import make_random_dataset


@pytest.mark.parametrize("is_cosine", [True, False])
def test_an_audience_has_the_models_own_scores_and_its_label(is_cosine):
    dataset, users = make_random_dataset(), np.array([3, 9, 20])
    inputs, outputs = np.random.default_rng(0).standard_normal((2, 90, 6), np.float32)
    model = EmbeddingModel(dataset, inputs)
    if not is_cosine:
        model = ProbabilityModel(dataset, inputs, outputs, ProbabilityRule(uses_times=True))
    table = build_audience(
        model, "Mine (seed 1)", np.r_[users, 75], 2, np.zeros(model.dataset.n_users, bool)
    )
    assert list(table) == ["user", "venue", "score", "followers", "model"]
    assert table["score"].is_monotonic_decreasing and set(table["model"]) == {"Mine (seed 1)"}
    scores = table.set_index("user").loc[dataset.users.index[users], "score"].to_numpy()
    assert scores == pytest.approx(model.pair_scores(users, np.full(3, 2)), abs=1e-6)
    cosines = 1 - cdist(model.vectors[users], model.vectors[[62]], "cosine")[:, 0]
    assert np.allclose(scores, cosines, atol=1e-6) == is_cosine


def test_an_audience_omits_suppressed_users():
    dataset = make_random_dataset()
    model = EmbeddingModel(dataset, np.random.default_rng(0).standard_normal((90, 6), np.float32))
    table = build_audience(model, "Mine", np.array([3, 9]), 2, np.arange(dataset.n_users) == 9)
    assert list(table["user"]) == [dataset.users.index[3]]
