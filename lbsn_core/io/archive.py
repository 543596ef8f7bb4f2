"""Export of a dataset as a zip of CSV files that reads back with the same digest."""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.quarantine import restore_quarantined_rows
from lbsn_core.data.schema import REQUIRED_COLUMNS, TIMESTAMP, TableKind, get_optional_dtypes
from lbsn_core.data.screening import Screening
from lbsn_core.io.csv_export import format_csv
from lbsn_core.io.sources import MANIFEST
from lbsn_core.utils.settings import Settings

_CHUNK_ROWS = 500_000
_INFERRED_TIES_FILE = "inferred_ties.csv"
_WITHDRAWN_COLUMN = "Consent withdrawn"


class ExportedScreening(Settings):
    """The part of a manifest from which reading quarantines the same rows again.

    Attributes:
        checkin_count: The number of exported check-ins. Any other number is screened afresh.
        unlisted_venues: The quarantined venues, which the exported venues table lists too.
    """

    screening: Screening
    checkin_count: int
    unlisted_venues: list[str]


def describe_for_manifest(dataset: Dataset) -> dict[str, Any]:
    """Return what `dataset` holds besides its tables and the origin of its ties, as JSON values."""
    quarantine = dataset.quarantine
    screening = ExportedScreening(
        screening=dataset.screening,
        checkin_count=len(dataset.checkins) + (len(quarantine.checkins) if quarantine else 0),
        unlisted_venues=list(quarantine.venues.index) if quarantine else [],
    )
    return {
        "screening": screening.model_dump(mode="json"),
        "activity_rule": dataset.activity_rule and dataset.activity_rule.model_dump(),
        "user_headers": dict(dataset.user_headers),
    }


def export_tables(dataset: Dataset) -> dict[TableKind, pd.DataFrame]:
    """Return every row, quarantined or not, with ids in place of indices, as `read` takes them."""
    whole = restore_quarantined_rows(dataset)
    tables: dict[TableKind, pd.DataFrame] = {
        "checkins": _decode_ids(whole, whole.checkins, "checkins")
    }
    tie_source = dataset if dataset.ties_inferred else whole
    if len(tie_source.ties):
        tables["friends"] = _decode_ids(tie_source, tie_source.ties, "friends")
    tables["venues"] = whole.venues.reset_index()
    users = whole.users
    if (is_withdrawn := users.index.isin(dataset.withdrawn_ids)).any():
        others = users.get(_WITHDRAWN_COLUMN, "no")
        users = users.assign(**{_WITHDRAWN_COLUMN: np.where(is_withdrawn, "yes", others)})
    if len(users.columns):
        tables["users"] = users.reset_index()
    return tables


def _decode_ids(dataset: Dataset, table: pd.DataFrame, kind: TableKind) -> pd.DataFrame:
    ids = {
        "user": dataset.users.index,
        "friend": dataset.users.index,
        "venue": dataset.venues.index,
    }
    roles = REQUIRED_COLUMNS[kind]
    return table.assign(
        **{role: pd.Categorical.from_codes(table[role], ids[role]) for role in roles}
    )


def export_zip(dataset: Dataset) -> bytes:
    """Return a zip with a CSV file per table, and a manifest.

    The manifest lists the tie rule in place of inferred ties, so reading infers them again.
    """
    tables = export_tables(dataset)
    names = {kind: f"{kind}.csv" for kind in tables}
    if dataset.ties_inferred:
        names["friends"] = _INFERRED_TIES_FILE
    manifest = {
        "kinds": {name: kind for kind, name in names.items() if name != _INFERRED_TIES_FILE},
        "directed": dataset.directed,
        "tie_rule": dataset.tie_rule and dataset.tie_rule.model_dump(),
        **describe_for_manifest(dataset),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for kind, table in tables.items():
            with archive.open(names[kind], "w", force_zip64=True) as file:
                file.writelines(_generate_csv_chunks(table, kind))
    return buffer.getvalue()


def format_quarantined_checkins(dataset: Dataset) -> str:
    """Return the quarantined check-ins as CSV, each with its `reason`."""
    if not dataset.quarantine:
        return format_csv(dataset.checkins[:0].assign(reason=""))
    return b"".join(_generate_csv_chunks(dataset.quarantine.checkins, "checkins")).decode()


def _generate_csv_chunks(table: pd.DataFrame, kind: TableKind) -> Iterator[bytes]:
    for start in range(0, len(table), _CHUNK_ROWS):
        rows = table.iloc[start : start + _CHUNK_ROWS]
        for name in get_optional_dtypes(kind, TIMESTAMP).keys() & set(rows):
            instants = rows[name].dt.tz_localize(None).to_numpy()
            rows[name] = np.datetime_as_string(instants, timezone="UTC")
        text = format_csv(rows)
        yield (text.partition("\n")[2] if start else text).encode()
