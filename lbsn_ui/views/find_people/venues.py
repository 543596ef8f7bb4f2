"""New venues for one user or for everyone, in a table and on the map."""

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.data.labels import format_file_stem, label_users, label_venues
from lbsn_core.methods.forecast import ForecastModel
from lbsn_core.ranking.venues import tabulate_recommendations
from lbsn_core.services.models import ModelEntry
from lbsn_core.services.recommendations import DEFAULT_TOP, RecommendJob
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components import maps
from lbsn_ui.components.charts import CUSTOMER, GREY, VENUE
from lbsn_ui.components.downloads import show_table_downloads
from lbsn_ui.components.markers import build_rank_layers
from lbsn_ui.components.people import get_model_or_fallback
from lbsn_ui.components.pickers import (
    get_model_cache_key,
    get_trained_model,
    pick_model,
    pick_user,
)
from lbsn_ui.components.suppression import show_suppression_editor
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown

_MAX_TOP = 100
_PREVIEW_ROWS = 1000
_MAPPED_VENUE_COUNT = 20
_ROW_HEIGHT = 66  # Streamlit wraps text only in rows that are taller than 64 pixels.
_HEIGHT = 475  # Cuts a row in two, which shows that the table scrolls.
_REASONS_NOTE = "The reasons are facts from the data, and do not depend on the model."
_COLUMNS = {
    "user": st.column_config.TextColumn("User", width=80),
    "rank": st.column_config.NumberColumn("#", width=36),
    "venue": st.column_config.TextColumn("Venue", width=130),
    "reasons": st.column_config.TextColumn("Why", width=275),
}


def show_venues_for_user(page: Page) -> None:
    """Show the pickers, and the selected user's new venues with reasons and on the map."""
    user_column, *columns = st.columns([5, 3, 2], vertical_alignment="bottom")
    with user_column:
        user = pick_user(page)
    selected_entry, top = _pick_model_and_length(page, columns)
    with st.container():
        entry, model = get_model_or_fallback(page, selected_entry)
    with st.spinner("Finding venues"):
        table = page.get_cached(
            ("venues for a user", get_model_cache_key(page, entry), user, top),
            lambda: tabulate_recommendations(model, np.array([user]), top, entry.seed),
        )
    if table.empty:
        raise EmptyState("This user has already been to every venue.")
    name = label_users(page.dataset.users.iloc[[user]]).item()
    if is_suppressed := bool(page.suppression.mask[user]):
        st.warning(
            f"{escape_markdown(name)} must not be contacted, so this list has no download.",
            icon=":material/block:",
        )
    map_container, table_container = _create_containers(page)
    with table_container:
        file_stem = format_file_stem("venues", name)
        show_table_downloads("Download", table, file_stem, disabled=is_suppressed)
        _show_table(page, table, ["rank", "venue", "score"], isinstance(model, ForecastModel))
        if zero_count := int((table["score"] == 0).sum()):
            st.caption(f"{zero_count} of these score 0, so their order is random.")
        st.caption(f"Venues that {escape_markdown(name)} has not visited. {_REASONS_NOTE}")
    with map_container:
        notes = table["reasons"].str.replace("; ", "\n").set_axis(table["venue"])
        _show_map(page, notes, "Recommended", user)


def show_venues_for_everyone(page: Page) -> None:
    """Show the start of every contactable user's list, and the most recommended venues."""
    entry, top = _pick_model_and_length(page, st.columns([3, 2, 5], vertical_alignment="bottom"))
    if not (model := get_trained_model(page, entry)):
        return
    job = RecommendJob(
        dataset=page.entry.digest,
        method=entry.method.describe(),
        seed=entry.seed,
        model_version=repr(get_model_cache_key(page, entry)),
        top=top,
    )
    if not ensure_job_result(page, job, "Find venues for everyone", autostart=True):
        return
    table = page.get_cached(
        ("venues for everyone", job.key, page.suppression_revision),
        lambda: job.load(page.workspace, page.dataset, page.suppression),
        large=True,
    )
    notice = escape_markdown(page.suppression.describe())
    if table.empty:
        show_suppression_editor(page)
        raise EmptyState(f"Nobody who may be contacted has a venue left to try. {notice}")
    counts = table["venue"].value_counts()
    st.markdown(
        f"**{format_count(int((table['rank'] == 1).sum()), 'person', 'people')}** with a list, "
        f"naming **{format_count(len(counts), 'venue')}** in all. {notice}"
    )
    map_container, table_container = _create_containers(page)
    with table_container:
        with st.container(horizontal=True, gap="xsmall"):
            show_table_downloads("Download all", table, format_file_stem("venues", page.entry.name))
            show_suppression_editor(page)
        is_share = isinstance(model, ForecastModel)
        _show_table(page, table[:_PREVIEW_ROWS], ["user", "rank", "venue"], is_share)
        is_cut = len(table) > _PREVIEW_ROWS
        extent = f"The first {_PREVIEW_ROWS:,} of {len(table):,} rows. " if is_cut else ""
        st.caption(extent + _REASONS_NOTE)
    with map_container:
        notes = counts[:_MAPPED_VENUE_COUNT].map(lambda count: f"In {format_count(count, 'list')}")
        _show_map(page, notes, "The most recommended venues")


def _pick_model_and_length(page: Page, columns: list[DeltaGenerator]) -> tuple[ModelEntry, int]:
    with columns[0]:
        entry = pick_model(page)
    top = columns[1].number_input(
        "Venues in each list", 1, _MAX_TOP, DEFAULT_TOP, key="length", bind="query-params"
    )
    return entry, top


def _create_containers(page: Page) -> list[DeltaGenerator]:
    """Return containers for the map and the table, side by side if there are coordinates."""
    if "coordinates" in page.dataset.features:
        return list(st.columns([2, 3], gap="medium"))
    table_container = st.container()
    return [st.container(), table_container]


def _show_table(page: Page, table: pd.DataFrame, columns: list[str], is_share: bool) -> None:
    dataset = page.dataset
    rows = table[["user", "rank", "venue", "score", "reasons"]].assign(
        user=label_users(dataset.users.loc[table["user"]]).array,
        venue=label_venues(dataset.venues.loc[table["venue"]]).array,
    )
    share_help = "That this is the next new venue that the user tries."
    score_column = st.column_config.NumberColumn(
        "Chance" if is_share else "Score",
        help=share_help if is_share else "Only the order means anything.",
        format="percent" if is_share else "%.3g",
        step=0.001 if is_share else None,
        width=65,
    )
    st.dataframe(
        rows[[*columns, "reasons"]],
        hide_index=True,
        row_height=_ROW_HEIGHT,
        height=_HEIGHT if len(rows) * _ROW_HEIGHT > _HEIGHT else "content",
        column_config=_COLUMNS | {"score": score_column},
    )


def _show_map(page: Page, notes: pd.Series, label: str, user: int | None = None) -> None:
    """Show the venues in the index of `notes`, numbered in that order, and the index `user`."""
    if "coordinates" not in page.dataset.features:
        st.caption(maps.NO_MAP_NOTE)
        return
    points = maps.get_venue_points(page, page.dataset.venue_indices(list(notes.index)))
    points["tip"] += "\n" + notes
    points["rank"] = np.arange(1, len(points) + 1)
    centre = maps.get_user_points(page, np.array([] if user is None else [user], int))
    view = maps.fit_view(points, 1, pixels=240, required_points=centre)
    layers, legend = [maps.build_background_layer(page)], {label: VENUE}
    if len(centre):
        layers += maps.build_marker_layers("user", centre, CUSTOMER, 12)
        legend["This user"] = CUSTOMER
    layers += build_rank_layers("recommended", {VENUE: points}, view.zoom, centre)
    maps.show_map(layers, view, "venues-map", height=_HEIGHT + 50)
    maps.show_legend(legend | {maps.describe_background(page).capitalize(): GREY})
    notices = [maps.PEOPLE_NOTE] if len(centre) else []
    if missing_count := int(points["lat"].isna().sum()):
        notices.append(f"{format_count(missing_count, 'venue')} without coordinates not shown.")
    st.caption(" ".join(notices))
