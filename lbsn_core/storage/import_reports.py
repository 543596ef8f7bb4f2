"""The import report that is stored beside a dataset."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from lbsn_core.data.report import REJECTED_COLUMNS, FileReport, ImportReport
from lbsn_core.data.schema import TableKind
from lbsn_core.storage import records
from lbsn_core.utils.json_files import ABOUT_FILE, read_json
from lbsn_core.utils.record import Record

REPORT_PATH = Path("import", "report")
_UNMATCHED_PREFIX = "unmatched-"
_UNMATCHED_KINDS: tuple[TableKind, ...] = "friends", "users"


def save_report(dataset_directory: Path, report: ImportReport) -> None:
    """Replace the report of the dataset in `dataset_directory`."""
    about = {"files": [asdict(file) for file in report.files], "counts": report.counts}
    # Both tables are always written, so that no file of an earlier report remains.
    unmatched = {
        _UNMATCHED_PREFIX + kind: report.unmatched.get(kind, pd.DataFrame())
        for kind in _UNMATCHED_KINDS
    }
    record, directory = (
        Record(about, {"rejected": report.rejected} | unmatched),
        dataset_directory / REPORT_PATH,
    )
    if directory.is_dir():  # Not deleted first: the unmatched rows exist nowhere else.
        records.repair_record(directory, record)
    else:
        records.write_record(directory, record)


def create_empty_report() -> ImportReport:
    """Return the report of a dataset that was not read from files."""
    return ImportReport(
        [], pd.DataFrame(columns=list(REJECTED_COLUMNS)).astype(REJECTED_COLUMNS), {}
    )


def load_report(dataset_directory: Path) -> ImportReport | None:
    """Return the dataset's report, or None if it has none or its metadata is corrupt."""
    directory = dataset_directory / REPORT_PATH
    if records.is_corrupt(lambda: read_json(directory / ABOUT_FILE)):
        return None
    record = records.read_record(directory)
    files = [FileReport(**file) for file in record.about["files"]]
    tables = {kind: record.tables.get(_UNMATCHED_PREFIX + kind, ()) for kind in _UNMATCHED_KINDS}
    unmatched = {kind: table for kind, table in tables.items() if len(table)}
    return ImportReport(
        files, record.tables["rejected"], record.about["counts"], unmatched=unmatched
    )
