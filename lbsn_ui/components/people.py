"""The users ranked for one venue, as tables and on a map."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pydeck as pdk
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.campaign.findings import format_range_cells
from lbsn_core.campaign.totals import compute_bounds
from lbsn_core.data.consent import is_consent_header
from lbsn_core.data.labels import label_users
from lbsn_core.methods.base import Model, Task
from lbsn_core.methods.registry import create_method
from lbsn_core.ranking.tasks import SOCIAL_TASKS, Followers, list_supported_tasks, rank_users
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.rankings import describe_forecast
from lbsn_core.utils.formatting import format_period
from lbsn_core.utils.run import Run
from lbsn_ui.components import maps
from lbsn_ui.components.charts import CUSTOMER, GREY, PROPAGATOR, VENUE
from lbsn_ui.components.markers import build_rank_layers
from lbsn_ui.components.pickers import get_trained_model
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors

_ROW_HEIGHT = 30
TASK_NAMES: dict[Task, str] = {
    "propagators": "Propagators",
    "advocates": "Advocates",
    "new-customers": "New customers",
    "customers": "Customers",
}
RANGE_COLUMN = st.column_config.TextColumn(
    "80% range", help="The real number falls in this range about 8 times in 10.", alignment="right"
)


def get_model_or_fallback(page: Page, entry: ModelEntry) -> tuple[ModelEntry, Model]:
    """Return `entry` and its model, or the entry and model of NBI while `entry` is untrained."""
    with show_errors():
        if model := get_trained_model(page, entry):
            return entry, model
    st.caption(f"Until {entry.method.title} is trained, these lists come from NBI, a quick method.")
    fallback = create_method("nbi")
    return ModelEntry(fallback), page.get_cached("nbi", lambda: fallback.fit(page.dataset))


def rank_supported_tasks(
    page: Page,
    model: Model,
    seed: int,
    venue: int,
    tasks: list[Task],
    top: int,
    followers: Followers = "new",
) -> pd.DataFrame:
    """Return the `top` users for the index `venue`, for each of `tasks` that the data supports.

    Suppressed users are omitted.
    """
    supported_tasks = [task for task in tasks if task in list_supported_tasks(model.dataset)]
    venue_ids, suppressed = [model.dataset.venues.index[venue]], page.suppression.mask
    return rank_users(model, supported_tasks, venue_ids, top, followers, Run(seed), suppressed)


def choose_customer_task(page: Page, venue: int) -> Task:
    """Return "new-customers", or "customers" if every user has visited the index `venue`."""
    has_newcomers = page.dataset.visitor_counts[venue] < page.dataset.n_users
    return "new-customers" if has_newcomers else "customers"


def show_people_table(
    page: Page,
    model: Model,
    ranked: pd.DataFrame,
    task: Task,
    height: int | None = None,
    has_details: bool = True,
    has_user_columns: bool = False,
) -> None:
    """Show the rows of `ranked` for `task`, or the reason why there are none.

    Without `has_details`, only the rank, the person and the score with its range are shown.
    `has_user_columns` adds the columns of the users file, such as `contact`.
    """
    if task not in list_supported_tasks(page.dataset):
        st.info("This list needs friendships. Add or infer them on the Data page.")
        return
    rows = ranked[ranked["task"] == task]
    if rows.empty:
        st.info("Nobody is left to list: everyone has been here, or may not be contacted.")
        return
    detail = "followers" if task in SOCIAL_TASKS else "past_visits"
    detail_columns = [detail] if has_details and task != "new-customers" else []
    low, high = min(0.0, rows["score"].min()), max(float(rows["score"].max()), 1e-9)
    colour = PROPAGATOR if task in SOCIAL_TASKS else CUSTOMER
    label, help_text, number_format = "Score", "Only the order means anything.", "%.3g"
    details = rows.iloc[:, 7:].dropna(axis=1, how="all") if has_user_columns else rows[[]]
    extra_columns = [name for name in details if name != "name" and not is_consent_header(name)]
    if "name" in rows:
        rows = rows.assign(name=rows["name"].fillna(rows["user"]))
        extra_columns = ["user", *extra_columns] if has_details else []
    venue = page.dataset.venue_indices([rows["venue"].iloc[0]])
    if model.horizon_days and page.dataset.visitor_counts[venue].any():
        label = "Followers expected"
        help_text = "How many of their followers are expected here for the first time."
        if task not in SOCIAL_TASKS:
            label, help_text = "Chance of a visit", "Within the period that the forecast covers."
            number_format = "percent"
        elif bounds := compute_bounds(model, *rows[["score", "followers"]].to_numpy(float).T):
            rows = rows.assign(interval_low=format_range_cells(*map(pd.Series, bounds)).array)
            detail_columns.insert(0, "interval_low")
    score_column = st.column_config.ProgressColumn(
        label,
        help=help_text,
        format=number_format,
        min_value=float(low),
        max_value=high,
        step=0.001,
        color=colour,
        width=122,
    )
    st.dataframe(
        rows[
            ["rank", "name" if "name" in rows else "user", "score", *detail_columns, *extra_columns]
        ],
        hide_index=True,
        height=height or "auto",
        row_height=_ROW_HEIGHT,
        column_config={
            "rank": st.column_config.NumberColumn("#", width=36),
            "name": "Name",
            "user": "User id",
            "contact": "Contact",
            "cost": "Cost",
            "score": score_column,
            "interval_low": RANGE_COLUMN,
            "followers": "All followers",
            "past_visits": "Past visits",
        },
    )
    if zero_count := int((rows["score"] == 0).sum()):
        st.caption(
            f"{zero_count} of these score 0: the model has no evidence, so their order is random."
        )
    if task in SOCIAL_TASKS and page.dataset.ties_inferred:
        st.caption("Friendships here are inferred from being at venues together.")


def show_forecast_summary(model: Model, venue: int, container: DeltaGenerator) -> None:
    """For a forecast, show the index `venue`'s expected visitors in `container`, then notices."""
    summary, notices = describe_forecast(model, venue)
    if summary:
        container.markdown(summary)
    show_notices(notices)


def show_notices(notices: list[str]) -> None:
    """Show a warning for each of a forecast's `notices`, which hold no text from the data."""
    for notice in notices:
        st.warning(notice, icon=":material/warning:")


def describe_horizon(model: Model) -> str:
    """Return a sentence on the forecast horizon of `model`, or "" if it has none."""
    if not model.horizon_days:
        return ""
    return f"The figures are for the {format_period(model.horizon_days)} after the last check-in."


def create_map_and_list_containers(page: Page, widths: list[int]) -> list[DeltaGenerator]:
    """Return containers for a map and two lists. `widths` applies if there are coordinates."""
    if "coordinates" in page.dataset.features:
        left, right = st.columns(widths, gap="medium")
        return [left, right.container(), right.container()]
    return [st.container(), *st.columns(2, gap="medium")]


def show_people_map(
    page: Page, venue: int, lists: Mapping[str, pd.DataFrame], height: int = 560
) -> None:
    """Show the index `venue` and `lists` on a map, where a click on another venue selects it.

    `lists` maps a colour to a table with `rank` and `user` columns.
    """
    if "coordinates" not in page.dataset.features:
        st.caption(maps.NO_MAP_NOTE)
        return
    target = maps.get_venue_points(page, [venue])
    groups = {colour: _get_ranked_points(page, rows) for colour, rows in lists.items() if len(rows)}
    points = pd.concat([target, *groups.values()])
    view = maps.fit_view(points, 1 if len(points) <= 15 else 0.9, 0.56 * height, target)
    ends = {"to_lat": target["lat"].iloc[0], "to_lon": target["lon"].iloc[0]}
    layers: list[pdk.Layer] = [maps.build_background_layer(page, f"venues-{venue}")]
    for colour, group in groups.items():
        rgba = maps.convert_to_rgba(colour, 0.3)
        layers.append(maps.build_line_layer(f"to-{colour}", group.assign(**ends), rgba))
    layers += build_rank_layers(f"people-{venue}", groups, view.zoom, target)
    layers += maps.build_marker_layers(f"target-{venue}", target, VENUE, 12)

    def select_clicked_venue(row: dict[str, Any]) -> None:
        if "venue" in row:
            selection.set_value("venue", row["venue"])

    maps.show_map(layers, view, "people-map", select_clicked_venue, height)
    labels = {PROPAGATOR: "Whom to recruit", CUSTOMER: "Who will come"}
    legend = {"This venue": VENUE} | {labels[colour]: colour for colour in groups}
    maps.show_legend(legend | {maps.describe_background(page).capitalize(): GREY})
    note = " This venue has no coordinates." if target["lat"].isna().iloc[0] else ""
    st.caption(f"Click a venue to select it. {maps.PEOPLE_NOTE}{note}")


def _get_ranked_points(page: Page, rows: pd.DataFrame) -> pd.DataFrame:
    """Return `lat`, `lon`, `rank` and `tip` for each user in `rows`."""
    users = page.dataset.user_indices(list(rows["user"]))
    tips = (
        "#" + rows["rank"].astype("str").array + " " + label_users(page.dataset.users.iloc[users])
    )
    return maps.get_user_centres(page).iloc[users].assign(rank=rows["rank"].array, tip=tips.array)


def group_by_colour(ranked: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split `ranked` into customer and propagator rows, keyed by their colours."""
    is_social = ranked["task"].isin(SOCIAL_TASKS)
    return {CUSTOMER: ranked[~is_social], PROPAGATOR: ranked[is_social]}
