"""Every method in the registry, at settings small enough for tests."""

from lbsn_core.methods.registry import list_methods

NAMES = list(list_methods())
_SMALL_SETTINGS = {"dimensions": 8, "walks_per_node": 3, "walk_length": 12, "horizon": 30}
_SMALL_SETTINGS |= {"tree_budget": 50, "samples_per_edge": 20, "epochs": 5, "regularisation": 0.01}


def create_small_method(name):
    cls = list_methods()[name]
    return cls(**{key: value for key, value in _SMALL_SETTINGS.items() if key in cls.model_fields})
