"""Atomic file writes: a reader sees the previous content or the new content, never a part."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lbsn_core.utils.errors import InputError

TEMPORARY_NAME_GLOB = "." + "[0-9a-f]" * 32
RENAME_TIMEOUT_SECONDS = 10.0
_STDOUT_DESCRIPTOR = 1
# ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION.
_WINDOWS_FILE_IN_USE = (5, 32, 33)


@contextmanager
def open_atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` when the block exits without an exception.

    An existing file keeps its permissions, and a symbolic link keeps its target. A device, a
    pipe or redirected standard output is written directly. An `OSError` names `path`.
    """
    if stream := _open_stream(path):
        with stream:
            yield stream
        return
    target = path.resolve()
    temporary = make_temporary_path(target)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        rename_with_retry(temporary, target)
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _open_stream(path: Path) -> IO[bytes] | None:
    """Open `path` if it must not be replaced. Return None for a missing or an ordinary file."""
    if not path.is_file():
        return path.open("wb") if path.exists() else None
    # After `>> log`, /dev/stdout is a regular file. Replacing it would discard all other output.
    with suppress(OSError):
        if os.path.samestat(path.stat(), os.fstat(_STDOUT_DESCRIPTOR)):
            return os.fdopen(os.dup(_STDOUT_DESCRIPTOR), "wb")
    return None


def check_output_directory(path: Path) -> None:
    """Raise `InputError` unless the parent directory of `path` exists."""
    if not path.parent.is_dir():
        raise InputError(f"There is no directory {path.parent} to write {path.name} in.")


def write_atomic(path: Path, content: bytes) -> None:
    with open_atomic(path) as file:
        file.write(content)


def write_text(path: Path | str | None, text: str) -> None:
    """Write UTF-8 atomically, or to standard output if `path` is None or "-"."""
    if path and str(path) != "-":
        write_atomic(Path(path), text.encode())
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


def make_temporary_path(path: Path) -> Path:
    """Return an unused hidden sibling of `path` that matches `TEMPORARY_NAME_GLOB`."""
    return path.with_name(f".{uuid.uuid4().hex}")


def rename_with_retry(source: Path, target: Path) -> Path:
    """Rename a file or directory, retrying while Windows reports that either is in use."""
    deadline = time.monotonic() + RENAME_TIMEOUT_SECONDS
    while True:
        try:
            return source.replace(target)
        except OSError as error:
            if not is_file_in_use(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def is_file_in_use(error: OSError) -> bool:
    """Return whether `error` is Windows reporting that another process has the file open."""
    return getattr(error, "winerror", None) in _WINDOWS_FILE_IN_USE


def delete_directory(directory: Path) -> None:
    """Delete `directory` if it exists, renaming it first so that no reader sees a part."""
    if directory.exists():
        shutil.rmtree(rename_with_retry(directory, make_temporary_path(directory)))
