"""Reading of the user and venue vectors of an external model."""

import io
from compression import bz2, lzma
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.io.decoding import decode_blocks
from lbsn_core.io.limits import LIMITS, Limits
from lbsn_core.io.sources import unpack_source, wrap_read_errors
from lbsn_core.io.values import encode_labels
from lbsn_core.io.word2vec import format_vector_key, parse_word2vec
from lbsn_core.utils.errors import InputError

MAX_DIMENSIONS = 4096
_KINDS = ("user", "venue")
# `write_word2vec` also writes gzip, which `unpack_source` decompresses.
_DECOMPRESSORS: dict[str, Any] = {".bz2": bz2.open, ".xz": lzma.open}


def read_vectors(source: Any, train: Dataset, limits: Limits = LIMITS) -> pd.DataFrame:
    """Return a sorted row for each node: a `user` or a `venue` id, then float32 components.

    Args:
        source: A word2vec text file, or a DataFrame with the same keys as its index; or an array
            with a row for each user and then each venue.
        train: The dataset whose indices an array follows.

    Raises:
        InputError: `source` is unreadable or over `limits`, a key is malformed or repeated, a
            component is not finite, or there is no user or no venue.
    """
    vectors = _load_vectors(source, train, limits)
    if not 2 <= vectors.shape[1] <= MAX_DIMENSIONS:
        raise InputError(f"A vector must have 2 to {MAX_DIMENSIONS:,} numbers.")
    if not all(map(pd.api.types.is_numeric_dtype, vectors.dtypes)):
        raise InputError("Vectors must hold only numbers, with their keys as the index.")
    keys = pd.Series(vectors.index.astype("str"))
    values = vectors.to_numpy(np.float64, na_value=np.nan)
    # A larger component would overflow float32 in the norm.
    is_bounded = np.abs(values) < np.sqrt(np.finfo(np.float32).max / MAX_DIMENSIONS)
    ids = {
        kind: encode_labels(keys.str.extract(f"^{kind}:(.*)")[0].fillna("").map(unquote))
        for kind in _KINDS
    }
    problems = {
        "is not keyed as user:ID or venue:ID": ids["user"].isna() & ids["venue"].isna(),
        "is listed twice": pd.DataFrame(ids).duplicated(),
        "has a number that is missing or too large": ~is_bounded.all(axis=1),
    }
    for problem, is_affected in problems.items():
        if is_affected.any():
            raise InputError(f"The vector {keys[is_affected].iloc[0][:80]!r} {problem}.")
    for kind in _KINDS:
        if not values[ids[kind].notna()].any():
            raise InputError(f"No {kind} has a vector. Scoring needs both users and venues.")
    table = pd.concat([pd.DataFrame(ids), pd.DataFrame(values.astype(np.float32))], axis=1)
    return table.rename(columns=str).sort_values(list(_KINDS), ignore_index=True)


def _load_vectors(source: Any, train: Dataset, limits: Limits) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, np.ndarray):
        if source.ndim != 2 or len(source) != train.n_users + train.n_venues:
            raise InputError(
                f"An array of vectors must have a row for each of {train.n_users:,} users and then "
                f"{train.n_venues:,} venues. This one has the shape {source.shape}."
            )
        keys = [format_vector_key("user", user) for user in train.users.index]
        keys += [format_vector_key("venue", venue) for venue in train.venues.index]
        return pd.DataFrame(source, keys)
    parts = unpack_source(source, limits)
    if len(parts) != 1 or parts[0].sheet is not None:
        raise InputError("Give the vectors as one word2vec text file, as lbsn embed writes.")
    name, content = parts[0].name, parts[0].load(limits)
    if decompressor := _DECOMPRESSORS.get(Path(name).suffix):
        with wrap_read_errors(name), decompressor(io.BytesIO(content)) as stream:
            try:
                content = stream.read(limits.max_bytes + 1)
            except lzma.LZMAError as error:
                raise ValueError(error) from error
        limits.validate_size(name, size=len(content))
    try:
        text = b"".join(decode_blocks([content], None, [])).decode()
    except InputError:
        raise InputError("It is not text. Save word2vec text, not the binary format.") from None
    return parse_word2vec(text)
