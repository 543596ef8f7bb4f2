"""The selected dataset's summary and import report, and its rename, export and delete actions."""

import re
from collections.abc import Iterable

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.report import ImportReport
from lbsn_core.data.schema import TABLE_KINDS
from lbsn_core.data.screening_report import describe_quarantine
from lbsn_core.data.summary import Summary, describe_missing_features
from lbsn_core.io.archive import export_zip, format_quarantined_checkins
from lbsn_core.io.csv_export import format_csv
from lbsn_core.services.datasets import delete_dataset, store_dataset
from lbsn_core.storage.workspace import MAX_NAME_LENGTH
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.components.downloads import show_download_button
from lbsn_ui.components.summaries import get_summary
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.dataset_picker import select_entry
from lbsn_ui.shell.frame import show_page_link
from lbsn_ui.shell.text import escape_markdown

MAX_VISITOR_DATASETS = 6
_MAX_REJECTED_ROWS = 200


def store_and_select_dataset(
    page: Page, dataset: Dataset, name: str, source: str, report: ImportReport | None = None
) -> None:
    """Store and select `dataset`. Raises `InputError` if a visitor's quota would be exceeded."""
    limit = MAX_VISITOR_DATASETS if page.is_visitor else None
    entry, is_new = store_dataset(page.workspace, dataset, name, source, report, limit)
    select_entry(page.workspace, entry)
    prefix = "Now showing" if is_new else "This data was already here, as"
    set_notice(f"{prefix} **{escape_markdown(entry.label)}**.")


def set_notice(headline: str, lines: Iterable[str] = ()) -> None:
    """Keep a message for `show_notice`. `headline` is Markdown, and `lines` are plain text."""
    st.session_state["data-notice"] = f"{headline}\n\n{format_bullets(lines)}"


def show_notice() -> None:
    """Show, once, the outcome of the last action."""
    container = st.container()  # Always present, so that the elements below keep their state.
    if notice := st.session_state.pop("data-notice", None):
        container.success(notice, icon=":material/check_circle:")


def format_bullets(lines: Iterable[str]) -> str:
    """Return plain text `lines` as a Markdown list."""
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def clear_uploads() -> None:
    """Empty the uploader from the next run on, which frees its files."""
    st.session_state["data-batch"] = st.session_state.get("data-batch", 0) + 1


def show_counts(
    summary: Summary, baseline: Summary | None = None, *, as_change: bool = False
) -> None:
    """Show the counts in `summary`, each with its share of, or change from, any `baseline`."""
    ties = "Follows" if summary.directed else "Friendships"
    names = {"checkins": "Check-ins", "users": "Users", "venues": "Venues"}
    names["friendships"] = "Inferred ties" if summary.ties_inferred else ties
    grid = st.grid(len(names), min_column_width=120)
    for field, label in names.items():
        count, total = getattr(summary, field), getattr(baseline, field, 0)
        note = f"{count / total:.0%} of {total:,}" if total else None
        if as_change:
            note = f"{count - total:+,}" if count != total else None
        grid.metric(label, f"{count:,}", note, delta_color="off", delta_arrow="off")


def show_contents(page: Page) -> None:
    """Show the dataset's counts, period, missing features and import report."""
    dataset, summary = page.dataset, get_summary(page)
    show_counts(summary)
    facts = []
    if summary.first and summary.last:
        time_zone = "local" if "utc_offset" in dataset.checkins else "in UTC"
        times = dataset.trade.local_times
        first, last = (f"{end:%d %b %Y}" for end in (times.min(), times.max()))
        facts.append(f"From {first} to {last}. Hours of the day are {time_zone}.")
    if "amounts" in dataset.features:
        amounts = dataset.trade.checkins["amount"]
        count = format_count(int(amounts.count()), "check-in")
        facts.append(
            f"Amounts: {amounts.sum():,.2f} over {count}, or {amounts.mean():,.2f} each on average."
        )
    if summary.categories:
        facts.append(f"{format_count(len(summary.categories), 'category', 'categories')} of venue.")
    if len(dataset.users.columns):
        facts.append(f"Details of each user: {', '.join(dataset.users.columns)}.")
    if dataset.tie_rule:
        facts.append(f"Ties are inferred, not stated: people {dataset.tie_rule}.")
    facts += describe_missing_features(dataset)
    st.markdown(format_bullets(facts))
    if dataset.quarantine:
        _show_quarantine(page)
    show_page_link("pages/find_people.py", "Find people in this dataset", "person_search")
    if report := page.workspace.load_import_report(page.entry.digest):
        is_appended = page.entry.parent is not None
        st.markdown(
            "**Import report**" + (" of the last files that were added" if is_appended else "")
        )
        _show_import_report(report)


def _show_quarantine(page: Page) -> None:
    dataset = page.dataset
    findings = page.get_cached("quarantine", lambda: describe_quarantine(dataset))
    remedy = "Every row is still stored and exported. Change this under **Shared ids and dates**."
    st.warning("\n\n".join([*map(escape_markdown, findings), remedy]), icon=":material/warning:")
    show_download_button(
        "Download the rows set aside",
        lambda: format_quarantined_checkins(dataset),
        "rows-set-aside.csv",
        "text/csv",
    )


def _show_import_report(report: ImportReport) -> None:
    files = [
        {
            "File": file.name,
            "Holds": TABLE_KINDS[file.kind],
            "Rows read": file.rows,
            "Rejected": file.rejected,
            "Columns used": ", ".join(f"{role}: {name}" for role, name in file.columns.items()),
            "Not used": ", ".join(file.unused_columns),
        }
        for file in report.files
    ]
    number_column = st.column_config.NumberColumn(format="localized")
    st.dataframe(files, column_config={"Rows read": number_column, "Rejected": number_column})
    if findings := report.list_findings():
        st.markdown(format_bullets(findings))
    if len(report.rejected):
        st.warning(
            f"{format_count(len(report.rejected), 'row')} could not be used. The rest were loaded.",
            icon=":material/warning:",
        )
        rows = report.rejected.head(_MAX_REJECTED_ROWS).rename(columns=str.capitalize)
        st.dataframe(rows, hide_index=True)
        show_download_button(
            "Download all rejected rows",
            lambda: format_csv(report.rejected),
            "rejected-rows.csv",
            "text/csv",
        )


def show_actions(page: Page) -> None:
    """Show the rename, export and delete controls. The sample has no Delete button."""
    digest = page.entry.digest
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "New name", page.entry.name, MAX_NAME_LENGTH, f"rename-{digest}", width=360
        )
        is_clicked = st.button("Rename")
    if is_clicked:
        page.workspace.rename_dataset(page.entry.key, name)
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        show_download_button(
            "Export",
            lambda: export_zip(page.workspace.load_dataset(digest)),
            re.sub(r"\W+", "-", page.entry.name).strip("-") + "-data.zip",
            "application/zip",
        )
        st.caption("A zip of CSV files that loads again as it is. It holds everyone's check-ins.")
    if page.is_sample:
        st.caption("The sample cannot be deleted.")
        return
    show_delete_button(
        kind="dataset",
        target_id=page.entry.key,
        name=page.entry.name,
        consequences="Its versions, models, evaluations, campaigns and suppression list are "
        "deleted too. Filtered copies are datasets of their own, and stay.",
        on_confirm=lambda: _delete_dataset(page),
    )


def _delete_dataset(page: Page) -> None:
    delete_dataset(page.jobs, page.entry.key)
    selection.set_value("dataset", None)
