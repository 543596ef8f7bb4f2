"""Checks that a column's values suit a role that its name or position suggests."""

import re
from collections.abc import Callable, Collection, Mapping

import pandas as pd

from lbsn_core.io import layouts
from lbsn_core.io.attribution import (
    describes_user,
    describes_venue,
    is_attribute,
    is_venue_category,
)
from lbsn_core.io.headers import HEAD_ROWS, is_contact_header, normalise_name
from lbsn_core.io.offsets import parse_offsets
from lbsn_core.io.points import match_points
from lbsn_core.io.receipts import match_refunds, match_voids
from lbsn_core.io.times import match_clock_times, match_times, strip_midnight
from lbsn_core.io.values import convert_to_text, parse_degrees
from lbsn_core.io.zones import resolve_zone_name

_SAMPLE_ROWS = 50_000
# A masked payment card, or the answer to "Member?".
_NON_USER_VALUE = r"(?i).*[*x•]{4}[ -]?\d{4}|yes|no|true|false"
_DATE_NUMBER = r"\d{8}|\d{5}([.,]\d+)?"  # 20240131, or a spreadsheet's 45322.
_TIME_OF_DAY = r"\d[:hH]\d|\d{9}|^\d{5}[.,]\d*[1-9]"
_IANA_ZONE = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)/[A-Z][\w/-]+$"
_AMOUNT = r"\D{0,5}\d[\d.,'’\s]*([eE][-+]?\d+|\D{0,5})"


def _require_majority(predicate: Callable[[pd.Series], pd.Series]) -> Callable[[pd.Series], bool]:
    return lambda text: bool(len(text)) and predicate(text).mean() > 0.5


def _match_degrees(text: pd.Series) -> pd.Series:
    return text.str.contains(r"[.,]\d|^0$") & (abs(parse_degrees(text)) <= 180)


_VALUE_CHECKS = {
    "time": _require_majority(match_times),
    "clock": _require_majority(match_clock_times),
    "utc_offset": _require_majority(lambda text: parse_offsets(text) % 15 == 0),
    "amount": _require_majority(lambda text: text.str.fullmatch(_AMOUNT)),
    "quantity": _require_majority(lambda text: text.str.fullmatch(_AMOUNT)),
    "count": _require_majority(lambda text: text.str.fullmatch(r"\d+([.,]0+)?")),
    "point": _require_majority(match_points),
    "lat": _require_majority(_match_degrees),
    "lon": _require_majority(_match_degrees),
    **dict.fromkeys(
        ["user", "friend", "venue"],
        _require_majority(lambda text: ~text.str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*|.*\d:\d\d.*")),
    ),
}


def matches_role(role: str, column: pd.Series) -> bool:
    """Return whether most of the first non-blank values of `column` suit `role`."""
    text = _get_head_values(column)
    return role not in _VALUE_CHECKS or _VALUE_CHECKS[role](text)


def _get_head_values(column: pd.Series) -> pd.Series:
    text = convert_to_text(column.head(HEAD_ROWS))
    if (text == "").all():
        text = convert_to_text(column)
    return text[text != ""].head(HEAD_ROWS).reset_index(drop=True)


def accepts_column(
    role: str, cells: pd.DataFrame, header: str, assigned: Mapping[str, str]
) -> bool:
    """Return whether the column `header`, whose name matches `role`, has suitable values.

    `assigned` has the columns of the roles that precede `role` in `layouts.ROLES`.
    """
    name, column = normalise_name(header), cells[header]
    match role:
        case "time":
            if name in ("day", "created"):
                return matches_role(role, column)
            # Under an unambiguous name, unreadable times must be reported instead of ignored.
            return not matches_role("clock", column)
        case "time_zone":
            values = _get_head_values(column)
            if name in layouts.ROLES["checkins"][role] and name != "zone":
                return len(values) > 0
            return values.map(resolve_zone_name).notna().mean() > 0.5 and (
                name != "zone" or values.str.contains("(?i)/|time").mean() > 0.5
            )
        case "utc_offset" if name == "offset" and "venue" in assigned:
            # With daylight saving, a venue has two offsets. More are an index or a duration.
            head = cells.head(HEAD_ROWS)
            offset_counts = convert_to_text(head[header]).groupby(head[assigned["venue"]]).nunique()
            return matches_role(role, column) and not (offset_counts > 2).any()
        case "user":
            if _is_operator_column(name, cells):
                return False
            text = convert_to_text(column.head(HEAD_ROWS))
            return not text.str.fullmatch(_NON_USER_VALUE).mean() > 0.5
        case "venue" if name in layouts.ITEM_NAMES:
            return normalise_name(assigned.get("user", "user")).startswith(("user", "uid"))
        case "venue":
            return not matches_role("point", column)
        case "friend_list" if name.startswith("follow"):  # It may be a number of followers.
            are_counts = _get_head_values(column).str.fullmatch(r"\d+|\d{1,3}(,\d{3})+|[\d.]+[kKM]")
            return "friend" not in assigned and not are_counts.all()
        case "receipt":
            return _accepts_receipt_column(cells, header, assigned)
        case "amount" | "quantity" | "refund" | "void":
            return _accepts_purchase_column(role, cells, header, assigned)
        case "count":
            return _accepts_count_column(cells, header, assigned)
        case "contact" if name in ("cell", "mobile"):  # It may be a grid cell or a device flag.
            return _get_head_values(column).str.contains(r"(?:\d\D?){4}").mean() > 0.5
        case "name" | "category" | "user_name" | "contact":
            return _accepts_detail_column(role, cells, header, assigned)
    return role not in ("clock", "utc_offset", "point") or matches_role(role, column)


def _has_column(cells: pd.DataFrame, names: Collection[str], assigned: Mapping[str, str]) -> bool:
    """Return whether a column other than the venue's has one of the normalised `names`."""
    return any(normalise_name(name) in names for name in cells if name != assigned.get("venue"))


def _is_operator_column(name: str, cells: pd.DataFrame) -> bool:
    """Return whether the normalised `name` is a till's "User", the employee beside a customer."""
    names = ["customerid"] if name == "userid" else ["customer", "customername"]
    if name not in ("user", "userid") or not _has_column(cells, names, {}):
        return False
    patterns = [layouts.ROLE_PATTERNS["checkins"][role] for role in ("receipt", "amount")]
    return _has_column(cells, layouts.ROLES["checkins"]["amount"], {}) or any(
        re.fullmatch("|".join(patterns), normalise_name(header)) for header in cells
    )


def _accepts_receipt_column(cells: pd.DataFrame, header: str, assigned: Mapping[str, str]) -> bool:
    name, values = normalise_name(header), _get_head_values(cells[header])
    if name == "name":  # Shopify's order number.
        return values.str.contains(r"^#\w*\d+$").mean() > 0.5
    # A bare Ticket or Order may be a type, and a bare Bill or Sales an amount.
    is_bare = bool({name, name[:-1]} & set(layouts.RECEIPT_NOUNS)) and "#" not in header
    is_id = ~values.str.fullmatch(r"\D{0,3}\d+[.,](?:\d*[1-9]\d*|00)\D{0,3}|\D+") | (not is_bare)
    if not is_id.mean() > 0.5 or (is_bare and re.fullmatch(layouts.NON_RECEIPT_PATTERN, name)):
        return False
    amounts = set(layouts.ROLES["checkins"]["amount"]) - set(layouts.AMBIGUOUS_AMOUNT_NAMES)
    is_till = "#" in header or _has_column(cells, amounts.union(layouts.PURCHASE_NAMES), assigned)
    if is_till or not re.fullmatch(layouts.AMBIGUOUS_RECEIPT_PATTERN, name):
        return True
    if not {"user", "venue", "time"} <= assigned.keys():
        return not is_bare
    # The lines of one receipt have one time.
    keys = [assigned["user"], assigned["venue"], header]
    head = cells.head(_SAMPLE_ROWS)[[*keys, assigned["time"]]].astype("str")
    repeat_count = head.duplicated(keys).sum()
    return repeat_count > 0 and head.duplicated().sum() > repeat_count / 2


def _accepts_purchase_column(
    role: str, cells: pd.DataFrame, header: str, assigned: Mapping[str, str]
) -> bool:
    name, column = normalise_name(header), cells[header]
    is_purchase = bool(assigned.keys() & {"receipt", "amount"})
    if role == "refund":
        return is_purchase and (name != "type" or bool(match_refunds(column).any()))
    if role == "void":
        return is_purchase and bool(match_voids(column).any())
    if role == "amount":  # Without purchases, a price is the venue's price level.
        is_purchase |= name not in layouts.AMBIGUOUS_AMOUNT_NAMES
        is_purchase |= _has_column(cells, layouts.PURCHASE_NAMES, assigned)
    return is_purchase and matches_role(role, column)


def _accepts_count_column(cells: pd.DataFrame, header: str, assigned: Mapping[str, str]) -> bool:
    name, column = normalise_name(header), cells[header]
    if not matches_role("count", column):
        return False
    if name in layouts.MERGED_COUNT_NAMES:
        return True
    # Otherwise it could be a running total, a party size, or a total for the user or the venue.
    if "receipt" in assigned or not {"user", "venue"} <= assigned.keys():
        return False
    is_timed = "time" in assigned and not has_only_dates(cells[assigned["time"]].head(HEAD_ROWS))
    if is_timed and name == "count" and ":" not in header:  # RecBole's headers have a type.
        return False
    keys = cells[[assigned["user"], assigned["venue"]]]
    return not (keys.duplicated().any() or is_attribute(column, keys))


def _accepts_detail_column(
    role: str, cells: pd.DataFrame, header: str, assigned: Mapping[str, str]
) -> bool:
    name, column = normalise_name(header), cells[header]
    if role == "name" and name == "location":  # With "Restaurant", it is a town or an address.
        is_named = normalise_name(assigned.get("venue", "")).startswith(("location", "id"))
        return is_named and not matches_role("point", column)
    if not {"user", "venue"} <= assigned.keys():
        return name != "type" or convert_to_text(column).nunique() > 1
    users, venues = cells[assigned["user"]], cells[assigned["venue"]]
    if role == "category":
        return is_venue_category(cells, header, assigned)
    if role == "name" and name in layouts.AMBIGUOUS_NAMES:
        has_contact = any(is_contact_header(other) for other in cells)
        return describes_venue(column, venues, users, default=not has_contact)
    if role == "user_name":  # Under "Member" or "Customer", there may be a flag or a number.
        values = _get_head_values(column)
        if values.empty or values.str.fullmatch(rf"{_NON_USER_VALUE}|[yn]|[\d.]+").mean() > 0.5:
            return False
    return role == "name" or describes_user(column, users, venues)


def is_company_column(column: pd.Series) -> bool:
    has_company_name = normalise_name(column.name) in layouts.COMPANY_NAMES
    return has_company_name and convert_to_text(column).nunique() == 1


def is_time_column(head: pd.DataFrame, header: str) -> bool:
    """Return whether a column whose name is not in `ROLES` holds check-in times."""
    name, text = normalise_name(header), convert_to_text(head[header])
    if any(word in name for word in layouts.UNRELATED_DATE_WORDS):
        return False
    if (
        name.endswith(("date", "datetime", "edat"))
        and text.str.fullmatch(_DATE_NUMBER).mean() > 0.5
    ):
        return True
    has_time_name = "time" in name or "date" in name
    return (has_time_name or not text.str.isdigit().any()) and matches_role("time", text)


def is_zone_column(head: pd.DataFrame, header: str) -> bool:
    """Return whether a column whose name is not in `ROLES` holds the check-ins' IANA zones."""
    is_personal = re.match("user|home|customer", normalise_name(header))
    return not is_personal and convert_to_text(head[header]).str.match(_IANA_ZONE).mean() > 0.5


def is_clock_column(head: pd.DataFrame, header: str) -> bool:
    name = normalise_name(header)
    is_unrelated = any(word in name for word in layouts.UNRELATED_CLOCK_WORDS)
    return not is_unrelated and matches_role("clock", head[header])


def has_only_dates(column: pd.Series) -> bool:
    return not strip_midnight(convert_to_text(column)).str.contains(_TIME_OF_DAY).any()
