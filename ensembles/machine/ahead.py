"""`ahead`, for loops that store by an index which they have just read.

Many virtual machines let no load pass a store whose address is still unknown. Each turn of such a
loop then waits for the last. Reading indices a few turns early removes the wait.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.extending import models, register_model

from ensembles.machine.compiling import primitive

TURNS = 4


class _Reader(types.SimpleIteratorType):
    def __init__(self, element: types.Type) -> None:
        super().__init__(f"reader({element})", types.UniTuple(types.int64, 2))
        self.element = element


@register_model(_Reader)
class _ReaderModel(models.StructModel):
    def __init__(self, manager: Any, reader: _Reader) -> None:
        members = [
            ("data", types.CPointer(reader.element)),
            ("stop", types.int64),
            ("state", types.EphemeralPointer(types.UniTuple(types.int64, 1 + TURNS))),
        ]
        super().__init__(manager, reader, members)


def _read(context: Any, builder: Any, kind: _Reader, reader: Any, position: Any, turns: int) -> Any:
    address = builder.gep(reader.data, [builder.add(position, position.type(turns))])
    return context.cast(builder, builder.load(address), kind.element, types.int64)


@primitive(lambda array, start, stop: enumerate(array[start:stop].tolist(), start))
def ahead(typing_context: Any, array: types.Array, start: Any, stop: Any) -> Any:
    """Yield each position and its index. The array must have TURNS elements past `stop`."""
    kind = _Reader(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        reader = context.make_helper(builder, kind)
        reader.data = context.make_array(array)(context, builder, arguments[0]).data
        reader.stop = arguments[2]
        position = arguments[1]
        early = [_read(context, builder, kind, reader, position, turn) for turn in range(TURNS)]
        state = cgutils.pack_array(builder, [position, *early])
        reader.state = cgutils.alloca_once_value(builder, state)
        return reader._getvalue()

    return kind(array, types.int64, types.int64), emit


@lower_builtin("iternext", _Reader)
@iternext_impl(RefType.UNTRACKED)
def _take_turn(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    kind = signature.args[0]
    reader = context.make_helper(builder, kind, arguments[0])
    position, index, *later = cgutils.unpack_tuple(builder, builder.load(reader.state))
    is_valid = builder.icmp_signed("<", position, reader.stop)
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(cgutils.pack_array(builder, [position, index]))
        latest = _read(context, builder, kind, reader, position, TURNS)
        following = builder.add(position, position.type(1))
        builder.store(cgutils.pack_array(builder, [following, *later, latest]), reader.state)
