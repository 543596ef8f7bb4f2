"""The MLP's elementwise steps, each fused into one in-place pass.

They use no fast-math, so their results equal those of the same NumPy operations to the bit.
"""

from lbsn_core.utils.arrays import Floats
from lbsn_core.utils.jit import compile_kernel


@compile_kernel()
def apply_bias_and_relu(values: Floats, biases: Floats) -> None:
    """Set `values` (members × rows × units) to `max(values + biases, 0)`.

    `biases` has shape members × units.
    """
    zero = values.dtype.type(0)
    for member in range(values.shape[0]):
        for row in range(values.shape[1]):
            for unit in range(values.shape[2]):
                value = values[member, row, unit] + biases[member, unit]
                values[member, row, unit] = zero if value < zero else value


@compile_kernel()
def apply_relu_gradient(delta: Floats, activations: Floats) -> None:
    """Set `delta` to 0 where `activations` is 0. Both are flat."""
    zero = delta.dtype.type(0)
    for index in range(len(delta)):
        delta[index] = delta[index] if activations[index] > zero else zero


@compile_kernel()
def standardise_columns(values: Floats, scaling: Floats) -> None:
    """Clip and standardise `values` (rows × features), given `scaling` from `fit_scaling`."""
    minimum, maximum, mean, scale = scaling[1], scaling[2], scaling[3], scaling[4]
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = min(max(values[row, column], minimum[column]), maximum[column])
            values[row, column] = (value - mean[column]) * scale[column]


@compile_kernel()
def standardise_rows(values: Floats, scaling: Floats) -> None:
    """Do what `standardise_columns` does, for `values` of shape features × rows."""
    for row in range(values.shape[0]):
        _, minimum, maximum, mean, scale = scaling[:, row]
        for column in range(values.shape[1]):
            values[row, column] = (min(max(values[row, column], minimum), maximum) - mean) * scale
