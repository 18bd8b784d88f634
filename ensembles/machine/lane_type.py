"""Teach Numba the type of `lanes`: an LLVM vector, with Python's operators and indexing."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

INT32 = ir.IntType(32)
# For floats, then for integers and booleans.
_ARITHMETIC = {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", None),
    "and": (None, "and_"),
    "or": (None, "or_"),
    "xor": (None, "xor"),
    "lshift": (None, "shl"),
    "rshift": (None, "lshr"),  # right only for lanes that are not negative; AVX2 has no other
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}


class LanesType(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        super().__init__(f"lanes({dtype} x {count})")
        self.dtype, self.count = dtype, count


@register_model(LanesType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(picks))(list(picks)))


def spread(context: Any, builder: Any, value: Any, given: types.Type, wanted: LanesType) -> Any:
    if isinstance(given, LanesType):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    vector = builder.insert_element(context.get_value_type(wanted)(None), scalar, INT32(0))
    return shuffle(builder, vector, vector, [0] * wanted.count)


def common(*operands: types.Type) -> Any:
    return next((operand for operand in operands if isinstance(operand, LanesType)), None)


def combine(builder: Any, name: str, dtype: types.Type, left: Any, right: Any) -> Any:
    is_float = isinstance(dtype, types.Float)
    if name in _ARITHMETIC:
        return getattr(builder, str(_ARITHMETIC[name][not is_float]))(left, right)
    if name in _COMPARISONS:
        compare = builder.fcmp_ordered if is_float else builder.icmp_signed
        return compare(_COMPARISONS[name], left, right)
    keeps_left = combine(builder, {"max": "gt", "min": "lt"}[name], dtype, left, right)
    return builder.select(keeps_left, left, right)


def elementwise(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = common(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        return combine(
            builder, name, lanes.dtype, *(spread(context, builder, *pair, lanes) for pair in pairs)
        )

    return emit


def _define_operator(function: Callable[..., Any], name: str) -> None:
    def infer(left: types.Type, right: types.Type) -> Any:
        lanes = common(left, right)
        return LanesType(types.boolean, lanes.count) if lanes and name in _COMPARISONS else lanes

    type_callable(function)(lambda context: infer)
    for operands in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *operands)(elementwise(name))


for _name in (*_ARITHMETIC, *_COMPARISONS):
    _define_operator(getattr(operator, f"__{_name}__"), _name)
for _name in _ARITHMETIC:
    _define_operator(getattr(operator, f"__i{_name}__"), _name)


@type_callable(operator.getitem)
def _infer_lane(context: Any) -> Any:
    return lambda lanes, index: lanes.dtype if isinstance(lanes, LanesType) else None


@lower_builtin(operator.getitem, LanesType, types.Integer)
def _read_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)
