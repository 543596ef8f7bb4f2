from tests.storage.conftest import dataset, workspace

__all__ = ["dataset", "workspace"]
