"""One table of a source, and the resolution of its columns' roles."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice

import pandas as pd

from lbsn_core.data.schema import REQUIRED_COLUMNS, TableKind
from lbsn_core.io.corrections import Corrections
from lbsn_core.io.formats import drop_padding_columns, iterate_chunks, prefix_errors
from lbsn_core.io.headers import normalise_name
from lbsn_core.io.limits import Limits
from lbsn_core.io.roles import RoleMapping, apply_corrections, infer_columns
from lbsn_core.io.sources import Part
from lbsn_core.io.table import Table, TableOptions, concat_tables
from lbsn_core.io.user_details import CONSENT_ROLES, list_detail_headers
from lbsn_core.io.values import encode_id_labels, parse_degrees


@dataclass(frozen=True)
class LoadedTable:
    """The cells of an `InputTable`, and the use of each column.

    Attributes:
        extra_headers: The columns that become user columns under their own headers.
        unused_headers: The columns that are not read.
        is_cropped: Whether rows were filtered out while the file was streamed.
    """

    name: str
    kind: TableKind
    corrections: Corrections
    table: Table
    mapping: RoleMapping
    extra_headers: list[str]
    unused_headers: list[str]
    is_cropped: bool = False


@dataclass(frozen=True)
class InputTable:
    """One table of a source, with its kind and the corrections for reading it."""

    part: Part
    kind: TableKind
    corrections: Corrections

    def build_options(self, limits: Limits) -> TableOptions:
        overrides = self.corrections
        known_names = tuple(
            name
            for name in overrides.get_columns(self.kind).values()
            if isinstance(name, str) and name and not name.isdecimal()
        )
        header = overrides.headers.get(self.kind)
        options = TableOptions(header, overrides.encoding, overrides.separator, known_names, limits)
        return replace(options, quotes=overrides.quotes)

    def resolve_roles(self, table: Table) -> RoleMapping:
        """Infer each role's column, then apply the corrections. Raise `InputError` if invalid."""
        mapping = infer_columns(table.cells, table.has_header, self.kind)
        overrides = self.corrections.get_columns(self.kind)
        columns = apply_corrections(mapping, overrides, table.cells, self.kind)
        return replace(mapping, columns=columns)

    def load_table(self, limits: Limits, keys: Mapping[str, pd.Series]) -> LoadedTable:
        """Read every row, and call `assign_roles`."""
        with closing(iterate_chunks(self.part, self.build_options(limits))) as chunks:
            tables = list(islice(chunks, 2))
            if len(tables) > 1:
                # As text, coordinates are half of a large file, so each chunk's are parsed at once.
                with prefix_errors(self.part.name):
                    head = drop_padding_columns(replace(tables[0]))
                    columns = self.resolve_roles(head).columns
                axes = [columns[role] for role in ("lat", "lon") if role in columns]
                tables = [_parse_axes(chunk, axes) for chunk in chain(tables, chunks)]
        return self.assign_roles(drop_padding_columns(concat_tables(tables)), keys)

    def assign_roles(self, table: Table, keys: Mapping[str, pd.Series]) -> LoadedTable:
        """Return `table` with the use of each column. `keys` is that of `match_join_column`."""
        with prefix_errors(self.part.name):
            mapping = self.match_join_column(table, keys).resolve_roles(table)
        taken = {header for role, header in mapping.columns.items() if role not in CONSENT_ROLES}
        others = [header for header in table.cells if header not in taken]
        extras = others if self.kind == "users" else []
        if self.kind == "checkins":
            extras = list_detail_headers(table.cells, mapping.columns, others)
        unused = [header for header in others if header not in extras]
        name = self.part.name
        return LoadedTable(name, self.kind, self.corrections, table, mapping, extras, unused)

    def match_join_column(self, table: Table, keys: Mapping[str, pd.Series]) -> InputTable:
        """Return a copy that joins a users or venues table by the id that the check-ins use.

        `keys` maps "user" and "venue" to the check-ins' columns, named as in their file. An id
        column that the corrections specify is not changed.
        """
        role = REQUIRED_COLUMNS[self.kind][0]
        if self.kind not in ("users", "venues") or role in self.corrections.get_columns(self.kind):
            return self
        checkin_ids = keys[role]
        inferred = infer_columns(table.cells, table.has_header, self.kind).columns
        candidates = [
            name for name in table.cells if normalise_name(name) == normalise_name(checkin_ids.name)
        ]
        if not table.has_header or candidates in ([], [inferred.get(role)]):
            return self

        def count_matches(name: str) -> int:
            return checkin_ids.isin(encode_id_labels(table.cells[name]).cat.categories).sum()

        best = max([*candidates, inferred.get(role, candidates[0])], key=count_matches)
        columns = self.corrections.columns | {f"{self.kind}.{role}": best}
        return replace(self, corrections=self.corrections.model_copy(update={"columns": columns}))


def _parse_axes(chunk: Table, headers: list[str]) -> Table:
    degrees = {name: parse_degrees(chunk.cells[name]) for name in headers if name in chunk.cells}
    return replace(chunk, cells=chunk.cells.assign(**degrees))
