"""The caption and the summary of the Map page."""

import pandas as pd
import streamlit as st

from lbsn_core.data.labels import label_venues
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.charts import BLUE, GREY, build_ranked_bars, show_chart
from lbsn_ui.components.maps import PEOPLE_NOTE
from lbsn_ui.shell.context import Page
from lbsn_ui.views.map.layers import Activity


def show_notes(page: Page, notes: list[str]) -> None:
    """Show the map's caption: `notes`, and the number of venues without coordinates."""
    count = page.get_cached("unlocated", lambda: int(page.dataset.venues["lat"].isna().sum()))
    if count:
        notes = [*notes, f"Left off for lack of coordinates: {format_count(count, 'venue')}."]
    st.caption(" ".join(["Click a venue or person to select them.", *notes, PEOPLE_NOTE]))


def show_summary(activity: Activity) -> None:
    """Show the totals of `activity`, and its 6 venues with the most check-ins."""
    checkins = format_count(activity.n_checkins, "check-in")
    people = format_count(len(activity.users), "person", "people")
    st.markdown(f"**{checkins}** by {people} at {format_count(activity.n_venues, 'venue')}")
    if activity.n_anonymous:
        st.caption(f"Including {format_count(activity.n_anonymous, 'anonymous check-in')}.")
    if not activity.n_checkins:
        st.caption("Widen the period or choose other categories.")
        return
    indices = activity.top_venues[:6]
    venues = activity.dataset.venues.iloc[indices]
    counts = pd.Series(activity.checkin_counts[indices], label_venues(venues))
    colours = [activity.colours.get(name, GREY) for name in venues["category"]]
    bars = build_ranked_bars(counts, colours if activity.colours else BLUE)
    show_chart(bars, 220, top_margin=0, config={"staticPlot": True})
