"""The tests from which a state's `check` is made. Kernels check no bounds, and rely on these."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ensembles.estimators.inputs.columns import Columns
from ensembles.model import links
from ensembles.model.predict import Model
from ensembles.model.routing import LEVEL_BITS
from ensembles.model.trees import CATEGORICAL, FLAG_BITS, Trees

LEVEL_MASK = (1 << 32) - 1


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def array(kinds: str, *ranks: int) -> Callable[[Any], bool]:
    return lambda it: isinstance(it, np.ndarray) and it.dtype.kind in kinds and it.ndim in ranks


def is_labels(value: Any) -> bool:
    return array("biufUSO", 1)(value) and len(value) > 0


def is_fitted(value: Any) -> bool:
    return isinstance(value, BaseEstimator) and any(name.endswith("_") for name in vars(value))


def check_counts_match(*counts: int) -> None:
    require(counts[0] and len(set(counts)) == 1, "the members and their descriptions do not match")


def check_mean(model: Model, count: int) -> None:
    """Views of single trees are made from a mean, and each must fill all of its scores."""
    check_counts_match(count, model.trees.tree_count)
    require(model.trees.values.shape[1] == len(model.baseline), "a tree lacks some scores")


def check_readers(members: list[Any], kind: type[BaseEstimator], columns: Columns | None) -> None:
    """These members are handed rows that were encoded for them, and check nothing themselves."""
    require(
        all(isinstance(member, kind) and member.state_.columns == columns for member in members),
        "a member does not have its ensemble's columns",
    )


def check_model(model: Model, columns: Columns) -> None:
    """Check that sound trees read only these columns, and write only the model's own scores."""
    trees, scores = model.trees, len(model.baseline)
    width = trees.values.shape[1]
    require(
        width and trees.outputs.min() >= 0 and trees.outputs.max() <= scores - width,
        "a tree adds to a score that the model does not have",
    )
    takes_several = model.link in (links.IDENTITY, links.SOFTMAX)
    require(scores == 1 or takes_several, "the link does not suit the number of scores")
    last = trees.nodes["rule"].max() >> FLAG_BITS
    require(last < columns.count, "a tree splits a column that the model does not have")
    if columns.levels or len(trees.level_sets):
        _check_levels(trees, columns)


def _check_levels(trees: Trees, columns: Columns) -> None:
    rules = trees.nodes["rule"]
    has_levels = rules & CATEGORICAL > 0
    require(
        np.array_equal(
            has_levels, columns.is_categorical[rules >> FLAG_BITS] & (trees.nodes["jump"] > 0)
        ),
        "a split and its column disagree on whether it is categorical",
    )
    splits = np.flatnonzero(has_levels)
    counts = np.zeros(columns.count, np.int64)
    counts[list(columns.levels)] = [*map(len, columns.levels.values())]
    starts = trees.nodes["threshold"][splits].astype(np.intp)
    last = trees.level_sets[starts + trees.level_sets[starts]]
    needed = (last >> 32 << LEVEL_BITS) + np.frexp(last & LEVEL_MASK)[1]
    require((needed <= counts[rules[splits] >> FLAG_BITS]).all(), "a split has an unknown level")
