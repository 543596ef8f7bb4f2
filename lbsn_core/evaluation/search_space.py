"""The values that a sweep tries for one parameter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from lbsn_core.methods.base import Method
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.settings import Parameter

GRID_POINTS = 5
# A range whose ends differ by this factor or more is searched on a logarithmic scale.
MIN_LOG_SCALE_RATIO = 20


@dataclass(frozen=True)
class Axis:
    """The listed `values` of one parameter or, if `is_range`, its lower and upper bound."""

    values: tuple[Any, ...]
    is_range: bool = False

    @classmethod
    def parse(cls, method: type[Method], name: str, text: str) -> Axis:
        """Parse `text`, a list such as "0.1, 0.3, 0.5" or a range such as "0.1:0.5".

        Raises `InputError` if `method` has no parameter `name`, a value has the wrong type, or a
        bound is invalid.
        """
        parameters = {parameter.name: parameter for parameter in method.parameters()}
        if name not in parameters:
            remedy = f"Choose from: {', '.join(parameters)}." if parameters else "It has none."
            raise InputError(f"{name!r} is not a parameter of {method.name}. {remedy}")
        value_type = parameters[name].type
        is_range = ":" in text and value_type in (int, float)
        tokens = [token.strip() for token in text.split(":" if is_range else ",")]
        adapter = TypeAdapter(list[value_type])  # type: ignore[valid-type]
        try:
            values: list[Any] = adapter.validate_python(tokens)
        except ValidationError as error:
            detail = error.errors()[0]
            raise InputError(f"{name}: cannot use {detail['input']!r}. {detail['msg']}.") from None
        if is_range and not (len(values) == 2 and -math.inf < values[0] < values[1] < math.inf):
            raise InputError(f"{name}: write a range as LOW:HIGH, the lower number first.")
        for bound in values if is_range else ():
            method(**{name: bound})  # Validates it, since a random search might never sample it.
        return cls(tuple(dict.fromkeys(values)), is_range)

    def list_grid_values(self) -> list[Any]:
        """Return the listed values, or up to `GRID_POINTS` distinct values that span the range."""
        if not self.is_range:
            return list(self.values)
        return list(dict.fromkeys(map(self._interpolate, np.linspace(0, 1, GRID_POINTS))))

    def sample_value(self, rng: np.random.Generator) -> Any:
        if self.is_range:
            return self._interpolate(rng.random())
        return self.values[rng.integers(len(self.values))]

    def _interpolate(self, fraction: float) -> int | float:
        """Return the value at `fraction` of the range, as an integer or to 4 significant digits."""
        low, high = self.values
        log_scale = low > 0 and high / low >= MIN_LOG_SCALE_RATIO
        value = low * (high / low) ** fraction if log_scale else low + fraction * (high - low)
        rounded = round(value) if isinstance(low, int) else float(f"{value:.4g}")
        return min(max(rounded, low), high)


def suggest_values(parameter: Parameter) -> str:
    """Return values around the default of `parameter`, as text for `Axis.parse`."""
    if parameter.choices or parameter.type is bool:
        return ", ".join(map(str, parameter.choices or (False, True)))
    low = -math.inf if parameter.low is None else parameter.low
    high = math.inf if parameter.high is None else parameter.high
    centre = parameter.default or max(low, 1)
    values = [parameter.type(min(max(centre * factor, low), high)) for factor in (0.25, 0.5, 1, 2)]
    return ", ".join(dict.fromkeys(f"{value:.10g}" for value in values))
