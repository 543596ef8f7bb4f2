"""Output of a table that arrives in chunks, as CSV or Parquet, with one chunk in memory."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lbsn_core.io.csv_export import format_csv
from lbsn_core.utils.files import open_atomic

PARQUET_SUFFIXES = (".parquet", ".pq")


def write_chunks(chunks: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write one or more `chunks` with equal columns: Parquet if `path` ends so, or else CSV.

    `path` is replaced only once every chunk is written. None or "-" is standard output.
    """
    if path is None or str(path) == "-":
        _write_csv(chunks, sys.stdout.buffer)
        return
    write = _write_parquet if path.suffix.lower() in PARQUET_SUFFIXES else _write_csv
    with open_atomic(path) as file:
        write(chunks, file)


def _write_csv(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for index, chunk in enumerate(chunks):
        repeated_header = format_csv(chunk[:0]) if index else ""
        file.write(format_csv(chunk).removeprefix(repeated_header).encode())
    file.flush()


def _write_parquet(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))
