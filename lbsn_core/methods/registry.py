"""Look-up and construction of methods. Any module in this package that defines one adds it."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from lbsn_core.methods.base import Family, Method
from lbsn_core.methods.discovery import METHOD_CLASSES, find_method_classes, is_builtin
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.utils.errors import InputError

DEFAULT_METHOD = "forecast"
DEFAULT_EMBEDDING = "geowalk"
# Accepted for every method, and ignored by those without such a parameter.
HORIZON = "horizon"

# "NAME", "NAME:PARAMETER=VALUE,...", a label, an instance, or {"method": NAME, PARAMETER: VALUE}.
MethodSpec = str | Method | dict[str, Any]


def list_methods() -> dict[str, type[Method]]:
    """Return the method classes by name, sorted by family and name, without imported results."""
    families = get_args(Family)
    classes = [cls for cls in find_method_classes().values() if not issubclass(cls, ImportedMethod)]
    classes.sort(key=lambda cls: (families.index(cls.family), cls.name))
    return {cls.name: cls for cls in classes}


def get_method_class(name: str) -> type[Method]:
    """Return the class registered as `name`. Raise `InputError` if there is none."""
    if name in METHOD_CLASSES and is_builtin(METHOD_CLASSES[name]):
        return METHOD_CLASSES[name]
    if name not in (methods := list_methods()):
        raise InputError(
            f"There is no method {name!r}. Choose from: {', '.join(methods)}.", parameter="method"
        )
    return methods[name]


def create_method(method: MethodSpec, **parameters: Any) -> Method:
    """Return the method for one spec. See `create_methods` for `parameters` and errors."""
    return create_methods([method], **parameters)[0]


def create_methods(specs: Sequence[MethodSpec], /, **parameters: Any) -> list[Method]:
    """Return a validated method for each of `specs`.

    Each method takes those of `parameters` that it has. They replace the values of an instance or
    a dict, but not those of a text spec. Text is converted to that method's type for the parameter.
    Raise `InputError` for an unknown method, an invalid value, or a parameter that none has.
    """
    parsed = [_parse_spec(spec) for spec in specs]
    _check_parameter_names([cls for cls, _ in parsed], parameters)
    return [
        spec  # An instance may have private state, so it is kept unless a parameter changes it.
        if isinstance(spec, Method) and not parameters.keys() & cls.model_fields.keys()
        else _instantiate(
            cls, parameters | values if isinstance(spec, str) else values | parameters
        )
        for spec, (cls, values) in zip(specs, parsed, strict=True)
    ]


def _parse_spec(spec: MethodSpec) -> tuple[type[Method], dict[str, Any]]:
    if isinstance(spec, Method):
        if "name" not in vars(type(spec)):  # An inherited name would share stored results.
            raise InputError(f"{type(spec).__name__} must set its own name.", parameter="name")
        return type(spec), dict(spec)
    values = _parse_text_spec(spec) if isinstance(spec, str) else spec
    if not isinstance(values, dict) or not isinstance(values.get("method"), str):
        raise InputError(
            'Give a method by name, or as {"method": NAME, PARAMETER: VALUE}.', parameter="method"
        )
    values = dict(values)
    cls = get_method_class(values.pop("method"))
    _check_parameter_names([cls], values)
    return cls, values


def _parse_text_spec(text: str) -> dict[str, Any]:
    """Return the dict for `text`. Raise `InputError` for a malformed or repeated assignment."""
    name, *assignments = re.split(r"[:,\s]+", text.strip()) if re.search("[:=]", text) else [text]
    spec = {"method": name}
    for assignment in assignments:
        parameter, _, value = assignment.partition("=")
        parameter = parameter.replace("-", "_")
        if not value or parameter in spec:
            raise InputError(
                f"Cannot read the method {text!r}. Write NAME, or NAME:PARAMETER=VALUE with "
                "commas between different parameters.",
                parameter="method",
            )
        spec[parameter] = value
    return spec


def _check_parameter_names(classes: Sequence[type[Method]], parameters: dict[str, Any]) -> None:
    for name in parameters:
        if name != HORIZON and not any(name in cls.model_fields for cls in classes):
            method_names = " or ".join(cls.name for cls in classes)
            raise InputError(f"{name!r} is not a parameter of {method_names}.", parameter=name)


def _instantiate(cls: type[Method], parameters: dict[str, Any]) -> Method:
    values = {name: value for name, value in parameters.items() if name in cls.model_fields}
    for name, value in values.items():
        if isinstance(value, str):  # pydantic converts text to numbers, but not to a `Literal`.
            choices = get_args(cls.model_fields[name].annotation)
            values[name] = next((choice for choice in choices if str(choice) == value), value)
    return cls(**values)
