"""Loading of a `Table` from each supported file format, whole or in chunks."""

import io
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import batched, chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineWorkbook

from lbsn_core.io import json_records
from lbsn_core.io.decoding import align_blocks, decode_blocks
from lbsn_core.io.delimited import read_delimited, split_rows
from lbsn_core.io.headers import HEAD_ROWS, find_header
from lbsn_core.io.limits import UNLIMITED
from lbsn_core.io.sources import Part, make_truncation_error, wrap_read_errors
from lbsn_core.io.table import (
    EmptyTableError,
    Table,
    TableOptions,
    concat_tables,
    describe_title_rows,
    make_column_names,
)
from lbsn_core.io.values import convert_to_text, format_cell
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.errors import InputError

BLOCK_BYTES = 1 << 22
_BATCH_ROWS = 20_000
_PARQUET_MAGIC = b"PAR1"


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Prefix the message of any `InputError` with the file `name`."""
    try:
        yield
    except InputError as error:
        if not error.message.startswith((f"{name} ", f"{name}: ")):
            error.message = f"{name}: {error.message}"
        raise


def open_table(part: Part, options: TableOptions) -> Table:
    """Load `part`, detecting its format from its content, and drop blank rows and columns.

    Raises `InputError` if it is unreadable or too large, and `EmptyTableError` if it is empty.
    """
    with closing(iterate_chunks(part, options)) as chunks:
        table = concat_tables(list(islice(chunks, 1 if options.head_only else None)))
    table.cells = table.cells.head(HEAD_ROWS) if options.head_only else table.cells
    return drop_padding_columns(table)


def iterate_chunks(part: Part, options: TableOptions) -> Generator[Table]:
    """Yield at least one table with consecutive non-blank rows of `part`. See `open_table`."""
    row_count = 0
    with prefix_errors(part.name), wrap_read_errors(part.name):
        for chunk in _read_part(part, options):
            # Blank rows are formatting, and are not reported.
            blank = np.ones(len(chunk.cells), bool)
            for _, column in chunk.cells.items():
                blank[blank] = _is_blank(column if blank.all() else column[blank])
                if not blank.any():
                    break
            row_count += len(blank) + len(chunk.malformed_rows)
            if not (options.is_streamed or options.head_only):
                options.limits.validate_size("It", rows=row_count)
            chunk.cells = chunk.cells[~blank] if blank.any() else chunk.cells
            chunk.notes += part.notes
            yield chunk


def drop_padding_columns(table: Table) -> Table:
    """Remove the trailing columns of `table` that are blank and unnamed, and return it."""
    while len(table.cells.columns) > 2 and _is_padding(table.cells.iloc[:, -1], table.has_header):
        table.cells = table.cells.iloc[:, :-1]
    return table


def _is_blank(column: pd.Series) -> Mask:
    if column.dtype != "str" and column.dtype != object:
        return column.isna().to_numpy()
    text = pa.array(column if column.dtype == "str" else convert_to_text(column))
    is_blank = pc.or_(pc.equal(pc.binary_length(text), 0), pc.utf8_is_space(text))
    return np.asarray(is_blank.fill_null(True))


def _is_padding(column: pd.Series, has_header: bool) -> bool:
    unnamed = not has_header or re.fullmatch(r"column \d+", column.name)
    return bool(unnamed) and all(_is_blank(rows).all() for rows in (column.head(), column))


def _read_part(part: Part, options: TableOptions) -> Iterator[Table]:
    if isinstance(part.content, pd.DataFrame):
        yield _convert_frame(part.content, 1, options)
        return
    if part.sheet is not None:
        yield _read_sheet(part.load(options.limits), part.sheet, options)
        return
    limits = UNLIMITED if options.is_streamed else options.limits
    with closing(part.read_blocks(BLOCK_BYTES, limits)) as blocks:
        head = next(blocks, b"")
        if head.startswith(_PARQUET_MAGIC):
            yield from _read_parquet(part, options)
        else:
            yield from _read_text(chain([head], blocks), options)


def _read_text(raw_blocks: Iterable[bytes], options: TableOptions) -> Iterator[Table]:
    notes: list[str] = []
    blocks = decode_blocks(raw_blocks, options.encoding, notes)
    head = next(blocks)
    if not re.search(rb"\S", head):
        raise EmptyTableError("The file is empty.")
    blocks = chain([head], blocks)
    aligned = islice(align_blocks(blocks), 1 if options.head_only else None)
    tables: Iterable[Table]
    if not json_records.is_json(head):
        if options.keep_all_rows:
            tables = [_convert_rows(split_rows(b"".join(blocks), options), 1, options)]
        else:
            tables = read_delimited(aligned, options)
    elif json_records.is_json_document(head):
        text = io.BytesIO()
        for block in blocks:
            options.limits.validate_size("It", size=text.tell() + text.write(block))
        tables = [json_records.parse_json_document(text.getvalue(), options)]
    else:
        tables = (json_records.parse_json_lines(block, options) for block in aligned)
    for table in tables:
        table.notes += notes
        yield table


def _convert_frame(frame: pd.DataFrame, first_line: int, options: TableOptions) -> Table:
    options.limits.validate_size("It", columns=len(frame.columns))
    has_header = not pd.api.types.is_integer_dtype(frame.columns)
    keys = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(keys) if keys else frame
    names = make_column_names(frame.columns if has_header else [], len(frame.columns))
    frame = frame.set_axis(names, axis=1).set_axis(range(first_line, first_line + len(frame)))
    for name in names:
        if frame[name].dtype == object and any(isinstance(v, dict) for v in frame[name].head(99)):
            records = [json_records.flatten_record({name: value}) for value in frame.pop(name)]
            frame = frame.assign(**pd.DataFrame(records, frame.index, dtype="str").fillna(""))
    return Table(frame, has_header)


def _read_parquet(part: Part, options: TableOptions) -> Iterator[Table]:
    limits = UNLIMITED if options.is_streamed else options.limits
    with part.open() if options.is_streamed else nullcontext(io.BytesIO(part.load(limits))) as file:
        file.seek(-len(_PARQUET_MAGIC), io.SEEK_END)
        if file.read() != _PARQUET_MAGIC:
            raise make_truncation_error(part.name)
        parquet = pyarrow.parquet.ParquetFile(file)
        row_count = 0 if options.head_only else parquet.metadata.num_rows
        limits.validate_size("It", rows=row_count, columns=parquet.metadata.num_columns)

        def read_batches() -> Iterator[pa.RecordBatch]:
            size = 0
            yield pa.RecordBatch.from_pylist([], parquet.schema_arrow)
            for batch in parquet.iter_batches(_BATCH_ROWS):
                limits.validate_size("It", size=(size := size + batch.nbytes))
                yield batch

        # With a missing value, large integers would otherwise be rounded to float64.
        dtypes = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        is_chunked, first_line = options.is_streamed or options.head_only, 1
        groups = batched(read_batches(), 2, strict=False) if is_chunked else [[*read_batches()]]
        for batches in groups:
            frame = pa.Table.from_batches(batches).to_pandas(types_mapper=dtypes.get)
            yield _convert_frame(frame, first_line, options)
            first_line += len(frame)


def _read_sheet(content: bytes, name: str, options: TableOptions) -> Table:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        raise EmptyTableError("The sheet is empty.")
    row_count = 0 if options.is_streamed or options.head_only else sheet.height - 1
    options.limits.validate_size("It", rows=row_count, columns=sheet.width)
    values = sheet.to_python(nrows=HEAD_ROWS if options.head_only else None)
    rows = [list(map(format_cell, row)) for row in values]
    return _convert_rows(rows, sheet.start[0] + 1, options)


def _convert_rows(rows: list[list[str]], first_line: int, options: TableOptions) -> Table:
    first, has_header = 0, False
    if not options.keep_all_rows:
        first, has_header = find_header(rows[:HEAD_ROWS], options.header, options.known_names)
    width = max(map(len, rows))
    options.limits.validate_size("It", size=width * len(rows))
    names = make_column_names(rows[first] if has_header else [], width)
    lines = range(first_line, first_line + len(rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    cells = pd.DataFrame(padded, lines, names, dtype="str").iloc[first + has_header :]
    return Table(cells, has_header, notes=describe_title_rows(rows[:first]))
