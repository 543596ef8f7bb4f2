"""Removal of erased people from datasets, import reports and tables, known only by keyed hashes."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lbsn_core.data.consent import is_consent_header
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.merging import DECIMAL_ZEROS
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.report import ImportReport
from lbsn_core.data.screening import Overrides, Screening, infer_ties_like, screen_dataset
from lbsn_core.data.suppression import normalise_addresses
from lbsn_core.data.tables import build_tie_table, compact_indices
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.record import Record

REDACTED = "(erased)"
_PHONE_HEADER = re.compile(r"^contact$|phone|mobile|\btel|\bcell", re.IGNORECASE)
_EMAIL = r"[^@]+@[^@\s]+\.[^@\s]+"
_PHONE = r"'?\+?[\s().\-/]*(\d[\s().\-/]*){7,15}"
# Raw text has no known layout, so it is split in each of these ways: words, cells, quotations.
_TOKEN_PATTERNS = [
    re.compile(pattern)
    for pattern in (r"\w+", r"[\w@.+'-]*\w", r"\S+", r"[^,;\t|\"\n]+", r'"([^"]+)"', r"'([^']+)'")
]


@dataclass(frozen=True)
class ErasedPeople:
    """Keyed hashes of the ids, addresses and names of the people who were erased.

    An id removes rows. An address is blanked wherever it appears. A name, which other people may
    share, only redacts raw text.
    """

    key: str = field(default_factory=lambda: secrets.token_hex(32))
    ids: frozenset[str] = frozenset()
    addresses: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.ids)

    def add(
        self, ids: Iterable[str], addresses: Iterable[str] = (), names: Iterable[str] = ()
    ) -> ErasedPeople:
        """Return a copy that also matches these values."""
        return replace(
            self,
            ids=self.ids.union(self._hash_ids(ids)),
            addresses=self.addresses.union(self._hash_addresses(addresses)),
            names=self.names.union(self._hash_addresses(names)),
        )

    def match_ids(self, values: Iterable[object]) -> Mask:
        """Return which `values` are erased ids."""
        codes, distinct = _factorise(values)
        return _select_members(self._hash_ids(distinct), self.ids)[codes]

    def match_addresses(self, values: Iterable[object]) -> Mask:
        """Return which `values` are erased addresses, in any spelling."""
        codes, distinct = _factorise(values)
        return _select_members(self._hash_addresses(distinct), self.addresses)[codes]

    def match_texts(self, texts: Iterable[object]) -> Mask:
        """Return which `texts` have an erased id, address or name as a word, cell or quotation."""
        codes, distinct = _factorise(texts)
        tokens = pd.Series(
            [[item for rule in _TOKEN_PATTERNS for item in rule.findall(text)] for text in distinct]
        ).explode()
        token_codes, distinct_tokens = _factorise(tokens)
        hashes = self._hash_addresses(distinct_tokens)
        is_erased = _select_members(hashes, self.addresses | self.names)[token_codes]
        is_erased |= self.match_ids(tokens)
        return np.isin(codes, tokens.index[is_erased])

    def remove_from_dataset(self, dataset: Dataset) -> Dataset | None:
        """Return `dataset` without these people, itself if it has none, or None if nobody is left.

        Venues stay. Inferred ties are inferred again.
        """
        if not self:
            return dataset
        whole = restore_quarantined_rows(dataset)
        is_kept = ~self.match_ids(whole.users.index)
        users = self._remove_addresses(whole.users[is_kept])
        screening = self._remove_from_screening(dataset.screening)
        if users.equals(whole.users):
            is_unchanged = screening == dataset.screening
            return dataset if is_unchanged else replace(dataset, screening=screening)
        is_person = ~np.logical_or(*dataset.screening.classify_checkins(whole))
        is_kept_row = is_kept[whole.checkins["user"]]
        if not (is_kept_row & is_person).any():
            return None
        checkins, venue_ids = (
            whole.checkins[is_kept_row].reset_index(drop=True),
            dataset.venues.index,
        )
        is_kept_venue = whole.venues.index.isin(venue_ids)
        is_kept_venue[checkins["venue"]] = True  # A quarantined venue goes with its last row.
        user_map, venue_map = compact_indices(is_kept), compact_indices(is_kept_venue)
        rest = replace(
            whole,
            users=users,
            venues=whole.venues[is_kept_venue],
            checkins=checkins.assign(
                user=user_map[checkins["user"]], venue=venue_map[checkins["venue"]]
            ),
            ties=build_tie_table(user_map[whole.ties.to_numpy()], whole.directed),
        )
        rest = screen_dataset(rest, Overrides(), venue_ids, screening, has_new_rows=False)
        return infer_ties_like(rest, dataset)

    def remove_from_report(self, report: ImportReport) -> ImportReport:
        """Return `report` without these people, or itself if it has none.

        A rejected row that mentions one keeps its file and line number.
        """
        if not self:
            return report
        rejected = report.rejected.copy()
        is_erased = self.match_texts(rejected["text"])
        rejected.loc[is_erased, "text"] = REDACTED
        # A reason may quote a cell. Its unquoted numbers are counts, not ids.
        rejected.loc[self._match_quotations(rejected["reason"]), "reason"] = REDACTED
        files = [
            replace(file, notes=np.array(file.notes)[~self._match_quotations(file.notes)].tolist())
            for file in report.files
        ]
        unmatched = dict(report.unmatched)
        if (ties := unmatched.get("friends")) is not None:
            unmatched["friends"] = self.remove_from_table(ties)
        if (users := unmatched.get("users")) is not None:
            unmatched["users"] = self._remove_addresses(users[~self.match_ids(users.index)])
        is_unchanged = rejected.equals(report.rejected) and files == report.files
        if is_unchanged and all(
            unmatched[kind].equals(report.unmatched[kind]) for kind in unmatched
        ):
            return report
        return replace(report, files=files, rejected=rejected, unmatched=unmatched)

    def remove_from_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` without these people's rows, or itself if it has none.

        Rows are found by the columns `user` and `friend`. A `contact` with no other `user` beside
        it is a list's entry, which may be an id or an address.
        """
        if not self:
            return table
        is_erased = np.zeros(len(table), bool)
        for name in table.columns.intersection(["user", "friend"]):
            is_erased |= self.match_ids(table[name])
        if "contact" in table:
            entries = table["contact"].astype("str")
            entries = entries.where(entries == table.get("user", entries).astype("str"))
            is_erased |= self.match_ids(entries) | self.match_addresses(entries)
        rest = table[~is_erased]
        rest = self._remove_addresses(rest) if "user" in table else rest
        if rest.equals(table):
            return table
        for name in rest.select_dtypes("category"):  # Parquet stores unused categories too.
            rest[name] = rest[name].cat.remove_unused_categories()
        return rest.reset_index(drop=True) if isinstance(table.index, pd.RangeIndex) else rest

    def remove_from_record(self, record: Record) -> Record:
        """Return `record` without these people's table rows, or itself if it has none."""
        tables = {name: self.remove_from_table(table) for name, table in record.tables.items()}
        is_unchanged = all(tables[name] is table for name, table in record.tables.items())
        return record if is_unchanged else replace(record, tables=tables)

    def _match_quotations(self, sentences: Iterable[str]) -> Mask:
        return self.match_texts(re.sub(r"(?<!\S)[\d,]+[.:]?(?!\S)", "", item) for item in sentences)

    def _remove_addresses(self, users: pd.DataFrame) -> pd.DataFrame:
        """Blank the erased addresses that other users share."""
        cells = select_addresses(users) if self.addresses else {}
        return users.assign(
            **{name: users[name].mask(self.match_addresses(cells[name])) for name in cells}
        )

    def _remove_from_screening(self, screening: Screening) -> Screening:
        def omit_erased(ids: Iterable[str]) -> tuple[str, ...]:
            values = pd.Index(list(ids), dtype="str")
            return tuple(values[~self.match_ids(values)])

        lists = {"shared_ids", "person_ids"}
        ids = {name: omit_erased(getattr(screening.overrides, name)) for name in lists}
        shared = {user_id: screening.shared[user_id] for user_id in omit_erased(screening.shared)}
        overrides = screening.overrides.model_copy(update=ids)
        return screening.model_copy(update={"overrides": overrides, "shared": shared})

    def _hash_ids(self, ids: Iterable[str]) -> list[str]:
        # "12.0" is how version 0.2 read the id 12 from a float column.
        texts = (DECIMAL_ZEROS.sub(r"\1", text.strip()) for text in ids)
        return self._hash_texts(text.lower() if "@" in text else text for text in texts)

    def _hash_addresses(self, addresses: Iterable[str]) -> list[str]:
        return self._hash_texts(
            normalise_addresses(pd.Index(list(addresses), dtype="str")).tolist()
        )

    def _hash_texts(self, texts: Iterable[str]) -> list[str]:
        key = bytes.fromhex(self.key)
        return [
            hashlib.blake2b(text.encode(), key=key, digest_size=16).hexdigest() for text in texts
        ]


def select_addresses(users: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each column that has email addresses or phone numbers, with its other cells blank."""
    columns = {}
    for name, column in users.select_dtypes(exclude=["number", "bool"]).items():
        has_phones = _PHONE_HEADER.search(name) and not is_consent_header(name)
        text = column.astype("str").str.strip()
        is_address = text.str.fullmatch(f"({_EMAIL}|{_PHONE})" if has_phones else _EMAIL)
        if is_address.any():
            columns[name] = text.where(is_address)
    return columns


def _factorise(values: Iterable[object]) -> tuple[np.ndarray, list[str]]:
    codes, distinct = pd.factorize(pd.Series(values).astype("str").fillna(""))
    return codes, distinct.tolist()


def _select_members(hashes: list[str], members: frozenset[str]) -> Mask:
    return np.array([item in members for item in hashes], bool)
