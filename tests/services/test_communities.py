import numpy as np

from lbsn_core.explore.communities import find_communities
from lbsn_core.services import communities
from lbsn_core.storage.workspace import Workspace
from tests.builders import make_random_dataset

DATASET = make_random_dataset()


def test_communities_are_found_once_and_also_over_the_quota(tmp_path, monkeypatch):
    expected, workspace = find_communities(DATASET), Workspace(tmp_path)
    workspace.add_dataset(DATASET, "Test")
    unstored = communities.load_or_find_communities(Workspace(tmp_path, quota_bytes=1), DATASET)
    found = communities.load_or_find_communities(workspace, DATASET)
    monkeypatch.delattr(communities, "find_communities")
    for actual in unstored, found, communities.load_or_find_communities(workspace, DATASET):
        np.testing.assert_array_equal(actual.labels, expected.labels)
        np.testing.assert_array_equal(actual.links.toarray(), expected.links.toarray())
        assert actual.approximate is False
