"""A dataset's friend communities, stored in the workspace because Louvain takes seconds."""

from contextlib import suppress

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.communities import Communities, find_communities
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record

# The kind and key of the result. Change the key when `find_communities` changes its answer.
_ADDRESS = "communities", "louvain-1"


def load_or_find_communities(workspace: Workspace, dataset: Dataset) -> Communities:
    """Return the communities of `dataset`, which `workspace` holds, finding them only once.

    Raises `InputError` if `dataset` has no friendships.
    """
    with suppress(InputError):  # The result is missing or corrupt.
        record = workspace.load_result(dataset.digest, *_ADDRESS)
        return Communities.from_labels(
            dataset, record.arrays["labels"], record.about["approximate"]
        )
    communities = find_communities(dataset)
    record = Record({"approximate": communities.approximate}, arrays={"labels": communities.labels})
    with suppress(InputError):  # The workspace is over its quota.
        workspace.save_result(dataset.digest, *_ADDRESS, record)
    return communities
