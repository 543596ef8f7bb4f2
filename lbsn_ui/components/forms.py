"""Widgets generated from the fields of a `Settings` class.

Number inputs have no bounds and are validated here. Given bounds, Streamlit would not send a value
outside them, and the script would run with the previous one.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from lbsn_core.methods.base import Method
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Parameter
from lbsn_ui.shell.text import escape_markdown

_collected_errors: ContextVar[list[InputError] | None] = ContextVar("errors", default=None)


@contextmanager
def collect_errors() -> Iterator[list[InputError]]:
    """Yield a list to which widgets in the block add errors, so that the whole form is shown.

    A widget with an invalid value then returns its default. Call `raise_errors` before using it.
    """
    errors: list[InputError] = []
    with _collected_errors.set(errors):
        yield errors


def raise_errors(errors: Sequence[InputError]) -> None:
    """Raise one `InputError` with the messages of all `errors`, if there are any."""
    if errors:
        raise InputError(" ".join(error.message for error in errors))


def show_parameter_form(
    parameters: Iterable[Parameter],
    key: str,
    columns: int = 4,
    inactive: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Show a grid of widgets with the keys `{key}-{name}`, and return their values by name.

    `inactive` maps the parameters to disable to the reason. Outside `collect_errors`, raises
    `InputError` for values out of range.
    """
    reasons = inactive or {}
    with st.grid(columns, min_column_width=150), collect_errors() as errors:
        values = {
            each.name: show_parameter_widget(each, f"{key}-{each.name}", reasons.get(each.name))
            for each in parameters
        }
    _report_errors(errors)
    return values


def show_parameter_widget(
    parameter: Parameter, key: str, inactive_reason: str | None = None, **widget_options: Any
) -> Any:
    """Show the widget for the type of `parameter`, and return its value, kept in the URL.

    With an `inactive_reason`, the widget is disabled at its default. `widget_options` override the
    widget's arguments. Outside `collect_errors`, raises `InputError` for a value out of range.
    """
    with open_widget(parameter, key, inactive_reason) as options:
        value = _show_input(parameter, options | widget_options)
    if error := _find_range_error(parameter, value):
        _report_errors([error])
        return parameter.default
    return value


@contextmanager
def open_widget(
    parameter: Parameter, key: str, inactive_reason: str | None
) -> Iterator[dict[str, Any]]:
    """Yield the keyword arguments of a widget, and show `inactive_reason` beneath it."""
    help_text = parameter.help
    if parameter.low is not None and parameter.high is not None:
        help_text += f" From {parameter.low:,.12g} to {parameter.high:,.12g}."
    options: dict[str, Any] = {"help": help_text.strip() or None}
    with st.container(gap="xxsmall"):
        if inactive_reason:
            # Another key, so that the value returns when the parameter has an effect again.
            yield options | {"key": f"{key}-inactive", "disabled": True}
            st.caption(escape_markdown(inactive_reason))
        else:
            yield options | {"key": key, "bind": "query-params"}


def read_form_method(cls: type[Method], key: str) -> Method:
    """Return the method that the widgets `{key}-{name}` hold, before or without showing them.

    A missing or invalid value is replaced by its default.
    """
    values = {}
    for parameter in cls.parameters():
        value = _read_widget_value(parameter, f"{key}-{parameter.name}")
        if value is not None and not _find_range_error(parameter, value):
            values[parameter.name] = value
    try:
        return cls(**values)
    except InputError:  # The method has a rule besides ranges, which the form's caller reports.
        return cls()


def _read_widget_value(parameter: Parameter, key: str) -> Any:
    """Return the widget's value, or None. After a reload, only the URL has it at first."""
    if key in st.session_state or key not in st.query_params:
        return st.session_state.get(key)
    with suppress(ValueError):
        return TypeAdapter(parameter.type).validate_python(st.query_params[key])
    return None


def fill_form(values: Mapping[str, Any], key: str) -> None:
    """Set the widgets `{key}-{name}` to `values`. Call it before they are shown."""
    st.session_state.update({f"{key}-{name}": value for name, value in values.items()})


def _show_input(parameter: Parameter, options: dict[str, Any]) -> Any:
    label, default = parameter.label, parameter.default
    with_placeholder: dict[str, Any] = {"placeholder": "automatic"} | options
    if parameter.choices:
        index = None if default is None else parameter.choices.index(default)
        return st.selectbox(label, parameter.choices, index, **with_placeholder)
    if parameter.type is bool:
        return st.toggle(label, default, **options)
    if parameter.type is str:
        return st.text_input(label, default, **options)
    value = None if default is None else parameter.type(default)
    step = 1 if parameter.type is int else 10.0 ** int(f"{value or 1:e}".split("e")[1])
    return st.number_input(label, None, None, value, step, "%g", **with_placeholder)


def _find_range_error(parameter: Parameter, value: Any) -> InputError | None:
    if value is None or parameter.type not in (int, float):
        return None
    low, high = parameter.low, parameter.high
    if (low is None or value >= low) and (high is None or value <= high):
        return None
    bounds = {"at least": low, "at most": high}
    rule = " and ".join(f"{name} {end:,.12g}" for name, end in bounds.items() if end is not None)
    return InputError(f"{parameter.label} must be {rule}, not {value:,.12g}.")


def _report_errors(errors: Sequence[InputError]) -> None:
    if (collected := _collected_errors.get()) is None:
        raise_errors(errors)
    else:
        collected.extend(errors)
