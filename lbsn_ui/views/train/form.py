"""The method form of the Train page: sliders for the walks, and the other parameters."""

from typing import Any

import streamlit as st

from lbsn_core.methods.base import Method
from lbsn_core.methods.geowalk import Geowalk
from lbsn_core.methods.registry import DEFAULT_EMBEDDING, list_methods
from lbsn_core.services.models import ModelEntry, adopt_model
from lbsn_core.services.tuning import AttemptJob, start_attempt
from lbsn_core.utils.run import Run
from lbsn_core.utils.settings import Parameter
from lbsn_ui.components import forms
from lbsn_ui.components.experiments import SEED
from lbsn_ui.shell import selection
from lbsn_ui.shell.context import Page
from lbsn_ui.shell.frame import show_errors
from lbsn_ui.shell.text import escape_markdown, format_duration
from lbsn_ui.views.train.state import METHOD_KEY, get_form_key, select_attempt

# The label and step of each parameter that shapes the walks, in display order.
_SLIDERS = {
    "alpha": ("Venue step (α)", 0.01),
    "rho": ("Return weight (ρ)", 0.01),
    "social_weight": ("Social affinity", 0.1),
    "covisit_weight": ("Co-visiting affinity", 0.1),
    "geographic_step": ("Geographic step", 0.01),
    "p": ("Return parameter (p)", 0.1),
    "q": ("In-out parameter (q)", 0.1),
}
_HALF_LIVES = 0.25, 1, 2, 4, 7, 14, 21, 30, 45, 60, 90, 120, 180, 270, 365, 550, 730, 1460, 3650
_AUTOMATIC = 0  # A select slider cannot hold None.
_STARTUP_SECONDS = 1


def show_form(page: Page) -> Method:
    """Show the form and act on its buttons. Return its method, with defaults for bad values."""
    methods = {name: method for name, method in list_methods().items() if method.trains()}
    with st.container(border=True):
        # The buttons precede the fields, so that no message can move them during a click.
        header = st.container(horizontal=True, vertical_alignment="center")
        name = header.selectbox(
            "Method",
            methods,
            list(methods).index(DEFAULT_EMBEDDING),
            format_func=lambda name: methods[name].title,
            key=METHOD_KEY,
            bind="query-params",
            label_visibility="collapsed",
            width=170,
        )
        is_train_clicked = header.button(
            "Train", "start-attempt", type="primary", icon=":material/play_arrow:"
        )
        summary, messages = header.container(width="stretch"), st.container()
        is_adopt_clicked = header.button(
            "Adopt without scores",
            "start-adoption",
            help="Skip validation: train on all the data, and make that the selected model.",
            type="tertiary",
        )
        with forms.collect_errors() as errors:
            values = _show_fields(page, methods[name])
        seed, method, estimate = values.pop(SEED.name), methods[name](), ""
        with messages, show_errors():
            method = methods[name](**values)
            forms.raise_errors(errors)
            method.check(page.dataset)
            entry = ModelEntry(method, seed)
            job = AttemptJob.from_entry(entry, page.entry.digest)
            seconds = job.estimate_cost(page.dataset).estimate_wall_seconds(Run().threads)
            estimate = f" Takes roughly {format_duration(_STARTUP_SECONDS + seconds)}."
            if is_train_clicked:
                _start_attempt(page, job)
            if is_adopt_clicked:
                adopt_entry(page, entry)
        summary.caption(method.summary + estimate)
    return method


def adopt_entry(page: Page, entry: ModelEntry) -> None:
    """Train `entry` on all the data and select it. Raises `InputError` if it exceeds a limit."""
    page.jobs.check_cost(entry.method.cost(page.dataset))
    adopt_model(page.jobs, page.entry.digest, entry)
    selection.set_value("model", entry.key)
    st.toast(f"**{escape_markdown(entry.label)}** is now the model.", icon=":material/check:")
    st.rerun()  # The sidebar's links hold the previous selection.


def _start_attempt(page: Page, job: AttemptJob) -> None:
    if job.is_done(page.workspace):
        st.toast("You have tried these parameters. Change the seed for another fit.")
    start_attempt(page.jobs, page.dataset, job)
    select_attempt(job.key)


def _show_fields(page: Page, cls: type[Method]) -> dict[str, Any]:
    """Show the widgets of the parameters of `cls` and of the seed, and return their values."""
    key, parameters = get_form_key(cls), {each.name: each for each in cls.parameters()}
    inactive = forms.read_form_method(cls, key).find_inactive_parameters(page.dataset)
    values: dict[str, Any] = {}
    if sliders := [parameters[name] for name in _SLIDERS if _has_range(parameters.get(name))]:
        with st.grid(6, min_column_width=125):
            for parameter in sliders:
                values[parameter.name] = _show_slider(parameter, key, inactive.get(parameter.name))
            if issubclass(cls, Geowalk):
                parameter, reason = parameters["half_life"], inactive.get("half_life")
                values["half_life"] = _show_half_life_slider(page, cls, parameter, reason)
    others = [parameter for name, parameter in parameters.items() if name not in values]
    with st.expander("More parameters", type="compact") if sliders else st.container():
        return values | forms.show_parameter_form([*others, SEED], key, 6, inactive)


def _has_range(parameter: Parameter | None) -> bool:
    if parameter is None or parameter.type is not float:
        return False
    return None not in (parameter.low, parameter.high, parameter.default)


def _show_slider(parameter: Parameter, key: str, inactive_reason: str | None) -> float:
    label, step = _SLIDERS[parameter.name]
    low, high, default = map(parameter.type, (parameter.low, parameter.high, parameter.default))
    with forms.open_widget(parameter, f"{key}-{parameter.name}", inactive_reason) as options:
        # Rounded, so that an accumulated step equals the same value in a stored key.
        return round(st.slider(label, low, high, default, step, "%g", **options), 10)


def _show_half_life_slider(
    page: Page, cls: type[Geowalk], parameter: Parameter, inactive_reason: str | None
) -> float | None:
    """Show a roughly logarithmic slider, on which the automatic value is in its sorted position."""
    key = f"{get_form_key(cls)}-{parameter.name}"
    automatic = 0.0 if inactive_reason else cls().get_half_life_days(page.dataset)
    if st.session_state.get(key, _AUTOMATIC) is None:  # As `fill_form` sets it.
        st.session_state[key] = _AUTOMATIC
    current = st.session_state.get(key, _AUTOMATIC)
    choices = sorted({_AUTOMATIC, current, *_HALF_LIVES}, key=lambda days: days or automatic)
    automatic_label = f"auto: {automatic:.3g}" if 0 < automatic < 1000 else "auto"
    with forms.open_widget(parameter, key, inactive_reason) as options:
        days = st.select_slider(
            parameter.label,
            choices,
            _AUTOMATIC,
            format_func=lambda days: f"{days:g}" if days else automatic_label,
            **options,
        )
    return days or None
