"""Widgets that select a venue, a user, a model and which followers to count."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from lbsn_core.data.dataset import Dataset
from lbsn_core.data.labels import label_users, label_venues
from lbsn_core.data.lookup import search_rows
from lbsn_core.methods.base import Family, Model
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, DEFAULT_METHOD, create_method
from lbsn_core.ranking.tasks import Followers
from lbsn_core.services.models import (
    ModelEntry,
    get_model_version,
    list_pending_models,
    list_stored_models,
    load_or_fit_model,
)
from lbsn_core.utils.arrays import Indices
from lbsn_core.utils.formatting import format_count
from lbsn_core.utils.run import Run
from lbsn_ui.components.summaries import get_default_venue
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.progress import ensure_job_result
from lbsn_ui.shell.text import escape_markdown

# Options are sent on every rerun, so a select box holds few, and a search finds the others.
MAX_OPTIONS = 1000
_MAX_ROWS_WITHOUT_SEARCH = 50
# The model picker lists the families in this order.
_FAMILY_SUFFIXES: dict[Family, str] = {
    "forecast": "",
    "embedding": " · embedding",
    "recommender": " · recommender",
    "network": " · network formula",
    "metadata": " · venue details",
    "floor": " · simple rule",
}
Kind = Literal["venue", "user"]
Labeller = Callable[[Indices], pd.Series]


def pick_venue(page: Page, container: DeltaGenerator | None = None) -> int:
    """Show the venue picker, in a horizontal `container` or a new one, and return an index."""
    dataset, default = page.dataset, get_default_venue(page)
    format_labels = partial(format_venue_labels, dataset)
    return _pick_row(
        page, "venue", dataset.venues, dataset.visitor_counts, format_labels, default, container
    )


def format_venue_labels(dataset: Dataset, rows: Indices) -> pd.Series:
    """Return the picker labels, by id, of the venue indices `rows`."""
    venues = dataset.venues.iloc[rows]
    visitors = [f" · {format_count(count, 'visitor')}" for count in dataset.visitor_counts[rows]]
    category = (" · " + venues["category"]).where(venues["name"].notna()).fillna("")
    label = label_venues(venues) + category + pd.array(visitors, "str")
    # Streamlit identifies an option by its label, and short ids can collide.
    is_ambiguous = label.duplicated(keep=False) | venues["name"].notna()
    return label.mask(is_ambiguous, label + " · " + venues.index.to_series())


def pick_user(
    page: Page, default: int | None = None, container: DeltaGenerator | None = None
) -> int:
    """Show the user picker, in a horizontal `container` or a new one, and return an index.

    Without a `default` index, the default is the user with the most followers or, in a dataset
    without ties, the most visited venues.
    """
    dataset = page.dataset
    has_ties = "friendships" in dataset.features
    counts = dataset.follower_counts if has_ties else np.diff(dataset.visited.indptr)

    def format_labels(rows: Indices) -> pd.Series:
        users = dataset.users.iloc[rows]
        sizes = [f" · {format_count(n, 'follower' if has_ties else 'venue')}" for n in counts[rows]]
        return label_users(users) + pd.array(sizes, "str") + format_id_suffixes(users)

    default = int(counts.argmax()) if default is None else default
    return _pick_row(page, "user", dataset.users, counts, format_labels, default, container)


def pick_followers() -> Followers:
    """Return "all" if followers who have visited the venue are counted, and otherwise "new"."""
    include_visitors = st.toggle(
        "Count followers who have already been",
        help="The paper's contagion score counts them, although they cannot be newcomers.",
        key="every-follower",
        bind="query-params",
    )
    return "all" if include_visitors else "new"


def format_id_suffixes(table: pd.DataFrame) -> pd.Series | str:
    """Return " · ID" for each row of `table` that has a name, and "" for the others."""
    if "name" not in table:
        return ""
    return (" · " + table.index.to_series()).where(table["name"].notna(), "")


def search_options(
    page: Page, kind: Kind, table: pd.DataFrame, weights: Indices, labeller: Labeller
) -> tuple[str, dict[str, str]]:
    """Show a search box for a long `table`. Return the query, and matching labels by id.

    There are at most `MAX_OPTIONS` labels, ranked by `weights`. A query without a match is
    reported and then treated as empty.
    """

    def find_labels(query: str) -> dict[str, str]:
        return page.get_cached(
            ("picker options", kind, query),
            lambda: labeller(search_rows(table, weights, query, MAX_OPTIONS)).to_dict(),
        )

    if len(table) <= _MAX_ROWS_WITHOUT_SEARCH:
        return "", find_labels("")
    query = st.text_input(
        f"Search {kind}s",
        placeholder="Name, category, id" if kind == "venue" else "Name or id",
        icon=":material/search:",
        width=175,
        key=f"search-{kind}-{page.entry.digest}",
        on_change=lambda: st.session_state.update({f"searched-{kind}": True}),
    ).strip()
    if labels := find_labels(query):
        return query, labels
    if st.session_state.pop(f"searched-{kind}", False):
        st.toast(f"No {kind} matches **{escape_markdown(query)}**.", icon=":material/search_off:")
    return "", find_labels("")


def _pick_row(
    page: Page,
    kind: Kind,
    table: pd.DataFrame,
    weights: Indices,
    labeller: Labeller,
    default: int,
    container: DeltaGenerator | None,
) -> int:
    container = container or st.container(horizontal=True, gap="xsmall")
    with container:
        query, options = search_options(page, kind, table, weights, labeller)
    if st.session_state.pop(f"searched-{kind}", False) and query:
        selection.set_value(kind, next(iter(options)))
    row_id = selection.get_value(kind)
    if row_id is not None and row_id not in table.index:
        st.toast(f"The link's {kind} is not in this dataset, so this is another.")
    if row_id is None or row_id not in table.index:
        row_id = table.index[default]
    if row_id not in options:
        options = labeller(table.index.get_indexer([row_id])).to_dict() | options
    help_text = None
    if len(table) > MAX_OPTIONS:
        help_text = f"It lists up to {MAX_OPTIONS:,} of the {len(table):,}: search for any other."
    with container:
        selection.show_selectbox(
            kind, kind.title(), options, row_id, help=help_text, filter_mode="contains"
        )
    return table.index.get_loc(row_id)


def list_model_choices(page: Page, family: Family | None = None) -> dict[str, ModelEntry]:
    """Return entries by key: the workspace's, newest first, then usable methods at defaults."""
    address = page.workspace, page.entry.digest
    # Pending models are read first, so that one whose training ends meanwhile is not missed.
    pending, stored = list_pending_models(*address), list_stored_models(*address)
    entries = {entry.key: entry for entry in [*reversed(pending), *reversed(stored)]}
    for method in page.methods.values():
        entry = ModelEntry(method())
        entries.setdefault(entry.key, entry)
    return {key: entry for key, entry in entries.items() if family in (None, entry.method.family)}


def format_model_label(entry: ModelEntry, suffix: str = "") -> str:
    """Return the label of `entry` with `suffix`, and a note if it needs training."""
    is_untrained = entry.method.trains() and entry.seconds is None
    return entry.label + suffix + (" · not trained yet" if is_untrained else "")


def pick_model(page: Page) -> ModelEntry:
    """Show the model picker, grouped by family, and return the entry."""
    entries = list_model_choices(page)
    default = ModelEntry(create_method(DEFAULT_METHOD)).key
    labels = {
        key: format_model_label(entry, suffix)
        for family, suffix in _FAMILY_SUFFIXES.items()
        for key, entry in entries.items()
        if entry.method.family == family
    }
    if selection.get_value("model") not in (None, *entries):
        st.toast("The selected model is not in this workspace, so this is the default.")
    help_text = "How people are scored. Train others, with your own parameters, on the Train page."
    default = default if default in entries else next(iter(entries))
    return entries[selection.show_selectbox("model", "Model", labels, default, help=help_text)]


def get_model_cache_key(page: Page, entry: ModelEntry) -> Hashable:
    """Return what identifies the fitted model in the key of anything computed from it."""
    return get_model_version(page.workspace, page.entry.digest, entry)


def get_trained_model(page: Page, entry: ModelEntry) -> Model | None:
    """Return the fitted model, or show its training progress or Train button and return None.

    The default method and the default embedding start training without a click. Raises
    `InputError` if the dataset lacks a feature that the method requires.
    """
    method = entry.method
    method.check(page.dataset)
    if method.trains():
        job = entry.create_job(page.entry.digest)
        autostart = method.name == DEFAULT_METHOD or method == create_method(DEFAULT_EMBEDDING)
        if not ensure_job_result(page, job, f"Train {method.title}", autostart):
            return None
    return page.get_cached(
        ("model", get_model_cache_key(page, entry)),
        lambda: load_or_fit_model(page.workspace, page.dataset, method, Run(entry.seed)),
        large=True,
    )
