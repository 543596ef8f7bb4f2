"""Consent and opt-out columns of the users table.

They are recognised by header when a list is made, so they also apply to stored datasets.
"""

import re
from typing import Literal

import pandas as pd

from lbsn_core.utils.arrays import Mask

# The value of a consent column for a user who was stored before an export introduced the column.
NOT_APPLICABLE = "(not in export)"

_Kind = Literal["consent", "consent date", "opt-out", "status"]

_ACTION = r"(contact|e ?mail|mail|call|text|sms|market|solicit|disturb|send|newsletter)\w*"
_CHANNEL = r"(e ?mail|sms|marketing)"
_OPT_OUT_HEADER = (
    rf"{_CHANNEL}?opt(ed)? ?outs?|{_CHANNEL}?unsub\w*|(do ?not|don ?t|no|never) ?{_ACTION}"
    r"|dnc|dnd|suppress\w*|(black|block) ?list\w*"
    r"|(consent|marketing)\b.*\b(withdr|revo|refus|declin|object|block)\w*"
    r"|(withdr|revo|refus|declin|object|block|no\b)\w*.*\b(consent|marketing)"
)
_CONSENT_HEADER = (
    rf"\w*consent\w*|{_CHANNEL}?opt(ed)? ?in|subscribed?|newsletters?|mailing list|gdpr"
    r"|(contact|e?mail|market)able"
    rf"|(accept(s|ed)?|agree[sd]?|allows?|can|may|(happy|ok|permission) to|receives?|wants?)"
    rf" (\w+ )?{_ACTION}|{_ACTION} (y n|yes no|flag)"
    rf"|{_ACTION} (permissions?|allowed|ok|accepted|preferences?|subscri\w+)|marketing status"
    r"|^(e ?mail |sms )?marketing( e ?mails?)?$|^permission$|\w*einwilligung"
)
_DATE_HEADER = r"date|time|timestamp|since|at$|on$"
# Such columns describe a consent or an opt-out, and do not state it.
_DETAIL_HEADER = r"source|ip|method|reason|version|level|id|url|link|title|form|updated|changed"

_TRUE = r"y|yes|t|true|on|ok|1(\.0+)?|✓|✔|ja|oui|s[ií]|sim|wahr|vrai"
_FALSE = r"n|no|f|false|off|0(\.0+)?|nein|non|n[aã]o|nee|falsch|faux"
_SUBSCRIBED = r"subscribed|opt(ed)? ?in"
_AGREED = r"consent(ed)?|agreed?|accept(ed|s)?|granted|given|allowed"
_REFUSED = (
    r"unsubscribed?|(non|not|never) ?subscribed|opt(ed)? ?out|do not (contact|e?mail)|suppressed"
)
_DATE = r"(19|20)\d\d[ /.]\d\d?[ /.]\d\d?.*|\d\d?[ /.]\w+[ /.](19|20)?\d\d\b.*"
_ALLOWING_VALUES = {
    "consent": f"{_TRUE}|{_SUBSCRIBED}|{_AGREED}",
    "consent date": f"{_TRUE}|{_DATE}",
    "opt-out": f"{_FALSE}|{_SUBSCRIBED}|",
}


def is_consent_header(header: object) -> bool:
    """Return whether a column with this header states a consent or an opt-out."""
    return _classify_header(header) not in (None, "status")


def find_refusals(users: pd.DataFrame) -> dict[str, Mask]:
    """Return, by header, the rows of `users` that each consent or opt-out column forbids.

    A blank or unreadable consent counts as no. An opt-out column allows only a blank or a clear no.
    """
    kinds = {header: kind for header in users if (kind := _classify_header(header))}
    return {
        header: ~_is_allowed(users[header], kind)
        for header, kind in kinds.items()
        if kind != "consent date" or "consent" not in kinds.values()
    }


def _classify_header(header: object) -> _Kind | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    words = " ".join(re.findall(r"[^\W_]+", spaced.casefold()))

    def contains(pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})\b", words))

    if contains(_DETAIL_HEADER):
        return None
    if contains(_OPT_OUT_HEADER):
        return "opt-out"
    if contains(_CONSENT_HEADER):
        return "consent date" if contains(_DATE_HEADER) else "consent"
    return "status" if contains("status") else None


def _is_allowed(column: pd.Series, kind: _Kind) -> Mask:
    codes, distinct = pd.factorize(column.astype("str").fillna(""))
    values = distinct.str.lower().str.replace(r"[\s_-]+", " ", regex=True).str.strip()
    if kind == "status":
        return ~values.str.fullmatch(f"({_REFUSED})")[codes]
    is_allowed = values.str.fullmatch(f"({_ALLOWING_VALUES[kind]}|{re.escape(NOT_APPLICABLE)})")
    is_negative = distinct.str.match(r"\s*-\d")  # -1 often means unknown, and must not pass for 1.
    return (is_allowed & ~is_negative)[codes]
