"""The Launch tab of a draft: its control group, its date and the button that freezes it."""

from dataclasses import replace
from datetime import UTC, date

import pandas as pd
import streamlit as st

from lbsn_core.campaign import outcome_findings
from lbsn_core.campaign.launch import EXEMPT, MAX_LAUNCH_DATE, Launch, LaunchSettings
from lbsn_core.campaign.saved import CampaignRequest
from lbsn_core.campaign.window import find_last_time, format_date
from lbsn_core.services.campaign_store import Conflicts
from lbsn_core.services.campaigns import Campaign
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.settings import compute_key
from lbsn_ui.shell.context import Page
from lbsn_ui.views.campaign.draft import Editor, name_draft, select_campaign


def show_launch_inputs(page: Page, editor: Editor) -> None:
    """Show the control group's share and the date, which need data with times."""
    parameters = {parameter.name: parameter for parameter in LaunchSettings.parameters()}
    share_column, date_column = st.columns(2, gap="medium", width=720)
    if "times" in page.dataset.features:
        holdout, last_time = parameters["holdout"], find_last_time(page.dataset)
        share_column.slider(
            holdout.label,
            0.0,
            holdout.high,
            step=0.05,
            format="percent",
            help=f"{holdout.help} Comparing the two groups later shows what the campaign did.",
            key=editor.bind_widget("holdout", 0.0),
        )
        date_column.date_input(
            "Sent on",
            None,
            help="Visits count from this day. If it is empty, they count from the last check-in, "
            f"on {format_date(last_time)}.",
            min_value=date(1900, 1, 1),
            max_value=MAX_LAUNCH_DATE,
            key=editor.bind_widget("launch_date"),
        )


def show_sensitivity(launch: Launch, advice: str = "") -> None:
    """Show the smallest detectable effect, as a warning with `advice` if it is too large."""
    sensitivity = launch.sensitivity
    text = outcome_findings.describe_sensitivity(sensitivity)
    if sensitivity.control_count and sensitivity.is_too_small:
        st.warning(f"{text} {advice}", icon=":material/warning:")
    else:
        st.markdown(text)


def show_launch_button(
    page: Page,
    editor: Editor,
    request: CampaignRequest,
    campaign: Campaign,
    launch: Launch,
    conflicts: Conflicts,
) -> None:
    """Say what launching does, and store `launch` with the brief of `campaign` on a click."""
    show_sensitivity(launch, "Invite more people, or bring the control group nearer 50%.")
    mailed = format_count(len(launch.contacts) - len(launch.control_users), "person", "people")
    text = f"Launching freezes the lists, and gives you a mailing file of **{mailed}**."
    if launch.control_users and (exempt_count := (launch.contacts["group"] == EXEMPT).sum()):
        text += f" The {exempt_count:,} whom you recruit or always invite are all contacted."
    st.markdown(f"{text} {outcome_findings.describe_window(launch)} Nothing is sent from here.")
    # Another tab's launch changes the lists, and so the key: a click on the old ones is discarded.
    key = f"launch-{compute_key(conflicts)}"
    if st.button("Launch campaign", key, type="primary", icon=":material/rocket_launch:"):
        draft, now = name_draft(page, editor.campaign), pd.Timestamp.now(UTC)
        with st.spinner("Freezing the lists"):
            launch = campaign.attach_brief(replace(launch, launched_at=now), page.entry.name)
        editor.store.launch(draft, request, launch, page.dataset, conflicts)
        select_campaign(draft.key)
        st.rerun()
