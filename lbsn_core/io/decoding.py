"""Decoding of a file's bytes into blocks of UTF-8 lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import chardet
import numpy as np

from lbsn_core.io.limits import MAX_CELL_BYTES
from lbsn_core.utils.errors import InputError

# The encodings that spreadsheets write. chardet often misdetects rarer ones on short names.
_ENCODINGS = [
    *["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
    *["cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"],
]


def decode_blocks(
    blocks: Iterable[bytes], encoding: str | None, notes: list[str]
) -> Iterator[bytes]:
    """Yield each of `blocks` as UTF-8.

    If `encoding` is None, it is detected from the first block that is not ASCII, and a legacy one
    is named in `notes`. Raises `InputError` if that block is not text.
    """
    decoder = None
    for block in blocks:
        if not decoder and (encoding or not block.isascii() or b"\0" in block[:16]):
            detected = chardet.detect(_sample_non_ascii(block), include_encodings=_ENCODINGS)
            if not (codec := encoding or detected["encoding"]):
                raise InputError("It is not a table. Use CSV, TSV, xlsx, Parquet or JSON.")
            if not (encoding or codec.lower().startswith("utf")):
                notes.append(
                    f"The text was read as {codec}. If names look wrong, choose another encoding."
                )
            decoder = codecs.getincrementaldecoder(codec)(errors="replace")
        text = decoder.decode(block).encode().removeprefix(codecs.BOM_UTF8) if decoder else block
        yield text.replace(b"\0", b"")


def _sample_non_ascii(block: bytes) -> bytes:
    """Return distinct non-ASCII cells, which ids and numbers would otherwise outweigh."""
    if b"\0" in block[:16]:
        return block[:4096]
    start = int(np.argmax(np.frombuffer(block, np.uint8) > 127))
    cells = dict.fromkeys(re.split(rb'[\0\t\r\n,;"]', block[max(start - 100, 0) : start + 500_000]))
    return b"\n".join(cell for cell in cells if not cell.isascii())[:20_000]


def align_blocks(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield the first line number and the text of blocks that end between rows, with LF ends.

    Raises `InputError` if a line spans a whole block and exceeds `MAX_CELL_BYTES`.
    """
    line_number, remainder = 1, b""
    for block, following in pairwise(chain(filter(None, blocks), [b""])):
        end = _find_row_end(block, remainder.count(b'"')) if following else len(block)
        if not end:
            if len(remainder := remainder + block) > MAX_CELL_BYTES:
                raise make_overlong_cell_error(line_number)
            continue
        rows, remainder = remainder + memoryview(block)[:end], block[end:]
        if b"\r" in rows:
            rows = rows.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if rows:
            yield line_number, rows
        line_number += int(np.count_nonzero(np.frombuffer(rows, np.uint8) == ord("\n")))


def _find_row_end(text: bytes, quote_count: int) -> int:
    """Return the offset after the last line end outside quotes, or 0 if there is none.

    `quote_count` is the number of quotes between the start of the current row and `text`.
    """
    end = last_end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
    quote_count += text.count(b'"', 0, end) if b'"' in text else 0
    while end and quote_count % 2 and last_end - end <= MAX_CELL_BYTES:
        start = text.rfind(b"\n", 0, end - 1) + 1
        quote_count, end = quote_count - text.count(b'"', start, end), start
    return end if last_end - end <= MAX_CELL_BYTES else last_end


def make_overlong_cell_error(line_number: int) -> InputError:
    return InputError(
        f"A cell on line {line_number} is too long: the limit is {MAX_CELL_BYTES:,} bytes. Shorten "
        "it, or remove its column."
    )
