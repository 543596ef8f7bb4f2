"""A numba SIMD type of float32 lanes, for kernels whose operands must stay in registers.

It is LLVM's generic vector type, which becomes one AVX-512, one AVX2 or two NEON registers.
Nothing here checks bounds or alignment.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from lbsn_core.utils.arrays import Floats

MIN_LANES = 8
# Vectors wider than a register would make the kernels spill on AVX2, which has only 16 registers.
# numba's cache is keyed on the same features.
LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else MIN_LANES
CACHE_LINE_FLOATS = 16
intrinsic: Any = extending.intrinsic  # Typed as Any: callers omit the first argument.
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def allocate_aligned_rows(row_count: int, dimensions: int) -> Floats:
    """Return float32 zeros in rows of `dimensions`, padded and aligned to whole vectors."""
    width = -(-dimensions // LANES) * LANES
    buffer = np.zeros(row_count * width + CACHE_LINE_FLOATS, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % CACHE_LINE_FLOATS
    return buffer[start : start + row_count * width].reshape(row_count, width)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _emit_shuffle(builder: Any, first: Any, second: Any, lane_indices: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, LANES)(lane_indices))


def _emit_broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    single = builder.insert_element(_VECTOR(None), number, _INT(0))
    return _emit_shuffle(builder, single, single, [0] * LANES)


def _register_operator(function: Any, emit_code: Any) -> None:
    """Overload the binary `function` for lanes. A scalar operand is broadcast."""

    @type_callable(function)
    def create_typer(context: Any) -> Any:
        return lambda left, right: _lanes if _lanes in (left, right) else None

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        left, right = (_emit_broadcast(context, builder, *operand) for operand in operands)
        return emit_code(builder, left, right)

    for operand_types in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *operand_types)(lower_call)


_CONTRACT_FLAGS = ["contract"]  # Allows fused multiply-add.
_register_operator(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_CONTRACT_FLAGS))
_register_operator(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=_CONTRACT_FLAGS))
_register_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_CONTRACT_FLAGS))
_register_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_CONTRACT_FLAGS))
_register_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


@intrinsic
def allocate_stack(typing_context: Any, example: Any, count: Any) -> Any:
    """Return a pointer to a constant `count` of uninitialised values of the type of `example`.

    LLVM keeps them in registers if every index is a constant after it has unrolled the loops.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None  # numba then retries with literal types.

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = cgutils.alloca_once(builder, ir.ArrayType(values[0].type, count.literal_value))
        return builder.bitcast(array, values[0].type.as_pointer())

    return types.CPointer(example)(example, count), emit_code


def _emit_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return a pointer to `rows[row, column]`, which are the call's first three arguments."""
    rows = context.make_array(signature.args[0])(context, builder, values[0])
    indices = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    item = cgutils.get_item_pointer(context, builder, signature.args[0], rows, indices)
    return builder.bitcast(item, _VECTOR.as_pointer())


@intrinsic
def get_vector_pointer(typing_context: Any, rows: Any, row: Any, column: Any) -> Any:
    """Return a pointer to the vectors from `rows[row, column]` on. See `allocate_aligned_rows`."""
    return types.CPointer(_lanes)(rows, row, column), _emit_address


@intrinsic
def get_lane(typing_context: Any, pointer: Any, index: Any, lane: Any) -> Any:
    """Load one float32 of the vector `pointer[index]`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = builder.bitcast(builder.gep(values[0], [values[1]]), ir.FloatType().as_pointer())
        return builder.load(builder.gep(floats, [values[2]]))

    return types.float32(pointer, types.intp, types.intp), emit_code


@intrinsic
def prefetch_line(typing_context: Any, rows: Any, row: Any, column: Any) -> Any:
    """Prefetch the cache line of `rows[row, column]` for writing."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _emit_address(context, builder, signature, values)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        is_write, locality, is_data = _INT(1), _INT(3), _INT(1)
        builder.call(prefetch, [address, is_write, locality, is_data])

    return types.void(rows, row, column), emit_code


@intrinsic
def select_unequal(typing_context: Any, pointer: Any, value: Any, lanes: Any) -> Any:
    """Return `lanes`, with zero in each lane `i` for which the int32 `pointer[i]` is `value`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = ir.VectorType(_INT, LANES)
        loaded = builder.load(builder.bitcast(values[0], integers.as_pointer()), align=4)
        single = builder.insert_element(integers(None), values[1], _INT(0))
        repeated = _emit_shuffle(builder, single, single, [0] * LANES)
        return builder.select(builder.icmp_signed("!=", loaded, repeated), values[2], _VECTOR(None))

    return _lanes(pointer, types.int32, lanes), emit_code


@intrinsic
def expand_bits(typing_context: Any, bits: Any) -> Any:
    """Return lanes in which lane `i` is bit `i` of the integer `bits`, as 0.0 or 1.0."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low_bits = builder.trunc(values[0], ir.IntType(LANES))
        mask = builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, _VECTOR([1.0] * LANES), _VECTOR(None))

    return _lanes(types.int64), emit_code


@intrinsic
def clip_lanes(typing_context: Any, lanes: Any, limit: Any) -> Any:
    """Clip each lane to the range from `-limit` to `limit`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high = _emit_broadcast(context, builder, values[1], signature.args[1])
        low = builder.fneg(high)
        capped = builder.select(builder.fcmp_ordered("<", values[0], high), values[0], high)
        return builder.select(builder.fcmp_ordered(">", capped, low), capped, low)

    return _lanes(lanes, limit), emit_code


@intrinsic
def sum_lanes(typing_context: Any, pointer: Any) -> Any:
    """Return lanes in which lane `i` is the sum of the vector `pointer[i % MIN_LANES]`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [builder.load(builder.gep(values[0], [_INT(i)])) for i in range(MIN_LANES)]
        # Each round adds pairs of lanes, and packs two vectors' results into one. The first two
        # stay within 128-bit blocks of 4 lanes, where shuffles are cheapest.
        in_block = [i // 4 * 4 + i % 2 * 2 + i // 2 % 2 * LANES for i in range(LANES)]
        across_blocks = [i // 4 * 8 + i % 4 for i in range(LANES)]
        rounds = [(in_block, 1)] * 2 + [(across_blocks, 4)] * (LANES // MIN_LANES)
        for left, distance in rounds:
            right = [lane + distance for lane in left]
            if len(vectors) == 1:
                vectors *= 2
            vectors = [
                builder.fadd(*(_emit_shuffle(builder, a, b, lanes) for lanes in (left, right)))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    return _lanes(pointer), emit_code
