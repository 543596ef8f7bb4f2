"""Building blocks for pydeck maps. Tables of points have `lat` and `lon` columns."""

import html
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import pydeck as pdk
import streamlit as st
from plotly.colors import hex_to_rgb
from pydeck.bindings.json_tools import default_serialize
from pydeck.types import String

from lbsn_core.data.geometry import compute_coarse_centres
from lbsn_core.data.labels import label_users, label_venues
from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.basemap import open_basemap
from lbsn_ui.components.charts import GREY
from lbsn_ui.shell.context import Page

MAX_VENUES = 5000
# The browser parses all of a map's JSON again on each click, with a parser written in JavaScript.
MAX_BACKGROUND_VENUES = 1500
# A marker this near the centre is whole on the smallest map, and on a phone.
VISIBLE_RADIUS_PIXELS = 125
PEOPLE_NOTE = "People are drawn near the middle of where they go, on a coarse grid."
NO_MAP_NOTE = "This dataset has no coordinates, so there is no map. Add a venues file to get one."
_TOOLTIP = {"text": "{tip}", "style": {"color": "white", "borderRadius": "6px"}}
_POSITION = ["lon", "lat"]


def convert_to_rgba(colour: str, opacity: float = 1) -> list[int]:
    """Return [red, green, blue, alpha] in 0–255 for a hexadecimal `colour`."""
    return [*hex_to_rgb(colour), round(255 * opacity)]


def choose_text_colour(background: str) -> list[int]:
    """Return white or near-black, whichever is legible on the hexadecimal `background`."""
    return [255, 255, 255] if sum(hex_to_rgb(background)[:2]) < 300 else [20, 20, 20]


def project_to_pixels(table: pd.DataFrame, zoom: float) -> Floats:
    """Return the Web Mercator (x, y) of each row in pixels at `zoom`. `y` increases southwards."""
    lon, lat = np.radians(table[_POSITION].to_numpy(float).clip([-180, -85], [180, 85])).T
    return np.column_stack([lon, -np.arcsinh(np.tan(lat))]) * 512 * 2**zoom / (2 * np.pi)


def measure_offset_pixels(view: pdk.ViewState, points: pd.DataFrame) -> float:
    """Return the largest horizontal or vertical distance of `points` from the centre of `view`."""
    centre = pd.DataFrame({"lon": [view.longitude], "lat": [view.latitude]})
    offsets = project_to_pixels(points, view.zoom) - project_to_pixels(centre, view.zoom)
    return float(np.nanmax(np.abs(offsets), initial=0))


def convert_to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows that have coordinates as JSON values: NaN or NumPy values blank a map."""
    axes = [name for name in table.columns if name.endswith(("lat", "lon"))]
    text = table.to_json(orient="records", double_precision=5)
    rows = [row for row in json.loads(text) if all(row[axis] is not None for axis in axes)]
    if "@@" in text:  # deck.gl evaluates text that starts with it.
        for row in rows:
            row |= {key: f"\u2060{cell}" for key, cell in row.items() if str(cell).startswith("@@")}
    return rows


def build_point_layer(
    name: str, table: pd.DataFrame, colour: list[int] | str, radius: float | str, **options: Any
) -> pdk.Layer:
    """Return a scatter layer. `colour` and `radius` (pixels) are constants or column names.

    A `tip` column is the tooltip, and makes the points clickable.
    """
    return pdk.Layer(
        "ScatterplotLayer",
        convert_to_records(table),
        id=name,
        get_position=options.pop("get_position", _POSITION),
        get_fill_color=colour,
        get_radius=radius,
        radius_units=String("pixels"),
        line_width_units=String("pixels"),
        pickable="tip" in table,
        **options,
    )


def build_marker_layers(
    name: str, table: pd.DataFrame, colour: str, radius: float = 10
) -> list[pdk.Layer]:
    """Return a layer of outlined points, and a text layer if `table` has a `label` column."""
    outline = {"stroked": True, "get_line_color": [255, 255, 255], "get_line_width": 1.5}
    layers = [build_point_layer(name, table, convert_to_rgba(colour), radius, **outline)]
    if "label" in table:
        layers.append(
            pdk.Layer(
                "TextLayer",
                convert_to_records(table[[*_POSITION, "label"]]),
                id=f"{name}-labels",
                get_position=_POSITION,
                get_text="label",
                get_size=12,
                get_color=choose_text_colour(colour),
                font_family=String("sans-serif"),
                font_weight=700,
            )
        )
    return layers


def build_line_layer(
    name: str, table: pd.DataFrame, colour: list[int] | str, width: float = 1.5
) -> pdk.Layer:
    """Return a layer of lines, `width` pixels wide, from `lat`, `lon` to `to_lat`, `to_lon`."""
    return pdk.Layer(
        "LineLayer",
        convert_to_records(table),
        id=name,
        get_source_position=_POSITION,
        get_target_position=["to_lon", "to_lat"],
        get_color=colour,
        get_width=width,
    )


def build_coloured_point_layers(
    name: str, table: pd.DataFrame, opacity: float = 0.8
) -> list[pdk.Layer]:
    """Return a layer per value of `colour`, sized by `radius`. Grey is first and at opacity 0.4."""
    groups = sorted(table.groupby("colour", sort=False), key=lambda group: group[0] != GREY)
    return [
        build_point_layer(
            f"{name}-{colour}",
            rows.drop(columns="colour"),
            convert_to_rgba(colour, 0.4 if colour == GREY else opacity),
            "radius",
        )
        for colour, rows in groups
    ]


def get_user_points(page: Page, users: np.ndarray) -> pd.DataFrame:
    """Return a point per grid cell that contains any of the indices `users`, up to `MAX_VENUES`.

    The columns are `lon`, `lat`, `people` (the count), `user` (the first one's id), `tip` and
    `radius`.
    """
    cells = get_user_centres(page).iloc[users].reset_index(drop=True).assign(first=users)
    cells = cells.groupby(["lat", "lon"], sort=False, as_index=False).agg(
        first=("first", "first"), people=("first", "size")
    )[:MAX_VENUES]
    first_users = page.dataset.users.iloc[cells["first"]]
    suffixes = [f" and {format_count(n - 1, 'other')}" if n > 1 else "" for n in cells["people"]]
    tips = label_users(first_users) + pd.array(suffixes, "str")
    radius = (3.5 + 8 * np.sqrt((cells["people"] - 1) / max(cells["people"].max(), 20))).round(1)
    return cells[[*_POSITION, "people"]].assign(
        user=first_users.index, tip=tips.array, radius=radius
    )


def get_venue_points(page: Page, venues: Sequence[int] | np.ndarray) -> pd.DataFrame:
    """Return `lon`, `lat`, `venue` (the id), `tip` and `radius` for the indices `venues`."""
    dataset = page.dataset
    rows, counts = dataset.venues.iloc[venues], dataset.visitor_counts[venues]
    tips = label_venues(rows) + ("\n" + rows["category"]).fillna("")
    visitors = pd.array([f"\n{format_count(count, 'visitor')}" for count in counts], "str")
    return rows[_POSITION].assign(
        venue=rows.index,
        tip=tips + visitors,
        radius=(2 + 7 * np.sqrt(counts / dataset.visitor_counts.max())).round(1),
    )


def build_background_layer(
    page: Page, name: str = "venues", max_venues: int = MAX_BACKGROUND_VENUES, **options: Any
) -> pdk.Layer:
    """Return a grey, clickable layer of the `max_venues` venues with the most visitors."""
    dataset = page.dataset

    def get_busiest_points() -> pd.DataFrame:
        counts = dataset.visitor_counts * dataset.venues["lat"].notna().to_numpy()
        return get_venue_points(page, np.argsort(-counts)[: min(max_venues, np.sum(counts > 0))])

    points = page.get_cached(("background venues", max_venues), get_busiest_points)
    return build_point_layer(name, points, convert_to_rgba(GREY, 0.45), "radius", **options)


def describe_background(page: Page, max_venues: int = MAX_BACKGROUND_VENUES) -> str:
    """Return the legend label of the layer that `build_background_layer` returns."""
    count = int((page.dataset.venues["lat"].notna() & (page.dataset.visitor_counts > 0)).sum())
    return f"the {max_venues:,} busiest of {count:,} venues" if count > max_venues else "venues"


def get_user_centres(page: Page) -> pd.DataFrame:
    """Return coarse `lat` and `lon` by user index. For privacy, maps show users only there."""
    return page.get_cached("user centres", lambda: compute_coarse_centres(page.dataset))


def fit_view(
    table: pd.DataFrame,
    coverage: float = 0.9,
    pixels: float = 360,
    required_points: pd.DataFrame | None = None,
) -> pdk.ViewState:
    """Return a view that fits the points of `table` into `pixels` of height.

    It contains the `coverage` fraction of the points that is nearest to their median, and all of
    `required_points`. Rows without coordinates are ignored.
    """
    points = table[_POSITION].dropna().to_numpy(float)
    if not len(points):
        return pdk.ViewState(longitude=0, latitude=0, zoom=1)
    scale = np.array([1 / 1.2, 1 / np.cos(np.radians(min(abs(np.median(points[:, 1])), 80)))])
    distances = np.abs((points - np.median(points, axis=0)) * scale).max(axis=1)
    inliers = points[distances <= np.quantile(distances, coverage, method="higher")]
    if required_points is not None:
        inliers = np.vstack([inliers, required_points[_POSITION].dropna().to_numpy(float)])
    lon, lat = (inliers.min(axis=0) + inliers.max(axis=0)) / 2
    # At zoom 0 the world is 512 pixels wide; the points span `pixels` of the map's height.
    zoom = np.log2(360 * pixels / 512 / max((np.ptp(inliers, axis=0) * scale).max(), 0.02))
    view = pdk.ViewState(longitude=float(lon), latitude=float(lat), zoom=float(zoom))
    offset = 0 if required_points is None else measure_offset_pixels(view, required_points)
    view.zoom = round(float(zoom - np.log2(max(1, offset / VISIBLE_RADIUS_PIXELS))), 2)
    return view


class _Deck(pdk.Deck):
    def to_json(self) -> str:
        # pydeck indents its JSON, which is several times slower and larger.
        return json.dumps(self, default=default_serialize, separators=(",", ":"))


def show_map(
    layers: Sequence[pdk.Layer],
    view: pdk.ViewState,
    key: str,
    on_click: Callable[[dict[str, Any]], None] | None = None,
    height: int = 520,
    **deck_options: Any,
) -> None:
    """Show `layers` on the basemap, and call `on_click` with the row of a clicked object.

    `deck_options` are passed to `pdk.Deck`; a `map_style` among them replaces the basemap. Modifies
    the ids of `layers`.
    """
    click_count = st.session_state.setdefault(f"{key}-clicks", 0)
    # After a click, Streamlit greys out the unselected points until the layer ids change.
    for layer in layers:
        layer.id = f"{layer.id}-{click_count}"

    def handle_click() -> None:
        for rows in st.session_state[key].selection.objects.values():
            if rows and on_click:
                st.session_state[f"{key}-clicks"] += 1
                on_click(rows[0])

    has_basemap = "map_style" not in deck_options
    with open_basemap(key) if has_basemap else nullcontext() as style_url:
        options = {"map_provider": None, "map_style": style_url} | deck_options
        deck = _Deck(layers=list(layers), initial_view_state=view, tooltip=_TOOLTIP, **options)
        st.pydeck_chart(
            deck, height=height, key=key, on_select=handle_click if on_click else "ignore"
        )


def show_legend(colours: Mapping[str, str]) -> None:
    """Show a legend row from a mapping of labels to CSS colours."""
    items = "".join(
        f'<span style="white-space:nowrap"><span style="color:{colour}">●</span> '
        f"{html.escape(label)}</span>"
        for label, colour in colours.items()
    )
    st.html(f'<div style="display:flex;flex-wrap:wrap;gap:0 1rem;font-size:.875rem">{items}</div>')
