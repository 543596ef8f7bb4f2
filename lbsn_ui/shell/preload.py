"""The work that every page needs once per process, done before the server opens its port."""

import gc
import importlib
import pkgutil

import plotly.graph_objects as go
from numba.core.registry import cpu_target

import lbsn_ui
from lbsn_ui.shell.access import get_sample

# The core imports these on first use, so that commands start quickly.
_LAZY_MODULES = (
    "lbsn_core.forecast.intervals",
    "lbsn_core.forecast.notices",
    "lbsn_core.forecast.predictor",
    "networkx",
    "sklearn.cluster",
    "sklearn.decomposition",
)


def preload_dashboard() -> None:
    """Import every module, read the sample, and exclude all that from garbage collection."""
    gc.disable()  # Imports allocate many objects and free few.
    view_modules = (module.name for module in pkgutil.walk_packages(lbsn_ui.__path__, "lbsn_ui."))
    for name in (*view_modules, *_LAZY_MODULES):
        importlib.import_module(name)
    get_sample()
    cpu_target.target_context.refresh()  # As the first call of any kernel would.
    go.Figure([go.Scatter(), go.Bar()], {"xaxis": {}, "legend": {}}).to_json()  # Loads validators.
    gc.freeze()
    gc.enable()
