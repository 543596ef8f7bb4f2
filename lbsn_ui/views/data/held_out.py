"""Joining the selected dataset, as training data, with a file of test check-ins."""

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.held_out import find_held_out_checkins, join_split
from lbsn_core.evaluation.splits import SplitRule
from lbsn_core.io.limits import LIMITS, VISITOR_LIMITS
from lbsn_core.io.reading import read_with_report
from lbsn_core.io.sources import Upload
from lbsn_core.utils.formatting import format_count
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.data.derive import show_save_form


def show_test_file_form(page: Page) -> None:
    """Show an uploader of test check-ins, a preview of the split, and a form that saves it."""
    if (is_test := find_held_out_checkins(page.dataset)) is not None:
        count = format_count(int(is_test.sum()), "test check-in")
        raise EmptyState(f"This dataset is already split: Compare rankings scores its {count}.")
    limits = VISITOR_LIMITS if page.is_visitor else LIMITS
    file = st.file_uploader(
        "For data that is already split: Compare rankings will train on this dataset, and score "
        "the check-ins that you add here",
        key=f"test-file-{page.entry.digest}",
        max_upload_size=limits.max_bytes // 1_000_000,
    )
    if file is None:
        return

    def join_test_file() -> tuple[Dataset, list[str]]:
        test, report = read_with_report(Upload(file.name, file.getvalue()), limits=limits)
        joined = join_split(page.dataset, test)
        split = SplitRule().split_dataset(joined)
        scored = (
            f"{len(split.future):,} of the {len(test.checkins):,} test check-ins are scored: those "
            "whose user and venue are in the training data."
        )
        rejected = [report.describe_rejection()] if len(report.rejected) else []
        return joined, [scored, *rejected, *split.notes]

    joined, sentences = page.get_cached(("test file", file.file_id), join_test_file, large=True)
    st.markdown(escape_markdown(" ".join(sentences)))
    show_save_form(page, "with test", f"Test check-ins from {file.name}", lambda: joined)
