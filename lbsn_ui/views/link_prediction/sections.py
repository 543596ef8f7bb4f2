"""The sections of the Link prediction page."""

from collections.abc import Callable, Sequence

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.evaluation.links import LinkProtocol
from lbsn_core.evaluation.links_result import LinksResult
from lbsn_core.evaluation.reports import build_links_report
from lbsn_core.methods.labels import format_label_title
from lbsn_ui.components import experiments
from lbsn_ui.components.charts import show_chart
from lbsn_ui.shell.context import Page
from lbsn_ui.views.link_prediction import figures
from lbsn_ui.views.link_prediction.figures import SAMPLING_LABELS

_CHART_HEIGHT = 460


def get_filtered_network(page: Page, protocol: LinkProtocol) -> Dataset:
    """Return the dataset after the venue filter of `protocol`, cached."""
    return page.get_cached(
        ("filtered network", protocol.keep_from, protocol.one_user_share),
        lambda: protocol.filter_network(page.dataset),
    )


def show_scores(result: LinksResult) -> None:
    """Show the AUC, ROC curves and table of `result` for a selected sampling and sample size."""
    with st.container(horizontal=True, gap="medium"):
        samplings = result.samplings
        sampling = _pick_option(
            "Pairs hidden", samplings, samplings[0], SAMPLING_LABELS.__getitem__, "hidden"
        )
        default = figures.get_default_sample(result, sampling)
        sample = _pick_option(
            "Sample size",
            result.samples(sampling),
            default,
            lambda size: f"{size * 100:g}%",
            "size",
        )
    report = build_links_report(result, sampling, sample, format_label_title)
    experiments.show_verdict(report, result.skipped)
    auc_column, roc_column = st.columns(2, gap="medium")
    with auc_column:
        st.markdown("**AUC, with one standard deviation over seeds**")
        figure = figures.build_auc_figure(result.summary(sampling))
        show_chart(figure, _CHART_HEIGHT, top_margin=10)
    with roc_column:
        st.markdown(f"**ROC curves at {sample * 100:g}%**")
        figure = figures.build_roc_figure(result.roc(sampling, sample))
        show_chart(figure, _CHART_HEIGHT, top_margin=10)
    experiments.show_table(report)
    experiments.show_downloads(result, report)


def _pick_option[T](
    label: str, options: Sequence[T], default: T, format_option: Callable[[T], str], key: str
) -> T:
    """Show a control that is bound to the URL parameter `key`, unless there is only one option."""
    if len(options) == 1:
        return default
    return st.segmented_control(
        label,
        options,
        default=default,
        required=True,
        format_func=format_option,
        wrap=True,
        key=key,
        bind="query-params",
    )
