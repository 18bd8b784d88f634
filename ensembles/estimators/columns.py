"""What a model remembers of its columns, and how later input is matched to them."""

import math
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensembles.estimators.inputs import (
    NUMERIC_KINDS,
    Column,
    Factors,
    few_rows,
    is_missing,
    labels_of,
    open_table,
)
from ensembles.machine.compiling import Array
from ensembles.model.tables import Table

FIRST_HUGE = 2**53  # from here up, a float cannot hold every integer


@dataclass(frozen=True)
class Columns:
    count: int
    labels: list[Any] | None  # None unless training had a frame
    levels: dict[int, dict[Any, int]]  # by categorical column, each level's code

    @property
    def names(self) -> list[str] | None:
        """The labels, where all are text, as scikit-learn's feature names must be."""
        return self.labels if _are_names(self.labels) else None

    @property
    def is_categorical(self) -> Array:
        mask = np.zeros(self.count, bool)
        mask[list(self.levels)] = True
        return mask

    @cached_property
    def has_huge_levels(self) -> bool:
        """Whether some levels, such as 64-bit identifiers, would merge if read as floats."""
        return any(_is_huge(level) for levels in self.levels.values() for level in levels)

    def label(self, column: int) -> Any:
        return self.labels[column] if self.labels else column

    def position(self, key: Any, parameter: str) -> int:
        """Find a column that a parameter gives by name or by position."""
        if isinstance(key, str) and key in (self.labels or ()):
            return (self.labels or []).index(key)
        if isinstance(key, int | np.integer) and 0 <= key < self.count:
            return int(key)
        hint = " X has no column names." if isinstance(key, str) and not self.names else ""
        raise ValueError(
            f"{parameter} refers to {key!r}, "
            f"which is not one of the {self.count} columns of X.{hint}"
        )

    def take(self, features: Array) -> "Columns":
        levels = {
            place: self.levels[feature]
            for place, feature in enumerate(features)
            if feature in self.levels
        }
        return Columns(
            len(features), self.labels and [self.labels[feature] for feature in features], levels
        )

    def is_ready(self, X: Any) -> bool:
        """Say whether `X` is already what `encode` would make of it."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self.count
            and X.dtype.kind in NUMERIC_KINDS
            and not (self.labels or self.levels)
        )

    def encode(self, X: Any, owner: str) -> Table:
        """Return `X` as numbers, with its columns in training order and its levels as codes."""
        if type(X) is Encoded:
            return X.table
        if self.is_ready(X):
            return X
        labels = labels_of(X)
        # pandas may turn integers into floats as it makes a row.
        rows = few_rows(X) if labels == self.labels and not self.has_huge_levels else None
        if rows and len(rows[0]) == self.count:
            # Anything unusual takes the long way, which knows what to make of it.
            with suppress(KeyError, TypeError, ValueError):
                return self._encode_rows(rows)
        table = open_table(X, self.has_huge_levels)
        order = self.match(labels, _width(table), owner)
        if order is not None:
            table = [_column(table, place) for place in order]
        return self._assemble(table)

    def _encode_rows(self, rows: list[list[Any]]) -> Array:
        for place, levels in self.levels.items():
            for row in rows:
                row[place] = (
                    levels[row[place]] if row[place] in levels else _unseen(row[place], levels)
                )
        return np.array(rows, float)

    def match(self, labels: list[Any] | None, count: int, owner: str) -> list[int] | None:
        """Check that these are the columns of training. If they have moved, return where to."""
        order = self._order(labels, owner)
        if self.count and count != self.count:
            raise ValueError(
                f"X has {count} features, but {owner} is expecting {self.count} features as input."
            )
        return order

    def _order(self, labels: list[Any] | None, owner: str) -> list[int] | None:
        if labels == self.labels:
            return None
        if labels and self.labels and Counter(labels) == Counter(self.labels):
            places = {label: place for place, label in enumerate(labels)}
            return [places[label] for label in self.labels]
        if not (_are_positions(labels) or _are_positions(self.labels)):
            known, given = Counter(self.labels), Counter(labels)
            raise ValueError(
                f"The feature names should match those that {owner} was fitted with. "
                f"X lacks {list(known - given)[:10]}, and has {list(given - known)[:10]} besides."
            )
        if _are_names(labels) or self.names:
            has, was = ("does not have valid", "with") if self.names else ("has", "without")
            warnings.warn(
                f"X {has} feature names, but {owner} was fitted {was} feature names.", stacklevel=4
            )
        return None

    def _assemble(self, table: Any) -> Table:
        if not (self.levels or isinstance(table, list)):
            return table
        matrix = np.empty((_length(table), self.count), order="F")
        for place in range(self.count):
            column = _column(table, place)
            levels = self.levels.get(place)
            try:
                matrix[:, place] = (
                    _numbers(column) if levels is None else self._codes(column, levels)
                )
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"Column {self.label(place)!r} of X cannot be read: {error}") from None
        return matrix

    def _codes(self, column: Column, levels: dict[Any, int]) -> Array:
        codes, values = _factors(column)
        if self.has_huge_levels:
            values, levels = _at_one_precision(values, levels)
        _check_kind(values, levels)
        return np.array([*(levels.get(value, np.nan) for value in values), np.nan]).take(codes)


class Encoded(NamedTuple):
    """Input that an ensemble has read once for several of our estimators, which take it as `X`."""

    columns: Columns
    table: Table


def learn_columns(X: Any, categorical_features: Any) -> Encoded:
    if type(X) is Encoded:
        return X
    labels, table = labels_of(X), open_table(X)
    if not _width(table) or not _length(table):
        raise ValueError(
            f"X has {_length(table)} sample(s) and {_width(table)} feature(s), "
            "but at least 1 of each is needed."
        )
    if repeated := [label for label, count in Counter(labels or ()).items() if count > 1]:
        raise ValueError(
            f"X has more than one column named {repeated[0]!r}. Give each column its own name."
        )
    count = _width(table)
    categorical = _declared(Columns(count, labels, {}), categorical_features)
    if isinstance(table, list):
        categorical |= {place for place, column in enumerate(table) if isinstance(column, Factors)}
    columns = Columns(count, labels, _levels(table, categorical))
    if columns.has_huge_levels:
        table = open_table(X, keeps_integers=True)
        columns = Columns(count, labels, _levels(table, categorical))
    return Encoded(columns, columns._assemble(table))


def _levels(table: Any, categorical: set[int]) -> dict[int, dict[Any, int]]:
    levels = {}
    for place in sorted(categorical):
        values = set(_factors(_column(table, place)).in_use().values)
        # Sorted, so that the order of rows or of a frame's categories cannot change the model.
        ordered = sorted(values, key=lambda value: (isinstance(value, str), value))
        levels[place] = {value: code for code, value in enumerate(ordered)}
    return levels


def _declared(columns: Columns, categorical_features: Any) -> set[int]:
    if categorical_features is None or isinstance(categorical_features, str):
        return set()
    keys = list(categorical_features)
    if not keys or not all(isinstance(key, bool | np.bool_) for key in keys):
        return {columns.position(key, "categorical_features") for key in keys}
    if len(keys) != columns.count:
        raise ValueError(
            f"categorical_features is a mask of length {len(keys)}, "
            f"but X has {columns.count} columns."
        )
    return set(np.flatnonzero(keys).tolist())


def _are_names(labels: list[Any] | None) -> bool:
    return bool(labels) and all(isinstance(label, str) for label in labels or ())


def _are_positions(labels: list[Any] | None) -> bool:
    return all(isinstance(label, int | np.integer) for label in labels or ())


def _column(table: Any, place: int) -> Column:
    if isinstance(table, list):
        return table[place]
    if not isinstance(table, np.ndarray):
        raise ValueError("Categorical columns need a dense X, not a sparse matrix.")
    return table[:, place]


def _width(table: Any) -> int:
    return len(table) if isinstance(table, list) else table.shape[1]


def _length(table: Any) -> int:
    if not isinstance(table, list):
        return table.shape[0]
    return len(table[0].codes if isinstance(table[0], Factors) else table[0]) if table else 0


def _numbers(column: Column) -> Array:
    if isinstance(column, Factors):
        codes, values = column.in_use()
        return np.array([*map(float, values), np.nan])[codes]
    if column.dtype.kind in "Mmc":
        raise ValueError(f"it holds {column.dtype} values. Turn them into real numbers first.")
    return column if column.dtype.kind in NUMERIC_KINDS else column.astype(float)


def _factors(column: Column) -> Factors:
    if isinstance(column, Factors):
        return column
    is_present = column == column if column.dtype == object else ~np.isnan(_numbers(column))
    codes = np.full(len(column), -1)
    distinct, codes[is_present] = np.unique(column[is_present], return_inverse=True)
    return Factors(codes, distinct.tolist())


def _is_huge(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.integer)
    return is_number and FIRST_HUGE <= abs(value) < math.inf


def _at_one_precision(
    values: list[Any], levels: dict[Any, int]
) -> tuple[list[Any], dict[Any, int]]:
    """Round both sides if either has floats, as a frame makes of integers that have gaps."""
    if not any(isinstance(value, float) and _is_huge(value) for value in (*values, *levels)):
        return values, levels

    def rounded(value: Any) -> Any:
        return float(value) if _is_huge(value) else value

    rounded_levels = {rounded(level): code for level, code in levels.items()}
    if len(rounded_levels) < len(levels):
        raise ValueError("floats cannot tell its levels apart. Give it a type of integers.")
    return [*map(rounded, values)], rounded_levels


def _check_kind(values: list[Any], levels: dict[Any, int]) -> None:
    """Levels that are all unseen and of the wrong type are a mistake, and not new levels."""
    if values and levels and levels.keys().isdisjoint(values):
        first, last = next(iter(levels)), next(reversed(levels))
        known_kinds = {isinstance(first, str), isinstance(last, str)}
        if known_kinds.isdisjoint(isinstance(value, str) for value in values):
            raise ValueError(f"it holds {values[0]!r}, but its levels were like {first!r}.")


def _unseen(value: Any, levels: dict[Any, int]) -> float:
    """Count a new level as missing, unless its type suggests a mistake."""
    if is_missing(value) or type(value) is type(next(iter(levels), None)):
        return np.nan
    raise KeyError(value)
