"""The controls of the Map page."""

from datetime import date

import numpy as np
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_venues
from lbsn_core.explore.activity import count_checkins
from lbsn_core.explore.geography import City, find_cities
from lbsn_ui.components.charts import truncate_text
from lbsn_ui.components.summaries import (
    get_cached_date_range,
    get_category_totals,
    get_default_venue,
)
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page

# The city picker is hidden if one city has at least this share of the check-ins.
_SINGLE_CITY_SHARE = 0.98
# The edge lengths of H3 resolutions 10 to 1.
_HEXAGON_RADII_KM = [0.076, 0.2, 0.53, 1.4, 3.7, 10, 26, 69, 180, 480]


def pick_city(page: Page, venue: int) -> City | None:
    """Return the selected city, or None for no restriction.

    The default is the densest city. Selecting another `venue` selects the city that contains it.
    """
    dataset = page.dataset
    cities = page.get_cached("cities", lambda: _find_labelled_cities(dataset))
    if not cities:
        return None
    venue_key = f"city-venue-{page.entry.digest}"
    # A link's city takes precedence over its venue.
    initial_venue = venue if "city" in st.query_params else get_default_venue(page)
    if st.session_state.get(venue_key, initial_venue) != venue:
        point = dataset.venues.iloc[[venue]]
        matches = [name for name, city in cities.items() if city and city.contains(point)[0]]
        if point["lat"].notna().all():
            st.session_state["city"] = next(iter(matches), "Everywhere")
    st.session_state[venue_key] = venue
    help_text = "The densest places, each named after its busiest venue."
    return cities[st.selectbox("City", cities, key="city", help=help_text, bind="query-params")]


def _find_labelled_cities(dataset: Dataset) -> dict[str, City | None]:
    checkins = count_checkins(dataset.trade, "venue")
    cities = find_cities(dataset.venues, checkins)
    if not cities or cities[0].share >= _SINGLE_CITY_SHARE:
        return {}
    labelled: dict[str, City | None] = {}
    for city in cities:
        landmark = dataset.venues.iloc[[np.argmax(checkins * city.contains(dataset.venues))]]
        name = truncate_text(label_venues(landmark).iloc[0])
        labelled[f"{name} ({city.lat:.1f}, {city.lon:.1f}) · {city.share:.0%}"] = city
    return {**labelled, "Everywhere": None}


def pick_categories(page: Page) -> tuple[str, ...]:
    """Return the selected categories. An empty tuple means all."""
    if "categories" not in page.dataset.features:
        return ()
    options = get_category_totals(page).index
    return tuple(
        st.multiselect(
            "Categories",
            options,
            placeholder="All",
            key=selection.scope_key("category"),
            bind="query-params",
        )
    )


def pick_layers(dataset: Dataset) -> list[str]:
    """Return the names of the enabled layers."""
    names = ["Venues", "Density", "People"]
    if "friendships" in dataset.features:
        names += ["User's ties", "Visitors' ties"]
    return st.pills(
        "Layers",
        names,
        selection_mode="multi",
        default=names[:1],
        label_visibility="collapsed",
        key="layer",
        bind="query-params",
    )


def pick_period(page: Page) -> tuple[date, date] | None:
    """Return the first and last selected day, or None for the dataset's whole date range."""
    if "times" not in page.dataset.features:
        st.caption("These check-ins have no times, so there is no period to choose.")
        return None
    bounds = get_cached_date_range(page)
    if bounds[0] >= bounds[1]:
        return None
    period = st.slider(
        "Period",
        *bounds,
        bounds,
        format="D MMM YYYY",
        key=selection.scope_key("period"),
        bind="query-params",
    )
    return None if period == bounds else period


def pick_hexagon_radius(zoom: float) -> float:
    """Return the selected radius in kilometres. The default depends on the map's `zoom`."""
    radii = _HEXAGON_RADII_KM
    index = radii.index(min(radii, key=lambda km: abs(km - 600 / 2**zoom)))
    format_label = "Radius {:g} km".format
    return st.selectbox(
        "Hexagon radius",
        radii,
        index,
        format_label,
        "hexagon",
        label_visibility="collapsed",
        bind="query-params",
    )
