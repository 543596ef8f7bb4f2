import pytest

from lbsn_core.storage.workspace import Workspace
from tests.builders import make_random_dataset


@pytest.fixture
def dataset():
    return make_random_dataset()


@pytest.fixture
def workspace(tmp_path, dataset):
    workspace = Workspace(tmp_path / "workspace")
    workspace.add_dataset(dataset, "Random")
    return workspace
