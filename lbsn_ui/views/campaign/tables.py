"""A plan's tables, under headings that a venue's owner understands."""

from typing import Any

import pandas as pd
import streamlit as st

from lbsn_core.campaign import findings
from lbsn_core.campaign.plan import Plan
from lbsn_core.campaign.selection import INVITEE_LISTS, LIST_TITLES
from lbsn_ui.components.people import RANGE_COLUMN

MAX_ROWS = 2000
_NumberColumn = st.column_config.NumberColumn
_NUMBER_FORMATS: dict[str, dict[str, Any]] = {
    "adds": {"format": "%.2f"},
    "newcomers": {"format": "%.2f"},
    "fee": {"format": "localized"},
    "fit": {"format": "%.1f×"},
    "chance": {"format": "percent", "step": 0.001},
    "expected_spend": {"format": "%,.2f"},
    "shared": {"format": "localized"},
    "expected": {"format": "%,.1f"},
    "lift": {"format": "%.1f×"},
}


def get_store_names(plan: Plan) -> dict[str, str]:
    """Return the name, by id, of each venue that the plan covers."""
    probabilities = plan.probabilities
    names = pd.Series(probabilities.names, probabilities.venue_table.index)
    return names[probabilities.dataset.venues.index[probabilities.planned_venues]].to_dict()


def show_people_table(plan: Plan, table: pd.DataFrame, height: int | None = None) -> None:
    """Show up to `MAX_ROWS` top rows of one of the plan's tables of users, if it has any."""
    if table.empty:
        return
    row_count, table = len(table), table.nsmallest(MAX_ROWS, "rank").sort_index()
    config = {
        "rank": _NumberColumn("#", width=36, pinned=True),
        "user": "User",
        "name": "Name",
        **_configure_numbers(),
        "interval_low": RANGE_COLUMN,
        "reasons": st.column_config.TextColumn("Why", width=700),
    }
    if plan.target.per_venue:
        table = table.assign(venue=table["venue"].map(get_store_names(plan)))
        config["venue"] = "Store"
    if "interval_low" in table:
        ranges = findings.format_range_cells(table["interval_low"], table["interval_high"])
        table = table.assign(interval_low=ranges).drop(columns="interval_high")
    table = table.drop(
        columns=[name for name in config if name in table and table[name].isna().all()]
    )
    # The interval belongs to the expected newcomers, so it follows them.
    order = "rank", "venue", "user", "name", "adds", "newcomers", "interval_low", *config
    leading = [name for name in order if name in table]
    st.dataframe(
        table.round({"chance": 3}),  # The column format truncates instead of rounding.
        hide_index=True,
        column_config=config,
        column_order=list(dict.fromkeys([*leading, *table])),
        height=height if height and len(table) > 8 else "auto",
        placeholder="",
    )
    if row_count > MAX_ROWS:
        st.caption(f"These are the top {MAX_ROWS:,} of {row_count:,}. Downloads have everyone.")


def show_economics(plan: Plan) -> None:
    """Show the rows of `plan.economics` for invitees, if it has any."""
    table = plan.economics[plan.economics["list"].isin(INVITEE_LISTS)].dropna(axis=1)
    if table.empty:
        return
    st.subheader("Cost and spend", anchor=False)
    st.dataframe(
        table.assign(list=table["list"].map(LIST_TITLES)),
        hide_index=True,
        column_config={
            "list": "List",
            "people": _NumberColumn("People", format="localized"),
            "cost": _NumberColumn("Cost", format="localized"),
            "expected_spend": _NumberColumn(
                "Expected spend anyway",
                format="%,.0f",
                help="With no campaign.",
            ),
            "spend_per_visit": _NumberColumn("Spend per visit", format="%,.2f"),
            "extra_visits": _NumberColumn(
                "Extra visits to cover the cost",
                format="localized",
                help="Visits that the campaign must bring, on top of those expected anyway.",
            ),
        },
    )
    st.caption(findings.describe_cost_assumptions(plan.goals))


def show_store_totals(plan: Plan) -> None:
    """Show the length of each store's lists, and what is expected of its invitees."""
    table = plan.store_totals.dropna(axis=1)
    table = table.drop(
        columns=[name for name in LIST_TITLES if name in table and not table[name].any()]
    )
    st.dataframe(
        table.assign(venue=table["venue"].map(get_store_names(plan))),
        hide_index=True,
        column_config={
            "venue": "Store",
            **LIST_TITLES,
            "expected_visitors": _NumberColumn("Would come anyway", format="%,.1f"),
            "expected_spend": _NumberColumn("Expected spend anyway", format="%,.0f"),
        },
    )


def show_related_venues(table: pd.DataFrame) -> None:
    """Show a table of `find_related_venues`."""
    st.dataframe(
        table[["name", "category", "shared", "expected", "lift"]].dropna(axis=1, how="all"),
        hide_index=True,
        placeholder="",
        column_config={"name": "Venue", "category": "Category", **_configure_numbers()},
    )


def _configure_numbers() -> dict[str, Any]:
    return {
        name: _NumberColumn(label, help=help_text, **_NUMBER_FORMATS[name])
        for name, (label, help_text) in findings.COLUMN_LABELS.items()
    }
