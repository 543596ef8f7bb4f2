"""The forms, run picker and exports of the Compare rankings, Link prediction and Sweeps pages."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.evaluation.experiment import ExperimentSettings, format_settings_file
from lbsn_core.evaluation.reports import BEST_MARK, Report
from lbsn_core.execution.executors import get_dashboard_scheduler
from lbsn_core.methods.labels import format_label_title
from lbsn_core.services.experiment_files import ExperimentResult, format_result_csv
from lbsn_core.services.experiments import ExperimentJob, delete_run, start_experiment
from lbsn_core.services.runs import StoredRun
from lbsn_core.services.starter import build_starter_experiment, plan_starter_run
from lbsn_core.services.tuning import Attempt, AttemptRepository
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import MAX_SEED, Run
from lbsn_core.utils.settings import Parameter, compute_key
from lbsn_ui.components.confirmation import show_delete_button
from lbsn_ui.components.downloads import show_download_button
from lbsn_ui.components.forms import (
    collect_errors,
    fill_form,
    raise_errors,
)
from lbsn_ui.components.people import TASK_NAMES
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import disambiguate_labels, escape_markdown, format_duration

_STARTUP_SECONDS = 3
RECEIVED_ATTEMPT_KEY = "received-attempt"
TASK_TITLES: dict[Any, str] = {**TASK_NAMES, "venues": "Venues for a user"}
SEED = Parameter("seed", "Seed", "Fixes every random choice.", int, 0, 0, MAX_SEED, ())


def receive_attempt(page: Page, key: str) -> Attempt | None:
    """Return the attempt in the URL the first time that it is seen, and otherwise None.

    Its parameters and seed are put in the widgets whose keys start with `key`.
    """
    address = key, st.query_params.get("attempt")
    if address[1] is None or st.session_state.get(RECEIVED_ATTEMPT_KEY) == address:
        return None
    st.session_state[RECEIVED_ATTEMPT_KEY] = address
    del st.query_params["attempt"]  # Otherwise a reload would undo later edits.
    attempts = AttemptRepository(page.workspace, page.entry.digest).list_attempts()
    attempt = next((attempt for attempt in attempts if attempt.key == address[1]), None)
    if attempt is None:
        st.toast("The link's attempt is not stored for this dataset.")
        return None
    fill_form(dict(attempt.entry.method), f"{key}-{attempt.entry.method.name}")
    fill_form({SEED.name: attempt.entry.seed}, key)
    return attempt


@dataclass(frozen=True)
class NewRunForm:
    """The state of a form's start button, the container beside it, and its invalid values."""

    is_clicked: bool
    footer: DeltaGenerator
    errors: list[InputError]

    def submit(self, page: Page, experiment: ExperimentSettings) -> None:
        """Start `experiment` if the button was clicked, and otherwise show its time estimate.

        Raises `InputError` if a value in the form is invalid, or the cost exceeds a limit.
        """
        raise_errors(self.errors)
        job = create_job(page, experiment)
        cost = page.get_cached(("cost", job.key), lambda: job.estimate_cost(page.dataset))
        page.jobs.check_cost(cost)
        if self.is_clicked:
            start_run(page, experiment)
        fits = format_count(len(experiment.list_expected_trials()), "fit")
        if job.may_use_scheduler and get_dashboard_scheduler():
            self.footer.caption(f"{fits}, on the Dask cluster.")
        else:
            duration = format_duration(_STARTUP_SECONDS + cost.estimate_wall_seconds(Run().threads))
            self.footer.caption(f"{fits}. Takes roughly {duration}, in the background.")


@contextmanager
def open_new_run_form(
    settings_class: type[ExperimentSettings],
    label: str,
    button_label: str,
    runs: Sequence[StoredRun],
    force_open: bool = False,
) -> Iterator[NewRunForm]:
    """Run the block in an expander that opens if `runs` is empty and closes when a run starts.

    The start button stays in place whatever the block raises, so that the click which commits a
    corrected value also starts the run. A notice comes first if the URL's run is not in `runs`.
    """
    _report_missing_run(runs)
    key = f"{settings_class.command}-form"
    was_empty = st.session_state.get(f"{key}-empty", False)
    if was_empty != (not runs) or st.session_state.pop("started", False):
        st.session_state[key] = not runs
    st.session_state[f"{key}-empty"] = not runs
    if force_open:
        st.session_state[key] = True
    with st.expander(label, icon=":material/add:", key=key, bind="query-params"):
        body, footer = st.container(), st.container(horizontal=True, vertical_alignment="center")
        is_clicked = footer.button(button_label, type="primary", icon=":material/play_arrow:")
        with show_errors(), body, collect_errors() as errors:
            yield NewRunForm(is_clicked, footer, errors)


def start_run(page: Page, experiment: ExperimentSettings) -> None:
    """Start `experiment`, select its run and rerun the page."""
    start_experiment(page.jobs, create_job(page, experiment))
    _select_run(experiment.command, experiment.key)
    st.session_state["started"] = True
    st.rerun()


def create_job(page: Page, experiment: ExperimentSettings) -> ExperimentJob:
    """Return the job that runs `experiment`. A visitor's job never uses the Dask scheduler."""
    return ExperimentJob.from_settings(
        experiment, page.entry.digest, may_use_scheduler=not page.is_visitor
    )


def list_runs(page: Page, settings_class: type[ExperimentSettings]) -> list[StoredRun]:
    """Return the dataset's runs. The sample starts with one, which `get_run_result` computes."""
    if page.is_sample:
        plan_starter_run(page.runs, settings_class)
    return page.runs.list_runs(settings_class)


def pick_run(
    page: Page, settings_class: type[ExperimentSettings], runs: Sequence[StoredRun]
) -> StoredRun:
    """Return the run chosen from `runs`, which is not empty, and show its Delete button.

    The default is the run in the URL, else the last one selected, else `runs[0]`.
    """
    command = settings_class.command
    runs_by_key = {run.key: run for run in runs}
    labels = {run.key: _format_run_label(run) for run in runs}
    unique_labels = disambiguate_labels(labels)
    # A select box keeps showing its old label unless its key changes.
    key = f"{command}-run-{compute_key(labels)}"
    candidates = st.query_params.get("run"), st.session_state.get(f"{command}-run-last")
    run_key = next((run for run in candidates if run in runs_by_key), runs[0].key)
    _select_run(command, run_key)
    st.session_state[key] = run_key
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Run",
            labels,
            format_func=unique_labels.__getitem__,
            key=key,
            on_change=lambda: _select_run(command, st.session_state[key]),
        )
        show_delete_button(
            kind="run",
            target_id=run_key,
            name=unique_labels[run_key],
            consequences="Its results are deleted, with the fits that no other run uses.",
            on_confirm=partial(delete_run, page.jobs, page.entry.digest, runs_by_key[run_key]),
        )
    return runs_by_key[run_key]


def get_run_result[Result](
    page: Page, run: StoredRun, parse_result: Callable[[Record], Result]
) -> Result | None:
    """Return the parsed result of `run`, or show its progress or Resume button and return None."""
    if not run.ended:
        if settings := run.settings:
            is_starter = page.is_sample and settings == build_starter_experiment(type(settings))
            if ensure_job_result(page, create_job(page, settings), "Resume", is_starter):
                st.rerun()
        return None
    return page.get_cached(
        ("run result", run.command, run.key, run.ended),
        lambda: parse_result(page.runs.load_run(run.command, run.key)),
    )


def show_verdict(report: Report, skipped: Sequence[str]) -> None:
    """Show the heading of `report`, and a warning for each distinct reason in `skipped`.

    Only its first sentence is set as a heading.
    """
    answer, *details = map(escape_markdown, re.split(r"(?<=\.) ", report.heading, maxsplit=1))
    st.markdown("\n".join([f"#### {answer}", *details]), anchors=False)
    for reason in dict.fromkeys(skipped):
        st.warning(f"Skipped. {escape_markdown(reason)}", icon=":material/warning:")


def show_table(report: Report) -> None:
    """Show the cells of `report`, with the best values highlighted, and its caption."""
    highlight = "background-color: rgba(0, 158, 115, 0.18)"
    cells = report.cells.style.map(lambda text: highlight if text.endswith(BEST_MARK) else "")
    st.dataframe(cells, hide_index=True, height="content" if len(report.cells) < 40 else 500)
    st.caption(escape_markdown(report.caption))


def show_downloads(result: ExperimentResult, report: Report) -> None:
    """Show download buttons for the CSV of `result`, the LaTeX of `report` and the settings."""
    record = result.record
    command = record.about["settings"]["command"]
    help_text = f"Repeat this run with `lbsn {command} DATA --settings {command}.json`."
    with st.container(horizontal=True):
        show_download_button(
            "Download CSV",
            lambda: format_result_csv(result),
            f"{command}.csv",
            help="Every figure of this run.",
        )
        show_download_button(
            "Download LaTeX",
            report.format_latex(),
            f"{command}.tex",
            help="This table, for booktabs and graphicx.",
        )
        show_download_button(
            "Download settings", format_settings_file(record), f"{command}.json", help=help_text
        )


def _report_missing_run(runs: Sequence[StoredRun]) -> None:
    linked_key = st.query_params.get("run")
    with st.container():  # Keeps the positions of the later elements.
        if linked_key and linked_key not in {run.key for run in runs}:
            del st.query_params["run"]
            # This session's own run goes missing when it is deleted or the dataset is changed.
            if linked_key != st.session_state.get("shown-run"):
                st.warning(
                    "The run in this link was deleted, or belongs to another dataset."
                    + (" This is another run." if runs else ""),
                    icon=":material/link_off:",
                )


def _select_run(command: str, key: str) -> None:
    st.session_state[f"{command}-run-last"] = st.session_state["shown-run"] = key
    if st.query_params.get("run") != key:
        st.query_params["run"] = key


def _format_run_label(run: StoredRun) -> str:
    changes = run.settings.describe_changes() if run.settings else ""
    title = run.settings.format_title(format_label_title) if run.settings else run.title
    return " · ".join(filter(None, [title, changes, "" if run.ended else "unfinished"]))
