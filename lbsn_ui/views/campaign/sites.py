"""The controls and the table with which the Campaign page compares sites for a new venue."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.campaign.request import MAX_SITES, Site, SiteQuery, Target
from lbsn_core.campaign.saved import Options
from lbsn_core.services.sites import compare_target_sites
from lbsn_core.utils.errors import InputError
from lbsn_ui.components import maps
from lbsn_ui.components.charts import CUSTOMER, GREY, PROPAGATOR, VENUE
from lbsn_ui.components.downloads import show_table_downloads
from lbsn_ui.components.map_clicks import handle_empty_clicks
from lbsn_ui.components.summaries import get_category_totals, get_default_venue
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown
from lbsn_ui.views.campaign.chains import MAX_VISITOR_VENUES, pick_venues
from lbsn_ui.views.campaign.draft import Editor

_SITE_ZOOM = 12
_MAP_FIELDS = "lat", "lon", "sites", "stores"


def show_new_venue_inputs(page: Page, editor: Editor, column: DeltaGenerator) -> None:
    """Show the category and coordinates in `column`, then the map and the other candidates."""
    dataset = page.dataset
    if not dataset.features & {"coordinates", "categories"}:
        raise InputError("A new venue needs coordinates or categories, and this dataset has none.")
    editor.save_values(_get_missing_defaults(page, editor.options))
    with column.container(horizontal=True, wrap=False):
        if "categories" in dataset.features:
            names = dict.fromkeys([*get_category_totals(page).index, editor.options["category"]])
            st.selectbox("Category", names, key=editor.bind_widget("category"))
        if "coordinates" not in dataset.features:
            return
        for axis, label, limit in ("lat", "Latitude", 90.0), ("lon", "Longitude", 180.0):
            key = editor.bind_widget(axis)
            st.number_input(label, -limit, limit, step=0.001, format="%.4f", key=key)

    with st.expander("Click the map to place it, and keep sites to compare", expanded=True):
        map_column, options_column = st.columns([3, 2], gap="medium")
        with options_column:
            _show_candidate_inputs(page, editor)
            with st.container(horizontal=True, wrap=False):
                pick_venues(page, "Your existing stores", editor.bind_widget("stores", []))
            shown = {"radius", "active_days"} if "times" in dataset.features else {"radius"}
            with st.grid(2, min_column_width=150):
                for parameter in SiteQuery.parameters():
                    if parameter.name in shown:
                        editor.show_parameter(parameter)
        # The page reports an invalid value after the other inputs.
        with map_column, suppress(InputError):
            fields = {name: editor.options.get(name, ()) for name in _MAP_FIELDS}
            _show_site_map(page, editor, Target(**fields))


def _get_missing_defaults(page: Page, options: Options) -> dict[str, Any]:
    """Return the commonest category and the draft's venue's position, unless `options` has them."""
    dataset, defaults = page.dataset, {}
    if "categories" in dataset.features:
        defaults["category"] = get_category_totals(page).index[0]
    if "coordinates" in dataset.features:
        example = dataset.venues.reindex([options["venue"]]).dropna(subset="lat")
        example = example.iloc[0] if len(example) else dataset.venues.iloc[get_default_venue(page)]
        defaults |= {axis: float(np.nan_to_num(example[axis])) for axis in ("lat", "lon")}
    return {name: value for name, value in defaults.items() if options.get(name) is None}


def show_site_comparison(page: Page, target: Target, file_stem: str) -> None:
    """Show the facts about the sites of `target`, if it has coordinates and no history."""
    comparison = page.get_cached(
        ("site comparison", target), lambda: compare_target_sites(page.dataset, target)
    )
    if comparison is None:
        return
    cells = comparison.format_cells()
    columns = dict.fromkeys(cells, st.column_config.TextColumn(alignment="right"))
    columns["Site"] = st.column_config.TextColumn(width=170)
    st.dataframe(cells, hide_index=True, column_config=columns)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(comparison.caption, width="stretch")
        show_table_downloads("Sites", comparison.table, f"{file_stem}-sites")
    for warning in comparison.list_warnings():
        st.warning(escape_markdown(warning), icon=":material/location_off:")


def _show_candidate_inputs(page: Page, editor: Editor) -> None:
    """Show the kept sites, as text, and the button that adds the current one."""
    state = st.session_state
    key, name_key = editor.bind_widget("sites", []), editor.get_widget_key("site-name")
    kept = state[key]
    max_count = MAX_VISITOR_VENUES if page.is_visitor else MAX_SITES - 1

    def keep_current_site() -> None:
        position = ", ".join(f"{state[editor.get_widget_key(axis)]:.5f}" for axis in ("lat", "lon"))
        text = ", ".join(filter(None, [position, state[name_key].strip()]))
        is_kept = any(f"{other},".startswith(f"{position},") for other in state[key])
        if state[name_key].strip() or not is_kept:  # A second click must not erase the name.
            others = [other for other in state[key] if not f"{other},".startswith(f"{position},")]
            state[key], state[name_key] = [*others, text][:max_count], ""

    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        st.text_input("Name of this site", placeholder="Optional", max_chars=60, key=name_key)
        st.button(
            "Keep",
            icon=":material/add:",
            on_click=keep_current_site,
            disabled=len(kept) >= max_count,
        )
    st.multiselect(
        "Sites to compare",
        kept,
        accept_new_options=True,
        wrap=True,
        max_selections=max_count,
        placeholder="Keep a site, or type: latitude, longitude, name",
        key=key,
    )


def _show_site_map(page: Page, editor: Editor, target: Target) -> None:
    """Show the site, the other candidates and the stores. A click moves the site."""
    point = pd.DataFrame({"lat": [target.lat], "lon": [target.lon]})
    lat, lon = point.iloc[0]

    def set_coordinates(row: dict[str, Any]) -> None:
        for axis in "lat", "lon":
            st.session_state[editor.get_widget_key(axis)] = float(row[axis])

    suffix = f"{lat},{lon}"
    layers = [maps.build_background_layer(page, f"at-{suffix}")]
    legend = {"This site": VENUE}
    if target.stores:
        stores = maps.get_venue_points(page, page.dataset.venue_indices(list(target.stores)))
        layers += maps.build_marker_layers(f"stores-{suffix}", stores, PROPAGATOR, 7)
        legend["Your stores"] = PROPAGATOR
    if target.sites:
        layers += maps.build_marker_layers(
            f"sites-{suffix}", _get_site_points(target.sites), CUSTOMER, 8
        )
        legend["Kept sites"] = CUSTOMER
    layers += maps.build_marker_layers("new", point, VENUE)
    view = pdk.ViewState(longitude=float(lon), latitude=float(lat), zoom=_SITE_ZOOM)
    with st.container(gap=None):
        maps.show_map(layers, view, "place-map", set_coordinates, 300)
        handle_empty_clicks("place-map", set_coordinates)
    maps.show_legend(legend | {maps.describe_background(page).capitalize(): GREY})


def _get_site_points(sites: tuple[Site, ...]) -> pd.DataFrame:
    rows = [(site.lat, site.lon, f"{site.label}\nClick to plan for it") for site in sites]
    return pd.DataFrame(rows, columns=["lat", "lon", "tip"])
