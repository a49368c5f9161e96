"""`Lanes`, a type for kernels: a fixed number of floats that stay in vector registers and are worked on together.

Numba makes vector code only of an innermost loop, so the sums of an outer loop go through memory. With `Lanes` they
stay in registers. LLVM splits them into whatever vectors the processor has.

In a kernel, `+`, `-`, `*`, `max` and `min` work on two `Lanes`, or on one and a float32. The functions here work only
in kernels too. Numba calls each while it compiles, for a signature and for a function that generates the code.
They read and write the start of a contiguous array, and nothing checks that it is long enough.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from rtpose_core.compute.large_buffers import CACHE_LINE_BYTES

CPU_FEATURES: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
"""What Numba compiles for. It keeps compiled kernels apart by these, and so by `LANES` too."""
LANES = 32 if "+avx512f" in CPU_FEATURES else 16
"""The registers of other processors are too small for several sums of 32."""

FLOATS = ir.VectorType(ir.FloatType(), LANES)
HALF_FLOATS = ir.VectorType(ir.HalfType(), LANES)
CACHE_LINE = ir.VectorType(ir.IntType(64), CACHE_LINE_BYTES // 8)
INDEX = ir.IntType(32)
FAST_MATH = ("fast",)

Definition = tuple[object, Callable[..., object]]
"""A signature, and the function that generates the code."""


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


Lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, FLOATS)


@intrinsic
def zeros(_typing: object) -> Definition:
    """`Lanes` that are all zero."""

    def generate(*_unused: object) -> ir.Value:
        return FLOATS(None)

    return Lanes(), generate


@intrinsic
def load(_typing: object, array: types.Array) -> Definition:
    """The `Lanes` at the start of a float32 array."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> ir.Value:
        return builder.load(_start(context, builder, array, arguments[0], FLOATS), align=4)

    return Lanes(array), generate


@intrinsic
def load_rows(_typing: object, array: types.Array, rows: types.UniTuple) -> Definition:
    """A tuple of the `Lanes` at the start of a float32 array, one for each item of the tuple `rows`."""
    result = types.UniTuple(Lanes, len(rows))

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> ir.Value:
        start = _start(context, builder, array, arguments[0], FLOATS)
        loaded = [builder.load(builder.gep(start, [INDEX(row)]), align=4) for row in range(len(rows))]
        return context.make_tuple(builder, result, loaded)

    return result(array, rows), generate


@intrinsic
def store(_typing: object, array: types.Array, _lanes: LanesType) -> Definition:
    """Writes `Lanes` to the start of a float32 array."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> None:
        builder.store(arguments[1], _start(context, builder, array, arguments[0], FLOATS), align=4)

    return types.void(array, Lanes), generate


@intrinsic
def store_float16(_typing: object, array: types.Array, _lanes: LanesType) -> Definition:
    """Rounds `Lanes` to float16, which Numba lacks, and writes their bits to the start of a uint16 array."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> None:
        rounded = builder.fptrunc(arguments[1], HALF_FLOATS)
        builder.store(rounded, _start(context, builder, array, arguments[0], HALF_FLOATS), align=2)

    return types.void(array, Lanes), generate


@intrinsic
def sqrt(_typing: object, _lanes: LanesType) -> Definition:
    """The square root of each lane."""

    def generate(_context: object, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> ir.Value:
        function_type = ir.FunctionType(FLOATS, [FLOATS])
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, arguments)

    return Lanes(Lanes), generate


@intrinsic
def copy_cache_line(_typing: object, source: types.Array, target: types.Array) -> Definition:
    """Copies one cache line straight to memory. The target must start on a cache line.

    A plain write would first fetch the line that it replaces, which doubles the traffic for a large output.
    """

    def generate(context: Any, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> None:
        line = builder.load(_start(context, builder, source, arguments[0], CACHE_LINE), align=1)
        write = builder.store(line, _start(context, builder, target, arguments[1], CACHE_LINE), align=CACHE_LINE_BYTES)
        write.set_metadata("nontemporal", builder.module.add_metadata([INDEX(1)]))

    return types.void(source, target), generate


def _start(context: Any, builder: ir.IRBuilder, array_type: types.Array, array: ir.Value, item: ir.Type) -> ir.Value:
    """A pointer to the start of the array, as if that held items of this type."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, item.as_pointer())


def _as_lanes(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """A single float is put in every lane."""
    if value.type == FLOATS:
        return value
    in_first_lane = builder.insert_element(FLOATS(None), value, INDEX(0))
    always_first_lane = ir.VectorType(INDEX, LANES)(None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, always_first_lane)


def _define(function: object, instruction: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> None:
    """Lets kernels call this function of two arguments with `Lanes`."""
    argument_types = [(Lanes, Lanes), (Lanes, types.float32), (types.float32, Lanes)]

    @type_callable(function)
    def result_type(_typing: object) -> Callable[..., LanesType | None]:
        return lambda left, right: Lanes if (left, right) in argument_types else None

    def generate(_context: object, builder: ir.IRBuilder, _signature: object, arguments: list[ir.Value]) -> ir.Value:
        left, right = arguments
        return instruction(builder, _as_lanes(builder, left), _as_lanes(builder, right))

    for left_type, right_type in argument_types:
        lower_builtin(function, left_type, right_type)(generate)


_define(operator.add, lambda builder, left, right: builder.fadd(left, right, flags=FAST_MATH))
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=FAST_MATH))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=FAST_MATH))
_define(max, lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))
_define(min, lambda builder, left, right: builder.select(builder.fcmp_ordered("<", left, right), left, right))
