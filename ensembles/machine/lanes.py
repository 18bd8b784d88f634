"""Lanes: a few numbers held in vector registers, which behave as a short NumPy array does.

They take Python's arithmetic, bitwise and comparison operators, with a scalar spread over all
lanes. LLVM maps them to the vector instructions of whatever processor it finds, so the same source
serves x86 and Arm. Where nothing is compiled they are NumPy arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ensembles.machine.compiling import Array, primitive
from ensembles.machine.lane_type import (
    INT32,
    LanesType,
    combine,
    common,
    elementwise,
    shuffle,
    spread,
)

Lanes = Any
WIDTH = 4  # 64-bit lanes in a 256-bit register


@primitive(np.maximum)
def maximum(typing_context: Any, left: types.Type, right: types.Type) -> Any:
    return common(left, right)(left, right), elementwise("max")


@primitive(np.minimum)
def minimum(typing_context: Any, left: types.Type, right: types.Type) -> Any:
    return common(left, right)(left, right), elementwise("min")


@primitive(np.where)
def where(typing_context: Any, mask: LanesType, chosen: types.Type, other: types.Type) -> Any:
    lanes = common(chosen, other) or LanesType(types.unliteral(chosen), mask.count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = spread(context, builder, arguments[1], chosen, lanes)
        return builder.select(
            arguments[0], first, spread(context, builder, arguments[2], other, lanes)
        )

    return lanes(mask, chosen, other), emit


def _reduction(name: str, twin: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(typing_context: Any, lanes: LanesType) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            while half := vector.type.count // 2:
                low, high = (
                    shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half)
                )
                vector = combine(builder, name, lanes.dtype, low, high)
            return builder.extract_element(vector, INT32(0))

        return lanes.dtype(lanes), emit

    return primitive(twin)(reduce)


sum_of = _reduction("add", np.sum)
max_of = _reduction("max", np.max)
min_of = _reduction("min", np.min)


def _flags(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@primitive(lambda mask: int(mask @ (1 << np.arange(len(mask)))))
def flags_of(typing_context: Any, mask: LanesType) -> Any:
    """Return a number with a bit for each lane, the first lowest."""
    return types.int64(mask), lambda context, builder, _, given: _flags(builder, given[0])


@primitive(np.count_nonzero)
def count_of(typing_context: Any, mask: LanesType) -> Any:
    return types.int64(mask), lambda context, builder, _, given: builder.ctpop(
        _flags(builder, given[0])
    )


@primitive(lambda lanes, picks: lanes[picks])
def permute(typing_context: Any, lanes: LanesType, picks: LanesType) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for lane in map(INT32, range(lanes.count)):
            picked = builder.extract_element(
                arguments[0], builder.extract_element(arguments[1], lane)
            )
            vector = builder.insert_element(vector, picked, lane)
        return vector

    return lanes(lanes, picks), emit


@primitive(lambda first, second, addend: first * second + addend)
def multiply_add(typing_context: Any, first: Any, second: Any, addend: Any) -> Any:
    """One instruction where the processor has it, which rounds once instead of twice."""
    lanes = common(first, second, addend)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        left, right, other = (spread(context, builder, *pair, lanes) for pair in pairs)
        return builder.fadd(
            builder.fmul(left, right, flags=["contract"]), other, flags=["contract"]
        )

    return lanes(first, second, addend), emit


def element_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address for a call that begins with a contiguous array and a flat index."""
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, arguments[0]).data, [index]
    )


def _load(array: Array, index: int, count: int) -> Array:
    """A view may be padded past its end, where compiled code reads lanes that it then ignores."""
    return np.resize(array.reshape(-1)[index : index + count], count)


@primitive(_load)
def load(typing_context: Any, array: types.Array, index: types.Integer, count: Any) -> Any:
    """Read a constant number of elements, from a flat index of a contiguous array."""
    lanes = LanesType(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.load(
            builder.bitcast(address, context.get_value_type(lanes).as_pointer()), align=1
        )

    return lanes(array, index, count), emit


def _store(array: Array, index: int, lanes: Array) -> None:
    array.reshape(-1)[index : index + len(lanes)] = lanes


@primitive(_store)
def store(typing_context: Any, array: types.Array, index: types.Integer, lanes: LanesType) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = element_address(context, builder, signature, arguments)
        builder.store(
            arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1
        )

    return (types.void(array, index, lanes), emit) if array.dtype == lanes.dtype else None


@primitive(lambda value, count: np.full(count, value))
def full(typing_context: Any, value: types.Type, count: Any) -> Any:
    lanes = LanesType(types.unliteral(value), count.literal_value)
    return lanes(value, count), lambda context, builder, _, given: spread(
        context, builder, given[0], value, lanes
    )


@primitive(np.array)
def pack(typing_context: Any, values: Any) -> Any:
    """Make lanes from a tuple of numbers of one type."""
    lanes = LanesType(types.unliteral(values[0]), len(values))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)(None)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    return lanes(values), emit


@primitive(lambda lanes, start, step: lanes[start::step])
def every(typing_context: Any, lanes: LanesType, start: Any, step: Any) -> Any:
    """Take `lanes[start::step]`, for a constant start and step."""
    picks = range(start.literal_value, lanes.count, step.literal_value)
    signature = LanesType(lanes.dtype, len(picks))(lanes, start, step)
    return signature, lambda context, builder, _, given: shuffle(builder, given[0], given[0], picks)


@primitive(lambda first, second: np.column_stack([first, second]).ravel())
def interleave(typing_context: Any, first: LanesType, second: LanesType) -> Any:
    picks = [lane + offset for lane in range(first.count) for offset in (0, first.count)]
    signature = LanesType(first.dtype, len(picks))(first, first)
    return signature, lambda context, builder, _, given: shuffle(builder, given[0], given[1], picks)


def _reinterpretation(dtype: types.Type) -> Callable[..., Any]:
    def view(typing_context: Any, value: types.Type) -> Any:
        result = LanesType(dtype, value.count) if isinstance(value, LanesType) else dtype
        return result(value), lambda context, builder, _, given: builder.bitcast(
            given[0], context.get_value_type(result)
        )

    return primitive(lambda value: np.asarray(value).view(dtype.name)[()])(view)


bits_of = _reinterpretation(types.int64)
from_bits = _reinterpretation(types.float64)


@primitive(lambda array, index: None)
def prefetch(typing_context: Any, array: types.Array, index: types.Integer) -> Any:
    """Start to bring an element into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(
            element_address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        prototype = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        to_read, keep_close, as_data = INT32(0), INT32(3), INT32(1)
        builder.call(function, [address, to_read, keep_close, as_data])

    return types.void(array, index), emit
