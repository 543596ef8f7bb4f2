"""The tab that redraws the link paper's six figures."""

import streamlit as st

from lbsn_core.evaluation.holdout import Sampling
from lbsn_core.evaluation.links import (
    LinkProtocol,
    build_paper_settings,
    compute_degree_distributions,
)
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_ui.components.charts import show_chart
from lbsn_ui.components.experiments import create_job
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.link_prediction import figures
from lbsn_ui.views.link_prediction.sections import get_filtered_network

_METADATA_TITLE = "3 · What the metadata tells"
_AUC_FIGURES: dict[str, tuple[Sampling, tuple[str, ...]]] = {
    _METADATA_TITLE: ("random", ("location", "venue-type")),
    "4 · The basic methods": ("random", ("nbi", "cf", "grm", "assortativity")),
    "5 · The NBI variants": ("random", ("nbi", "nbi-mod", "nbi-us", "nbi-2step")),
    "6 · Time samples": ("time", ("nbi", "nbi-time")),
}


def show_paper_figures(page: Page, protocol: LinkProtocol) -> None:
    """Show the figures from the paper's own run, with the filter of `protocol`, or offer it."""
    st.markdown("**1 · Degrees before and after the filter**")
    datasets = {"Before": page.dataset, "After": get_filtered_network(page, protocol)}
    degrees = page.get_cached(
        ("filtered degrees", protocol),
        lambda: {name: compute_degree_distributions(data) for name, data in datasets.items()},
    )
    show_chart(figures.build_degree_figure(degrees), 280)
    st.caption(
        "The other five figures come from a run of their own, with the paper's methods and "
        "sampling: a 10% sample hides one pair for every ten check-ins. A time sample's pairs are "
        "hidden together, where the paper hides one at a time."
    )
    settings = build_paper_settings(page.dataset, protocol)
    if not ensure_job_result(page, create_job(page, settings), "Run the paper's experiment"):
        return
    result = page.get_cached(
        ("paper result", settings.key),
        lambda: LinksResult(page.runs.load_run(settings.command, settings.key)),
    )
    with st.grid(2, min_column_width=360, gap="medium"):
        with st.container():
            st.markdown("**2 · Check-ins left after sampling**")
            show_chart(figures.build_remaining_checkins_figure(result), 300, top_margin=10)
        for title, (sampling, methods) in _AUC_FIGURES.items():
            with st.container():
                _show_auc_figure(result, title, sampling, methods)
    notes = "Error bars are one standard deviation over seeds. An AUC of 0.5 is chance."
    if result.skipped:
        notes += " Sample sizes that would hide every pair are left out."
    st.caption(escape_markdown(f"{result.describe_filter()} {notes}"))


def _show_auc_figure(
    result: LinksResult, title: str, sampling: Sampling, methods: tuple[str, ...]
) -> None:
    if sampling not in result.samplings or not result.trials["method"].isin(methods).any():
        st.markdown(f"**{title}**")
        features = "times" if sampling == "time" else "coordinates or categories"
        st.caption(f"This needs {features}, and this dataset has none.")
        return
    summary = result.summary(sampling)
    summary = summary[summary["method"].isin(methods)]
    if title == _METADATA_TITLE:
        sample = figures.get_default_sample(result, sampling)
        summary, title = summary[summary["sample"] == sample], f"{title}, at {sample * 100:g}%"
    st.markdown(f"**{title}**")
    show_chart(figures.build_auc_figure(summary), 300, top_margin=10, key=title)
