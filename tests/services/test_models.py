from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lbsn_core.methods.registry import create_method, get_method_class
from lbsn_core.services.models import list_stored_models, load_or_fit_model
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.run import Run
from tests.builders import make_random_dataset

SMALL_PARAMETERS = {"dimensions": 8, "walks_per_node": 1, "walk_length": 10}


@pytest.fixture
def trained_seeds(monkeypatch):
    method, seeds = get_method_class("lbsn2vec"), []
    learn = method.learn

    def record_seed(self, dataset, run):
        seeds.append(run.seed)
        return learn(self, dataset, run)

    monkeypatch.setattr(method, "learn", record_seed)
    return seeds


def test_concurrent_requests_train_a_model_once(workspace, dataset, trained_seeds):
    method = create_method("lbsn2vec", **SMALL_PARAMETERS)
    with ThreadPoolExecutor() as pool:
        models = list(
            pool.map(lambda _: load_or_fit_model(workspace, dataset, method, Run()), range(3))
        )
    assert trained_seeds == [0]
    all_indices = np.arange(dataset.n_users), np.arange(dataset.n_venues)
    np.testing.assert_array_equal(models[0].scores(*all_indices), models[2].scores(*all_indices))
    assert [entry.method for entry in list_stored_models(workspace, dataset.digest)] == [method]


def test_the_cache_key_covers_seed_parameters_dataset_and_revision(
    workspace, dataset, trained_seeds, monkeypatch
):
    method, other = create_method("lbsn2vec", **SMALL_PARAMETERS), make_random_dataset(seed=1)
    workspace.add_dataset(other, "Other")
    load_or_fit_model(workspace, dataset, method, Run())
    load_or_fit_model(workspace, dataset, method, Run(seed=1))
    load_or_fit_model(workspace, dataset, create_method(method, alpha=0.5), Run())
    load_or_fit_model(workspace, other, method, Run())
    monkeypatch.setattr(type(method), "revision", method.revision + 1)
    assert list_stored_models(workspace, dataset.digest) == []
    load_or_fit_model(workspace, dataset, method, Run())
    assert len(trained_seeds) == 5


def test_invalid_parameters_are_refused_by_name():
    with pytest.raises(InputError, match="alpha"):
        create_method("lbsn2vec", alpha=2)
    with pytest.raises(InputError, match="'alpha' is not a parameter of nbi"):
        create_method("nbi", alpha=0.5)
    assert create_method("nbi", horizon=30) == create_method("nbi")
