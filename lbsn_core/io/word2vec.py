"""Vectors as word2vec text, which gensim and most embedding tools read."""

import re
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.files import open_atomic

# Whitespace would end the key, and a percent sign before two hex digits would read as an escape.
_NEEDS_ESCAPE = re.compile(r"\s|%(?=[0-9A-Fa-f]{2})")
_CHUNK_ROWS = 10_000
_COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def format_vector_key(kind: str, identifier: str) -> str:
    """Return "`kind`:`identifier`" with whitespace escaped, as `urllib.parse.unquote` decodes."""
    return f"{kind}:{_NEEDS_ESCAPE.sub(lambda match: quote(match[0]), identifier)}"


def write_word2vec(dataset: Dataset, vectors: Floats, path: Path) -> None:
    """Write `path` atomically, compressed if its suffix is one that gensim decompresses."""
    open_stream = _COMPRESSORS.get(path.suffix, lambda file, _mode: nullcontext(file))
    with open_atomic(path) as file, open_stream(file, "wb") as stream:
        stream.writelines(_generate_word2vec_chunks(dataset, vectors))


def format_word2vec(dataset: Dataset, vectors: Floats) -> str:
    """Return word2vec text for `vectors`, which has a row per user and then per venue."""
    return b"".join(_generate_word2vec_chunks(dataset, vectors)).decode()


def parse_word2vec(text: str) -> pd.DataFrame:
    """Return the vectors, indexed by key. The header line of two counts is optional.

    Raises `InputError` if there is no vector, a line has a non-number or another length, or the
    header gives another number of vectors.
    """
    lines = [
        (number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()
    ]
    header = re.fullmatch(r"\s*([0-9]{1,12})\s+([0-9]{1,12})\s*", lines[0][1]) if lines else None
    if not (lines := lines[1:] if header else lines):
        raise InputError("There are no vectors.")
    if header and int(header[1]) != len(lines):
        raise InputError(f"The header gives {int(header[1]):,} vectors, but {len(lines):,} follow.")
    dimensions = int(header[2]) if header else len(lines[0][1].split()) - 1
    keys, vectors = [], []
    for number, line in lines:
        key, *components = line.split()
        try:
            if not components or len(components) != dimensions:
                raise ValueError
            vectors.append(np.array(components, np.float64))
        except ValueError:
            raise InputError(
                f"Line {number} is not a key and {dimensions or 'some'} numbers, with spaces "
                f"between them: {line[:60]!r}. The format is word2vec text, as lbsn embed writes."
            ) from None
        keys.append(key)
    return pd.DataFrame(np.array(vectors), keys)


def _generate_word2vec_chunks(dataset: Dataset, vectors: Floats) -> Iterator[bytes]:
    """Yield the header, then users and venues. Nodes with a zero vector are omitted."""
    keys = [format_vector_key("user", user) for user in dataset.users.index]
    keys += [format_vector_key("venue", venue) for venue in dataset.venues.index]
    nodes = np.flatnonzero(vectors.any(axis=1))
    yield f"{len(nodes)} {vectors.shape[1]}\n".encode()
    for chunk in np.array_split(nodes, len(nodes) // _CHUNK_ROWS + 1):
        # Arrow prints the shortest decimal that reads back as the same float32.
        columns = [pc.cast(column, pa.string()) for column in vectors[chunk].T]
        rows = pc.binary_join_element_wise([keys[node] for node in chunk], *columns, " ")
        yield "".join(f"{row}\n" for row in rows.to_pylist()).encode()
