"""Every kind of object that a file can hold. Loading builds these, and can build nothing else."""

import datetime as dt
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ensembles.estimators.committees.combiner import NonNegativeCombiner
from ensembles.estimators.core.checks import array, require
from ensembles.estimators.inputs.columns import Columns
from ensembles.estimators.trees.bags import Bags
from ensembles.estimators.wrappers.encoded import Encoded
from ensembles.estimators.wrappers.scaled import Scaled
from ensembles.io import estimators
from ensembles.io.arrays import array_fields, array_from
from ensembles.io.blends import LAYERS, blend_fields, blend_from, layer_from
from ensembles.io.migrations import REBUILT
from ensembles.io.trees import model_fields, model_from
from ensembles.model.blend import Blend
from ensembles.model.predict import Model
from ensembles.reading.dates import DateStyle
from ensembles.reading.levels import Levels
from ensembles.reading.numbers import NumberStyle
from ensembles.serving.bands import ErrorBands
from ensembles.serving.predictor import Predictor
from ensembles.serving.readings import Reading
from ensembles.serving.reasons import Typical

Fields = dict[str, Any]

MOST_COLUMNS, MOST_DRAWS = 1 << 30, 1 << 31


class Kind(NamedTuple):
    name: str
    type: type | None  # None where `document` chooses the kind by other means
    fields: Callable[[Any], Fields]
    build: Callable[[Fields], Any]


@dataclass(frozen=True)
class Unsaved:
    """Stands for a function or a splitter, which is code, and which only `fit` needs."""

    name: str

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} is code, so it was not saved with the model. "
            "Give it again with set_params before you fit."
        )

    split = get_n_splits = __call__


def _columns_fields(columns: Columns) -> Fields:
    return {
        "count": columns.count,
        "labels": columns.labels,
        "levels": [[place, list(codes)] for place, codes in columns.levels.items()],
        "minds_case": any(levels.minds_case for levels in columns.levels.values()),
        "styles": columns.styles,
        "empty": columns.empty,
        "whole": columns.whole,
    }


def _columns_from(fields: Fields) -> Columns:
    count, labels = fields["count"], fields["labels"]
    require(type(count) is int and 0 <= count <= MOST_COLUMNS, "the count of columns is wrong")
    require(labels is None or len(labels) == count, "the columns and their labels do not match")
    sets = (set(fields.get(name, ())) for name in ("empty", "whole"))
    columns = Columns(count, labels, {}, dict(fields.get("styles", {})), *sets)
    for place, levels in fields["levels"]:
        codes = columns.levels[place] = Levels(levels, bool(fields.get("minds_case", True)))
        is_sound = type(place) is int and 0 <= place < count and len(codes) == len(levels)
        require(is_sound, "a column's levels are wrong")
    require(all(type(it) is NumberStyle for it in columns.styles.values()), "a style is wrong")
    return columns


def _bags_fields(bags: Bags) -> Fields:
    kept = {"kept": bags.is_kept.view(np.uint8), "weights": bags.weights}
    return kept | {"draws": bags.draws, "replace": bags.replace}


def _bags_from(fields: Fields) -> Bags:
    kept, weights, draws = fields["kept"], fields["weights"], fields["draws"]
    is_sound = array("u", 1)(kept) and kept.any() and type(draws) is int and 0 < draws < MOST_DRAWS
    require(is_sound, "the draws of rows are wrong")
    if weights is not None:
        is_sound = weights.dtype == float and weights.shape == (np.count_nonzero(kept),)
        require(is_sound and weights.min() > 0 and 1e-99 < weights.sum() < 1e99, "bad row weights")
    return Bags(kept > 0, weights, draws, bool(fields["replace"]))


def _generator_from(fields: Fields) -> np.random.RandomState:
    generator, state = np.random.RandomState(), fields["state"]
    require(0 <= state[2] <= len(state[1]), "a random state is wrong")  # NumPy does not check
    generator.set_state(state)
    return generator


def _interval_from(fields: Fields) -> Any:
    import pandas as pd  # only a model that was fitted to one of its frames needs it

    return pd.Interval(**fields)


def _container(kind: type, items: Callable[[Any], list[Any]] = list) -> Kind:
    return Kind(kind.__name__, kind, lambda it: {"items": items(it)}, lambda it: kind(it["items"]))


def _written(kind: type, read: Callable[[str], Any], write: Callable[[Any], str] = str) -> Kind:
    return Kind(kind.__name__, kind, lambda it: {"text": write(it)}, lambda it: read(it["text"]))


def _plain(kind: type, name: str = "") -> Kind:
    name = name or f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    return Kind(name, kind, estimators.plain_fields, partial(estimators.plain_from, kind))


def _own(kind: type) -> Kind:
    return Kind(kind.__name__, kind, estimators.own_fields, partial(estimators.own_from, kind))


OBJECTS = Kind(
    "objects", None, lambda it: {"items": it.tolist()}, lambda it: np.fromiter(it["items"], object)
)
INTERVAL = Kind(
    "interval",
    None,
    lambda it: {"left": it.left, "right": it.right, "closed": it.closed},
    _interval_from,
)
PARTS = [
    _container(tuple),
    _container(set, partial(sorted, key=repr)),
    _container(dict, lambda mapping: [*map(list, mapping.items())]),
    _written(float, float),
    _written(bytes, bytes.fromhex, bytes.hex),
    _written(dt.datetime, dt.datetime.fromisoformat),
    _written(dt.date, dt.date.fromisoformat),
    OBJECTS,
    INTERVAL,
    Kind("array", np.ndarray, array_fields, array_from),
    Kind("trees", Model, model_fields, model_from),
    Kind("blend", Blend, blend_fields, blend_from),
    *(
        Kind(kind.__name__.lower(), kind, kind._asdict, partial(layer_from, kind))
        for kind in LAYERS
    ),
    Kind("columns", Columns, _columns_fields, _columns_from),
    Kind("bags", Bags, _bags_fields, _bags_from),
    Kind("random", np.random.RandomState, lambda it: {"state": it.get_state()}, _generator_from),
    Kind("unsaved", Unsaved, vars, lambda fields: Unsaved(**fields)),
    _plain(NonNegativeCombiner, "NonNegativeCombiner"),
    _plain(NumberStyle, "NumberStyle"),
    _plain(DateStyle, "DateStyle"),
    _plain(Reading, "Reading"),
    _plain(ErrorBands, "ErrorBands"),
    _plain(Typical, "Typical"),
    *(Kind(name, None, vars, build) for name, build in REBUILT.items()),
    *map(_plain, estimators.SPLITTERS),
]


def model_kinds(classes: Iterable[type]) -> list[Kind]:
    """Return the kinds that a whole file may be, given the caller's further classes."""
    plain = [_plain(kind, kind.__name__) for kind in (Encoded, Scaled, Predictor)]
    return [
        *map(_own, estimators.own_classes()),
        *plain,
        *map(_plain, [*estimators.LINEAR, *classes]),
    ]
