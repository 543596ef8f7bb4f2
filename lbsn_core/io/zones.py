"""Time zones by name: IANA's, and those that tills, Windows and web frameworks write."""

import re
import zoneinfo
from datetime import timedelta, timezone, tzinfo
from functools import cache

from tzlocal.windows_tz import win_tz

from lbsn_core.utils.errors import InputError

# Only abbreviations with one meaning: CST, IST and BST each have several.
ZONE_HOURS = {
    **dict.fromkeys(["Z", "UTC", "GMT"], 0),
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
}
# Names, chiefly from Ruby on Rails, that are neither an IANA city nor a Windows zone.
_ALIASES = {
    "America/New_York": "et",
    "America/Chicago": "ct",
    "America/Denver": "mt",
    "America/Los_Angeles": "pt",
    "America/Indiana/Indianapolis": "indiana",
    "America/Mexico_City": "guadalajara",
    "America/Guayaquil": "quito",
    "America/Sao_Paulo": "brasilia",
    "Europe/London": "edinburgh,british,british summer",
    "Europe/Zurich": "bern",
    "Europe/Moscow": "st. petersburg",
    "Africa/Johannesburg": "pretoria",
    "Asia/Dubai": "abu dhabi,gulf",
    "Asia/Karachi": "islamabad",
    "Asia/Kolkata": "chennai,mumbai,new delhi",
    "Asia/Colombo": "sri jayawardenepura",
    "Asia/Bangkok": "hanoi",
    "Asia/Shanghai": "beijing",
    "Asia/Tokyo": "osaka,sapporo",
    "Australia/Sydney": "australian eastern",
    "Pacific/Auckland": "wellington",
    "UTC": "coordinated universal,greenwich mean",
}


@cache  # `available_timezones` opens every zone file.
def _index_time_zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones())}


@cache
def _index_informal_names() -> dict[str, str]:
    cities = {
        key.rpartition("/")[2].replace("_", " "): zone
        for key, zone in _index_time_zones().items()
        if not re.search(r"^etc/|/(north|south|east|west)$", key)
    }
    aliases = {name: zone for zone, names in _ALIASES.items() for name in names.split(",")}
    return cities | {_simplify_name(name): zone for name, zone in win_tz.items()} | aliases


def _simplify_name(name: str) -> str:
    return re.sub(r"^\((utc|gmt).*?\) ?| (standard |daylight )?time\b", "", name.lower()).strip()


def find_time_zone(name: str) -> zoneinfo.ZoneInfo:
    """Return the IANA zone `name`, ignoring case. Raise `InputError` if there is none."""
    known = _index_time_zones()
    if name.lower() not in known:
        raise InputError(f"There is no time zone {name!r}. Use a name such as America/New_York.")
    return zoneinfo.ZoneInfo(known[name.lower()])


def resolve_zone_name(name: str) -> tzinfo | None:
    """Return the zone that `name` stands for, or None if it is unknown or ambiguous.

    Examples are "Asia/Tokyo", "Eastern Time (US & Canada)", "W. Europe Standard Time",
    "(UTC+01:00) Amsterdam, Berlin", "London" and "PDT".
    """
    simplified, informal = _simplify_name(name), _index_informal_names()
    key = (
        _index_time_zones().get(name.lower().replace(" ", "_"))
        or informal.get(simplified)
        or informal.get(re.split(r",| \(| - ", simplified)[0])
        or _index_time_zones().get(simplified)
    )
    if key:
        return zoneinfo.ZoneInfo(key)
    hours = ZONE_HOURS.get(name.upper())
    return None if hours is None else timezone(timedelta(hours=hours))
