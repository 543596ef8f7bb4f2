"""The layers of the Map page, for one city, period and set of categories."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pydeck as pdk

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import select_period
from lbsn_core.data.labels import label_venues
from lbsn_core.explore import activity
from lbsn_core.explore.geography import City, aggregate_tie_arcs, bin_hexagons
from lbsn_core.explore.nodes import select_by_weight
from lbsn_core.utils.arrays import Indices, Mask
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components import maps
from lbsn_ui.components.charts import (
    BLUE,
    GREY,
    PROPAGATOR,
    PURPLE,
    VENUE,
    assign_colours,
    format_rgba,
)
from lbsn_ui.components.nodes import get_ties_label
from lbsn_ui.components.summaries import get_category_totals
from lbsn_ui.shell.context import Page

MAX_VENUES, MAX_HEXAGONS, MAX_ARCS = 3000, 2000, 600
_PEOPLE_COLOUR, _DENSITY_COLOUR = "#6B7A89", "#2C8FC0"
_DENSITY_OPACITIES = (0.12, 0.24, 0.4, 0.6, 0.85)


@dataclass(frozen=True)
class Scope:
    """A filter on check-ins. A field that is None or empty imposes no restriction."""

    city: City | None
    period: tuple[date, date] | None
    categories: tuple[str, ...]


@dataclass
class MapContent:
    """The layers, legend entries (label to colour) and caption sentences of one map."""

    layers: list[pdk.Layer] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Activity:
    """The check-ins within a `Scope`.

    `checkin_counts` has shape (n_venues,), and includes anonymous trade. `users` has the indices of
    the active users, and `top_venues` those of up to `MAX_VENUES` venues with the most check-ins.
    """

    def __init__(self, page: Page, scope: Scope) -> None:
        self.page, self.dataset, self.scope = page, page.dataset, scope
        dataset, city = page.dataset, scope.city
        venue_mask = page.get_cached(("city venues", city), lambda: _select_city_venues(page, city))
        if scope.categories:
            venue_mask = venue_mask & dataset.venues["category"].isin(scope.categories).to_numpy()

        def count_in_scope(source: Dataset, kind: str) -> Indices:
            mask = venue_mask[source.checkins["venue"].to_numpy()]
            if scope.period:
                mask &= select_period(source, *scope.period)
            return activity.count_checkins(source, kind, mask)

        user_counts = count_in_scope(dataset, "user")
        self.users = np.flatnonzero(user_counts)
        self.checkin_counts = counts = count_in_scope(dataset.trade, "venue").astype(np.int32)
        self.n_venues, self.n_checkins = int(np.count_nonzero(counts)), int(counts.sum())
        self.n_anonymous = self.n_checkins - int(user_counts.sum())
        self.top_venues = select_by_weight(np.flatnonzero(counts), counts, MAX_VENUES)

    def fit_view(self, venue: int) -> pdk.ViewState:
        """Return a view of `top_venues`, widened to include `venue` if it is in this city."""
        venues, city = self.dataset.venues, self.scope.city
        point = venues.iloc[[venue]]
        required_points = point if city is None or city.contains(point)[0] else None
        return maps.fit_view(venues.iloc[self.top_venues], required_points=required_points)

    @cached_property
    def colours(self) -> dict[str, str]:
        """The colour of each category, independent of the city and period."""
        categories = get_category_totals(self.page).index
        return assign_colours(self.scope.categories or categories, categories)

    @cached_property
    def _venue_points(self) -> pd.DataFrame:
        counts = self.checkin_counts[self.top_venues]
        venues = self.dataset.venues.iloc[self.top_venues]
        tips = label_venues(venues) + ("\n" + venues["category"]).fillna("")
        tips += pd.array([f"\n{format_count(count, 'check-in')}" for count in counts], "str")
        return venues[["lat", "lon"]].assign(
            venue=venues.index,
            tip=tips,
            radius=(1.5 + 10 * np.sqrt(counts / counts.max(initial=1))).round(1),
            colour=venues["category"].map(self.colours).fillna(GREY) if self.colours else BLUE,
        )

    def add_venues(self, content: MapContent) -> None:
        """Add `top_venues`, sized by check-ins and coloured by category."""
        points, opacity = self._venue_points, 0.8 if self.colours else 0.55
        content.layers += maps.build_coloured_point_layers("venues", points, opacity)
        used_colours = set(points["colour"])
        names = {**self.colours, "Other venues": GREY} if self.colours else {"Venues": BLUE}
        content.legend |= {name: colour for name, colour in names.items() if colour in used_colours}
        content.notes.append("Larger venues have more check-ins.")
        if self.n_venues > len(points):
            content.notes.append(
                f"Showing the {len(points):,} busiest of {self.n_venues:,} venues, "
                "and the selected one."
            )

    def add_density(self, content: MapContent, radius_km: float) -> None:
        """Add up to `MAX_HEXAGONS` hexagons of radius `radius_km`, shaded by check-ins."""
        cells, total = self.page.get_cached(
            ("hexagons", self.scope, radius_km), lambda: self._bin_hexagons(radius_km)
        )
        if cells.empty:
            return
        # Equal steps on a log scale, since a few hexagons hold most check-ins.
        weights = cells["weight"]
        edges = np.geomspace(weights.min(), weights.max() + 1, len(_DENSITY_OPACITIES) + 1)
        thresholds = np.unique(edges[:-1].astype(int))
        levels = np.searchsorted(thresholds, weights, side="right") - 1
        for level, threshold in enumerate(thresholds):
            opacity, rows = _DENSITY_OPACITIES[level], cells[levels == level]
            rgba = maps.convert_to_rgba(_DENSITY_COLOUR, opacity)
            content.layers.append(_build_polygon_layer(f"density-{level}", rows, rgba))
            unit = " check-ins" if threshold == thresholds[-1] else ""
            content.legend[f"{threshold:,}+{unit}"] = format_rgba(_DENSITY_COLOUR, opacity)
        if total > len(cells):
            content.notes.append(f"Showing the {len(cells):,} densest of {total:,} hexagons.")

    def _bin_hexagons(self, radius_km: float) -> tuple[pd.DataFrame, int]:
        cells = bin_hexagons(self.dataset.venues, self.checkin_counts, radius_km)
        densest = cells.nlargest(MAX_HEXAGONS, "weight")
        tips = [format_count(count, "check-in") for count in densest["weight"]]
        return densest.assign(tip=tips), len(cells)

    @cached_property
    def _people_points(self) -> pd.DataFrame:
        users = select_by_weight(self.users, self.dataset.follower_counts, len(self.users))
        return maps.get_user_points(self.page, users)

    def add_people(self, content: MapContent) -> None:
        """Add the coarse centres of the active users."""
        points = self._people_points
        line, fill = maps.convert_to_rgba(_PEOPLE_COLOUR), maps.convert_to_rgba(_PEOPLE_COLOUR, 0.2)
        outline = {"stroked": True, "get_line_color": line, "get_line_width": 1.2}
        content.layers.append(maps.build_point_layer("people", points, fill, "radius", **outline))
        content.legend["People (rings)"] = _PEOPLE_COLOUR
        if (count := points["people"].sum()) < len(self.users):
            content.notes.append(f"Showing {count:,} of {len(self.users):,} people.")


def _select_city_venues(page: Page, city: City | None) -> Mask:
    venues = page.dataset.venues
    return city.contains(venues) if city else venues["lat"].notna().to_numpy()


def add_followers(page: Page, content: MapContent, user: int) -> None:
    """Add arcs from the index `user` to their followers, and a marker for each follower."""
    followers = page.dataset.followers[[user]].indices
    _add_ties(page, content, np.full(len(followers), user), followers, "The user's", PROPAGATOR)
    ends = maps.get_user_points(page, followers)[:MAX_ARCS]
    content.layers += maps.build_marker_layers("followers", ends, PROPAGATOR, 4)


def add_visitor_ties(page: Page, content: MapContent, venue: int) -> None:
    """Add arcs for the ties among the visitors of the index `venue`."""
    ties, visitors = page.dataset.ties, page.dataset.visitors[[venue]].indices
    visitor_ties = ties[np.isin(ties.to_numpy(), visitors).all(axis=1)]
    users, friends = visitor_ties["user"].to_numpy(), visitor_ties["friend"].to_numpy()
    _add_ties(page, content, users, friends, "Visitors'", PURPLE)


def _add_ties(
    page: Page, content: MapContent, users: Indices, friends: Indices, label: str, colour: str
) -> None:
    arcs = aggregate_tie_arcs(maps.get_user_centres(page), users, friends)
    content.layers.append(_build_arc_layer(f"ties-{colour}", arcs[:MAX_ARCS], colour))
    content.legend[f"{label} {get_ties_label(page.dataset)} ({len(users):,})"] = colour
    if len(arcs) > MAX_ARCS:
        content.notes.append(f"Showing the {MAX_ARCS:,} thickest of {len(arcs):,} arcs.")


def add_selection(page: Page, content: MapContent, venue: int, user: int) -> None:
    """Add markers for the indices `venue` and `user`."""
    user_point = maps.get_user_points(page, np.array([user])).assign(label="U")
    content.layers += maps.build_marker_layers("user", user_point, PROPAGATOR, 11)
    venue_point = maps.get_venue_points(page, [venue]).assign(label="V")
    content.layers += maps.build_marker_layers("venue", venue_point, VENUE, 11)
    content.legend |= {"V: this venue": VENUE, "U: this user": PROPAGATOR}


def _build_arc_layer(name: str, table: pd.DataFrame, colour: str) -> pdk.Layer:
    """Return a layer of arcs from `lat`, `lon` to `to_lat`, `to_lon`, wider for more `ties`."""
    return pdk.Layer(
        "ArcLayer",
        maps.convert_to_records(
            table.assign(width=np.sqrt(table["ties"]).clip(1, 4).round(1) + 0.3)
        ),
        id=name,
        get_source_position=["lon", "lat"],
        get_target_position=["to_lon", "to_lat"],
        get_source_color=maps.convert_to_rgba(colour, 0.75 if len(table) < 100 else 0.4),
        get_target_color=maps.convert_to_rgba(colour, 0.45 if len(table) < 100 else 0.3),
        get_width="width",
        get_height=0.3,
        # Without a tilt, an arc is a straight line in a top-down view.
        get_tilt=70,
        parameters={"depthWriteEnabled": False},
    )


def _build_polygon_layer(name: str, table: pd.DataFrame, colour: list[int]) -> pdk.Layer:
    """Return a layer from the columns `outline` (a list of [lon, lat] vertices) and `tip`."""
    rows = maps.convert_to_records(table[["outline", "tip"]])
    return pdk.Layer(
        "SolidPolygonLayer",
        rows,
        id=name,
        get_polygon="outline",
        get_fill_color=colour,
        pickable=True,
    )
