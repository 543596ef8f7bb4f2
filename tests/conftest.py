import os

import pytest
from hypothesis import settings

from lbsn_core.methods.discovery import METHOD_CLASSES, find_method_classes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
os.environ["LBSN_UMAP_WARM_UP"] = "0"  # Also inherited by the servers that tests start.


@pytest.fixture(autouse=True)
def private_directories(tmp_path, monkeypatch):
    """Redirect the default workspace and the visitors' directory to `tmp_path`."""
    monkeypatch.delenv("LBSN_WORKSPACE", raising=False)
    monkeypatch.setenv("LBSN_VISITORS", str(tmp_path / "visitors"))
    monkeypatch.setattr(
        "lbsn_core.storage.workspace.user_data_path", lambda *_: tmp_path / "default"
    )


@pytest.fixture(autouse=True)
def restore_method_registry():
    """Unregister the methods that a test defines."""
    original_classes = find_method_classes()
    yield
    METHOD_CLASSES.clear()
    METHOD_CLASSES.update(original_classes)
