"""Validated parameter objects, from which command-line options and page forms are made."""

import hashlib
import json
import re
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from lbsn_core.utils.errors import InputError

_SCALAR_TYPES = {"integer": int, "number": float, "boolean": bool, "string": str}


@dataclass(frozen=True)
class Parameter:
    """One scalar field of a `Settings` class. A default of None means "chosen from the data"."""

    name: str
    label: str
    help: str
    type: type
    default: Any
    low: float | None
    high: float | None
    choices: tuple[Any, ...]


class Settings(BaseModel):
    """Declare fields as `Field(default=..., ge=..., le=..., title=..., description=...)`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problems = error.errors()
            parameter = next(map(str, problems[0]["loc"]), None)
            message = " ".join(map(_format_problem, problems))
            raise InputError(message, parameter=parameter) from None

    @classmethod
    def parameters(cls) -> list[Parameter]:
        """Return the scalar fields: numbers, strings and booleans."""
        parameters = []
        for name, schema in _get_schema_properties(cls).items():
            value = schema.get("anyOf", [schema])[0]
            if value.get("type") in _SCALAR_TYPES:
                parameter = Parameter(
                    name=name,
                    label=schema["title"],
                    help=schema.get("description", ""),
                    type=_SCALAR_TYPES[value["type"]],
                    default=schema.get("default"),
                    low=value.get("minimum"),
                    high=value.get("maximum"),
                    choices=tuple(value.get("enum", ())),
                )
                parameters.append(parameter)
        return parameters


@lru_cache(maxsize=256)
def _get_schema_properties(cls: type[Settings]) -> dict[str, Any]:
    return cls.model_json_schema().get("properties", {})


def override_default(cls: type[Settings], name: str, default: Any) -> Any:
    """Return the field `name` of `cls` with another default, for redeclaration in a subclass."""
    field = copy(cls.model_fields[name])
    field.default, field.exclude_if = default, None
    return field


def _format_problem(problem: Any) -> str:
    if cause := problem.get("ctx", {}).get("error"):
        return cause.message if isinstance(cause, InputError) else str(cause)
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}."


def compute_key(description: Any) -> str:
    """Return a stable hash, 16 hexadecimal digits, of a JSON-serialisable `description`."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]


def validate_key(key: str) -> str:
    """Return `key`. Raise `InputError` if it is unsafe as a path component: URLs supply keys."""
    if not re.fullmatch(r"[a-z0-9-]{1,64}", key):
        raise InputError("That is not the key of anything in the workspace.")
    return key
