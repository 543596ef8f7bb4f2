"""The table of attempts, and the actions on the selected one."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from lbsn_core.services.tuning import Attempt, delete_attempt
from lbsn_core.utils.settings import compute_key
from lbsn_ui.components.charts import GREEN, format_rgba
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.components.experiments import RECEIVED_ATTEMPT_KEY
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.views.train.form import adopt_entry
from lbsn_ui.views.train.scores import MEASURE_LABELS, describe_validation, get_scores
from lbsn_ui.views.train.state import load_parameters, select_attempt

_DESTINATIONS = {
    "Compare": ("compare_rankings", "leaderboard", "Score these parameters on the test period."),
    "Sweep": ("sweeps", "tune", "Search around these parameters."),
}


def show_attempts(page: Page, attempts: Sequence[Attempt], selected: Attempt) -> None:
    """Show the actions on `selected`, and NBI and `attempts`, newest first, in a table."""
    newest_first = list(reversed(attempts))
    # A widget keeps its old state and labels unless its key changes.
    version = compute_key([selected.key, [(each.key, each.number) for each in attempts]])
    with st.container(horizontal=True, vertical_alignment="center"):
        _pick_attempt(newest_first, selected, f"attempt-choice-{version}")
        _show_actions(page, selected)
    _show_table(page, newest_first, selected, f"attempt-table-{version}")
    st.caption(describe_validation(selected, get_scores(page, selected)))


def _change_attempt(displayed: Attempt, key: str) -> None:
    # A late progress poll resends a replaced widget's value, which Streamlit reports as a change.
    if key != displayed.key:
        select_attempt(key)


def _pick_attempt(attempts: Sequence[Attempt], selected: Attempt, key: str) -> None:
    labels = {attempt.key: f"Attempt {attempt.number}" for attempt in attempts}
    st.selectbox(
        "Attempt",
        labels,
        list(labels).index(selected.key),
        format_func=labels.__getitem__,
        key=key,
        on_change=lambda: _change_attempt(selected, st.session_state[key]),
        label_visibility="collapsed",
        width=170,
    )


def _show_actions(page: Page, attempt: Attempt) -> None:
    """Show the buttons. Their keys include the attempt's, so a late click cannot act on another."""
    help_text = "Train these parameters on all the data, and make that the selected model."
    if st.button("Adopt", f"adopt-{attempt.key}", help_text, icon=":material/check:"):
        adopt_entry(page, attempt.entry)
    has_times = "times" in page.dataset.features
    for label, (script, icon, purpose) in _DESTINATIONS.items():
        if st.button(
            label,
            f"send-{script}-{attempt.key}",
            purpose if has_times else "This needs times, and this dataset has none.",
            icon=f":material/{icon}:",
            disabled=not has_times,
        ):
            st.session_state.pop(RECEIVED_ATTEMPT_KEY, None)
            query_params = selection.get_all() | {"attempt": attempt.key}
            st.switch_page(f"pages/{script}.py", query_params=query_params)
    st.button(
        "Load parameters",
        f"load-{attempt.key}",
        "Put these parameters in the form above.",
        on_click=load_parameters,
        args=[attempt],
        icon=":material/upload:",
    )
    show_delete_button(
        kind="attempt",
        target_id=attempt.key,
        name=f"Attempt {attempt.number}: {attempt.entry.label}",
        consequences="Its scores and projection are deleted. A model adopted from it is kept.",
        on_confirm=partial(delete_attempt, page.jobs, page.entry.digest, attempt.key),
    )


def _show_table(page: Page, attempts: Sequence[Attempt], selected: Attempt, key: str) -> None:
    def compute_means(attempt: Attempt | None) -> dict[str, float]:
        scores = get_scores(page, attempt)
        return {
            MEASURE_LABELS[each]: scores[each].mean() for each in MEASURE_LABELS if each in scores
        }

    def describe_row(number: str, method: str, changes: str) -> dict[str, str]:
        return {"#": number, "Method": method, "Changed parameters": changes}

    baseline = compute_means(None)
    rows = [describe_row("", "NBI", "the baseline") | baseline | {"Fit": ""}]
    for attempt in attempts:
        entry = attempt.entry
        row = describe_row(str(attempt.number), entry.method.title, entry.changes or "none")
        rows.append(row | compute_means(attempt) | {"Fit": f"{attempt.seconds:.1f} s"})
    highlight = f"background-color: {format_rgba(GREEN, 0.18)}"
    table = pd.DataFrame(rows).style.highlight_max(list(baseline), props=highlight)

    def select_clicked_attempt() -> None:
        for row in st.session_state[key]["selection"]["rows"]:
            if row:  # Row 0 is NBI.
                _change_attempt(selected, attempts[row - 1].key)

    st.dataframe(
        table.format(precision=4),
        hide_index=True,
        column_config={"Changed parameters": st.column_config.TextColumn(width="large")},
        key=key,
        on_select=select_clicked_attempt,
        selection_mode="single-row",
        selection_default={"selection": {"rows": [1 + attempts.index(selected)]}},
    )
