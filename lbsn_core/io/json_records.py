"""Reading of JSON Lines, JSON documents and GeoJSON, whose nested records become flat rows."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.io.table import Table, TableOptions
from lbsn_core.io.values import format_cell
from lbsn_core.utils.errors import InputError

_MAX_DEPTH = 4
# Numbers stay text, so long ids are not rounded.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def is_json(head: bytes) -> bool:
    """Return whether the text that starts with `head` is JSON, below at most three other lines."""
    return bool(re.match(rb'\s*(\{|\[\s*[{"\d])|(.*\n){1,3}\s*\{\s*"', head[:100_000]))


def is_json_document(head: bytes) -> bool:
    """Return whether the JSON that starts with `head` is one value, as opposed to JSON Lines."""
    first_line, _, rest = head.lstrip().replace(b"\r", b"\n").partition(b"\n")
    is_open = not (first_line.rstrip(b" ,").endswith(b"}") and rest.strip())
    return first_line.startswith(b"[") or (first_line.startswith(b"{") and is_open)


def parse_json_lines(block: tuple[int, bytes], options: TableOptions) -> Table:
    """Parse `block`, a first line number and text with a record on each line."""

    def decode_lines() -> Iterator[tuple[int, Any]]:
        for line_number, line in enumerate(block[1].decode().split("\n"), block[0]):
            if text := line.strip():
                try:
                    yield line_number, _decode(text.removesuffix(","))
                except ValueError, RecursionError:
                    yield line_number, text

    return _build_table(decode_lines(), options)


def parse_json_document(text: bytes, options: TableOptions) -> Table:
    """Parse a list of records or ids, an object that wraps a list of records, or one record."""
    document = _decode(text.decode())
    records = document if isinstance(document, list) else _find_records(document) or [document]
    options.limits.validate_size("It", rows=len(records))
    if all(isinstance(record, str) for record in records):
        records = [{"id": record} for record in records]
    return _build_table(enumerate(records, start=1), options)


def _find_records(value: Any) -> list[Any]:
    """Return the longest list of objects within `value`, such as GeoJSON's `features`."""
    if isinstance(value, dict):
        children = (child for key, child in value.items() if key != "categories")
        return max(map(_find_records, children), key=len, default=[])
    return value if isinstance(value, list) and value and isinstance(value[0], dict) else []


def _build_table(records: Iterable[tuple[int, Any]], options: TableOptions) -> Table:
    rows: dict[int, dict[str, str]] = {}
    keys: set[str] = set()
    malformed_rows = []
    for line_number, record in records:
        if not isinstance(record, dict):
            malformed_rows.append((line_number, "not a JSON record", format_cell(record)))
            continue
        if record.get("type") == "Feature" and "geometry" in record:
            feature_id = {"id": record["id"]} if "id" in record else {}
            properties = record.get("properties")
            geometry = {"geometry": record["geometry"] and json.dumps(record["geometry"])}
            record = feature_id | (properties if isinstance(properties, dict) else {}) | geometry
        rows[line_number] = flatten_record(record)
        if not keys.issuperset(rows[line_number]):
            keys.update(rows[line_number])
            options.limits.validate_size("It", columns=len(keys))
    if not keys and malformed_rows[:1] and malformed_rows[0][0] == 1:
        raise InputError("It has no JSON records. Put one on each line, or all in one list.")
    cells = pd.DataFrame(list(rows.values()), list(rows), dtype="str")
    return Table(cells.fillna(""), malformed_rows=malformed_rows)


def flatten_record(record: Mapping[str, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    """Return the text of each nested value: {"user": {"id": 1}} gives the key "user.id".

    A list of objects is represented by the one that is marked `primary`, or else by the first.
    """
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, list | np.ndarray) and len(value) and isinstance(value[0], dict):
            value = max(
                value, key=lambda item: isinstance(item, dict) and bool(item.get("primary"))
            )
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            cells |= flatten_record(value, f"{prefix}{key}.", depth + 1)
        else:
            cells[f"{prefix}{key}"] = format_cell(value)
    return cells
