"""The decorators through which all compiled code passes.

Compiled code never allocates. Python makes every array and keeps it alive for the call, so Numba's
reference counting is switched off. With `NUMBA_DISABLE_JIT=1` the same source runs as plain Python.
"""

import gc
import hashlib
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import config, njit, types
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable
from numpy.typing import DTypeLike, NDArray

from ensembles.machine.caching import ForgivingCache
from ensembles.machine.deferring import Deferring

Array = NDArray[Any]
Record = Any  # an element of an array whose dtype was made by `record`

CACHE_LINE_BYTES = 64
IS_INTERPRETED = bool(vars(config)["DISABLE_JIT"])

# NumPy's error model leaves out the test for zero before each division.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_SOURCES = sorted(
    path for part in ("machine", "model", "learn") for path in (_PACKAGE / part).rglob("*.py")
)
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba watches only a function's own file, and would miss an edit to something that it calls.
    # The qualified name is part of the cache's key.
    function.__qualname__ += f"_{_DIGEST}"
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # there is nowhere to write a cache
        compiled._cache = ForgivingCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function for kernels to call. Python can still call it, uncompiled."""
    return register_jitable(forceinline=False, pipeline_class=Deferring, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `subroutine`, for calls so hot that the call itself would show."""
    return register_jitable(forceinline=True, pipeline_class=Deferring, **_OPTIONS)(function)


def primitive(twin: Callable[..., Any]) -> Callable[..., Callable[..., Any]]:
    """Declare a function that emits LLVM IR. Its `twin` does the same where nothing is compiled."""
    return lambda emitter: twin if IS_INTERPRETED else intrinsic(prefer_literal=True)(emitter)


def switch(functions: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Return `call(index, *arguments)`, which runs one of several compiled functions of a type."""

    @primitive(lambda index, *arguments: functions[index](*arguments))
    def call(typing_context: Any, index: Any, *arguments: Any) -> Any:
        kinds = [typing_context.resolve_value_type(function) for function in functions]
        calls = [typing_context.resolve_function_type(kind, arguments, {}) for kind in kinds]

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
            values = cgutils.unpack_tuple(builder, given[1])
            end = builder.append_basic_block()
            cases = builder.switch(given[0], end)
            for at, (kind, typed) in enumerate(zip(kinds, calls, strict=True)):
                builder.position_at_end(builder.append_basic_block())
                cases.add_case(at, builder.block)
                builder.store(context.get_function(kind, typed)(builder, values), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return calls[0].return_type(index, types.StarArgTuple.from_types(arguments)), emit

    return call


def record(**fields: Any) -> np.dtype:
    """Make a structured dtype whose fields are attributes, in compiled code and out of it."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Allocate whole cache lines, so that no vector straddles two and no thread shares one."""
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * CACHE_LINE_BYTES, np.uint8)
    offset = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[offset : offset + size].view(dtype).reshape(shape)


class _Compiling(event.Listener):
    """Say once why the first call is slow, and spare it the collector's many fruitless passes."""

    is_due = True
    was_collecting = False

    def on_start(self, started: event.Event) -> None:
        if _is_ours(started):
            self.was_collecting = gc.isenabled()
            gc.disable()
            if self.is_due:
                self.is_due = False
                notice = "ensembles: compiling for this machine; later runs will reuse it."
                print(notice, file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        if _is_ours(ended) and self.was_collecting:
            gc.enable()


def _is_ours(compilation: event.Event) -> bool:
    return cast(Any, compilation.data)["dispatcher"].py_func.__qualname__.endswith(_DIGEST)


event.register("numba:compile", _Compiling())
