"""The form of a new comparison."""

from collections.abc import Sequence

import streamlit as st

from lbsn_core.evaluation.backtest import RankingProtocol, list_evaluation_tasks
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.experiment import label_methods
from lbsn_core.methods.labels import format_label_title
from lbsn_core.services.experiments import build_settings
from lbsn_core.services.runs import StoredRun
from lbsn_core.services.starter import COMPARED_METHODS
from lbsn_core.utils.formatting import join_names
from lbsn_ui.components import experiments
from lbsn_ui.components.forms import show_parameter_form
from lbsn_ui.components.method_parameters import show_method_parameters
from lbsn_ui.components.method_picker import pick_methods
from lbsn_ui.components.own_model import add_own_models
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.text import escape_markdown


def show_new_comparison(page: Page, runs: Sequence[StoredRun]) -> None:
    """Show the form, and start its comparison when its button is clicked."""
    attempt = experiments.receive_attempt(page, "compare")
    with experiments.open_new_run_form(
        ComparisonSettings, "New comparison", "Compare", runs, force_open=bool(attempt)
    ) as form:
        options = [name for name, cls in page.methods.items() if cls.family != "floor"]
        added = attempt.entry.method.name if attempt else None
        names = pick_methods("methods", options, COMPARED_METHODS, added)
        floors = [cls.title for cls in page.methods.values() if cls.family == "floor"]
        st.caption(f"These floors always take part: {escape_markdown(', '.join(floors))}.")
        methods = show_method_parameters(page, names, "compare")
        with st.expander("Protocol"):
            tasks = st.pills(
                "Tasks",
                list_evaluation_tasks(page.dataset),
                selection_mode="multi",
                format_func=experiments.TASK_TITLES.__getitem__,
                help="With none selected, every task is scored.",
                key="compare-tasks",
                bind="query-params",
            )
            fields = [*RankingProtocol.parameters(), *ComparisonSettings.list_options()]
            values = show_parameter_form([*fields, experiments.SEED], "compare")
        if not methods:
            raise EmptyState("Choose at least one method.")
        comparison = build_settings(ComparisonSettings, methods, tasks=tasks, **values)
        form.submit(page, add_own_models(page, comparison))
        if tuned := [format_label_title(label) for label in label_methods(methods) if "=" in label]:
            form.footer.caption(f"With your parameters: {escape_markdown(join_names(tuned))}.")
