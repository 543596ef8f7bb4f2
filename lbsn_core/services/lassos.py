"""The nodes that a user selected in a projection, stored so that a URL can name them."""

from dataclasses import dataclass

from lbsn_core.services.models import ModelEntry, get_model_version, list_stored_models
from lbsn_core.storage.workspace import Workspace
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.settings import compute_key

LASSOS = "lassos"
MAX_LASSOS = 20  # For each dataset.


@dataclass(frozen=True)
class Lasso:
    """`nodes` were selected in a projection of the model `entry`."""

    entry: ModelEntry
    nodes: Indices


def save_lasso(workspace: Workspace, digest: str, lasso: Lasso) -> str:
    """Store `lasso`, delete the oldest ones beyond `MAX_LASSOS`, and return its key."""
    about = {"model_version": list(get_model_version(workspace, digest, lasso.entry))}
    key = compute_key([about, lasso.nodes.tolist()])
    other_keys = [other for other in workspace.list_results(digest, LASSOS) if other != key]
    for old_key in other_keys[: 1 - MAX_LASSOS]:
        workspace.delete_result(digest, LASSOS, old_key)
    workspace.save_result(digest, LASSOS, key, Record(about, arrays={"nodes": lasso.nodes}))
    return key


def find_lasso(workspace: Workspace, digest: str, key: str) -> Lasso | None:
    """Return the lasso `key`, or None if it is not stored, or its model was deleted or refitted."""
    try:
        record = workspace.load_result(digest, LASSOS, key)
    except InputError:
        return None
    for entry in list_stored_models(workspace, digest):
        if list(get_model_version(workspace, digest, entry)) == record.about["model_version"]:
            return Lasso(entry, record.arrays["nodes"])
    return None
