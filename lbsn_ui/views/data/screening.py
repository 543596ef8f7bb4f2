"""The form that overrides which ids are shared and whether isolated dates are used."""

import numpy as np
import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.lookup import search_rows
from lbsn_core.data.screening_report import describe_isolated_dates
from lbsn_core.data.summary import summarise_dataset
from lbsn_core.explore.activity import count_checkins
from lbsn_core.utils.formatting import format_count
from lbsn_ui.components.summaries import get_summary
from lbsn_ui.shell.context import Page
from lbsn_ui.views.data.derive import show_save_form
from lbsn_ui.views.data.manage import show_counts

_MAX_SUGGESTED_IDS = 50


def show_override_form(page: Page) -> None:
    """Show the overrides' widgets, their effect on the counts, and a form that saves the result."""
    dataset, key = page.dataset, f"screening-{page.entry.digest}"
    screening = dataset.screening
    st.markdown(
        "An id that many people share, such as a till's id for guests, counts as anonymous trade: "
        "it adds to the totals on Overview and Map, and is on no list. Remove an id that is really "
        "one person, or add one that was missed."
    )
    labels = page.get_cached("shared id options", lambda: _build_id_labels(dataset))
    selected = st.multiselect(
        "Shared ids",
        labels,
        list(screening.shared),
        lambda user_id: labels.get(user_id, user_id),
        key=f"{key}-ids",
        placeholder="None. Choose a busy id, or type any other",
        accept_new_options=True,
        select_all=False,
    )
    was_keeping_dates = bool(screening.overrides.keep_isolated_dates)
    has_dates_choice = was_keeping_dates or describe_isolated_dates(dataset) is not None
    keep_dates = st.toggle(
        "Use isolated dates like any other",
        was_keeping_dates,
        key=f"{key}-dates",
        help="A few check-ins dated far from the rest are usually mistakes, and would stretch the "
        "period of every forecast, backtest and chart."
        + ("" if has_dates_choice else " This dataset has none."),
        disabled=not has_dates_choice,
    )
    shared_ids = sorted(set(selected) - screening.shared.keys())
    person_ids = sorted(screening.shared.keys() - set(selected))
    changes = [f"{user_id} is shared" for user_id in shared_ids]
    changes += [f"{user_id} is one person" for user_id in person_ids]
    if keep_dates != was_keeping_dates:
        changes.append(f"isolated dates are {'used' if keep_dates else 'left out'}")
    if not changes:
        st.caption("Make a change to see its effect.")
        return

    def build_dataset() -> Dataset:
        return dataset.with_overrides(
            shared_ids=shared_ids, person_ids=person_ids, keep_isolated_dates=keep_dates
        )

    summary = page.get_cached(
        ("overrides", tuple(shared_ids), tuple(person_ids), keep_dates),
        lambda: summarise_dataset(build_dataset()),
    )
    show_counts(summary, get_summary(page), as_change=True)
    description = f"Corrected: {'; '.join(changes)}"
    show_save_form(page, "corrected", description, build_dataset, keep_report=True)


def _build_id_labels(dataset: Dataset) -> dict[str, str]:
    """Return a label for each shared id and for the busiest others."""
    users, counts = dataset.trade.users, count_checkins(dataset.trade, "user")
    shared = np.flatnonzero(users.index.isin(list(dataset.screening.shared)))
    busiest = search_rows(users, counts, "", _MAX_SUGGESTED_IDS)
    return {
        users.index[index]: f"{users.index[index]} · {format_count(counts[index], 'check-in')}"
        for index in (*shared, *busiest[counts[busiest] > 0])
    }
