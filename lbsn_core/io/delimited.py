"""Parsing of delimited text: clevercsv sniffs the separator, and Arrow parses each block."""

import csv
import io
import re
import statistics
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from clevercsv.detect_pattern import pattern_score
from clevercsv.dialect import SimpleDialect

from lbsn_core.io.adjacency import find_adjacency_start, parse_adjacency_lists
from lbsn_core.io.decoding import make_overlong_cell_error
from lbsn_core.io.headers import HEAD_ROWS, find_header, is_known_name
from lbsn_core.io.limits import MAX_CELL_BYTES
from lbsn_core.io.table import Table, TableOptions, describe_title_rows, make_column_names
from lbsn_core.utils.errors import InputError

_SEPARATORS = "\t,;|"  # The first wins a tie.
_THREAD_COUNT = 4

csv.field_size_limit(2**31 - 1)  # `MAX_CELL_BYTES` applies instead, with a line number.


def read_delimited(blocks: Iterator[tuple[int, bytes]], options: TableOptions) -> Iterator[Table]:
    """Yield a table for each of the `blocks` of `align_blocks`, whose first has the header."""
    _, text = next(blocks)
    lines = [line.decode() for line in islice(io.BytesIO(text), 5 * HEAD_ROWS)]
    if not options.header and (start := find_adjacency_start(lines)) is not None:
        yield from map(parse_adjacency_lists, chain([_skip_lines(text, start)], blocks))
        return
    separator = options.separator or _sniff_separator(lines)
    # Arrow needs the width in advance, and titles have another, so `csv` previews the first rows.
    quote = '"' if _has_quoted_cell(text, separator, options) else None
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    line_ends, rows = [0], []
    for row in islice(reader, HEAD_ROWS):
        rows.append(row[:-1] if separator == " " and row[-1:] == [""] else row)
        line_ends.append(reader.line_num)
    first, has_header = find_header(rows, options.header, options.known_names)
    width = _infer_width(rows[first:], has_header)
    options.limits.validate_size("It", columns=width)
    names = make_column_names(rows[first] if has_header else [], width)
    spans = ((*span, False) for span in pairwise(line_ends[: first + has_header + 1]))
    _reject_stray_quotes(text, 1, spans, separator, width)

    def parse_block(block: tuple[int, bytes]) -> Table:
        table = _parse_block(*block, names, separator, options)
        table.has_header, table.notes = has_header, describe_title_rows(rows[:first])
        return table

    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        body = chain([_skip_lines(text, line_ends[first + has_header])], blocks)
        yield from pool.map(parse_block, body, buffersize=_THREAD_COUNT)


def split_rows(text: bytes, options: TableOptions) -> list[list[str]]:
    """Return the cells of each line of a small file, whose rows may vary in width."""
    lines = text.decode().splitlines()
    separator = options.separator or _sniff_separator(lines, _SEPARATORS)
    # Each line is parsed alone, so that a stray quote cannot enclose the others.
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _sniff_separator(lines: list[str], candidates: str = _SEPARATORS + " ") -> str:
    """Return the one of `candidates` that gives `lines` the most consistent row pattern."""
    sample = "\n".join(line[:1000].strip("\n ") for line in lines[:HEAD_ROWS] if line[:2] != "# ")
    sample = re.sub(r'"[^"\n]*"', "_", sample)

    def score_separator(mark: str) -> float:
        # Spaces occur in names and times, so they separate only where nothing else does.
        weight = 1 if mark != " " else 0 if any(map(is_known_name, lines[:1])) else 0.01
        return weight * pattern_score(sample, SimpleDialect(mark, "", ""), eps=1e-6)

    return max(candidates, key=score_separator)


def _skip_lines(text: bytes, line_count: int) -> tuple[int, bytes]:
    return line_count + 1, text[sum(map(len, islice(io.BytesIO(text), line_count))) :]


def _infer_width(rows: list[list[str]], has_header: bool) -> int:
    """Return the modal row width, or the header's if they differ by non-blank cells."""
    body = [row for row in rows[has_header:] if "".join(row).strip()]
    modal_width = max(statistics.multimode(map(len, body)), default=len(rows[0]))
    if not has_header:
        return modal_width
    common = min(modal_width, len(rows[0]))
    checked_rows = [rows[0], *(row for row in body if len(row) == modal_width)]
    return (
        len(rows[0]) if any("".join(row[common:]).strip() for row in checked_rows) else modal_width
    )


def _has_quoted_cell(text: bytes, separator: str, options: TableOptions) -> bool:
    """Return whether quotes enclose any cell. If not, they are text, as in `"Joe's" Bar`."""
    mark = re.escape(separator)
    pattern = rf'(?m)(?:^|{mark}) *+"(?:[^"]++|"")*+" *(?:{mark}|$)'.encode()
    return options.quotes != "text" and b'"' in text and bool(re.search(pattern, text))


def _parse_block(
    first_line: int,
    text: bytes,
    names: list[str],
    separator: str,
    options: TableOptions,
) -> Table:
    """Parse `text` into the text columns `names`, indexed by line number from `first_line`."""
    is_quoted, mark = _has_quoted_cell(text, separator, options), re.escape(separator)
    # Arrow cannot skip the spaces that align columns, or that precede an opening quote.
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", text)
    elif is_quoted and re.search(rf'{mark} +"(?![{mark}\n"])'.encode(), text):
        text = re.sub(rf'(?<={mark}) +(?="(?!"[^{mark}\n]))'.encode(), b"", text)
    invalid_rows: list[pyarrow.csv.InvalidRow] = []

    def skip_row(row: pyarrow.csv.InvalidRow) -> str:
        invalid_rows.append(row)
        return "skip"

    cells = pyarrow.csv.read_csv(
        pa.py_buffer(text or b"\n"),
        # Arrow numbers invalid rows only when it is single-threaded.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=is_quoted and '"',
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
            invalid_row_handler=skip_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
    table = Table(cells.to_pandas().set_axis(range(first_line, first_line + len(cells))))
    if invalid_rows or is_quoted:
        is_valid = np.ones(len(cells) + len(invalid_rows), bool)
        is_valid[[row.number - 1 for row in invalid_rows]] = False
        spans = np.ones(len(is_valid), np.int64)  # The number of lines of each row.
        spans[~is_valid] += np.array([row.text.count("\n") for row in invalid_rows], np.int64)
        spans[is_valid] += sum(
            pc.count_substring(column, "\n").to_numpy() for column in cells.columns
        )
        starts = np.cumsum(spans) - spans
        multi_line_rows = np.column_stack([starts, starts + spans, is_valid])[spans > 1]
        _reject_stray_quotes(text, first_line, multi_line_rows, separator, len(names))
        table.cells.index = first_line + starts[is_valid]
        table.malformed_rows = [
            (int(line), f"{row.actual_columns} cell(s) in place of {len(names)}", row.text)
            for line, row in zip(first_line + starts[~is_valid], invalid_rows, strict=True)
            if row.text.strip(separator + ' \t"\x1a')
        ]
    for column in cells.columns:
        if column.nbytes > MAX_CELL_BYTES:
            lengths = pc.binary_length(column).to_numpy()
            if lengths.max() > MAX_CELL_BYTES:
                raise make_overlong_cell_error(table.cells.index[lengths.argmax()])
    return table


def _reject_stray_quotes(
    text: bytes, first_line: int, spans: Iterable[tuple[int, int, bool]], separator: str, width: int
) -> None:
    """Raise `InputError` if the later lines of a multi-line row resemble rows, and not a note.

    `spans` has each row's start and stop line index in `text`, and whether it has `width` cells.
    """
    lines: list[str] = []
    for start, stop, is_valid in (span for span in spans if span[1] - span[0] > 1):
        lines = lines or text.decode().split("\n")
        opening, *rows = (line.split(separator) for line in lines[start:stop] if line)
        # The cells before the one with the unclosed quote are intact.
        intact = lines[start].rpartition('"')[0].split(separator)[:-1] if is_valid else []
        is_spaced = any(cell.startswith(" ") for cell in intact or opening)
        row_count = sum(
            len(row) >= max(width, 2)
            and (is_spaced or not row[1].startswith(" "))  # Prose has a space after a comma.
            and (not intact or _has_digit(row[0]) == _has_digit(intact[0]))
            for row in rows
        )
        if row_count > (min(len(rows) / 2, 2) if is_valid else 0):
            raise InputError(
                f"Line {first_line + start} has a stray quote, which would put the next "
                f"{len(rows):,} row(s) in one cell. Remove the quote, or read quotes as text.",
                parameter="quotes",
                values=["text"],
            )


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
