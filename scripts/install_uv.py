"""Install uv as TARGET_DIRECTORY/bin/uv. Runs on Python 3.6 or later, with or without pip."""

import subprocess
import sys
import tempfile
import urllib.request
import venv
from importlib.util import find_spec
from pathlib import Path

IS_OLD_PYTHON = sys.version_info < (3, 9)
PIP_ZIPAPP_URL = "https://bootstrap.pypa.io/pip/pip.pyz"


def get_pip_command(temporary_directory: Path) -> list:
    if find_spec("pip") and not IS_OLD_PYTHON:
        return [sys.executable, "-m", "pip"]
    if find_spec("ensurepip"):
        venv.create(str(temporary_directory), with_pip=True, symlinks=True)
        pip = [str(temporary_directory / "bin" / "python"), "-m", "pip"]
        if IS_OLD_PYTHON:  # Its own pip may not recognise current wheel tags.
            subprocess.check_call([*pip, "install", "--quiet", "pip==21.3.1"])
        return pip
    # Debian and Ubuntu package pip and ensurepip separately from Python.
    zipapp = str(temporary_directory / "pip.pyz")
    try:
        urllib.request.urlretrieve(PIP_ZIPAPP_URL, zipapp)
    except OSError as error:
        sys.exit(f"This Python has no pip, and downloading pip failed ({error}). Install pip.")
    return [sys.executable, zipapp]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        # The wheel holds a native executable, so its Python requirement does not apply.
        options = ["--quiet", "--upgrade", "--only-binary=:all:", "--ignore-requires-python"]
        pip = get_pip_command(Path(directory))
        subprocess.check_call([*pip, "install", *options, "--target", sys.argv[1], "uv"])
