"""Versioned JSON files, which describe each stored record and job."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import write_atomic

FORMAT_VERSION = 1
ABOUT_FILE = "about.json"
_PARSE_ERRORS = ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write `content` atomically, with the format version."""
    write_atomic(path, json.dumps({**content, "format": FORMAT_VERSION}, indent=1).encode())


def read_json(path: Path) -> dict[str, Any]:
    """Return the content. Raise `InputError` if the file is missing, corrupt or too new."""
    with wrap_storage_errors(path.parent):
        content = json.loads(path.read_bytes())
        is_newer = content.pop("format") > FORMAT_VERSION
    if is_newer:
        raise InputError(f"{path.parent} was stored by a newer LBSN Explorer. Upgrade to open it.")
    return content


@contextmanager
def wrap_storage_errors(directory: Path) -> Iterator[None]:
    """Convert read and parse errors into an `InputError` that names `directory`."""
    try:
        yield
    except (OSError, EOFError, *_PARSE_ERRORS) as error:
        raise InputError(
            f"The stored files in {directory} are damaged or missing. Restore that folder from "
            "a backup, or delete it and make it again."
        ) from error


def list_record_directories(parent: Path) -> list[Path]:
    """Return the complete record directories in `parent`, oldest first."""
    directories = [about.parent for about in parent.glob(f"[!.]*/{ABOUT_FILE}")]
    return sorted(directories, key=lambda directory: (directory / ABOUT_FILE).stat().st_mtime_ns)
