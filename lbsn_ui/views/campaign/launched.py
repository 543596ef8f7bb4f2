"""A launched campaign: its outcome, its mailing file and its frozen lists."""

import plotly.graph_objects as go
import streamlit as st

from lbsn_core.campaign import outcome_findings
from lbsn_core.campaign.launch import EXEMPT, Launch
from lbsn_core.campaign.outcome import Outcome
from lbsn_core.campaign.saved import NEW_VENUE
from lbsn_core.campaign.selection import LIST_TITLES
from lbsn_core.campaign.window import format_date
from lbsn_core.io.sample import SAMPLE_SOURCE
from lbsn_core.services.campaign_cycle import (
    LaunchedCampaign,
    open_launched_campaign,
)
from lbsn_core.services.versions import append_sample_month
from lbsn_core.utils.formatting import join_names
from lbsn_ui.components.charts import CUSTOMER, GREY, show_chart
from lbsn_ui.components.downloads import show_download_button, show_table_downloads
from lbsn_ui.components.suppression import show_suppression_editor
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.dataset_picker import select_entry
from lbsn_ui.shell.frame import show_page_link
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign.chains import pick_opened_venue
from lbsn_ui.views.campaign.directory import format_campaign_file_stem
from lbsn_ui.views.campaign.draft import Editor
from lbsn_ui.views.campaign.inputs import PEOPLE_LABELS
from lbsn_ui.views.campaign.launch import show_sensitivity
from lbsn_ui.views.campaign.people import format_person_labels

_MAX_LISTED_NAMES = 8
_MAX_TABLE_ROWS = 5000


def show_launched_campaign(page: Page, editor: Editor, launch: Launch) -> None:
    """Show the outcome and the mailing, whichever is the next step first."""
    launched = LaunchedCampaign(editor.store, editor.campaign, launch, page.dataset)
    file_stem = format_campaign_file_stem(page, editor)
    st.caption(escape_markdown(_describe_settings(page, launched)))
    outcome = page.get_cached(
        ("campaign outcome", editor.campaign.key, editor.options.get("opened_venue")),
        launched.measure_outcome,
    )
    mailing_section, outcome_section = st.empty(), st.empty()
    if outcome.covered_days:
        mailing_section, outcome_section = outcome_section, mailing_section
    with mailing_section.container():
        _show_mailing(page, launched, outcome, file_stem)
    with outcome_section.container():
        st.subheader("Who came", anchor=False)
        if editor.options["kind"] == NEW_VENUE:
            pick_opened_venue(page, editor.bind_widget("opened_venue"))
        if outcome.has_results:
            _show_results(page, outcome, file_stem)
        else:
            _show_next_step(page, outcome)


def _describe_settings(page: Page, launched: LaunchedCampaign) -> str:
    options, launch = launched.saved.options, launched.launch
    venues = join_names([*launch.venue_labels.values()], _MAX_LISTED_NAMES)
    sentences = [f"Lists frozen on {format_date(launch.launched_at)}. For: {venues}."]
    if options["budget"] is not None:
        sentences.append(f"Budget: {options['budget']:,.10g}.")
    for option, label in PEOPLE_LABELS.items():
        if names := [*format_person_labels(page.dataset, options[option]).values()]:
            sentences.append(f"{label}: {join_names(names, _MAX_LISTED_NAMES)}.")
    return " ".join(sentences)


def _show_mailing(page: Page, launched: LaunchedCampaign, outcome: Outcome, file_stem: str) -> None:
    st.subheader("Whom to contact", anchor=False)
    launch, saved = launched.launch, launched.saved
    mailing = page.get_cached(
        ("campaign mailing", saved.key, saved.options["excluded"], page.suppression_revision),
        launched.build_mailing,
    )
    text = mailing.describe()
    if control_count := len(launch.control_users):
        text += f" It omits the control group of {control_count:,}, who must not be contacted."
    st.markdown(text)

    def reload_campaign() -> LaunchedCampaign:
        """Read it on the click, so that a file honours an opt-out that another tab has added."""
        return open_launched_campaign(launched.store, launched.store.load(saved.key) or saved)

    with st.container(horizontal=True, gap="xsmall"):
        show_table_downloads(
            "Mailing file",
            lambda: reload_campaign().build_mailing().table,
            f"{file_stem}-mailing",
            type="secondary" if outcome.covered_days else "primary",
        )
        if launch.brief is not None:
            show_download_button(
                "Brief (HTML)",
                lambda: reload_campaign().render_brief(),
                f"{file_stem}-brief.html",
                "text/html",
            )
        show_suppression_editor(page)
    rows = mailing.table[:_MAX_TABLE_ROWS]
    st.dataframe(
        rows.assign(list=rows["list"].map(LIST_TITLES)),
        hide_index=True,
        height=250 if len(rows) > 6 else "auto",
        placeholder="",
        column_config={"user": "User", "venue": None, "venue_name": "Store", "list": "List"},
    )
    if len(mailing.table) > _MAX_TABLE_ROWS:
        st.caption(f"These are the first {_MAX_TABLE_ROWS:,} rows of the file.")


def _show_next_step(page: Page, outcome: Outcome) -> None:
    st.markdown(outcome_findings.describe_coverage(outcome))
    if not outcome.launch.window.days:
        return
    show_sensitivity(outcome.launch)
    if page.is_sample:
        if st.button("Add the sample's next month", icon=":material/fast_forward:"):
            with st.spinner("Adding the check-ins"):
                entry = append_sample_month(page.workspace, page.entry.key).entry
            select_entry(page.workspace, entry)
            st.rerun()
        st.caption("It is synthetic, and no campaign affects it. You can roll it back under Data.")
    elif not outcome.covered_days:
        show_page_link("pages/data.py", "Append a newer export under Data", "database")


def _show_results(page: Page, outcome: Outcome, file_stem: str) -> None:
    with st.container(border=True):
        verdict = outcome_findings.describe_verdict(outcome)
        st.markdown(f"**{verdict}**  \n:gray[{outcome_findings.describe_coverage(outcome)}]")
    if page.entry.source == SAMPLE_SOURCE:
        st.info("The sample is synthetic, and no campaign affects it. Any difference is chance.")
    text_column, chart_column = st.columns([3, 2], gap="medium")
    text_column.markdown("\n".join(f"- {line}" for line in outcome_findings.list_findings(outcome)))
    with chart_column:
        _show_rate_chart(outcome)
    if outcome.effect:
        text_column.caption(outcome_findings.describe_sensitivity(outcome.launch.sensitivity))
    has_stores = len(outcome.launch.venue_labels) > 1
    for key in ["list", "venue"] if has_stores else ["list"]:
        cells = outcome_findings.format_outcome_cells(outcome, key)
        columns = dict.fromkeys(cells.columns[2:], st.column_config.TextColumn(alignment="right"))
        st.dataframe(cells, hide_index=True, column_config=columns)
    show_table_downloads(
        "Outcome", lambda: outcome.tabulate("venue", "list"), f"{file_stem}-outcome"
    )


def _show_rate_chart(outcome: Outcome) -> None:
    """Plot each group's visit rate beside the rate that was forecast for the covered days."""
    table = outcome.tabulate()
    table = table[table["group"] != EXEMPT]
    groups, figure = table["group"].map(outcome_findings.GROUP_TITLES), go.Figure()
    figure.add_bar(x=groups, y=table["visit_rate"], name="Came", marker_color=CUSTOMER)
    if table["forecast"].notna().all():
        rates = table["forecast_so_far"] / table["people"]
        figure.add_bar(x=groups, y=rates, name="Forecast without a campaign", marker_color=GREY)
    figure.update_traces(texttemplate="%{y:.1%}", hoverinfo="skip")
    show_chart(figure.update_yaxes(tickformat=".0%", rangemode="nonnegative"), 220)
