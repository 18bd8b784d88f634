"""Read `monotonic_cst` and `interaction_cst`, which may give columns by name."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ensembles.estimators.core.state import State
from ensembles.estimators.inputs.columns import Columns
from ensembles.machine.compiling import Array


def is_named(values: Any) -> bool:
    """Say whether a sequence has names for its values, as a pandas Series may."""
    return hasattr(values, "items") and all(isinstance(key, str) for key, _ in values.items())


def directions_of(constraint: Any, state: State) -> Array:
    """Return 1, -1 or 0 for each column."""
    columns, given = state.columns, constraint
    if given is None:
        return np.zeros(columns.count, np.int64)
    if isinstance(given, Mapping) or is_named(given):
        by_position = {
            columns.position(key, "monotonic_cst"): direction for key, direction in given.items()
        }
        given = [by_position.get(place, 0) for place in range(columns.count)]
    directions = np.asarray(given)
    if directions.shape != (columns.count,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must hold -1, 0 or 1 for each of the {columns.count} columns of "
            f"X. Got {constraint!r}."
        )
    if (state.outputs or 1) > 1 or sum(state.class_counts) > 2:
        raise ValueError(
            "monotonic_cst needs a single output, "
            "and is not supported with multiclass classification."
        )
    if clashes := [columns.label(place) for place in columns.levels if directions[place]]:
        raise ValueError(
            f"monotonic_cst constrains the categorical columns {clashes}, which have no order."
        )
    return directions.astype(np.int64)


def interactions_of(given: Any, columns: Columns) -> Array:
    """Return a [group, column] mask, which has no groups if there is no constraint."""
    if given is None:
        return np.zeros((0, columns.count), bool)
    if isinstance(given, str):
        size = min(columns.count, 2 if given == "pairwise" else 1)
        given = list(itertools.combinations(range(columns.count), size))
    groups = np.zeros((len(given) + 1, columns.count), bool)
    for group, keys in zip(groups, given, strict=False):
        if isinstance(keys, str) or not np.iterable(keys):
            raise ValueError(f"interaction_cst must hold groups of columns, not {keys!r}.")
        group[[columns.position(key, "interaction_cst") for key in keys]] = True
    groups[-1] = ~groups.any(axis=0)
    return groups
