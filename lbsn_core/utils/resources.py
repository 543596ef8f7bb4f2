"""Paths of the dashboard's scripts and the sample data, in a wheel or a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
APP_DIRECTORY = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
SAMPLE_DIRECTORY = APP_DIRECTORY / "sample_data"
