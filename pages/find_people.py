"""The best people for a venue, and the best new venues for one user or for everyone."""

import streamlit as st

from lbsn_ui.shell.frame import open_page, show_errors
from lbsn_ui.views.find_people.people import show_people_for_venue
from lbsn_ui.views.find_people.venues import show_venues_for_everyone, show_venues_for_user

SECTIONS = {
    "People for a venue": show_people_for_venue,
    "Venues for a user": show_venues_for_user,
    "Venues for everyone": show_venues_for_everyone,
}

with open_page("Find people", "Whom should a venue recruit, who will come, and where?") as page:
    tabs = st.tabs(list(SECTIONS), key="view", bind="query-params")
    for tab, show_section in zip(tabs, SECTIONS.values(), strict=True):
        if tab.open:
            with tab, show_errors():
                show_section(page)
