"""The sections of the Overview page."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from lbsn_core.campaign.traits import has_times_of_day
from lbsn_core.data.labels import label_users, label_venues
from lbsn_core.data.summary import count_by_weekday_and_hour
from lbsn_core.explore import activity
from lbsn_core.explore.communities import describe_communities
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components import charts, summaries
from lbsn_ui.components.charts import BLUE, GREEN, ORANGE
from lbsn_ui.components.nodes import get_ties_label
from lbsn_ui.shell.context import Page
from lbsn_ui.views.overview import figures

_MAX_BARS, _MAX_COMMUNITIES = 8, 10
_show_chart = partial(charts.show_chart, top_margin=8, config={"displayModeBar": False})


def show_totals(page: Page) -> None:
    """Show the numbers of users, venues, check-ins, ties and, if there are times, days."""
    dataset, has_times = page.dataset, "times" in page.dataset.features
    summary = summaries.get_summary(page)
    with st.grid(5 if has_times else 4, min_column_width=120, border=True):
        st.metric("Users", f"{dataset.n_users:,}")
        st.metric("Venues", f"{summary.venues:,}")
        st.metric("Check-ins", f"{summary.checkins:,}")
        st.metric(get_ties_label(dataset).capitalize(), f"{len(dataset.ties):,}")
        if has_times:
            first, last = summaries.get_cached_date_range(page)
            st.metric("Days", f"{(last - first).days + 1:,}")
    notes = []
    if count := summary.anonymous_checkins:
        notes.append(
            f"Totals include {format_count(count, 'anonymous check-in')} under shared ids; "
            "figures about people do not."
        )
    if count := summary.isolated_checkins:
        notes.append(f"Left out for an isolated date: {format_count(count, 'check-in')}.")
    if notes:
        st.caption(" ".join([*notes, "The Data page has the details."]))


def show_timeline(page: Page) -> None:
    """Show the check-ins per period. The dataset must have times."""
    trade = page.dataset.trade
    counts = page.get_cached("timeline", lambda: activity.count_by_period(trade.local_times))
    first, last = summaries.get_cached_date_range(page)
    date_range = f"From {first.day} {first:%B %Y} to {last.day} {last:%B %Y}"
    peak = f"The busiest {counts.name} has {counts.max():,}."
    _show_heading(f"Check-ins each {counts.name}", f"{date_range}. {peak}")
    _show_chart(figures.build_timeline_figure(counts), 190)


def show_week_heatmap(page: Page) -> None:
    """Show the check-ins by weekday and hour, or state that the dataset has no times."""
    dataset, title = page.dataset.trade, "The week's rhythm"
    if "times" not in dataset.features:
        _show_heading(title, "These check-ins have no times, so there is no timeline.")
        return
    grid = page.get_cached("week grid", lambda: count_by_weekday_and_hour(dataset.local_times))
    if not page.get_cached("has hours", lambda: has_times_of_day(dataset)):
        counts = grid.sum(axis=1)
        _show_heading(
            title, f"Busiest: {counts.idxmax()}. These check-ins have dates, but no hours."
        )
        _show_chart(charts.build_ranked_bars(counts, BLUE), 250)
        return
    day, hour = grid.stack().idxmax()
    is_local = "utc_offset" in dataset.checkins
    time_zone = "local time" if is_local else "as stamped, since no time zone was given"
    _show_heading(title, f"Busiest: {day} at {hour}:00, {time_zone}.")
    _show_chart(charts.build_week_heatmap(grid), 250)


def show_categories(page: Page) -> None:
    """Show the share of check-ins in each of the `_MAX_BARS` largest categories."""
    totals = summaries.get_category_totals(page)
    shares = totals[:_MAX_BARS] / len(page.dataset.trade.checkins)
    note = f", for the top {len(shares)} of {len(totals):,}" if len(totals) > len(shares) else ""
    _show_heading("Categories", f"Share of check-ins{note}.")
    colours = list(charts.assign_colours(shares.index).values())
    _show_chart(charts.build_ranked_bars(shares, colours, ".0%"), 250)


def show_busiest_venues(page: Page) -> None:
    """Show the `_MAX_BARS` venues with the most visitors, in place of the categories."""
    _show_heading("Busiest venues", "By visitors. This dataset has no categories.")
    counts = page.dataset.visitor_counts
    rows = page.get_cached("busiest", lambda: np.argsort(-counts)[:_MAX_BARS].copy())
    names = label_venues(page.dataset.venues.iloc[rows])
    bars = charts.build_ranked_bars(pd.Series(counts[rows], names), BLUE)
    _show_chart(bars, 20 + 29 * len(rows))


def show_degrees(page: Page) -> None:
    """Show the distributions of venues per user, visitors per venue and followers per user."""
    dataset = page.dataset
    degrees = page.get_cached("degrees", lambda: activity.compute_degrees(dataset))
    panels = [("venues", "user", "venues", BLUE), ("visitors", "venue", "visitors", GREEN)]
    if "friendships" in dataset.features:
        label = "followers" if dataset.directed else "friends"
        label = "inferred ties" if dataset.ties_inferred else label
        panels.append(("followers", "user", label, ORANGE))
    columns = st.columns(len(panels), border=True)
    for column, (name, subject, unit, colour) in zip(columns, panels, strict=True):
        with column:
            values = degrees[name]
            finding = f"Typically {np.median(values):,g}, and {values.max():,} at most."
            _show_heading(f"{unit.capitalize()} per {subject}", finding)
            _show_chart(figures.build_degree_figure(values, f"{subject}s", unit, colour), 200)


def show_communities(page: Page) -> None:
    """Show the `_MAX_COMMUNITIES` largest communities, or state that the dataset has no ties."""
    dataset, title = page.dataset, "Friend communities"
    if "friendships" not in dataset.features:
        _show_heading(title, "These need friendships. Add or infer them on the Data page.")
        return
    communities = summaries.get_communities(page)
    table = page.get_cached(
        "community table", lambda: describe_communities(dataset, communities, _MAX_COMMUNITIES)
    )
    count = format_count(len(communities.sizes), "community", "communities")
    _show_heading(
        title,
        f"{communities.share_within:.0%} of {get_ties_label(dataset)} stay inside one of {count}. "
        f"Not connected to anyone: {format_count(int((communities.labels < 0).sum()), 'user')}.",
    )
    figure_column, table_column = st.columns([2, 3], vertical_alignment="center")
    with figure_column:
        _show_chart(figures.build_community_figure(communities, _MAX_COMMUNITIES), 360)
    columns = {
        "#": table.index + 1,
        "Members": table["members"],
        "Most followed": label_users(dataset.users.iloc[table["hub"]]).array,
        "Typical venue": label_venues(dataset.venues.iloc[table["typical_venue"]]).array,
    }
    help_text = "Where its visitors most exceed what the community's size would give."
    column_config = {
        "#": st.column_config.NumberColumn(width=36),
        "Typical venue": st.column_config.TextColumn(help=help_text),
    }
    table_column.dataframe(columns, hide_index=True, row_height=32, column_config=column_config)
    note = ", after merging close friends into small groups" if communities.approximate else ""
    st.caption(f"The {len(table)} largest, by Louvain's method{note}.")


def _show_heading(title: str, finding: str) -> None:
    with st.container(gap=None):
        st.subheader(title, anchor=False)
        st.markdown(f":gray[{finding}]")
