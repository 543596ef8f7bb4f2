import os
import subprocess
import sys

LIBRARY = """
import numba

@numba.njit(cache=True)
def double(value):
    return 2 * value
"""
SCRIPT = """
import lbsn_core.embedding.graphgan, lbsn_core.embedding.skipgram, lbsn_core.forecast.kernels
from lbsn_core.utils.jit import import_jit_module
try:
    import library
except RuntimeError:
    print(import_jit_module("library").double(21))
"""


def test_kernels_and_libraries_load_with_no_writable_cache_directory(tmp_path):
    (tmp_path / "library.py").write_text(LIBRARY)
    # The only locator left has no directory. File permissions would not stop root.
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
    }
    command = [sys.executable, "-c", SCRIPT]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment).strip() == b"42"
