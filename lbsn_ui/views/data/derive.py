"""The forms that derive a new dataset from the selected one: filtering and tie inference."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.filters import Filter
from lbsn_core.data.summary import Summary, summarise_dataset
from lbsn_core.data.ties import TieRule
from lbsn_core.explore.activity import get_date_range
from lbsn_core.storage.workspace import MAX_NAME_LENGTH
from lbsn_ui.components import maps
from lbsn_ui.components.charts import BLUE, GREY
from lbsn_ui.components.forms import show_parameter_form
from lbsn_ui.components.summaries import get_summary
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.views.data.manage import show_counts, store_and_select_dataset


def show_filter_form(page: Page) -> None:
    """Show the filter's widgets, a preview of its result, and a form that saves the result."""
    key, baseline = selection.scope_key("filter"), get_summary(page)
    controls_column, preview_column = st.columns([2, 3], gap="medium")
    with controls_column:
        data_filter = Filter(
            **_pick_period(page.dataset, key),
            **_pick_region(page, baseline, key),
            categories=tuple(
                st.multiselect(
                    "Categories",
                    baseline.categories,
                    key=f"{key}-categories",
                    bind="query-params",
                    placeholder="All" if baseline.categories else "This dataset has none",
                    disabled=not baseline.categories,
                )
            ),
            **_pick_activity_limits(key),
        )
    with preview_column:

        def compute_preview() -> tuple[Summary, pd.DataFrame]:
            dataset = data_filter.apply(page.dataset)
            points = dataset.venues[["lat", "lon"]].dropna()
            sample = points.sample(min(len(points), maps.MAX_BACKGROUND_VENUES), random_state=0)
            return summarise_dataset(dataset), sample

        summary, points = page.get_cached(("filter", data_filter), compute_preview)
        show_counts(summary, baseline)
        if len(points):
            _show_filter_map(page, points, key)
        if summary.checkins == baseline.checkins:
            st.caption("Set a filter to see what remains.")
        else:
            description = f"Filtered: {data_filter}"
            show_save_form(page, "filtered", description, lambda: data_filter.apply(page.dataset))


def _pick_period(dataset: Dataset, key: str) -> dict[str, Any]:
    if "times" not in dataset.features:
        st.caption("Filtering by date needs times, and this dataset has none.")
        return {}
    bounds = get_date_range(dataset)
    days = {}
    for column, name, bound in zip(st.columns(2), ("first_day", "last_day"), bounds, strict=True):
        label = name.replace("_", " ").capitalize()
        day = column.date_input(
            label, bound, *bounds, key=f"{key}-{name}", bind="query-params", format="YYYY-MM-DD"
        )
        days[name] = None if day == bound else day
    return days


def _pick_region(page: Page, baseline: Summary, key: str) -> dict[str, Any]:
    if not baseline.bounds:
        st.caption("Filtering by place needs coordinates, and this dataset has none.")
        return {}
    shapes = ["Anywhere", "Within a radius", "In a box"]
    shape = st.radio("Place", shapes, horizontal=True, key=f"{key}-shape", bind="query-params")

    def pick_coordinate(container: Any, label: str, limit: float, default: float) -> float:
        return container.number_input(
            label, -limit, limit, default, 0.01, "%.4f", f"{key}-{label}", bind="query-params"
        )

    if shape == "In a box":
        labels = ["South", "West", "North", "East"]
        edges = zip(labels, [90.0, 180.0] * 2, baseline.bounds, strict=True)
        with st.grid(2):
            return {"area": [pick_coordinate(st, *edge) for edge in edges]}
    if shape == "Within a radius":
        venues = page.dataset.venues
        busiest = venues.iloc[int(np.argmax(page.dataset.visitor_counts * venues["lat"].notna()))]
        lat, lon, radius = st.columns(3)
        around = [
            pick_coordinate(lat, "Latitude", 90.0, busiest["lat"]),
            pick_coordinate(lon, "Longitude", 180.0, busiest["lon"]),
            radius.number_input(
                "Radius, km",
                0.1,
                20_000.0,
                2.0,
                1.0,
                "%g",
                key=f"{key}-radius",
                bind="query-params",
            ),
        ]
        st.caption("Click a venue on the map to move the centre there.")
        return {"around": around}
    return {}


def _pick_activity_limits(key: str) -> dict[str, Any]:
    help_text = (
        "Counted over the whole period. A backtest on the result then knows who stayed active, so "
        "it looks better than it should: backtest without this filter."
    )
    minimums = {
        f"min_{side}_checkins": column.number_input(
            f"Fewest check-ins per {side}",
            1,
            1_000_000,
            key=f"{key}-{side}",
            bind="query-params",
            help=help_text,
        )
        for column, side in zip(st.columns(2), ("user", "venue"), strict=True)
    }
    paper = st.toggle(
        "The link-prediction paper's venue filter",
        key=f"{key}-paper",
        bind="query-params",
        help="Drops venues with under 20 check-ins, or with over 90% of them by one user.",
    )
    return {**minimums, "paper": paper}


def _show_filter_map(page: Page, points: pd.DataFrame, key: str) -> None:
    def set_centre(row: dict[str, Any]) -> None:
        st.session_state[f"{key}-Latitude"] = row["lat"]
        st.session_state[f"{key}-Longitude"] = row["lon"]

    clickable = points.assign(tip="This venue remains")
    layers = [
        maps.build_background_layer(page),
        maps.build_point_layer("kept", clickable, maps.convert_to_rgba(BLUE, 0.8), 2.5),
    ]
    maps.show_map(layers, maps.fit_view(points), "filter-map", set_centre, height=280)
    note = f" ({len(points):,} drawn)" if len(points) == maps.MAX_BACKGROUND_VENUES else ""
    maps.show_legend(
        {f"Venues that remain{note}": BLUE, f"Before: {maps.describe_background(page)}": GREY}
    )


def show_tie_inference_form(page: Page) -> None:
    """Show the `TieRule` form. Raises `EmptyState` if there are stated ties or no inferred ones."""
    dataset = page.dataset
    if "friendships" in dataset.features and not dataset.ties_inferred:
        raise EmptyState("This dataset has friendships of its own, so none need inferring.")
    st.markdown(
        "Propagators need ties. With no list of friends, people who are repeatedly at a venue "
        "together can stand in. Such ties are a guess: they are labelled as inferred, and a "
        "backtest infers them again from its history alone."
    )
    rule = TieRule(**show_parameter_form(TieRule.parameters(), "tie-rule", columns=3))

    def count_ties() -> tuple[int, int]:
        ties = dataset.with_inferred_ties(rule).ties
        return len(ties), len(np.unique(ties))

    n_ties, n_tied_users = page.get_cached(("inferred ties", rule), count_ties)
    if not n_ties:
        raise EmptyState("Nobody met that often. Allow more minutes or fewer days.")
    ties_column, users_column, _ = st.columns(3)
    ties_column.metric("Inferred ties", f"{n_ties:,}")
    users_column.metric("Users with a tie", f"{n_tied_users:,} of {dataset.n_users:,}")
    source = f"Ties inferred: people {rule}"
    show_save_form(page, "inferred ties", source, lambda: dataset.with_inferred_ties(rule))


def show_save_form(
    page: Page,
    suffix: str,
    description: str,
    build_dataset: Callable[[], Dataset],
    *,
    keep_report: bool = False,
) -> None:
    """Show a name and a button that stores `build_dataset()`, with the import report if kept."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        default_name = f"{page.entry.name[: MAX_NAME_LENGTH - 20]}, {suffix}"
        name = st.text_input("Name of the new dataset", default_name, MAX_NAME_LENGTH, width=320)
        is_clicked = st.button("Save as a new dataset", type="primary")
    if is_clicked:
        # Every derived dataset inherits the publisher's credit and the "synthetic" label.
        source = f"{page.entry.source.rstrip('.')}. {description}"
        report = page.workspace.load_import_report(page.entry.digest) if keep_report else None
        store_and_select_dataset(page, build_dataset(), name, source, report)
        st.rerun()
