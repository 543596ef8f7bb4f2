"""The form of a new sweep."""

from dataclasses import replace
from typing import Any

import streamlit as st

from lbsn_core.evaluation.backtest import RankingProtocol, list_evaluation_tasks
from lbsn_core.evaluation.metrics import METRIC_TITLES, METRICS
from lbsn_core.evaluation.search_space import suggest_values
from lbsn_core.evaluation.sweep import SweepSettings
from lbsn_core.methods.base import Method
from lbsn_core.methods.geowalk import Geowalk
from lbsn_core.methods.presets import FAMILY_TITLES
from lbsn_core.methods.registry import DEFAULT_EMBEDDING
from lbsn_core.services.experiments import build_settings
from lbsn_core.utils.formatting import join_names
from lbsn_core.utils.settings import Parameter
from lbsn_ui.components.experiments import SEED, TASK_TITLES
from lbsn_ui.components.forms import (
    open_widget,
    read_form_method,
    show_parameter_form,
    show_parameter_widget,
)
from lbsn_ui.shell.context import EmptyState, Page
from lbsn_ui.shell.text import escape_markdown

# The first of these that has an effect is varied by default, or else the first that has one.
_PREFERRED_PARAMETERS = "geographic_step", "alpha", "half_life", "rho", "q"


def pick_sweep(page: Page, method_name: str | None = None) -> SweepSettings:
    """Show the form, with `method_name` selected unless it is None, and return its settings.

    Raises `EmptyState` if no parameter is varied, and `InputError` for invalid values.
    """
    methods = {name: cls for name, cls in page.methods.items() if cls.parameters()}
    if method_name in methods:
        st.session_state["sweep-method"] = method_name
    method_column, varied_column = st.columns([1, 2])
    name = method_column.selectbox(
        "Method",
        methods,
        list(methods).index(DEFAULT_EMBEDDING),
        format_func=lambda name: f"{methods[name].title} · {FAMILY_TITLES[methods[name].family]}",
        key="sweep-method",
        bind="query-params",
    )
    key = f"sweep-{name}"
    start = read_form_method(methods[name], key)
    parameters = {parameter.name: parameter for parameter in start.parameters()}
    inactive = start.find_inactive_parameters(page.dataset)
    active = [parameter for parameter in parameters if parameter not in inactive]
    varied = varied_column.multiselect(
        "Parameters to vary",
        active,
        [parameter for parameter in (*_PREFERRED_PARAMETERS, *active) if parameter in active][:1],
        format_func=lambda parameter: parameters[parameter].label,
        key=f"{key}-varied",
        bind="query-params",
    )
    _show_inactive_reasons(parameters, inactive)
    with st.grid(3, min_column_width=200):
        vary = {each: _pick_values(page, start, parameters[each]) for each in varied}
    options = _pick_objective(page)
    with st.expander("Starting values and protocol"):
        method = methods[name](**show_parameter_form(parameters.values(), key, inactive=inactive))
        values = show_parameter_form([*RankingProtocol.parameters(), SEED], "sweep")
    if not vary:
        raise EmptyState("Choose at least one parameter to vary.")
    return build_settings(SweepSettings, method, vary=vary, **options, **values)


def _pick_objective(page: Page) -> dict[str, Any]:
    """Show the options of `SweepSettings`, and return their values by name."""
    tasks = {task: TASK_TITLES[task] for task in list_evaluation_tasks(page.dataset)}
    choices: dict[str, dict[Any, str]] = {
        "search": {"grid": "Full grid", "random": "Random"},
        "task": tasks,
        "metric": {metric: METRIC_TITLES[metric] for metric in METRICS},
    }
    values = {}
    with st.grid(5, min_column_width=150):
        for option in SweepSettings.list_options():
            key = f"sweep-{option.name}"
            if titles := choices.get(option.name):
                with open_widget(option, key, None) as options:
                    index = list(titles).index(option.default)
                    values[option.name] = st.selectbox(
                        option.label, titles, index, titles.__getitem__, **options
                    )
            elif option.name != "tries" or values["search"] == "random":
                values[option.name] = show_parameter_widget(option, key)
    return values


def _show_inactive_reasons(parameters: dict[str, Parameter], inactive: dict[str, str]) -> None:
    sentences = []
    for reason in dict.fromkeys(inactive.values()):
        labels = [parameters[name].label for name in inactive if inactive[name] == reason]
        sentences.append(f"{join_names(labels)} would have no effect. {reason}")
    with st.container():  # Keeps the positions of the later elements.
        if sentences:
            st.caption(escape_markdown(" ".join(sentences)))


def _pick_values(page: Page, start: Method, parameter: Parameter) -> str:
    """Return the text of the values to try. The default surrounds the value in `start`."""
    centre = getattr(start, parameter.name)
    if isinstance(start, Geowalk) and parameter.name == "half_life":
        centre = float(f"{start.get_half_life_days(page.dataset):.3g}")
    # A float's default may be an int, and the key must not change once its widget gives a float.
    centre = None if centre is None else parameter.type(centre)
    return st.text_input(
        f"Values of {parameter.label}",
        suggest_values(replace(parameter, default=centre)),
        key=f"sweep-{start.name}-{parameter.name}-around-{centre}",
        bind="query-params",
        help=f"{parameter.help} A list (1, 2, 4) or a range (1:4).",
    )
