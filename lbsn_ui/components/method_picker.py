"""The picker of several methods, grouped by family and with presets."""

from collections.abc import Collection, Iterable, Sequence

import streamlit as st

from lbsn_core.methods.base import Family
from lbsn_core.methods.presets import FAMILY_TITLES, PRESETS, group_by_family
from lbsn_core.methods.registry import list_methods
from lbsn_ui.shell import selection
from lbsn_ui.shell.text import escape_markdown


def pick_methods(
    key: selection.Name, options: Collection[str], default: Sequence[str], added: str | None = None
) -> list[str]:
    """Show the presets and a row of methods for each family, and return the selected names.

    Args:
        key: The URL parameter that holds the selection, as names separated by commas.
        options: The names of the registered methods to offer.
        default: The selection if the URL has none.
        added: A name to put first in the URL's selection or, if there is none, before NBI.
    """
    if added in options:
        _store_names(key, [added, *_read_names(key, ["nbi"])])
    selected = [name for name in _read_names(key, default) if name in options]
    _show_presets(key, options, selected)
    with st.container(horizontal=True, gap="medium"):
        for family, names in group_by_family(options).items():
            _show_family(key, family, names, selected)
    return selected


def _read_names(key: selection.Name, default: Sequence[str]) -> list[str]:
    text = selection.get_value(key)
    return list(dict.fromkeys(default if text is None else text.split(",")))


def _store_names(key: selection.Name, names: Iterable[str | None]) -> None:
    selection.set_value(key, ",".join(dict.fromkeys(filter(None, names))))


def _show_presets(key: selection.Name, options: Collection[str], selected: Sequence[str]) -> None:
    presets = {
        name: names for name, preset in PRESETS.items() if (names := preset.select_names(options))
    }
    widget_key = f"{key}-preset"
    matches = (name for name, names in presets.items() if set(names) == set(selected))
    st.session_state[widget_key] = next(matches, None)
    st.segmented_control(
        "Methods",
        list(presets),
        format_func=lambda name: PRESETS[name].title,
        key=widget_key,
        wrap=True,
        on_change=lambda: _store_names(key, presets.get(st.session_state[widget_key], ())),
        help="Start from a preset, or choose methods one by one below.\n\n"
        + "\n\n".join(f"**{PRESETS[name].title}**: {PRESETS[name].summary}" for name in presets),
    )


def _show_family(
    key: selection.Name, family: Family, names: Sequence[str], selected: Sequence[str]
) -> None:
    classes, widget_key = list_methods(), f"{key}-{family}"
    titles = {name: escape_markdown(classes[name].title) for name in names}

    def store_selection() -> None:
        # Read again, because one rerun can carry changes to several families.
        others = [name for name in _read_names(key, selected) if name not in names]
        _store_names(key, [*others, *st.session_state[widget_key]])

    st.session_state[widget_key] = [name for name in selected if name in names]
    st.pills(
        FAMILY_TITLES[family],
        names,
        selection_mode="multi",
        format_func=titles.__getitem__,
        key=widget_key,
        wrap=True,
        on_change=store_selection,
        help="\n\n".join(
            f"**{titles[name]}**: {escape_markdown(classes[name].summary)}" for name in names
        ),
    )
