"""Conversion of cells to text, labels and numbers."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.utils.arrays import Floats, Indices, Mask
from lbsn_core.utils.errors import InputError

DecimalMark = Literal["point", "comma"]
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
# As pandas, R and NumPy write floats. A spreadsheet's 1.2E+11 has lost digits, and is not one.
_FLOAT_ID = r"-?(0|[1-9]\d*)[.,]\d+|\d(\.\d+)?e\+\d\d|\d\.\d+e\d\d?"
# A float64 represents integers exactly only below this.
_MAX_EXACT_INTEGER = 2**53
_MAX_EXACT_FLOAT32 = 2**24
_CURRENCY = (
    r"^[A-Z]{3}|[A-Z]{3}$|[A-Z]{0,2}\$|\b[Kk]r\.?|zł|Kč|^R[Msp]?\.?|[¢-¥฿₠-₿円元\s'’]|[.,]-+$"
)


def format_cell(value: Any) -> str:
    """Return a cell of any type as text: "" if missing, and "7" for the float 7.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        text = ", ".join(map(format_cell, value))
        # Brackets mark a position as GeoJSON's, whose longitude is first.
        return f"[{text}]" if "." in text and re.fullmatch(r"[-\d., ]+", text) else text
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    if isinstance(value, bytes):
        is_wkb_point = value.startswith(b"\x01\x01\0\0")
        return value.hex() if is_wkb_point else value.decode(errors="replace")
    if pd.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value)) if abs(value) < _MAX_EXACT_INTEGER else f"{value:.15E}"
    return str(value)


def convert_to_text(column: pd.Series) -> pd.Series:
    """Return `format_cell` of each value, without surrounding whitespace."""
    if not (isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column)):
        column = column.astype(object).map(format_cell)
    return column.astype("str").fillna("").str.strip()


def map_distinct(column: pd.Series, convert: Callable[[pd.Series], Any]) -> Any:
    """Return `convert(column)`, computed once per distinct value. Objects become text first."""
    column = convert_to_text(column) if column.dtype == object else column
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return convert(pd.Series(distinct)).take(codes).set_axis(column.index)


def encode_labels(column: pd.Series) -> pd.Series:
    """Return names or other text as a categorical with sorted categories, NaN where blank."""
    return _encode_column(column, normalise_labels)


def encode_id_labels(column: pd.Series) -> pd.Series:
    """Return `encode_labels(column)`, with whole floats such as "12.0" written as integers."""
    return _encode_column(column, normalise_ids)


def normalise_labels(column: pd.Series) -> pd.Series:
    """Return NFC text without the escapes that spreadsheets need."""
    text = convert_to_text(column)
    non_ascii = ~is_ascii(text)
    if non_ascii.any():
        text[non_ascii] = text[non_ascii].str.normalize("NFC").str.replace("\xa0", " ")
    # Exports write ="007" to keep its zeros, and an apostrophe before what would run as a formula.
    if text.str.startswith(("'", "=")).any():
        text = text.str.replace(r'^="(\d+)"$', r"\1", regex=True)
        text = text.str.replace(r"^'(\s*[=+\-@])", r"\1", regex=True)
    return text


def normalise_ids(column: pd.Series) -> pd.Series:
    """Return `normalise_labels(column)`, with whole floats written as integers.

    Where other ids have fractions, as in "1.0" and "1.1", a float is converted only if its integer
    is in `column` too. "007" is not a float, so it stays distinct from "7".
    """
    text = normalise_labels(column)
    if str(column.dtype).lower() == "float32":  # Larger ids are rounded, which validation rejects.
        is_rounded = column.abs() >= _MAX_EXACT_FLOAT32
        text[is_rounded] = column[is_rounded].map("{:.7E}".format).astype("str")
    is_float = text.str.fullmatch(_FLOAT_ID).to_numpy()
    if not is_float.any():
        return text
    floats = text[is_float]
    numbers = parse_numbers(floats.str.replace(",", "."))
    is_whole = (numbers % 1 == 0) & (numbers.abs() < _MAX_EXACT_INTEGER)
    # With more than two decimals, fewer than the exponent asks for mean that digits were lost.
    parts = extract_groups(floats, r"\.(?P<decimals>\d{3,})e\+?(?P<exponent>\d+)")
    is_whole &= ~(parts["decimals"].str.len() < parse_numbers(parts["exponent"]))
    integers = numbers.where(is_whole, 0).astype("int64").astype("str")
    if (numbers % 1 > 0).any():
        is_whole &= integers.isin(text)
    # Among integers, 1.000 and 1,000 may be a thousand.
    is_grouped = floats.str.fullmatch(r"-?[1-9]\d{0,2}[.,]000")
    if text.str.isdigit().any():
        is_whole &= ~is_grouped
    text[is_float] = floats.mask(is_whole, integers).array
    return text


def _encode_column(column: pd.Series, normalise: Callable[[pd.Series], pd.Series]) -> pd.Series:
    ranks, categories, codes = _encode_small_integers(column) or _encode_text(column, normalise)
    dtype = pd.CategoricalDtype(categories)
    labels = pd.Categorical.from_codes(ranks.astype(np.int32)[codes], dtype=dtype, validate=False)
    return pd.Series(labels, column.index, copy=False)


def _encode_text(
    column: pd.Series, normalise: Callable[[pd.Series], pd.Series]
) -> tuple[Indices, pd.Index, Indices]:
    """Return `ranks`, sorted `categories` and `codes`, where `ranks[codes]` indexes the second."""
    codes, distinct = pd.factorize(convert_to_text(column) if column.dtype == object else column)
    text = normalise(pd.Series(distinct))
    ranks, categories = pd.factorize(text.mask(text == ""), sort=True)
    return np.append(ranks, -1), categories, codes


def _encode_small_integers(column: pd.Series) -> tuple[Indices, pd.Index, Indices] | None:
    """Return what `_encode_text` does, without hashing, or None unless ids are small integers."""
    if column.dtype != "str" or column.empty:
        return None
    text = pa.array(column)
    if text.null_count or not pc.all(pc.ascii_is_decimal(text)).as_py():
        return None
    lengths = pc.binary_length(text).to_numpy()
    if lengths.max() > 9:
        return None
    codes = pc.cast(text, pa.int32()).to_numpy()
    padded = codes < np.r_[0, 0, 10 ** np.arange(1, 9)].astype(np.int32)[lengths]  # 007 is not 7.
    if codes.max() > 4 * len(codes) or padded.any():
        return None
    ranks = np.zeros(codes.max() + 1, np.int32)
    ranks[codes] = 1
    present = np.flatnonzero(ranks)
    names = pc.cast(pa.array(present), pa.large_string())
    digits = pc.binary_length(names).to_numpy()
    order = np.argsort(present * 10 ** (9 - digits), kind="stable")  # Lexicographic.
    ranks[present[order]] = np.arange(len(present))
    return ranks, pd.Index(names.take(order), dtype="str"), codes


def is_ascii(text: pd.Series) -> Mask:
    return pc.string_is_ascii(pa.array(text)).to_numpy(zero_copy_only=False)


def extract_groups(text: pd.Series, pattern: str) -> pd.DataFrame:
    """Return a column per named group of `pattern`, "" where unmatched, using Arrow's RE2."""
    matches = pc.extract_regex(pa.array(text), pattern)
    groups = {group.name: pc.struct_field(matches, group.name) for group in matches.type}
    return pa.table(groups).to_pandas().fillna("").set_axis(text.index)


def parse_numbers(text: pd.Series) -> pd.Series:
    """Parse decimal and scientific literals as float64. Anything else, or infinity, is NaN."""
    try:
        numbers = pc.cast(pa.array(text), pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.cast(pa.array(text.where(text.str.fullmatch(_NUMBER))), pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    return pd.Series(np.where(np.isfinite(values), values, np.nan), text.index)


def normalise_signs(column: pd.Series) -> pd.Series:
    """Return NFKC text in which "−5", "(5)" and "5-" are all "-5"."""
    text = convert_to_text(column).str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return text.str.replace(r"^(.*\d)-$", r"-\1", regex=True)


def parse_degrees(column: pd.Series) -> Floats:
    """Parse latitudes or longitudes, NaN where unreadable. A comma is a decimal mark."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype("float64").to_numpy(copy=True)
    text = column if column.dtype == "str" else convert_to_text(column)
    values = parse_numbers(text).to_numpy(copy=True)
    if (unparsed := np.isnan(values)).any():
        values[unparsed] = map_distinct(text[unparsed], _parse_formatted_degrees)
    return values


def _parse_formatted_degrees(column: pd.Series) -> pd.Series:
    text = normalise_signs(column).str.replace(",", ".").str.replace("[° ]", "", regex=True)
    return parse_numbers(text.str.replace(r"^([\d.]+)[SW]$", r"-\1", regex=True).str.rstrip("NE"))


def parse_amounts(column: pd.Series, decimal: DecimalMark | None, role: str = "cost") -> pd.Series:
    """Parse numbers such as "$1,200.50" or "1.200,50 €", NaN where unreadable.

    If `decimal` is None it is inferred, and `InputError`, naming `role`, is raised if the values do
    not determine it.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.astype("float64").replace([np.inf, -np.inf], np.nan)
    column = convert_to_text(column)
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    distinct = column.iloc[np.unique(codes, return_index=True)[1]]
    return _parse_distinct_amounts(distinct, decimal, role).take(codes).set_axis(column.index)


def _parse_distinct_amounts(column: pd.Series, decimal: DecimalMark | None, role: str) -> pd.Series:
    text = normalise_signs(column.str.normalize("NFKC").str.replace(_CURRENCY, "", regex=True))
    candidates = {
        mark: parse_numbers(
            text.where(text.str.fullmatch(pattern), "").str.replace(group, "").str.replace(",", ".")
        )
        for mark, group, pattern in [
            ("point", ",", rf"{_NUMBER}|-?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?"),
            ("comma", ".", r"-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?"),
        ]
    }
    if decimal:
        return candidates[decimal]
    point, comma = candidates.values()
    ambiguous = point.notna() & comma.notna() & (point != comma)
    point_only, comma_only = (point.notna() & comma.isna()), (comma.notna() & point.isna())
    if ambiguous.any() and point_only.any() == comma_only.any():
        line = ambiguous.idxmax()
        raise InputError(
            f"The {role} {column[line]!r} on line {line} could be {point[line]:g} or "
            f"{comma[line]:g}. Choose the decimal mark.",
            parameter="decimal",
            values=list(candidates),
        )
    return comma.fillna(point) if comma_only.any() else point.fillna(comma)
