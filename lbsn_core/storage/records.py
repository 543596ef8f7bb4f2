"""Records on disk: a directory of JSON, Parquet and npz files, published atomically."""

import shutil
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import (
    TEMPORARY_NAME_GLOB,
    is_file_in_use,
    make_temporary_path,
    open_atomic,
    rename_with_retry,
    write_atomic,
)
from lbsn_core.utils.json_files import ABOUT_FILE, read_json, wrap_storage_errors, write_json
from lbsn_core.utils.record import Record

_STALE_AFTER_SECONDS = 3600  # Longer than any write.


def write_record(directory: Path, record: Record) -> None:
    """Store `record` unless `directory` exists: its name is a key derived from the content."""
    temporary = make_temporary_path(directory)
    temporary.mkdir(parents=True)
    try:
        for name, table in record.tables.items():
            with open_atomic(temporary / f"{name}.parquet") as file:
                table.to_parquet(file)
        with open_atomic(temporary / "arrays.npz") as file:
            np.savez(file, allow_pickle=False, **record.arrays)
        write_json(temporary / ABOUT_FILE, {**record.about, "tables": list(record.tables)})
        if not directory.is_dir():
            _publish_record(temporary, directory)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _publish_record(temporary: Path, directory: Path) -> None:
    try:
        rename_with_retry(temporary, directory)
    except OSError as error:
        if directory.is_dir():  # Another process stored the same record first.
            return
        if not is_file_in_use(error):
            raise
        # An open file can still be copied. `ABOUT_FILE` marks completion, so it is written last.
        shutil.copytree(temporary, directory, ignore=shutil.ignore_patterns(ABOUT_FILE))
        write_atomic(directory / ABOUT_FILE, (temporary / ABOUT_FILE).read_bytes())


def read_record(directory: Path) -> Record:
    """Return the stored record. Raise `InputError` if it is missing, corrupt or too new."""
    about = read_json(directory / ABOUT_FILE)
    with wrap_storage_errors(directory), np.load(directory / "arrays.npz") as arrays:
        tables = {name: pd.read_parquet(directory / f"{name}.parquet") for name in about["tables"]}
        return Record(about, tables, dict(arrays))


def repair_record(directory: Path, record: Record) -> None:
    """Replace the files of the record in `directory`, keeping its subdirectories."""
    temporary = make_temporary_path(directory / ABOUT_FILE)
    write_record(temporary, record)
    for file in sorted(temporary.iterdir(), key=lambda path: path.name == ABOUT_FILE):
        rename_with_retry(file, directory / file.name)
    temporary.rmdir()


def is_corrupt(read: Callable[[], object]) -> bool:
    """Return whether `read` fails, except on a newer format, which must never be overwritten."""
    try:
        read()
    except InputError as error:
        return error.__cause__ is not None
    return False


def is_intact(directory: Path) -> bool:
    """Return whether `directory` holds a record that is not corrupt."""
    stats = {path.name: path.stat() for path in directory.glob("[!.]*.*")}
    signature = frozenset((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items())
    return _is_readable(directory, signature)


@lru_cache(maxsize=256)
def _is_readable(directory: Path, file_stats: Hashable) -> bool:
    """Return whether the whole record can be read. `file_stats` invalidates the cache."""
    return not is_corrupt(lambda: read_record(directory))


def get_directory_size(directory: Path) -> int:
    """Return the recursive size in bytes, without entries whose names start with a dot."""
    size = 0
    for path in directory.rglob("[!.]*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def remove_stale_temporaries(root: Path) -> None:
    """Delete the temporary files and directories that killed processes left under `root`."""
    for temporary in root.rglob(TEMPORARY_NAME_GLOB):
        with suppress(OSError):
            if time.time() - temporary.stat().st_mtime > _STALE_AFTER_SECONDS:
                shutil.rmtree(temporary) if temporary.is_dir() else temporary.unlink()
