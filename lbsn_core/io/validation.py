"""Loading and validation of each input table, with a report on each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import pandas as pd
import pyarrow as pa

from lbsn_core.data.filters import Filter
from lbsn_core.data.report import REJECTED_COLUMNS, FileReport
from lbsn_core.data.schema import REQUIRED_COLUMNS, TABLE_KINDS
from lbsn_core.io.assembly import ValidatedTables
from lbsn_core.io.cropping import Cropper
from lbsn_core.io.formats import prefix_errors
from lbsn_core.io.input_table import InputTable, LoadedTable
from lbsn_core.io.limits import Limits, TooLargeError
from lbsn_core.io.receipts import convert_to_visits
from lbsn_core.io.roles import states_direction
from lbsn_core.io.rows import RowValidator
from lbsn_core.io.user_details import extract_user_details, get_user_headers
from lbsn_core.utils.errors import InputError

# Files of up to this size are read whole before a crop, so that screening sees every row.
_MAX_UNSTREAMED = Limits(max_bytes=100_000_000, max_rows=1_000_000)

type _Result = tuple[ValidatedTables, list[FileReport], pd.DataFrame, bool]


def is_streamable(crop: Filter | None) -> bool:
    """Return whether `crop` has an area or a date, which can apply while files are read."""
    return bool(crop and (crop.area or crop.around or crop.first_day or crop.last_day))


def validate_inputs(
    inputs: Sequence[InputTable], directed: bool, crop: Filter | None, limits: Limits
) -> _Result:
    """Return the valid rows, a report per file, the rejected rows, and whether ties are directed.

    If `crop` is streamable, large files lose most of the rows that it excludes.
    """
    inputs = sorted(inputs, key=lambda source: source.kind != "checkins")
    if not (crop and is_streamable(crop)):
        return _validate_tables(inputs, directed, limits, None)
    with suppress(TooLargeError):
        max_bytes = min(limits.max_bytes, _MAX_UNSTREAMED.max_bytes)
        max_rows = min(limits.max_rows, _MAX_UNSTREAMED.max_rows)
        return _validate_tables(inputs, directed, Limits(max_bytes, max_rows), None)
    return _validate_tables(inputs, directed, limits, Cropper(inputs, crop, limits))


def _validate_tables(
    inputs: Sequence[InputTable], directed: bool, limits: Limits, cropper: Cropper | None
) -> _Result:
    validated, rejected = ValidatedTables(), []
    files: list[FileReport] = []
    for source in inputs:
        keys = _get_join_keys(validated, files) if source.kind != "checkins" else {}
        loaded = cropper.load_table(source, keys) if cropper else source.load_table(limits, keys)
        with prefix_errors(loaded.name):
            file, rejected_rows = _validate_table(loaded, source.part.manifest, limits, validated)
        del loaded
        pa.default_memory_pool().release_unused()
        files.append(file)
        rejected.append(rejected_rows)
        row_count = sum(file.rows for file in files if file.kind == source.kind)
        limits.validate_size(f"The set of {TABLE_KINDS[source.kind]} files", rows=row_count)
    if not any(map(len, validated.rows["checkins"])):
        message = "No check-in passes these filters. Loosen one of them."
        raise InputError(message if cropper else f"{files[0].name} has only refunds and voids.")
    directed = directed or _apply_stated_direction(inputs, files, validated.rows["friends"])
    return validated, files, pd.concat(rejected, ignore_index=True), directed


def _get_join_keys(validated: ValidatedTables, files: list[FileReport]) -> dict[str, pd.Series]:
    """Return the user and the venue ids of all check-ins, each named as in the first file."""
    tables = validated.rows["checkins"]
    return {
        role: pd.concat([rows[role] for rows in tables]).rename(files[0].columns[role])
        for role in REQUIRED_COLUMNS["checkins"]
    }


def _validate_table(
    loaded: LoadedTable, manifest: Mapping[str, object], limits: Limits, validated: ValidatedTables
) -> tuple[FileReport, pd.DataFrame]:
    """Add the valid rows of `loaded` to `validated`, and return its report and rejected rows."""
    name, kind, table, columns = loaded.name, loaded.kind, loaded.table, loaded.mapping.columns
    validator = RowValidator(loaded)
    rows = validator.validate_rows()
    rejected = pd.concat(validator.rejected).assign(file=name)[list(REJECTED_COLUMNS)]
    rejected = rejected.astype(REJECTED_COLUMNS).sort_values("line", ignore_index=True)
    if rows.empty and len(rejected) and not loaded.is_cropped:
        line, reason = rejected.loc[0, ["line", "reason"]]
        raise InputError(f"No row can be used. Line {line}: {reason}.")
    if rows.empty and kind == "checkins" and not loaded.is_cropped:
        raise InputError("It is empty below its header: there are no check-ins.")
    validated.counts.update(validator.counts)
    headers = get_user_headers(columns) if kind == "users" and table.has_header else {}
    if isinstance(exported := manifest.get("user_headers"), dict):
        headers = {role: header for role, header in exported.items() if isinstance(header, str)}
    validated.user_headers = headers | validated.user_headers
    if kind == "checkins":
        if (table.has_header or loaded.corrections.columns) and not manifest:
            details = extract_user_details(validator.cells, rows, columns, loaded.extra_headers)
            validated.user_details.append(details)
        rows = convert_to_visits(rows, columns, limits, validated.counts)
    validated.rows[kind].append(rows)
    row_count = len(table.cells) + len(table.malformed_rows)
    file = FileReport(name, kind, loaded.mapping.layout, columns, row_count, len(rejected))
    file.notes, file.unused_columns = validator.notes, loaded.unused_headers
    return file, rejected


def _apply_stated_direction(
    inputs: Sequence[InputTable], files: list[FileReport], ties: list[pd.DataFrame]
) -> bool:
    """Return whether a file's headers state a direction, and then list other `ties` both ways."""
    pairs = [pair for pair in zip(inputs, files, strict=True) if pair[0].kind == "friends"]
    stated = [
        states_direction(file.columns) and not source.corrections.mutual for source, file in pairs
    ]
    for index, (_, file) in enumerate(pairs if any(stated) else ()):
        if stated[index]:
            file.notes.append("Ties are one-way, since the headers say who follows whom.")
        else:
            reverse = ties[index].rename(columns={"user": "friend", "friend": "user"})
            ties[index] = pd.concat([ties[index], reverse], ignore_index=True)
    return any(stated)
