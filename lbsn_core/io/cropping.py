"""Filtering of rows by area and date while files are streamed, so that limits bind what is kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import get_args

import numpy as np
import pandas as pd

from lbsn_core.data.filters import Filter
from lbsn_core.data.schema import REQUIRED_COLUMNS
from lbsn_core.io.dates import DateOrder
from lbsn_core.io.formats import drop_padding_columns, iterate_chunks, prefix_errors
from lbsn_core.io.input_table import InputTable, LoadedTable
from lbsn_core.io.limits import Limits
from lbsn_core.io.points import parse_coordinates
from lbsn_core.io.receipts import fill_receipt_lines
from lbsn_core.io.rows import parse_time_columns
from lbsn_core.io.table import Table, concat_tables
from lbsn_core.io.values import convert_to_text, map_distinct, normalise_ids
from lbsn_core.utils.arrays import Mask
from lbsn_core.utils.errors import InputError

_EPOCH, _DAY, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "D"), np.timedelta64(1, "s")
_SHORT_DATE = r"(?:^|\s)\d\d?[./ -] ?\d\d?[./ -] ?\d"


class Cropper:
    """Loads the rows of `inputs` that may pass the area and dates of `crop`.

    The result is a superset: `crop.apply` is exact once the rows are validated and joined.
    """

    def __init__(self, inputs: Sequence[InputTable], crop: Filter, limits: Limits) -> None:
        self.crop, self.limits = crop, limits
        self._venue_ids = self._find_venues(inputs) if crop.area or crop.around else None

    def load_table(self, source: InputTable, keys: Mapping[str, pd.Series]) -> LoadedTable:
        """Stream `source`, keeping check-ins by `crop`, and other rows by the ids in `keys`.

        Raises `InputError` if the kept rows exceed the limits.
        """
        kept: list[Table] = []
        row_count = kept_count = kept_bytes = 0
        ids = {
            role: pd.Index(labels.dropna().unique(), dtype="str") for role, labels in keys.items()
        }
        failures: Counter[DateOrder] = Counter()
        for loaded in self._stream_table(source, keys):
            chunk, columns = loaded.table, loaded.mapping.columns
            row_count += len(chunk.cells) + len(chunk.malformed_rows)
            if source.kind == "checkins":
                chunk.cells = self._select_checkins(loaded, failures)
            for role in REQUIRED_COLUMNS[source.kind] if source.kind != "checkins" else ():
                if role in columns:
                    known = ids["user" if role == "friend" else role]
                    chunk.cells = chunk.cells[_match_ids(chunk.cells[columns[role]], known)]
            kept.append(chunk)
            kept_count += len(chunk.cells) + len(chunk.malformed_rows)
            kept_bytes += int(chunk.cells.memory_usage(index=False).sum())
            kept_bytes += sum(len(text) for _, _, text in chunk.malformed_rows)
            name = f"{source.part.name} within the area and dates"
            self.limits.validate_size(name, size=kept_bytes, rows=kept_count)
        table = concat_tables(kept)
        table.notes.append(f"Kept {kept_count:,} of {row_count:,} rows while reading.")
        corrections = loaded.corrections
        # The kept dates alone may be ambiguous, although the file's are not.
        ranked = sorted(failures, key=failures.__getitem__)
        if ranked and failures[ranked[0]] < failures[ranked[1]] / 5:
            corrections = corrections.model_copy(update={"date_order": ranked[0]})
        return replace(loaded, table=table, corrections=corrections, is_cropped=True)

    def _stream_table(
        self, source: InputTable, keys: Mapping[str, pd.Series]
    ) -> Iterator[LoadedTable]:
        """Yield each chunk with the roles of the first, and without the unused columns."""
        options = replace(source.build_options(self.limits), is_streamed=True)
        with closing(iterate_chunks(source.part, options)) as chunks:
            first = source.assign_roles(drop_padding_columns(next(chunks)), keys)
            names = [name for name in first.table.cells if name not in first.unused_headers]
            for chunk in chain([first.table], chunks):
                if source.kind != "users":  # JSON records need not have the same keys.
                    chunk.cells = chunk.cells.reindex(columns=names, fill_value="")
                yield replace(first, table=chunk)

    def _find_venues(self, inputs: Sequence[InputTable]) -> pd.Index:
        """Return the ids of the venues that any row of check-ins or venues puts in the area."""
        found: list[pd.Series] = []
        keys: dict[str, pd.Series] = {}
        for source in (source for source in inputs if source.kind in ("checkins", "venues")):
            for loaded in self._stream_table(source, keys):
                cells, columns = loaded.table.cells, loaded.mapping.columns
                venues = cells[columns["venue"]]
                if not keys:
                    keys["venue"] = normalise_ids(venues)
                if not (coordinates := parse_coordinates(cells, columns)):
                    break
                found.append(normalise_ids(venues[self.crop.select_points(*coordinates)]))
                found = [pd.concat(found).drop_duplicates()] if len(found) > 50 else found
                self.limits.validate_size("The set of venues in the area", rows=len(found[0]))
        if not found:
            raise InputError("Filtering by place needs coordinates, and these files have none.")
        return pd.Index(pd.concat(found).unique())

    def _select_checkins(self, loaded: LoadedTable, failures: Counter[DateOrder]) -> pd.DataFrame:
        """Return the cells to keep, and count in `failures` the dates that each order rejects."""
        columns, corrections = loaded.mapping.columns, loaded.corrections
        cells = fill_receipt_lines(loaded.table.cells, columns)
        if self._venue_ids is not None:
            cells = cells[_match_ids(cells[columns["venue"]], self._venue_ids)]
        if cells.empty or not (self.crop.first_day or self.crop.last_day):
            return cells
        if "time" not in columns:
            raise InputError(f"Filtering by date needs times, and {loaded.name} has none.")
        times = cells[columns["time"]]
        is_ordered = not convert_to_text(times.head(1000)).str.contains(_SHORT_DATE).any()
        orders = get_args(DateOrder)
        if is_ordered or corrections.date_order:
            orders = (corrections.date_order or "day-first",)
        # A margin of a day keeps all the lines of a receipt that spans midnight.
        start = (np.datetime64(self.crop.first_day or date.min) - _DAY - _EPOCH) / _SECOND
        end = (np.datetime64(self.crop.last_day or date.max) + 2 * _DAY - _EPOCH) / _SECOND
        in_period, is_unreadable = np.zeros(len(cells), bool), np.ones(len(cells), bool)
        for order in orders:
            with prefix_errors(loaded.name):
                ordered = corrections.model_copy(update={"date_order": order})
                _, parsed = parse_time_columns(cells, columns, ordered)
            local = (parsed["seconds"] + parsed["offset"] * 60.0).to_numpy()
            in_period |= (local >= start) & (local < end)
            is_unreadable &= np.isnan(local)
            if len(orders) > 1:
                failures[order] += int(np.isnan(local).sum())
        if len(orders) > 1:
            failures.subtract(dict.fromkeys(orders, int(is_unreadable.sum())))
        return cells[in_period | is_unreadable]  # Validation reports the unreadable ones.


def _match_ids(column: pd.Series, ids: pd.Index) -> Mask:
    def match_distinct(values: pd.Series) -> pd.Series:
        return pd.Series(ids.get_indexer(normalise_ids(values)) >= 0)

    return map_distinct(column, match_distinct).to_numpy(bool)
