"""Objects to JSON and back. Whatever JSON lacks is written as `{"kind": name, field: value}`."""

import datetime as dt
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensembles.estimators.core.checks import require
from ensembles.estimators.inputs.columns import Columns
from ensembles.io.kinds import INTERVAL, OBJECTS, PARTS, Fields, Kind, Unsaved, model_kinds
from ensembles.io.migrations import RENAMED

NAMED = ("parameters", "fitted")  # the fields that are JSON objects with no kind


def write_document(model: Any, classes: Iterable[type]) -> tuple[str, list[memoryview]]:
    """Return the JSON, and the blocks of bytes that it refers to."""
    kinds = model_kinds(classes)
    if type(model) not in (kind.type for kind in kinds):
        raise _refusal(model)
    writer = _Writer([*PARTS, *kinds])
    return json.dumps(writer.write(model), separators=(",", ":")), writer.blocks


def read_document(document: bytes, blocks: bytes, classes: Iterable[type]) -> Any:
    kinds = model_kinds(classes)
    model = _Reader([*PARTS, *kinds], memoryview(blocks)).read(json.loads(document))
    require(type(model) in (kind.type for kind in kinds), "it holds no model")
    return model


def _converted(fields: Fields, convert: Callable[[Any], Any]) -> Fields:
    return {
        name: {key: convert(it) for key, it in value.items()} if name in NAMED else convert(value)
        for name, value in fields.items()
    }


class _Writer:
    def __init__(self, kinds: list[Kind]) -> None:
        self.kinds = {kind.type: kind for kind in kinds}
        self.blocks: list[memoryview] = []
        self.end = 0
        self.columns: dict[int, int] = {}  # every member of an ensemble may have the same ones

    def write(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if type(value) is list:
            return [*map(self.write, value)]
        if type(value) is memoryview:
            self.blocks.append(value)
            self.end += len(value)
            return {"kind": "block", "start": self.end - len(value), "size": len(value)}
        if type(value) is Columns:
            if id(value) in self.columns:
                return {"kind": "same columns", "index": self.columns[id(value)]}
            self.columns[id(value)] = len(self.columns)
        kind = self.kind_of(value)
        if kind is None:
            return self.write(_simplified(value))
        return {"kind": kind.name} | _converted(kind.fields(value), self.write)

    def kind_of(self, value: Any) -> Kind | None:
        if type(value) is np.ndarray and value.dtype == object:
            return OBJECTS
        pandas = nw.dependencies.get_pandas()
        is_interval = pandas and type(value) is pandas.Interval
        return INTERVAL if is_interval else self.kinds.get(type(value))


def _simplified(value: Any) -> Any:
    """Return an equivalent that the format has a kind for."""
    if isinstance(value, np.generic) and type(value.item()) is not type(value):
        return value.item()
    # pandas' kind equals Python's, unless it has nanoseconds.
    if isinstance(value, dt.datetime) and not getattr(value, "nanosecond", 0):
        return dt.datetime.combine(value.date(), value.timetz())
    if isinstance(value, Mapping | Set):
        return dict(value) if isinstance(value, Mapping) else set(value)
    if isinstance(value, tuple | range):
        return [*value]
    if hasattr(value, "__array__") and np.ndim(value) == 1:  # a series or an index
        return np.asarray(value)
    is_code = callable(value) or hasattr(value, "get_n_splits") or isinstance(value, Iterator)
    if is_code and not hasattr(value, "fit"):
        return Unsaved(getattr(value, "__name__", type(value).__name__))
    raise _refusal(value)


def _refusal(value: Any) -> ValueError:
    return ValueError(
        f"{type(value).__module__}.{type(value).__name__} cannot be saved. A file holds this "
        "library's estimators, scikit-learn's linear models and plain values, and no code."
    )


class _Reader:
    def __init__(self, kinds: list[Kind], blocks: memoryview) -> None:
        self.kinds = {kind.name: kind for kind in kinds}
        self.blocks, self.unread = blocks, len(blocks)
        self.columns: list[Columns] = []

    def read(self, value: Any) -> Any:
        if type(value) is list:
            return [*map(self.read, value)]
        if type(value) is not dict:
            return value
        name: str = value.pop("kind")
        name = RENAMED.get(name, name)
        if name == "block":
            return self.block(**value)
        if name == "same columns":
            return self.columns[value["index"]]
        remedy = "a newer release, or its class among `classes`"
        require(name in self.kinds, f"it holds a {name!r}, which needs {remedy}")
        built = self.kinds[name].build(_converted(value, self.read))
        if type(built) is Columns:
            self.columns.append(built)
        return built

    def block(self, start: int, size: int) -> memoryview:
        """No byte is read twice, or a small file could fill the memory."""
        is_inside = 0 <= size <= self.unread and 0 <= start <= len(self.blocks) - size
        require(is_inside, "an array lies outside the file")
        self.unread -= size
        return self.blocks[start : start + size]
