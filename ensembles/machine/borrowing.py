"""`borrow`, which lets a kernel be written as many short functions at no cost.

Numba passes a NamedTuple field by field, seven machine words for each array, and tests every signed
index for being negative. A borrowed NamedTuple is one pointer, and the arrays read from it take no
negative indices. Both keep the behaviour of the original in every other way.
"""

import operator
import zlib
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import models, register_model

from ensembles.machine.compiling import primitive

_Array: Any = types.Array  # its type stubs do not allow for subclasses


class BorrowedArray(_Array):
    def __init__(self, array: types.Array) -> None:
        name = f"borrowed {array.name}"
        super().__init__(
            array.dtype, array.ndim, array.layout, not array.mutable, name, array.aligned
        )
        self.original = array

    @property
    def key(self) -> str:
        return self.name

    def copy(self, *arguments: Any, **changes: Any) -> BorrowedArray:
        """Keep a row of a borrowed array borrowed."""
        return BorrowedArray(self.original.copy(*arguments, **changes))


class BorrowedTuple(types.Type):
    def __init__(self, original: Any) -> None:
        super().__init__(f"borrowed {original.name}")
        self.original = original

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        """Keep symbols short: the default spells out the type of every field."""
        return self.original.instance_class.__name__, (zlib.crc32(self.name.encode()),)


register_model(BorrowedArray)(models.ArrayModel)


@register_model(BorrowedTuple)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, borrowed: BorrowedTuple) -> None:
        pointer = manager.lookup(borrowed.original).get_value_type().as_pointer()
        super().__init__(manager, borrowed, pointer)


def _borrowed(original: Any) -> Any:
    if isinstance(original, types.BaseNamedTuple):
        return BorrowedTuple(original)
    is_owned = isinstance(original, types.Array) and not isinstance(original, BorrowedArray)
    return BorrowedArray(original) if is_owned else original


@primitive(lambda value: value)
def borrow(typing_context: Any, value: types.Type) -> Any:
    """Lend an array or a NamedTuple to callees, until the calling function returns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(value, types.Array):
            return arguments[0]
        return cgutils.alloca_once_value(builder, arguments[0])

    return _borrowed(value)(value), emit


@infer_getattr
class _Fields(AttributeTemplate):
    key = BorrowedTuple

    def generic_resolve(self, borrowed: BorrowedTuple, name: str) -> Any:  # type: ignore[override]
        original = borrowed.original
        return _borrowed(original[original.fields.index(name)]) if name in original.fields else None


@lower_getattr_generic(BorrowedTuple)
def _read_field(
    context: Any, builder: Any, borrowed: BorrowedTuple, pointer: Any, name: str
) -> Any:
    index = borrowed.original.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, index)
    return (
        field if isinstance(borrowed.original[index], types.BaseNamedTuple) else builder.load(field)
    )


def _index_unsigned(operation: Any, *value: Any) -> None:
    @lower_builtin(operation, BorrowedArray, types.Integer, *value)
    @lower_builtin(operation, BorrowedArray, types.BaseTuple, *value)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index, *rest = signature.args
        unsigned = (
            types.UniTuple(types.uintp, len(index))
            if isinstance(index, types.BaseTuple)
            else types.uintp
        )
        plain = signature.replace(args=(array.original, unsigned, *rest))
        position = context.cast(builder, arguments[1], index, unsigned)
        return context.get_function(operation, plain)(
            builder, (arguments[0], position, *arguments[2:])
        )


_index_unsigned(operator.getitem)
_index_unsigned(operator.setitem, types.Any)


@primitive(np.empty)
def scratch(typing_context: Any, count: Any, dtype: Any) -> Any:
    """Borrow a constant number of elements from the stack, until the calling function returns."""
    element = dtype.instance_type
    array_type = BorrowedArray(element[::1])

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, element.bitwidth // 8)
        memory = cgutils.alloca_once(builder, context.get_data_type(element), count.literal_value)
        context.populate_array(
            array, data=memory, shape=arguments[:1], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return array_type(count, dtype), emit
