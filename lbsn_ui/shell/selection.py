"""The ids that decide a view: kept in the URL and the session, and reset with the dataset.

Widgets with fixed options use `bind="query-params"` instead.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

SharedName = Literal["dataset", "model", "venue", "user"]
# These are in the URL only on the page that reads them.
PageName = Literal[
    "attempt", "colour", "embedding", "lasso", "link-methods", "methods", "own", "versus"
]
Name = Literal[SharedName, PageName]


def get_all() -> dict[str, str]:
    """Return the values that all pages share, for the query parameters of a link."""
    stored = _synchronise(*get_args(SharedName))
    return {name: stored[name] for name in get_args(SharedName) if name in stored}


def get_value(name: Name) -> str | None:
    return _synchronise(*get_args(SharedName), name).get(name)


def _synchronise(*names: str) -> dict[str, str]:
    """Return the stored values. The URL takes precedence; the session restores missing `names`."""
    stored: dict[str, str] = st.session_state.setdefault("selection", {})
    _restore_stale_parameters(stored, names)
    if st.query_params.get("dataset", stored.get("dataset")) != stored.get("dataset"):
        stored.clear()
    for name in names:
        if name in st.query_params:
            stored[name] = st.query_params[name]
        elif name in stored:
            st.query_params[name] = stored[name]
    return stored


def resolve_value[T](name: Name, find: Callable[[str], T | None], notice: str) -> T | None:
    """Return `find(value)`. If that is None, clear `name`, with `notice` if a link supplied it."""
    is_linked = name not in _synchronise(*get_args(SharedName))
    if (value := get_value(name)) is None:
        return None
    if (target := find(value)) is None:
        set_value(name, None)
        if is_linked:
            st.toast(notice)
    return target


def set_value(name: Name, value: str | None) -> None:
    """Set `name`, or clear it if `value` is None. Changing the dataset clears the other names."""
    stored = _synchronise(*get_args(SharedName), name)
    if stored.get(name) == value:
        return
    stale_names = set(get_args(Name) if name == "dataset" and name in stored else [name])
    replaced = _get_replaced_values()
    replaced.update((each, stored[each]) for each in stale_names if each in stored)
    if value is not None:
        replaced.discard((name, value))
        stored[name] = st.query_params[name] = value
        stale_names.remove(name)
    for stale_name in stale_names:
        stored.pop(stale_name, None)
        st.query_params.pop(stale_name, None)


def _restore_stale_parameters(stored: dict[str, str], names: tuple[str, ...]) -> None:
    """Overwrite each URL parameter whose value this session has replaced with that in `stored`.

    A click or a progress poll can leave the browser before the updated URL and links reach it, and
    then carries the previous selection. Only the browser's history returns to one on purpose.
    """
    replaced, context = _get_replaced_values(), get_script_run_ctx()
    if context and context.is_history_navigation:
        replaced.clear()
    stale_names = [name for name in names if (name, st.query_params.get(name)) in replaced]
    for name in names if "dataset" in stale_names else stale_names:
        if name in stored:
            st.query_params[name] = stored[name]
        else:
            st.query_params.pop(name, None)


def _get_replaced_values() -> set[tuple[str, str]]:
    return st.session_state.setdefault("replaced-selection", set())


def scope_key(key: str) -> str:
    """Return a widget key for the selected dataset, so that another one starts at the default."""
    return f"{key}-{(get_value('dataset') or '')[-6:]}"


def show_selectbox(
    name: Name, label: str, labels: Mapping[str, str], default: str, **options: Any
) -> str:
    """Show a select box bound to the selection's `name`, and return its value.

    `labels` maps each value to a distinct label. `default` replaces a value that is not in
    `labels`. `options` are passed to `st.selectbox`.
    """
    value = get_value(name)
    if value is None or value not in labels:
        value = default
        set_value(name, value)
    key = f"select-{name}"
    st.session_state[key] = value
    st.selectbox(
        label,
        labels,
        format_func=lambda option: labels.get(option, ""),
        key=key,
        on_change=lambda: set_value(name, st.session_state[key]),
        **options,
    )
    return value
