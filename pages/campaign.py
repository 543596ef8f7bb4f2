"""A dataset's campaigns: plan one, launch it with a control group, and see who came."""

import streamlit as st

from lbsn_ui.shell.frame import open_page
from lbsn_ui.views.campaign.directory import show_campaign_list, show_name_and_actions
from lbsn_ui.views.campaign.draft import open_editor
from lbsn_ui.views.campaign.launched import show_launched_campaign
from lbsn_ui.views.campaign.planning import show_draft

with open_page("Campaign", "Whom to recruit and invite, a file to mail, and who came.") as page:
    editor = open_editor(page)
    with st.container(gap="xsmall"):
        show_campaign_list(page, editor)
        show_name_and_actions(page, editor)
    if launch := editor.campaign.launch:
        show_launched_campaign(page, editor, launch)
    else:
        show_draft(page, editor)
