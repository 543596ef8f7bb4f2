"""The toolbar of the Embedding space page."""

import streamlit as st

from lbsn_core.data.dataset import Dataset
from lbsn_core.explore.projection import UmapSettings
from lbsn_ui.components.forms import show_parameter_form
from lbsn_ui.shell import selection
from lbsn_ui.views.embedding_space.colouring import describe_missing_schemes, list_schemes


def pick_scheme(dataset: Dataset, default: str) -> str:
    """Return the colour scheme that the user chose, which is in the URL, or else `default`."""
    schemes, chosen = list_schemes(dataset), selection.get_value("colour")
    st.session_state["colour"] = chosen if chosen in schemes else default
    return st.selectbox(
        "Colour by",
        schemes,
        format_func=lambda name: f"Colour by {name.lower()}",
        label_visibility="collapsed",
        width="stretch",
        key="colour",
        on_change=lambda: selection.set_value("colour", st.session_state["colour"]),
    )


def pick_mode(label: str, *options: str, disabled: bool = False) -> str:
    """Return one of `options`, bound to the URL parameter `label.lower()`."""
    return st.segmented_control(
        label,
        options,
        default=options[0],
        required=True,
        disabled=disabled,
        label_visibility="collapsed",
        key=label.lower(),
        bind="query-params",
    )


def pick_options(dataset: Dataset) -> tuple[bool, UmapSettings]:
    """Show the Options popover. Return whether to label clusters, and the UMAP settings."""
    with st.popover("Options", icon=":material/tune:"):
        help_text = (
            "By area and the categories that stand out, or else by their members. "
            "Distances are from the city's centre."
        )
        has_labels = st.toggle(
            "Label clusters", True, "labels", help=help_text, bind="query-params"
        )
        with st.form("umap", border=False):
            settings = UmapSettings(**show_parameter_form(UmapSettings.parameters(), "umap", 1))
            st.form_submit_button("Apply to UMAP")
        if missing := describe_missing_schemes(dataset):
            st.caption(f"Colour: {missing}")
    return has_labels, settings
