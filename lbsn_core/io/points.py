"""Parsing of positions that hold both coordinates in one cell."""

import re
import struct
from collections.abc import Mapping

import numpy as np
import pandas as pd

from lbsn_core.io.values import (
    convert_to_text,
    extract_groups,
    map_distinct,
    parse_degrees,
    parse_numbers,
)
from lbsn_core.utils.arrays import Floats

WKT_POINT = r"(?i)(?:SRID=\d+; ?)?POINT ?[ZM]* ?\("
_GEOJSON_POINT = r"""\{.*["']coordinates["']: ?[\[(]"""
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_POSITION = (
    rf"^(?P<prefix>{WKT_POINT}|{_GEOJSON_POINT}|[\[(]?)\s*"
    rf'"?(?P<first>{_NUMBER})"?(?:[,;]\s*|\s+)"?(?P<second>{_NUMBER})"?(?:[ ,]+"?{_NUMBER}"?)*\s*'
    r"(?:[\])].*)?$"
)
# Little-endian WKB in hexadecimal, as GeoParquet and PostGIS give it, with an optional SRID.
_WKB_POINT = r"(?i)^0101000(?:000|020[0-9a-f]{8})(?P<xy>[0-9a-f]{32})$"


def parse_coordinates(cells: pd.DataFrame, columns: Mapping[str, str]) -> list[Floats]:
    """Return the latitudes and longitudes that the roles in `columns` give, or an empty list."""
    if "point" in columns:
        column = cells[columns["point"]]
        points = map_distinct(column, lambda values: _parse_points(values, str(column.name)))
        return [points[axis].to_numpy(copy=True) for axis in ("lat", "lon")]
    if {"lat", "lon"} <= columns.keys():
        return [parse_degrees(cells[columns[axis]]) for axis in ("lat", "lon")]
    return []


def match_points(text: pd.Series) -> pd.Series:
    """Return whether each value is a position. A bare pair of integers is not."""
    return _parse_points(text, "")["lat"].notna() & ~text.str.fullmatch(r"[-\d,; ]{1,30}")


def _parse_points(column: pd.Series, header: str) -> pd.DataFrame:
    """Return `lat` and `lon`, NaN where a value is not a point.

    The longitude is first in WKT, WKB, GeoJSON and "[x, y]", and second in "y, x" and "(y, x)".
    For the last three, the order in `header` overrides that, as does a latitude beyond 90°.
    """
    text = convert_to_text(column)
    parts = extract_groups(text, _POSITION)
    first, second = parse_numbers(parts["first"]), parse_numbers(parts["second"])
    is_lon_first = ~parts["prefix"].isin(["", "("])
    is_pair = parts["prefix"].str.len() <= 1
    if order := re.search("(lat).*(?:lon|lng)|(?:lon|lng).*lat", header.lower()):
        is_lon_first[is_pair] = not order[1]
    is_first_wide, is_second_wide = ((x[is_pair].abs() > 90).mean() > 0.1 for x in (first, second))
    if is_first_wide != is_second_wide:
        is_lon_first[is_pair] = is_first_wide
    points = pd.DataFrame(
        {"lat": first.mask(is_lon_first, second), "lon": second.mask(is_lon_first, first)}
    )
    wkb = extract_groups(text, _WKB_POINT)["xy"]
    if (is_wkb := wkb != "").any():
        pairs = struct.iter_unpack("<2d", bytes.fromhex("".join(wkb)))
        points.loc[is_wkb, ["lon", "lat"]] = np.array(list(pairs))
    return points
