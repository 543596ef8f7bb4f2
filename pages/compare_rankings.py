"""Compare the rankings of several methods with the check-ins after a cutoff."""

import streamlit as st

from lbsn_core.data.held_out import HELD_OUT
from lbsn_core.evaluation.comparison import ComparisonSettings
from lbsn_core.evaluation.comparison_result import ComparisonResult
from lbsn_ui.components import experiments
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page
from lbsn_ui.views.compare_rankings import details, form, scores
from lbsn_ui.views.compare_rankings.view import pick_view

with open_page("Compare rankings", "Whose lists best match what happened later?") as page:
    if HELD_OUT not in page.dataset.checkins:
        page.dataset.require("times", "Comparing rankings")
    runs = experiments.list_runs(page, ComparisonSettings)
    form.show_new_comparison(page, runs)
    if not runs:
        raise EmptyState
    run = experiments.pick_run(page, ComparisonSettings, runs)
    result = experiments.get_run_result(page, run, ComparisonResult)
    if result is None:
        raise EmptyState

    view = pick_view(page, run, result)
    experiments.show_verdict(view.report, list(result.skipped.values()))
    sections = {
        "Scores": scores.show_scores,
        "Significance": scores.show_significance,
        "By group": scores.show_breakdown,
        "Coverage": details.show_coverage,
        "One venue or user": details.show_unit_lists,
    }
    tabs = st.tabs(list(sections), key="section", bind="query-params")
    for tab, show_section in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                show_section(view)
