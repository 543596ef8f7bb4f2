"""The tabs of the Compare rankings page that show what the methods listed."""

from typing import Any, Literal

import pandas as pd
import streamlit as st

from lbsn_core.data.labels import label_users, label_venues
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.charts import BLUE, GREEN, format_rgba
from lbsn_ui.shell import selection
from lbsn_ui.shell.text import disambiguate_labels
from lbsn_ui.views.compare_rankings.view import ComparisonView

_HIT_MARK = "✓ "


def show_coverage(view: ComparisonView) -> None:
    unit, item = view.lists.unit, view.lists.item
    table = view.result.coverage(view.task, view.depth).set_index("method")

    table[["share_named", "most_listed", "overlap"]] *= 100

    def build_share_column(label: str, help_text: str) -> Any:
        return st.column_config.ProgressColumn(
            label, help=help_text, format="%.1f%%", min_value=0, max_value=100
        )

    count_column = st.column_config.NumberColumn(f"{item.title()}s named", format="localized")
    st.dataframe(
        table.loc[list(view.titles)].rename(index=view.titles),
        height="content",
        column_config={
            "method": view.method_column,
            f"{item}s_named": count_column,
            "share_named": build_share_column(
                f"Share of all {item}s", f"Named for at least one {unit}."
            ),
            "most_listed": build_share_column(
                f"Lists with the commonest {item}",
                f"The share of lists that name the most-named {item}.",
            ),
            "overlap": build_share_column(
                "Overlap of two lists", f"What two {unit}s' lists share, on average."
            ),
        },
    )
    st.caption(
        f"Does a method name the same few {item}s for every {unit}? From its top {view.depth} for "
        f"each of {format_count(len(view.lists.units), unit)}. An overlap of 100% means one list "
        "for all."
    )


def show_unit_lists(view: ComparisonView) -> None:
    """Show every method's list for one venue or user, what they all missed, and their overlap."""
    unit_id, item, order = _pick_unit(view), view.lists.item, list(view.titles)
    lists = view.result.venue_lists(view.task, unit_id, view.depth)
    hits = lists["relevance"] > 0
    names = _label_ids(view, item, lists[item]).to_numpy()
    lists["cell"] = hits.map({True: _HIT_MARK, False: "\u2003"}) + names
    cells = lists.pivot(index="rank", columns="method", values="cell").reindex(columns=order)
    hit_counts = hits.groupby(lists["method"]).sum()
    cells.columns = [f"{view.titles[method]} ({hit_counts.get(method, 0)} ✓)" for method in order]
    highlight = f"background-color: {format_rgba(GREEN, 0.18)}"
    styled = cells.fillna("").style.map(
        lambda text: highlight if text.startswith(_HIT_MARK) else ""
    )
    st.dataframe(styled, column_config={"rank": "Rank"})
    st.caption(f"✓ marks a hit: a {item} that turned out to be relevant after the cutoff.")
    _show_missed(view, unit_id)

    st.markdown(f"**{item.title()}s that two lists share**")
    overlap = view.result.overlap(view.task, unit_id, view.depth).loc[order, order]
    styled_overlap = overlap.rename(index=view.titles, columns=view.titles).style.map(
        lambda count: f"background-color: {format_rgba(BLUE, count / view.depth / 2)}"
    )
    st.dataframe(styled_overlap, height="content", column_config={"method": view.method_column})


def _show_missed(view: ComparisonView, unit_id: str) -> None:
    item, missed = view.lists.item, view.result.missed(view.task, unit_id, view.depth)
    is_social = view.task in ("propagators", "advocates")
    outcome = "Visited" if item == "venue" else "Their followers came" if is_social else "Came"
    st.markdown(
        f"**{outcome}, but named by no method: {len(missed):,} of "
        f"{view.lists.scored.loc[unit_id, 'relevant']:,}**"
    )
    headers = {"category": "Category", "visitors": "Past visitors", "venues": "Past venues"}
    headers |= {"relevance": "Followers who came"} if is_social else {}
    table = missed.filter(headers).dropna(axis=1, how="all").rename(columns=headers)
    table.insert(0, item.title(), _label_ids(view, item, missed[item]).to_numpy())
    if len(table):
        st.dataframe(table, hide_index=True, placeholder="", width="content")


def _pick_unit(view: ComparisonView) -> str:
    unit: Literal["user", "venue"] = "user" if view.task == "venues" else "venue"
    counts = view.lists.scored["relevant"].sort_values(ascending=False, kind="stable")
    names = _label_ids(view, unit, counts.index)
    labels = {key: f"{names[key]} · {count:,} relevant" for key, count in counts.items()}
    if selection.get_value(unit) not in (None, *labels):
        st.toast(f"This run did not score the {unit} that you had chosen, so this is another.")
    return selection.show_selectbox(
        unit,
        unit.title(),
        disambiguate_labels(labels),
        counts.index[0],
        help=f"The drawn {unit}s with a relevant {view.lists.item} after the cutoff.",
        filter_mode="contains",
    )


def _label_ids(view: ComparisonView, kind: str, ids: pd.Series | pd.Index) -> pd.Series:
    dataset = view.page.dataset
    if kind == "user":
        return label_users(dataset.users.reindex(ids))
    return label_venues(dataset.venues.reindex(ids))
