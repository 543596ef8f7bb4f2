"""The users whom no list may name for contact: without consent, or on a suppression list."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lbsn_core.data.consent import find_refusals, is_consent_header
from lbsn_core.data.dataset import Dataset
from lbsn_core.utils.arrays import Mask

_ADDRESS_HEADER = re.compile(r"contact|mail|phone|mobile|\btel|\bcell|address", re.IGNORECASE)
# A number's last digits are the same with a country code and with a national prefix.
_PHONE_SUFFIX_LENGTH = 9
# In the countries with these codes a whole number has 8 digits, so 9 would reach into the code.
_EIGHT_DIGIT_NUMBER = (
    r"^(?:\+|00)(?:4[57]|65|216|35[67]|37[0-2]|50[2-7]|59[18]|85[23]|96[58]|97[34])(\d{8})$"
)
_PHONE_NUMBER = r"'?\+?[\s().\-/]*(?:\d[\s().\-/]*){7,15}"
# A shorter entry could equal a count or a flag in a column such as "Emails opened".
_MIN_ADDRESS_LENGTH = 7
_WITHDRAWN_LABEL = "withdrawn in another version"


@dataclass(frozen=True, eq=False)
class Suppression:
    """Which users of a dataset are suppressed, and why.

    Attributes:
        refused: The users whom a consent or opt-out column forbids, in any version.
        listed: The users that an entry of the suppression list matches.
        headers: The columns that forbid at least one user.
        unknown_entries: The entries that match no user yet.
    """

    refused: Mask
    listed: Mask
    headers: tuple[str, ...] = ()
    unknown_entries: tuple[str, ...] = ()

    @cached_property
    def mask(self) -> Mask:
        return self.refused | self.listed

    def describe(self) -> str:
        """Return a sentence on how many people are left out, or "". It quotes users' headers."""
        refused_count, total = int(self.refused.sum()), int(self.mask.sum())
        reasons = {
            f"without consent ({', '.join(map(repr, self.headers))})": refused_count,
            "on the suppression list": total - refused_count,
        }
        parts = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
        subject = "1 person is" if total == 1 else f"{total:,} people are"
        return f"{subject} left out: {' and '.join(parts)}." if total else ""


def find_suppressed_users(dataset: Dataset, entries: Iterable[str] = ()) -> Suppression:
    """Return who lacks consent, or matches one of `entries`: user ids or contact addresses."""
    withdrawn = _find_members(dataset.users.index, pd.Index(dataset.withdrawn_ids, dtype="str"))
    refusals = find_refusals(dataset.users) | {_WITHDRAWN_LABEL: withdrawn}
    refusals = {name: mask for name, mask in refusals.items() if mask.any()}
    refused = np.logical_or.reduce([np.zeros(dataset.n_users, bool), *refusals.values()])
    listed, unknown_entries = match_users(dataset.users, entries)
    refused, listed = (_add_same_email(dataset.users, mask) for mask in (refused, listed))
    return Suppression(refused, listed, tuple(refusals), unknown_entries)


def _add_same_email(users: pd.DataFrame, mask: Mask) -> Mask:
    """Extend `mask` to the other accounts whose `contact` is the same email address."""
    if "contact" not in users or not mask.any():
        return mask
    addresses = _normalise_text(pd.Index(users["contact"], dtype="str"))
    return mask | _find_members(addresses, addresses[mask & addresses.str.contains("@")])


def match_users(users: pd.DataFrame, entries: Iterable[str]) -> tuple[Mask, tuple[str, ...]]:
    """Return the rows of `users` that `entries` name, and the entries that name none.

    An entry that is a user's exact id names that user alone, unless it is an email address. Any
    other is compared with ids and addresses, ignoring letter case and how a phone number is spelt.
    """
    given = pd.Index(list(entries), dtype="str").str.strip().unique().drop("", errors="ignore")
    mask = _find_members(users.index, given)
    inexact = given[~_find_members(given, users.index) | given.str.contains("@")]
    if inexact.empty:
        return mask, ()
    keys, is_known = normalise_addresses(inexact), np.zeros(len(inexact), bool)
    is_address = keys.str.contains("@") | (keys.str.len() >= _MIN_ADDRESS_LENGTH)
    has_phones = keys.str.fullmatch(r"\d{7,}").any()
    columns = [(users.index, np.ones(len(keys), bool))]
    if is_address.any():
        names = [name for name in users if _ADDRESS_HEADER.search(name)]
        columns += [(users[name], is_address) for name in names if not is_consent_header(name)]
    for column, is_compared in columns:
        addresses = (normalise_addresses if has_phones else _normalise_text)(
            pd.Index(column, dtype="str")
        )
        is_match = _find_members(addresses, keys[is_compared])
        mask |= is_match
        is_known |= _find_members(keys, addresses[is_match])
    return mask, tuple(inexact[~is_known])


def normalise_addresses(addresses: pd.Index) -> pd.Index:
    """Return keys that are equal for different spellings of one email address or phone number."""
    text = _normalise_text(addresses)
    is_phone = text.str.fullmatch(_PHONE_NUMBER)
    digits = text[is_phone].str.replace(r"[^\d+]+", "", regex=True)
    digits = digits.str.replace(_EIGHT_DIGIT_NUMBER, r"\1", regex=True).str.lstrip("+")
    return _replace_masked(text, is_phone, digits.str[-_PHONE_SUFFIX_LENGTH:])


def _normalise_text(addresses: pd.Index) -> pd.Index:
    """Return `addresses` in lower case, without a display name or "mailto:" before an email."""
    text = addresses.str.strip().str.lower()
    is_wrapped = text.str.contains("<|^mailto:")
    emails = text[is_wrapped].str.replace(r"^(?:.*<|mailto:)([^<>]+@[^<>]+?)>?$", r"\1", regex=True)
    return _replace_masked(text, is_wrapped, emails)


def _replace_masked(text: pd.Index, mask: Mask, values: pd.Index) -> pd.Index:
    if not mask.any():
        return text
    return pd.Index(
        pc.replace_with_mask(_convert_to_arrow(text), mask, _convert_to_arrow(values)), dtype="str"
    )


def _find_members(values: pd.Index, others: pd.Index) -> Mask:
    """Return `values.isin(others)`, which pandas computes slowly for long text."""
    return np.array(pc.is_in(_convert_to_arrow(values), _convert_to_arrow(others), skip_nulls=True))


def _convert_to_arrow(text: pd.Index) -> pa.Array:
    return pa.table({"text": text.astype("str").array})["text"].combine_chunks()
