"""A dataset's size, activity over time, categories, degrees and communities."""

import streamlit as st

from lbsn_ui.shell.frame import open_page
from lbsn_ui.views.overview import sections

with open_page("Overview", "Who checks in, where and when?") as page:
    sections.show_totals(page)
    if "times" in page.dataset.features:
        with st.container(border=True):
            sections.show_timeline(page)
    week_column, category_column = st.columns([3, 2], border=True)
    with week_column:
        sections.show_week_heatmap(page)
    with category_column:
        if "categories" in page.dataset.features:
            sections.show_categories(page)
        else:
            sections.show_busiest_venues(page)
    sections.show_degrees(page)
    with st.container(border=True):
        sections.show_communities(page)
