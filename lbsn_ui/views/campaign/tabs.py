"""The tabs of the Campaign page that show the plan."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lbsn_core.campaign import findings
from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.selection import RECRUITS
from lbsn_core.data.summary import count_by_weekday_and_hour
from lbsn_ui.components import maps
from lbsn_ui.components.charts import (
    CUSTOMER,
    GREY,
    PROPAGATOR,
    PURPLE,
    VENUE,
    build_ranked_bars,
    build_week_heatmap,
    show_chart,
    truncate_text,
)
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_plotly
from lbsn_ui.views.campaign import tables


def _show_heading(text: str, help_text: str | None = None) -> None:
    st.subheader(text, anchor=False, help=help_text)


def show_team(plan: Plan) -> None:
    """Show the recruits, the expected newcomers under each selection rule, and the best fits."""
    st.markdown(findings.describe_team(plan))
    if plan.team.empty:
        return
    tables.show_people_table(plan, plan.team)
    if plan.probabilities.has_history:
        st.caption(": ".join(findings.COLUMN_LABELS["adds"]))
    for _, row in plan.economics[plan.economics["list"] == RECRUITS].iterrows():
        st.markdown(findings.describe_list_cost(row))
    _show_heading("What a bigger team adds", "Followers overlap, and each is counted once.")
    column, y_title, y_format = "newcomers", "Expected newcomers", ".1f"
    if not plan.probabilities.has_history:
        column, y_title, y_format = "share", "Share of likely visitors", ".0%"
    figure = go.Figure(layout={"yaxis_tickformat": y_format})
    styles = [(PROPAGATOR, "solid"), (PURPLE, "dash"), (GREY, "dot")]
    rules = plan.returns.groupby("rule", sort=False)
    for (rule, curve), (colour, dash) in zip(rules, styles, strict=True):
        figure.add_scatter(
            x=curve["spent"],
            y=curve[column],
            name=rule,
            text=curve["user"].fillna("").map(escape_plotly),
            line={"color": colour, "dash": dash},
            hovertemplate=f"%{{text}}: %{{y:{y_format}}} so far",
        )
    x_title = "Recruits" if plan.goals.budget is None else "Cost"
    show_chart(figure.update_layout(xaxis_title=x_title, yaxis_title=y_title))
    if not plan.best_fits.empty:
        _show_heading("Others worth a look")
        st.caption(
            "Their followers are likelier to come here than to a typical venue. They are contacted "
            "only if they are on a list: add one under Always recruit."
        )
        tables.show_people_table(plan, plan.best_fits)


def show_invitees(plan: Plan) -> None:
    """Show each list of invitees, and the traits in which they differ from all users."""
    if plan.target.per_venue:
        _show_heading("Store by store", "Each person is on one list of one store.")
        tables.show_store_totals(plan)
    tables.show_economics(plan)
    for kind, people in plan.invitees.items():
        _show_heading(f"{kind.capitalize()}s")
        definition = "" if people.empty else f" :gray[{findings.INVITEE_DEFINITIONS[kind]}]"
        st.markdown(findings.describe_invitees(plan, kind) + definition)
        tables.show_people_table(plan, people, height=285)
    if plan.traits.empty:
        return
    _show_heading("What they have in common", "The share of an average person's check-ins.")
    kinds = plan.traits.groupby("kind", sort=False)
    for column, (kind, traits) in zip(st.columns(max(len(kinds), 2)), kinds, strict=False):
        with column:
            st.caption(kind)
            _show_traits(traits)


def _show_traits(table: pd.DataFrame) -> None:
    """Plot each trait's share in the `audience` next to its share among `everyone`."""
    names, group_shares = table["trait"], table["audience"]
    positions = list(range(len(names)))
    figure = go.Figure()
    for name, shares, colour in (
        ("Invited", group_shares, CUSTOMER),
        ("Everyone", table["everyone"], GREY),
    ):
        figure.add_bar(x=shares, y=positions, name=name, marker_color=colour)
    figure.update_traces(
        orientation="h", texttemplate="%{x:.0%}", textposition="outside", hoverinfo="skip"
    )
    labels = [escape_plotly(truncate_text(name, 30)) for name in names]
    figure.update_xaxes(visible=False, range=[0, 1.25 * group_shares.max()])
    figure.update_yaxes(
        tickvals=positions, ticktext=labels, autorange="reversed", showgrid=False, zeroline=False
    )
    show_chart(figure, 60 + 44 * len(names))


def show_profile(page: Page, plan: Plan) -> None:
    """Show the target's visitors over time, busy hours, related venues and trade area."""
    profile = plan.profile
    if not profile.visitors:
        st.info("This venue has no history yet, so it has no profile.")
        return
    st.markdown(findings.describe_profile(profile))
    if profile.over_time is None or profile.local_times is None:
        st.caption("Visitors over time and busy hours need times, which this dataset lacks.")
    else:
        period_column, hours_column = st.columns(2, gap="medium")
        with period_column:
            _show_heading(f"Visitors each {profile.period}")
            figure = go.Figure(layout={"barmode": "stack", "legend_traceorder": "normal"})
            for name, colour in ("newcomers", CUSTOMER), ("returning", GREY):
                sizes = profile.over_time[name]
                figure.add_bar(x=sizes.index, y=sizes, name=name.title(), marker_color=colour)
            show_chart(figure, 260)
        with hours_column:
            counts = count_by_weekday_and_hour(profile.local_times)
            if profile.has_hours:
                _show_heading("Busy hours" + profile.time_zone_suffix)
                show_chart(build_week_heatmap(counts), 260)
            else:
                _show_heading("Busy days", "Check-ins by weekday. The data has no times of day.")
                show_chart(build_ranked_bars(counts.sum(axis=1), CUSTOMER), 260)
    if page.dataset.n_venues > len(plan.probabilities.venues):
        for heading, (note, venues) in findings.describe_related_venues(plan).items():
            _show_heading(heading)
            if venues.empty:
                st.caption("None shares clearly more of its visitors than chance would give.")
            else:
                st.caption(note)
                tables.show_related_venues(venues)
    _show_trade_area(page, plan)


def _show_trade_area(page: Page, plan: Plan) -> None:
    cells = plan.profile.trade_area
    if cells is None:
        st.caption("A map of where its visitors come from needs coordinates, which the data lacks.")
        return
    _show_heading("Where its visitors come from", "The centre of each one's check-ins, coarsened.")
    cells = cells.assign(
        radius=4 + 18 * (cells["visitors"] / cells["visitors"].max()) ** 0.5,
        tip="Visitors centred here: " + cells["visitors"].astype("str"),
    )
    target = maps.get_venue_points(page, plan.probabilities.venues)
    layers = [
        maps.build_background_layer(page),
        maps.build_point_layer("cells", cells, maps.convert_to_rgba(CUSTOMER, 0.5), "radius"),
        *maps.build_marker_layers("target", target, VENUE, 8),
    ]
    visitors = cells.loc[cells.index.repeat(cells["visitors"])]
    view = maps.fit_view(visitors, coverage=0.85, pixels=320, required_points=target)
    maps.show_map(layers, view, "area-map", height=380)
    maps.show_legend(
        {"Venue": VENUE, "Visitors": CUSTOMER, maps.describe_background(page).capitalize(): GREY}
    )
