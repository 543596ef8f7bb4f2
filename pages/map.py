"""Venues, people, density and friendships on a map, for any period."""

import streamlit as st

from lbsn_ui.components import maps
from lbsn_ui.components.nodes import select_clicked_row
from lbsn_ui.components.pickers import pick_user, pick_venue
from lbsn_ui.shell.context import EmptyState
from lbsn_ui.shell.frame import open_page, show_page_link
from lbsn_ui.views.map import controls, layers, sections
from lbsn_ui.views.map.layers import Activity, MapContent, Scope

with open_page("Map", "Where do people go, and where are their friends?") as page:
    if "coordinates" not in page.dataset.features:
        raise EmptyState(maps.NO_MAP_NOTE)
    venue_column, user_column = st.columns(2, gap="medium")
    with venue_column:
        venue = pick_venue(page)
    with user_column:
        user = pick_user(page)
    map_column, side_column = st.columns([5, 2], gap="medium")
    with side_column:
        city = controls.pick_city(page, venue)
        categories = controls.pick_categories(page)
    with map_column:
        with st.container(horizontal=True, vertical_alignment="center"):
            layer_names = controls.pick_layers(page.dataset)
            st.space("stretch")
            radius_container = st.container(width=150)
        map_container = st.container(gap="xsmall")
        scope = Scope(city, controls.pick_period(page), categories)

    unfiltered = page.get_cached(("map", city), lambda: Activity(page, Scope(city, None, ())))
    activity = unfiltered if scope == unfiltered.scope else Activity(page, scope)
    view, content = unfiltered.fit_view(venue), MapContent()
    if "Density" in layer_names:
        with radius_container:
            radius_km = controls.pick_hexagon_radius(view.zoom)
        activity.add_density(content, radius_km)
    if "Venues" in layer_names:
        activity.add_venues(content)
    if "People" in layer_names:
        activity.add_people(content)
    if "Visitors' ties" in layer_names:
        layers.add_visitor_ties(page, content, venue)
    if "User's ties" in layer_names:
        layers.add_followers(page, content, user)
    layers.add_selection(page, content, venue, user)

    with map_container:
        maps.show_map(content.layers, view, "map", select_clicked_row, 460)
        maps.show_legend(content.legend)
    with map_column:
        sections.show_notes(page, content.notes)
    with side_column, st.container(border=True):
        sections.show_summary(activity)
    with side_column, st.container(gap=None):
        show_page_link("pages/find_people.py", "Find people for this venue", "person_search")
        show_page_link("pages/network.py", "See this user's followers", "hub")
