"""Parsing and validation of one table's rows."""

import re
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.data.schema import NUMBER, REQUIRED_COLUMNS, TEXT, TableKind, get_optional_dtypes
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.input_table import LoadedTable
from lbsn_core.io.layouts import UNIT_PRICE_NAMES
from lbsn_core.io.points import parse_coordinates
from lbsn_core.io.receipts import encode_receipts, fill_receipt_lines, match_refunds, match_voids
from lbsn_core.io.roles import names_follower
from lbsn_core.io.times import format_dates, parse_times
from lbsn_core.io.user_details import parse_extra_columns
from lbsn_core.io.values import (
    convert_to_text,
    encode_id_labels,
    encode_labels,
    map_distinct,
    parse_amounts,
)
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.errors import InputError

_ROUNDED_ID = r"\d[.,]\d+E\+\d\d"
# The missing-value markers of spreadsheets and database dumps.
_NULL_IDS = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NULL!", "#DIV/0!", "\\N"]
_MINOR_UNITS = r"(?i)(cents|pence)\W*$"
_NULL_FRIEND_LISTS = ["", "None", "null"]


def parse_time_columns(
    cells: pd.DataFrame, columns: Mapping[str, str], corrections: Corrections
) -> tuple[pd.Series, pd.DataFrame]:
    """Return each row's date and time of day as given, and the result of `parse_times`."""
    raw = cells[columns["time"]]
    if "clock" in columns:
        dates = map_distinct(raw, format_dates)
        raw = (dates + " " + convert_to_text(cells[columns["clock"]])).rename(raw.name)
    offsets, zones = (cells.get(columns.get(role)) for role in ("utc_offset", "time_zone"))
    return raw, parse_times(raw, corrections.date_order, corrections.time_zone, offsets, zones)


class RowValidator:
    """Parses the cells of a table.

    Attributes:
        rejected: Tables with the `line`, `reason` and `text` of each unusable row.
        counts: Findings, keyed as `report.FINDINGS` is.
        notes: The table's notes, and any added by validation.
    """

    def __init__(self, loaded: LoadedTable) -> None:
        table = loaded.table
        self.kind, self.columns = loaded.kind, loaded.mapping.columns
        self.corrections, self.extra_headers = loaded.corrections, loaded.extra_headers
        self.cells = fill_receipt_lines(table.cells, self.columns)
        self.notes = list(table.notes)
        self.counts: Counter[str] = Counter()
        self.rejected = [pd.DataFrame(table.malformed_rows, columns=["line", "reason", "text"])]
        self._valid = np.ones(len(self.cells), bool)

    def validate_rows(self) -> pd.DataFrame:
        """Return the valid rows, with a column per role, indexed by line number.

        Friend lists are expanded to a row per tie. Check-ins await `convert_to_visits`. Raises
        `InputError` if most times are unreadable, or dates or numbers are ambiguous.
        """
        # Arrow and NumPy release the GIL, so times and coordinates are parsed in a second thread.
        with ThreadPoolExecutor(1) as pool:
            arguments = self.cells, self.columns, self.corrections
            times = pool.submit(parse_time_columns, *arguments) if "time" in self.columns else None
            coordinates = pool.submit(parse_coordinates, self.cells, self.columns)
            rows = self._validate_ids()
            if times:
                rows = rows.assign(**self._validate_times(*times.result()))
            if self.kind == "checkins":
                rows = rows.assign(**self._validate_purchases())
            if self.kind in ("checkins", "venues"):
                rows = rows.assign(**self._validate_venue_details(coordinates.result()))
        if self.kind == "users":
            rows = pd.concat([rows, self._parse_user_details()], axis=1)
        if self.kind in ("venues", "users"):
            self._drop_duplicates(rows)
        if "friend_list" in self.columns:
            return self._expand_friend_lists(rows["user"])
        return rows if self._valid.all() else rows[self._valid]

    def _get_column(self, role: str) -> pd.Series:
        return self.cells[self.columns[role]]

    def _reject_rows(self, invalid: pd.Series | bool, reason: str) -> None:
        """Record `reason` for each `invalid` row that is not yet rejected."""
        mask = np.asarray(invalid, bool) & self._valid
        if mask.any():
            self._valid &= ~mask
            first, *others = (convert_to_text(column) for _, column in self.cells[mask].items())
            text = sum((" | " + other for other in others), first)
            self.rejected.append(pd.DataFrame({"line": text.index, "reason": reason, "text": text}))

    def _validate_ids(self) -> pd.DataFrame:
        roles = [role for role in REQUIRED_COLUMNS[self.kind] if role in self.columns]
        ids = pd.DataFrame(
            {role: encode_id_labels(self._get_column(role)) for role in roles}, copy=False
        )
        headers = [ids[role] == self.columns[role] for role in roles]
        self._reject_rows(np.logical_and.reduce(headers), "repeats the header")
        for role, column in ids.items():
            self._reject_rows(column.isna(), f"no {role}")
            labels = column.cat.categories
            has_exponent = labels.str.contains("E+", regex=False)
            suspects = labels[has_exponent | labels.str.startswith(("#", "\\"))]
            if len(suspects):
                self._reject_rows(column.isin(_NULL_IDS), f"no {role}")
                rounded = column.isin(suspects[suspects.str.fullmatch(_ROUNDED_ID)])
                reason = f"a spreadsheet has rounded the {role} id: save ids as text"
                self._reject_rows(rounded, reason)
        if len(ids) and str(ids.iloc[-1, 0]).lower() in ("total", "totals", "grand total"):
            total = ids.iloc[:, 0] == ids.iloc[-1, 0]
            self._reject_rows(total & (total.sum() == 1), "a row of totals")
        return ids

    def _validate_times(self, raw: pd.Series, times: pd.DataFrame) -> dict[str, pd.Series]:
        unparsed = times["seconds"].isna()
        if unparsed.any():
            text = convert_to_text(raw[unparsed])
            if unparsed.all() and (text == "").all():
                return {}
            invalid = text[(text != "") & self._valid[unparsed]]
            if len(invalid) > self._valid.sum() / 2:
                raise InputError(
                    f"Most of the column {raw.name!r} cannot be read as times, such as "
                    f"{invalid.iloc[0][:60]!r} on line {invalid.index[0]}. Check the date order "
                    "and time zone, write times like 2024-12-31 18:30, or leave the column out.",
                    parameter="columns",
                    values=[{"time": None}],
                )
            self._reject_rows(raw.index.isin(invalid.index), "the time cannot be read")
            self._reject_rows(unparsed, "no time")
            times = times.fillna(0)
        instants = times["seconds"].to_numpy(np.int64).view("datetime64[s]")
        time = pd.Series(instants, raw.index, copy=False)
        return {"time": time, "utc_offset": times["offset"]}

    def _validate_purchases(self) -> dict[str, pd.Series]:
        """Return the optional check-in columns, and any `receipt`, `refund`, `void` and `count`."""
        values = self._parse_optional_columns("checkins")
        if "receipt" in self.columns:
            values["receipt"] = encode_receipts(self._get_column("receipt"))
        if "void" in self.columns:
            values["void"] = match_voids(self._get_column("void"), values.get("receipt"))
        if "count" in self.columns:
            count = values["count"] = parse_amounts(self._get_column("count"), None, "count")
            self._reject_rows(~((count >= 1) & (count % 1 == 0)), "the count is not 1 or more")
        refunds = [match_refunds(self._get_column("refund"))] if "refund" in self.columns else []
        quantity = self._parse_numbers("quantity") if "quantity" in self.columns else None
        refunds += [column < 0 for column in (quantity, values.get("amount")) if column is not None]
        if refunds:
            values["refund"] = np.logical_or.reduce(refunds)
        if (amount := values.get("amount")) is not None:
            is_unit_price = normalise_name(self.columns["amount"]) in UNIT_PRICE_NAMES
            if re.search(_MINOR_UNITS, self.columns["amount"]):
                amount = amount / 100
            if is_unit_price and quantity is not None:
                amount = (amount * quantity.fillna(1)).round(6)
            values["amount"] = amount.abs().mask(values["refund"], -amount.abs())
            if amount.isna().all():
                del values["amount"]
        return values

    def _parse_optional_columns(self, kind: TableKind) -> dict[str, pd.Series]:
        """Parse the schema's text and number columns of `kind`, other than the coordinates."""
        return {
            role: self._parse_text(role) if dtype == TEXT else self._parse_numbers(role)
            for role, dtype in get_optional_dtypes(kind, TEXT, NUMBER).items()
            if role in self.columns and role not in ("lat", "lon")
        }

    def _parse_text(self, role: str) -> pd.Series:
        text = self._get_column(role)
        # Yelp lists several categories for a venue.
        if self.kind != "users" and normalise_name(text.name) == "categories":
            text = map_distinct(convert_to_text(text), lambda lists: lists.str.split(",").str[0])
        return encode_labels(text)

    def _parse_numbers(self, role: str) -> pd.Series:
        """Return NaN for invalid values, and report them. A cost must not be negative."""
        column = self._get_column(role)
        numbers = parse_amounts(column, self.corrections.decimal, role)
        if role == "cost":
            numbers = numbers.where(numbers >= 0)
        invalid_count = int(encode_labels(column[numbers.isna() & self._valid]).count())
        if role == "cost":
            self.counts["unusable_costs"] += invalid_count
        elif invalid_count:
            self.notes.append(f"Left {invalid_count:,} non-numeric {role} value(s) blank.")
        return numbers

    def _validate_venue_details(self, coordinates: list[Floats]) -> dict[str, pd.Series]:
        details = self._parse_optional_columns("venues")
        if len(coordinates) == 2:
            lat, lon = coordinates
            missing = np.isnan(lat) | np.isnan(lon)
            outside = (lat < -90) | (lat > 90) | (lon < -180) | (lon > 180)
            impossible = ~missing & (outside | (lat == 0) & (lon == 0))
            self.counts["missing_coordinates"] += int((missing & self._valid).sum())
            self.counts["impossible_coordinates"] += int((impossible & self._valid).sum())
            lat[missing | impossible] = lon[missing | impossible] = np.nan
            details["lat"] = pd.Series(lat, self.cells.index, copy=False)
            details["lon"] = pd.Series(lon, self.cells.index, copy=False)
        return details

    def _parse_user_details(self) -> pd.DataFrame:
        """Return the schema's user columns, then every other column as text under its own name."""
        details = self._parse_optional_columns("users")
        details |= parse_extra_columns(self.cells, self.columns, self.extra_headers)
        table = pd.DataFrame(details, self.cells.index)
        return table.astype(dict.fromkeys(table.select_dtypes("category"), TEXT))

    def _drop_duplicates(self, rows: pd.DataFrame) -> None:
        """Count exact duplicates, and reject rows that repeat an id with different values."""
        key = REQUIRED_COLUMNS[self.kind][0]
        valid = rows[self._valid]
        same_id, identical = valid.duplicated(key), valid.duplicated()
        conflicting = rows.index.isin(valid.index[same_id & ~identical])
        self._reject_rows(conflicting, f"the {key} is already listed with other details")
        self.counts["repeated_listings"] += int(identical.sum())
        self._valid &= ~rows.index.isin(valid.index[identical])

    def _expand_friend_lists(self, users: pd.Series) -> pd.DataFrame:
        lists = convert_to_text(self._get_column("friend_list"))[self._valid]
        friends = lists[~lists.isin(_NULL_FRIEND_LISTS)].str.replace(
            r"""[\[\]'"]""", "", regex=True
        )
        # A space separates ids only if all are numbers, since other ids may be names.
        are_numbers = friends.str.fullmatch(r"[\d ]*").all()
        split = pc.split_pattern_regex(pa.array(friends), " " if are_numbers else "[,;|]")
        user_ids = users[friends.index].take(pc.list_parent_indices(split).to_numpy())
        pair = [user_ids.array, encode_id_labels(pc.list_flatten(split).to_pandas()).array]
        if names_follower(self.columns["friend_list"]):
            pair.reverse()
        return pd.DataFrame({"user": pair[0], "friend": pair[1]}).dropna()
