"""`lbsn inspect`."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import timedelta, timezone
from pathlib import Path

import click
import pandas as pd

from lbsn_core.cli.data_options import add_data_options_with_report, list_quarantine_notices
from lbsn_core.cli.options import OutputPath
from lbsn_core.data.dataset import Dataset
from lbsn_core.data.report import FINDINGS, ImportReport
from lbsn_core.data.schema import TABLE_KINDS
from lbsn_core.data.screening_report import list_isolated_dates
from lbsn_core.data.summary import describe_missing_features, summarise_dataset
from lbsn_core.io.archive import format_quarantined_checkins
from lbsn_core.io.csv_export import format_csv
from lbsn_core.utils.files import write_text
from lbsn_core.utils.formatting import replace_control_characters

_MAX_LISTED_ITEMS = 10


@click.command("inspect")
@add_data_options_with_report
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@click.option("--rejected", type=OutputPath(), help="Write every rejected row to this CSV.")
@click.option(
    "--set-aside",
    type=OutputPath(),
    help="Write every check-in with an isolated date or a shared id to this CSV.",
)
def command(
    dataset: Dataset,
    report: ImportReport,
    as_json: bool,
    rejected: Path | None,
    set_aside: Path | None,
) -> None:
    """Show what is read from CHECKINS (a file, or the word "sample") and its companions."""
    if rejected:
        write_text(rejected, format_csv(report.rejected))
    if set_aside:
        write_text(set_aside, format_quarantined_checkins(dataset))
    if as_json:
        content = {
            **asdict(summarise_dataset(dataset)),
            "rejected": len(report.rejected),
            "isolated_dates": list_isolated_dates(dataset),
            "shared_ids": dataset.screening.shared,
            "findings": dict.fromkeys(FINDINGS, 0) | report.counts,
            "files": [asdict(file) for file in report.files],
        }
        write_text(None, json.dumps(content, indent=1) + "\n")
    else:
        lines = map(replace_control_characters, _generate_report_lines(dataset, report))
        write_text(None, "\n".join(lines) + "\n")


def describe_dataset(dataset: Dataset) -> list[str]:
    """Return summary lines: sizes, period, bounding box and categories."""
    summary = summarise_dataset(dataset)
    ties = "follows" if dataset.directed else "friendships"
    lines = [
        f"{summary.checkins:,} check-ins by {summary.users:,} users at {summary.venues:,} venues",
        f"{summary.friendships:,} "
        + (f"inferred ties: people {dataset.tie_rule}" if dataset.tie_rule else ties),
    ]
    if summary.anonymous_checkins:
        lines[0] += f", of which {summary.anonymous_checkins:,} check-ins are anonymous"
    if summary.first:
        first, last = (_format_local_time(dataset.trade.checkins.iloc[row]) for row in (0, -1))
        lines.append(f"From {first} to {last}")
    if summary.bounds:
        lines.append("South {:.5f}, west {:.5f}, north {:.5f}, east {:.5f}".format(*summary.bounds))
    if names := summary.categories:
        ellipsis = ", …" if len(names) > _MAX_LISTED_ITEMS else ""
        listed = replace_control_characters(", ".join(names[:_MAX_LISTED_ITEMS]))
        lines.append(f"{len(names):,} categories: {listed}{ellipsis}")
    return lines


def _format_local_time(checkin: pd.Series) -> str:
    zone = timezone(timedelta(minutes=int(checkin.get("utc_offset", 0))))
    return checkin["time"].tz_convert(zone).isoformat()


def _generate_report_lines(dataset: Dataset, report: ImportReport) -> Iterator[str]:
    yield from describe_dataset(dataset)
    yield from describe_missing_features(dataset)
    for file in report.files:
        layout = f" ({file.layout})" if file.layout else ""
        yield ""
        counts = f"{file.rows:,} rows, {file.rejected:,} rejected"
        yield f"{file.name}: {TABLE_KINDS[file.kind]}{layout}, {counts}"
        yield "  " + ", ".join(f"{role}={name}" for role, name in file.columns.items())
    if findings := replace(report, quarantined=list_quarantine_notices(dataset)).list_findings():
        yield from ["", *findings]
    if len(report.rejected):
        yield from ["", "Rejected rows (--rejected FILE writes them all):"]
        rows = report.rejected.head(_MAX_LISTED_ITEMS)
        for name, line, reason, text in rows.itertuples(index=False):
            yield f"  {name}, line {line}: {reason}: {text[:100]}"
