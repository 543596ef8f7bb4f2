"""The tab of the Campaign page in which candidate recruits are sorted, filtered and compared."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from lbsn_core.campaign import findings
from lbsn_core.campaign.candidates import MAX_COMPARED, CandidateQuery, Candidates, SortKey
from lbsn_core.campaign.plan import Plan
from lbsn_core.data.labels import label_people, label_users
from lbsn_core.utils.formatting import format_count, join_names
from lbsn_ui.components.charts import GREY, PROPAGATOR, show_chart, truncate_text
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown, escape_plotly
from lbsn_ui.views.campaign.tables import get_store_names

type UserCallback = Callable[[str], None]

_MAX_ROWS = 200
_COMPARE_PARAMETER = "compare"
_SORT_KEYS: dict[str, SortKey] = {
    "Most reach": "reach",
    "Best fit": "fit",
    "Lowest cost": "cost",
    "Most past visits": "past_visits",
    "Most followers": "followers",
}


def show_candidates(page: Page, plan: Plan, on_pin: UserCallback, on_exclude: UserCallback) -> None:
    """Show the candidates. `on_pin` and `on_exclude` get a user id when its button is clicked."""
    if "friendships" not in page.dataset.features:
        st.info(findings.describe_team(plan))
        return
    controls = st.container(horizontal=True)
    with controls:
        venue = _pick_store(plan)
        query = _pick_query(plan)
    candidates = plan.list_candidates(venue)
    matches = candidates.search(query)
    compared = list(matches.index[:2])
    if _COMPARE_PARAMETER in st.query_params:
        requested = dict.fromkeys(st.query_params.get_all(_COMPARE_PARAMETER))
        compared = [user for user in requested if user in candidates.table.index][:MAX_COMPARED]
    if matches.empty:
        st.info("Nobody passes these filters. Loosen one of them.")
    else:
        _show_table(page, plan, matches[:_MAX_ROWS], compared)
        shown = f" The first {_MAX_ROWS} are shown." if len(matches) > _MAX_ROWS else ""
        st.caption(
            f"{len(matches):,} of {format_count(len(candidates.table), 'candidate')}.{shown} "
            f"Compare up to {MAX_COMPARED}, and pin or leave them out below."
        )
    if compared:
        st.subheader("Side by side", anchor=False)
        users = page.dataset.users.loc[compared]
        labels = (label_users if label_users(users).is_unique else label_people)(users).to_dict()
        for user, column in zip(compared, st.columns(max(len(compared), 2)), strict=False):
            with column.container(border=True):
                _show_card(plan, candidates.table.loc[user], labels[user])
                _show_card_buttons(plan, user, on_pin, on_exclude)
        if len(compared) > 1:
            _show_overlap(candidates, labels)


def _pick_store(plan: Plan) -> str | None:
    if not plan.target.per_venue:
        return None
    names = get_store_names(plan)
    return st.selectbox(
        "For the store", names, format_func=names.__getitem__, key="for", bind="query-params"
    )


def _pick_query(plan: Plan) -> CandidateQuery:
    def pick_limit(label: str, key: str, step: float, **options: Any) -> Any:
        options |= {"key": key, "bind": "query-params", "placeholder": "Any"}
        return st.number_input(label, 0 * step, value=None, step=step, **options)

    order = st.selectbox("Sort by", _SORT_KEYS, key="sort", bind="query-params")
    return CandidateQuery(
        sort_by=_SORT_KEYS[order],
        min_reach=pick_limit("Minimum reach", "reach", 0.1, help=_describe_reach(plan)) or 0,
        min_fit=pick_limit("Minimum fit", "fit", 0.1, help=findings.COLUMN_LABELS["fit"][1]) or 0,
        max_cost=pick_limit("Maximum cost", "cost", 10.0),
        min_past_visits=pick_limit("Minimum visits", "visits", 1) or 0,
    )


def _describe_reach(plan: Plan) -> str:
    if plan.probabilities.has_history:
        return findings.COLUMN_LABELS["newcomers"][1]
    return "The percentage of the venue's likely visitors who follow this person."


def _get_reach_label(plan: Plan) -> str:
    return "Reach (newcomers)" if plan.probabilities.has_history else "Reach (% of visitors)"


def _get_statuses(plan: Plan, user_ids: pd.Index) -> pd.Series:
    statuses = pd.Series("", user_ids).mask(user_ids.isin(plan.team["user"]), "On the team")
    return statuses.mask(user_ids.isin(plan.goals.pinned), "Pinned")


def _show_table(page: Page, plan: Plan, rows: pd.DataFrame, compared: list[str]) -> None:
    def toggle_comparison() -> None:
        user = rows.index[st.session_state["candidate-click"].row]
        others = [other for other in compared if other != user]
        selected = others if user in compared else [*others, user][-MAX_COMPARED:]
        # An empty value keeps the default comparison from coming back.
        st.query_params[_COMPARE_PARAMETER] = selected or ""

    actions = [
        ":material/check: Compared" if user in compared else "Compare" for user in rows.index
    ]
    names = page.dataset.users.filter(["name"]).loc[rows.index]
    table = names.join(rows).assign(status=_get_statuses(plan, rows.index)).reset_index()
    table.insert(0, "compare", actions)
    number_column = st.column_config.NumberColumn
    fit_label, fit_help = findings.COLUMN_LABELS["fit"]
    st.dataframe(
        table,
        hide_index=True,
        height=320 if len(table) > 8 else "auto",
        placeholder="",
        column_config={
            "compare": st.column_config.ButtonColumn(
                "", width=120, on_click=toggle_comparison, key="candidate-click"
            ),
            "user": "User",
            "name": "Name",
            "followers": "Followers",
            "new_followers": number_column("Followers yet to come"),
            "reach": number_column(
                _get_reach_label(plan), format="%.2f", help=_describe_reach(plan)
            ),
            "fit": number_column(fit_label, format="%.1f×", help=fit_help),
            "cost": number_column("Cost", format="localized"),
            "past_visits": number_column("Past visits", help="Their own check-ins here."),
            "status": "In this plan",
        },
    )


def _show_card(plan: Plan, row: pd.Series, label: str) -> None:
    status = _get_statuses(plan, pd.Index([row.name])).item()
    badge = f" :orange-badge[{status}]" if status else ""
    facts = {
        _get_reach_label(plan): f"{row['reach']:,.2f}",
        "Followers": f"{row['followers']:,.0f} ({row['new_followers']:,.0f} yet to come)",
        "Audience fit": "too few followers" if pd.isna(row["fit"]) else f"{row['fit']:.1f}×",
        "Cost": "unknown" if pd.isna(row["cost"]) else f"{row['cost']:,.10g}",
        "Past visits": f"{row['past_visits']:,.0f}",
    }
    lines = [f":gray[{name}:] {value}" for name, value in facts.items()]
    st.markdown("  \n".join([f"**{escape_markdown(label)}**{badge}", *lines]))


def _show_card_buttons(
    plan: Plan, user: str, on_pin: UserCallback, on_exclude: UserCallback
) -> None:
    buttons = st.container(horizontal=True)
    buttons.button(
        "Pin",
        key=f"pin-candidate-{user}",
        icon=":material/push_pin:",
        disabled=user in plan.goals.pinned,
        on_click=on_pin,
        args=(user,),
    )
    buttons.button(
        "Leave out",
        key=f"exclude-candidate-{user}",
        icon=":material/person_off:",
        on_click=on_exclude,
        args=(user,),
    )


def _show_overlap(candidates: Candidates, labels: dict[str, str]) -> None:
    overlap = candidates.compute_overlap(list(labels))
    is_shared = overlap["users"].map(len) > 1
    total, shared = overlap["followers"].sum(), overlap["followers"][is_shared].sum()
    st.markdown(
        f"Together they have **{format_count(total, 'follower')}**, each counted once. "
        f"**{shared:,}** ({shared / total:.0%}) {'follows' if shared == 1 else 'follow'} "
        "more than one of them."
    )
    names = []
    for users in overlap["users"]:
        text = join_names([escape_plotly(truncate_text(labels[user], 16)) for user in users])
        names.append(text if len(users) == len(labels) else f"Only {text}")
    figure = go.Figure(layout={"barmode": "stack", "legend_traceorder": "normal"})
    for name, counts, colour in (
        ("Have never been here", overlap["new_followers"], PROPAGATOR),
        ("Have been", overlap["followers"] - overlap["new_followers"], GREY),
    ):
        figure.add_bar(x=counts, y=overlap.index, name=name, marker_color=colour, orientation="h")
    figure.update_traces(texttemplate="%{x:,}", textposition="inside", textangle=0, hoverinfo="x")
    figure.update_layout(uniformtext={"minsize": 11, "mode": "hide"}, xaxis_title="Followers")
    figure.update_yaxes(
        tickvals=overlap.index, ticktext=names, autorange="reversed", showgrid=False, zeroline=False
    )
    show_chart(figure, 100 + 32 * len(names))
