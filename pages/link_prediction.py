"""Evaluate how methods rank hidden visits."""

import streamlit as st

from lbsn_core.evaluation.links import PAPER_SAMPLES, LinkProtocol, LinksSettings
from lbsn_core.evaluation.links_result import TARGET, LinksResult
from lbsn_core.methods.presets import PRESETS
from lbsn_core.services.experiments import build_settings
from lbsn_core.services.options import pop_fields
from lbsn_ui.components import experiments
from lbsn_ui.components.forms import show_parameter_form
from lbsn_ui.components.method_parameters import show_method_parameters
from lbsn_ui.components.method_picker import pick_methods
from lbsn_ui.components.own_model import add_own_models
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page, show_errors
from lbsn_ui.views.link_prediction import paper, sections
from lbsn_ui.views.link_prediction.figures import SAMPLING_LABELS

with open_page(
    "Link prediction", "Which method finds the visits that were hidden from it?"
) as page:
    runs = experiments.list_runs(page, LinksSettings)
    protocol = LinkProtocol()
    with experiments.open_new_run_form(
        LinksSettings, "New link prediction", "Predict links", runs
    ) as form:
        names = pick_methods("link-methods", page.methods, PRESETS["link-paper"].names)
        sizes_column, samplings_column = st.columns([2, 1])
        samples = sizes_column.pills(
            "Sample sizes",
            (0.01, *PAPER_SAMPLES, 0.4, 0.5),
            selection_mode="multi",
            default=PAPER_SAMPLES,
            format_func="{:.0%}".format,
            help="How much is hidden. Every check-in of a hidden pair is removed before fitting.",
            wrap=True,
            key="sizes",
            bind="query-params",
        )
        options = list(SAMPLING_LABELS)[: 2 if "times" in page.dataset.features else 1]
        samplings = samplings_column.pills(
            "Hide pairs",
            options,
            selection_mode="multi",
            default=options,
            format_func=SAMPLING_LABELS.__getitem__,
            key="hide",
            bind="query-params",
        )
        methods = show_method_parameters(page, names, "links", target=TARGET)
        with st.expander("Filter and protocol"):
            fields = [*LinkProtocol.parameters(), *LinksSettings.list_options(), experiments.SEED]
            values = show_parameter_form(fields, "links", 3)
        protocol = LinkProtocol(**pop_fields(LinkProtocol, values))
        network = sections.get_filtered_network(page, protocol)
        st.caption(
            f"The link paper's filter keeps {network.n_users:,} users, {network.n_venues:,} venues "
            f"and {len(network.checkins):,} check-ins. As in the paper, it runs before any pair "
            "is hidden."
        )
        if not (methods and samples and samplings):
            raise EmptyState("Choose at least one method, one sample size and one way to hide.")
        values |= {"samples": sorted(samples), "samplings": sorted(samplings)}
        experiment = build_settings(LinksSettings, methods, protocol=protocol, **values)
        form.submit(page, add_own_models(page, experiment))

    result = None
    if runs:
        run = experiments.pick_run(page, LinksSettings, runs)
        if result := experiments.get_run_result(page, run, LinksResult):
            protocol = LinkProtocol(**result.record.about["settings"]["protocol"])
            if run.settings and run.settings.key != run.key:
                st.warning(
                    "A method of this run has changed since. Run it again for current figures.",
                    icon=":material/history:",
                )

    scores, figures = st.tabs(["Scores", "The paper's figures"], key="tab", bind="query-params")
    if scores.open:
        with scores, show_errors():
            if not result:
                raise EmptyState("Scores appear here once a link prediction has finished.")
            sections.show_scores(result)
    if figures.open:
        with figures, show_errors():
            paper.show_paper_figures(page, protocol)
