"""Keyword options under their command-line names, split among settings classes."""

from collections.abc import Mapping
from typing import Any

from pandas.api.types import is_list_like

from lbsn_core.utils.settings import Settings


def convert_to_tuple(value: Any) -> tuple[Any, ...]:
    """Return the items of a list-like `value`, or a single value as one item."""
    is_single = isinstance(value, dict | Settings) or not is_list_like(value)
    return (value,) if is_single else tuple(value)


def normalise_options(options: Mapping[str, Any], repeated: Mapping[str, str]) -> dict[str, Any]:
    """Return `options` with each repeatable one as a tuple under its field's name.

    `repeated` maps an option, such as "task", to its field, such as "tasks". Either name is
    accepted, with one value or a list. An empty list leaves the field at its default.
    """
    normalised = dict(options)
    for option, field in repeated.items():
        by_either_name = normalised.pop(option, ()), normalised.pop(field, ())
        if values := sum(map(convert_to_tuple, by_either_name), ()):
            normalised[field] = values
    return normalised


def pop_fields(settings_class: type[Settings], options: dict[str, Any]) -> dict[str, Any]:
    """Remove the fields of `settings_class` from `options`, and return them."""
    return {name: options.pop(name) for name in settings_class.model_fields if name in options}
