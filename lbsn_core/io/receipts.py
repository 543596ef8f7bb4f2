"""Conversion of a till's rows to visits: a receipt's lines are one, and a refund is none."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from lbsn_core.io import layouts
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.limits import Limits
from lbsn_core.io.values import convert_to_text, encode_id_labels, encode_labels, map_distinct
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.errors import InputError

_VOID_VALUE = r"void(ed)?|cancell?(ed|ation)?|storn(o|iert)|failed|declined|refund(ed)?|return(ed)?"
_REFUND_VALUE = rf"(partial |sales? )?({_VOID_VALUE})([ _](item|line|sale))?|credit ?note|retoure?"
_TRUE_VALUE = r"y|yes|true|t|x|1(\.0)?"
_ID_ROLES = "user", "venue"
_PLACEHOLDER_RECEIPT = r"(?i)-+|#?n/?a|null|none|nan|\\N"
# Tills restart their numbers, so a number that recurs after this gap is another receipt.
_MAX_GAP_SECONDS = 6 * 3600
_MIN_SUSPECT_REFUNDS = 10
# With this many multi-line receipts, equal amounts on all the lines of each are no coincidence.
_MIN_REPEATED_TOTALS = 20


def encode_receipts(column: pd.Series) -> Indices:
    """Return a code for each row's receipt id, or -1 where it is blank or a placeholder."""
    labels = encode_id_labels(column).cat
    pattern = _PLACEHOLDER_RECEIPT + ("" if "1" in labels.categories else "|0")
    is_placeholder = np.append(labels.categories.str.fullmatch(pattern), True)
    return np.where(is_placeholder[labels.codes], -1, labels.codes)


def has_repeated_receipts(column: pd.Series) -> bool:
    codes = encode_receipts(column)
    return bool((np.bincount(codes[codes >= 0]) > 1).any())


def match_refunds(column: pd.Series) -> Mask:
    """Return which values of a type column, or of a yes-or-no column, mark a refund."""
    is_flag = not normalise_name(str(column.name)).endswith("type")
    return _match_values(column, _REFUND_VALUE + (f"|{_TRUE_VALUE}" if is_flag else ""))


def match_voids(column: pd.Series, receipts: Indices | None = None) -> Mask:
    """Return which values of a status, yes-or-no or date column mark a sale that was undone.

    A blank status or date takes that of an earlier row with the same code in `receipts`.
    """
    name = normalise_name(str(column.name))
    if not name.endswith(("status", "at", "date")):
        return _match_values(column, f"{_VOID_VALUE}|{_TRUE_VALUE}")
    if receipts is not None:
        labels = encode_labels(column)
        column = labels.groupby(receipts).ffill().where(receipts >= 0, labels)
    return _match_values(column, _VOID_VALUE + ("" if name.endswith("status") else r"|.*[1-9].*"))


def _match_values(column: pd.Series, pattern: str) -> Mask:
    matches = map_distinct(column, lambda x: convert_to_text(x).str.fullmatch(f"(?i){pattern}"))
    return matches.to_numpy(bool)


def fill_receipt_lines(cells: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return `cells` with the user, venue and time of a receipt copied to its later blank lines."""
    if "receipt" not in columns:
        return cells
    roles = ("user", "venue", "time", "clock", "utc_offset", "time_zone")
    keys = cells[list({columns[role] for role in roles if role in columns})]
    is_blank = keys.isna() | (keys == "")
    if not is_blank.any(axis=None):
        return cells
    keys, receipts = keys.mask(is_blank), encode_receipts(cells[columns["receipt"]])
    previous = keys.ffill().shift()
    conflicts = ((keys != previous).fillna(True) & ~is_blank).any(axis=1).to_numpy()
    starts = conflicts | (receipts < 0) | (np.diff(receipts, prepend=-1) != 0)
    return cells.assign(**keys.groupby(starts.cumsum()).ffill())


def convert_to_visits(
    rows: pd.DataFrame, columns: Mapping[str, str], limits: Limits, counts: Counter[str]
) -> pd.DataFrame:
    """Return a row per visit, and add the numbers of merged, dropped and added rows to `counts`.

    Args:
        rows: Validated check-ins. Any `receipt` codes, `refund` and `void` flags and `count` are
            consumed.
        columns: The header of each role.

    Raises:
        InputError: The counts add up to more rows than `limits` allow, or most amounts are
            negative, as in a bank statement.
    """
    if "void" in rows:
        counts["voids"] += int(rows["void"].sum())
        rows = rows[~rows["void"]]
    if "receipt" in rows and len(rows):
        line_count = len(rows)
        rows = _merge_receipts(rows, normalise_name(columns.get("amount", "")), counts)
        counts["receipt_lines"] += line_count - len(rows)
    if "refund" in rows:
        refund_count = int(rows["refund"].sum())
        if "amount" in rows and refund_count > max(len(rows) / 2, _MIN_SUSPECT_REFUNDS):
            raise InputError(
                f"{refund_count:,} of {len(rows):,} amounts are negative, which means a refund. If "
                "they are purchases, remove their signs or leave the column out.",
                parameter="columns",
                values=[{"amount": None}],
            )
        counts["refunds"] += refund_count
        rows = rows[~rows["refund"]]
    if "count" in rows:
        limits.validate_size("With its counts, it", rows=int(rows["count"].sum()))
        if "amount" in rows:
            rows = rows.assign(amount=rows["amount"] / rows["count"])
        counts["counted_checkins"] += int(rows["count"].sum()) - len(rows)
        rows = rows.take(np.repeat(np.arange(len(rows)), rows["count"].astype(np.int64)))
    return rows.drop(columns=["receipt", "refund", "void", "count"], errors="ignore")


def _merge_receipts(rows: pd.DataFrame, amount_name: str, counts: Counter[str]) -> pd.DataFrame:
    """Return the earliest line of each receipt of one user at one venue, with the total amount."""
    keys = [rows["receipt"].to_numpy(), *(rows[role].cat.codes.to_numpy() for role in _ID_ROLES)]
    seconds = rows["time"].array.asi8 if "time" in rows else np.zeros(len(rows), np.int64)
    order = np.lexsort([seconds, *keys])
    is_first = keys[0][order] < 0
    is_first[0] = True
    is_first[1:] |= np.diff(seconds[order]) > _MAX_GAP_SECONDS
    for key in keys:
        is_first[1:] |= np.diff(key[order]) != 0
    lines = rows.take(order)
    receipts, grouped = lines[is_first], lines.groupby(is_first.cumsum())
    if "refund" in rows:
        receipts = receipts.assign(refund=grouped["refund"].all().to_numpy())
    if "amount" in rows:
        amounts = grouped["amount"].agg(["min", "max", "first", "sum", "count"])
        totals = amounts["sum"].round(6).where(amounts["count"] > 0)
        if _has_total_lines(amounts, amount_name):
            totals = amounts["first"]
            counts["receipt_totals"] += int((amounts["count"] > 1).sum())
        is_refund = np.where(totals.isna() | (totals == 0), receipts["refund"], totals < 0)
        receipts = receipts.assign(amount=totals.to_numpy() + 0.0, refund=is_refund)
    return receipts


def _has_total_lines(amounts: pd.DataFrame, amount_name: str) -> bool:
    """Return whether a receipt's first amount is its total, given the statistics of each one's."""
    multi_line = amounts[amounts["count"] > 1]
    if not multi_line["min"].equals(multi_line["max"]):  # Lightspeed lists a sale, then its lines.
        return bool(np.isclose(amounts["sum"], 2 * amounts["first"], atol=0.02).mean() > 0.9)
    min_distinct = 2 if amount_name.startswith("total") else _MIN_REPEATED_TOTALS
    is_named = amount_name.startswith(tuple(layouts.RECEIPT_TOTAL_NAMES))
    return is_named or multi_line["min"].nunique() >= min_distinct
