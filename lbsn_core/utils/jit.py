"""numba compilation that also works where no cache directory is writable."""

import atexit
import importlib
import shutil
import tempfile
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba


def compile_kernel(**options: Any) -> Callable[[Any], Any]:
    """Return `numba.njit(nogil=True, **options)`, with a disk cache where one is writable."""

    def decorate(function: Any) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba found no writable cache directory.
            return numba.njit(nogil=True, **options)(function)

    return decorate


def import_jit_module(name: str) -> ModuleType:
    """Import a library that uses `cache=True`, with a temporary cache if no other is writable."""
    try:
        return importlib.import_module(name)
    except RuntimeError:
        # Private to this process, because numba's cache files are pickles.
        directory = tempfile.mkdtemp(prefix="lbsn-numba-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        vars(numba.config)["CACHE_DIR"] = directory
        return importlib.import_module(name)
