"""The parameter forms of the methods in an experiment, with several versions of each."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from lbsn_core.methods.base import Method
from lbsn_core.methods.registry import create_method, get_method_class
from lbsn_ui.components.forms import read_form_method, show_parameter_form
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.text import escape_markdown

_MAX_VERSIONS = 5


def show_method_parameters(
    page: Page, names: Sequence[str], key: str, **fixed: Any
) -> tuple[Method, ...]:
    """Show a collapsed parameter form for the methods in `names`, and return their instances.

    A method has an instance for each of its versions. `fixed` holds values that the experiment
    sets itself, which can make parameters inactive.
    """
    classes = [get_method_class(name) for name in names]
    versions: dict[type[Method], list[dict[str, Any]]] = {}
    if tunable := [cls for cls in classes if cls.parameters()]:
        with st.expander("Method parameters, and several versions of a method"):
            titles = [escape_markdown(cls.title) for cls in tunable]
            for cls, tab in zip(tunable, st.tabs(titles), strict=True):
                with tab:
                    versions[cls] = _show_versions(page, cls, f"{key}-{cls.name}", fixed)
    return tuple(cls(**values) for cls in classes for values in versions.get(cls, [{}]))


def _show_versions(
    page: Page, cls: type[Method], key: str, fixed: dict[str, Any]
) -> list[dict[str, Any]]:
    """Show a parameter form for each version of a method, and return their values."""
    version_count = st.segmented_control(
        "Versions to compare",
        range(1, _MAX_VERSIONS + 1),
        default=1,
        required=True,
        help="Each version has its own parameters and its own row. Equal versions count once.",
        key=f"{key}-versions",
        bind="query-params",
    )
    applied, versions = {name: fixed[name] for name in fixed if name in cls.model_fields}, []
    for number in range(1, version_count + 1):
        form_key = key if number == 1 else f"{key}-{number}"
        method = create_method(read_form_method(cls, form_key), **applied)
        inactive = method.find_inactive_parameters(page.dataset)
        inactive |= dict.fromkeys(applied, "This experiment sets it.")
        with st.container(border=version_count > 1):
            if version_count > 1:
                st.markdown(f"**Version {number}**")
            versions.append(show_parameter_form(cls.parameters(), form_key, inactive=inactive))
    return versions
