"""Arrays as little-endian bytes, made small without loss.

Deflate would take longer than all the rest of loading. Most of what it would find is that counts
need few bytes and that many values are zero, and NumPy undoes both at the speed of memory.
"""

import math
import re
from typing import Any

import numpy as np

from ensembles.estimators.core.checks import require
from ensembles.machine.compiling import Array

TYPE = re.compile(r"b1|[iu][1248]|f[248]|[US][1-9]\d*")
NUMBERS = "iuf"


def array_fields(array: Array) -> dict[str, Any]:
    # A matrix product may round differently in the other layout.
    order: Any = "F" if array.ndim == 2 and array.strides[0] < array.strides[1] else "C"
    items, mask = array.ravel(order), None
    if array.dtype.kind in NUMBERS:
        is_stored = (items != 0) | np.signbit(items)
        items = _narrowed(items)
        if np.count_nonzero(~is_stored) * items.itemsize > len(items):
            items, mask = items[is_stored], np.packbits(is_stored).data
    return {
        "type": array.dtype.str[1:],
        "shape": list(array.shape),
        "order": order,
        "stored": items.dtype.str[1:],
        "mask": mask,
        "items": np.ascontiguousarray(items, _dtype(items.dtype.str[1:])).view(np.uint8).data,
    }


def array_from(fields: dict[str, Any]) -> Array:
    """Return an array that owns its memory, and so is aligned and writable."""
    kind = _dtype(fields["type"])
    stored = _dtype(fields["stored"])
    shape = fields["shape"]
    is_narrowed = kind.kind in NUMBERS and stored.kind == "u"
    require(stored == kind or is_narrowed, "an array's items are not of its type")
    require(all(type(size) is int and size >= 0 for size in shape), "an array has a bad shape")
    items = np.frombuffer(fields["items"], stored)
    size = math.prod(shape)
    if fields["mask"] is None:
        flat = items.astype(kind.newbyteorder("="))
    else:
        mask = np.frombuffer(fields["mask"], np.uint8)
        require(kind.kind in NUMBERS and len(mask) == -(-size // 8), "an array has a bad mask")
        places = np.flatnonzero(np.unpackbits(mask, count=size).view(bool))
        require(len(places) == len(items), "an array has a bad mask")
        flat = np.zeros(size, kind.newbyteorder("="))
        flat[places] = items
    require(len(flat) == size, "an array does not fill its shape")
    return flat.reshape(shape, order=fields["order"])


def _dtype(name: str) -> np.dtype:
    require(TYPE.fullmatch(name), f"the format has no arrays of type {name!r}")
    return np.dtype(f"<{name}")


def _narrowed(items: Array) -> Array:
    """Use the fewest bytes for whole numbers that are not negative."""
    if not len(items) or np.signbit(items).any() or not float(items.max()) < 2**32:
        return items
    narrow = items.astype(np.min_scalar_type(int(items.max())))
    return narrow if np.array_equal(narrow, items) else items
