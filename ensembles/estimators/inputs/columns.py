"""What a model remembers of its columns, and how later input is matched to them."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensembles.machine.compiling import Array
from ensembles.model.tables import Table
from ensembles.reading.cells import (
    FEW_VALUES,
    FIRST_HUGE,
    NUMBER_TYPES,
    Categories,
    Cells,
    Factors,
    factors,
    has_no_value,
    listed,
)
from ensembles.reading.dates import DateStyle
from ensembles.reading.frames import (
    NUMERIC_KINDS,
    as_frame,
    few_rows,
    has_huge,
    labels_of,
    open_table,
)
from ensembles.reading.kinds import learn_style
from ensembles.reading.levels import Levels, learn_levels, merge_note, number_in, spelling
from ensembles.reading.numbers import NumberStyle

UNWRITTEN = NumberStyle(span=(-math.inf, math.inf))  # for text where training had real numbers
WHOLE = NumberStyle(span=UNWRITTEN.span, is_whole=True)
SAMPLED_ROWS = 64


@dataclass(frozen=True)
class Columns:
    count: int
    labels: list[Any] | None  # None unless training had a frame
    levels: dict[int, Levels] = field(default_factory=dict)  # by categorical column
    styles: dict[int, NumberStyle] = field(default_factory=dict)  # by column of numbers as text
    empty: set[int] = field(default_factory=set)  # those with no value in training
    # A frame's columns that began with large whole numbers, where a later 2.500 may be 2,500.
    whole: set[int] = field(default_factory=set, compare=False)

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
        return any(levels.has_huge for levels in self.levels.values())

    def label(self, column: int) -> Any:
        return self.labels[column] if self.labels else column

    def style(self, place: int) -> NumberStyle:
        """How to read any text in a numeric column."""
        return self.styles.get(place) or (WHOLE if place in self.whole else UNWRITTEN)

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

    def take(self, features: Array) -> Columns:
        def moved(known: dict[int, Any]) -> dict[int, Any]:
            return {place: known[old] for place, old in enumerate(features) if old in known}

        labels = self.labels and [self.labels[feature] for feature in features]
        sets = (set(moved(dict.fromkeys(places))) for places in (self.empty, self.whole))
        return Columns(len(features), labels, moved(self.levels), moved(self.styles), *sets)

    def is_ready(self, X: Any) -> bool:
        """Say whether `X` is already what `encode` would make of it."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self.count
            and X.dtype.kind in NUMERIC_KINDS
            and not (self.labels or self.levels or self.styles)
        )

    def encode(self, X: Any, owner: str) -> Table:
        """Return `X` as numbers, with its columns in training order and its levels as codes."""
        if type(X) is Encoded:
            return X.table
        if self.is_ready(X):
            return X
        labels = labels_of(X := as_frame(X))
        # pandas may turn integers into floats as it makes a row.
        rows = few_rows(X) if labels == self.labels and not self.has_huge_levels else None
        if rows and len(rows[0]) == self.count and not self.styles:
            # Anything unusual takes the long way, which knows what to make of it.
            with suppress(TypeError, ValueError):
                return self._encode_rows(rows)
        table = open_table(X, self.has_huge_levels)
        order = self.match(labels, _width(table), owner)
        if order is not None:
            table = [_column(table, place) for place in order]
        return self._assemble(table)

    def _encode_rows(self, rows: list[list[Any]]) -> Array:
        for row in rows:
            for place, levels in self.levels.items():
                code = levels.get(row[place])
                row[place] = self._codes(place, [row[place]])[0] if code is None else code
            if str in map(type, row):
                raise ValueError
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
        if labels and self.labels:
            # A file's header gives 0 back as "0".
            places = {str(label): place for place, label in enumerate(labels)}
            if len(places) == len(labels) and sorted(places) == sorted(map(str, self.labels)):
                return [places[str(label)] for label in self.labels]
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
        if not (
            self.levels
            or (self.styles and isinstance(table, np.ndarray))
            or isinstance(table, list)
        ):
            return table
        matrix = np.empty((_length(table), self.count), order="F")
        for place in range(self.count):
            column = _column(table, place)
            with self._naming(place):
                if place in self.empty:
                    matrix[:, place] = np.nan
                elif place in self.levels:
                    column = factors(column).in_use()
                    matrix[:, place] = column.spread(self._codes(place, column.values))
                else:
                    matrix[:, place] = _numbers(column, self.style(place))
        return matrix

    def _codes(self, place: int, values: list[Any]) -> list[float]:
        levels = self.levels[place]
        codes, merged = levels.read(values)
        if merged:
            warnings.warn(f"In {self.label(place)!r}, {merge_note(merged)}.", stacklevel=2)
        if all(map(math.isnan, codes)):
            _check_kind(values, levels)
        return codes

    @contextmanager
    def _naming(self, place: int, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            cause = f"{str(error).rstrip('.')}{remedy}"
            raise kind(f"Column {self.label(place)!r} of X cannot be read: {cause}.") from None


class Encoded(NamedTuple):
    """Input that an ensemble has read once for several of our estimators, which take it as `X`."""

    columns: Columns
    table: Table


def learn_columns(X: Any, categorical_features: Any) -> Encoded:
    if type(X) is Encoded:
        return X
    X = as_frame(X)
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
    columns = Columns(_width(table), labels)
    declared = _declared(columns, categorical_features)
    suspects = _may_be_long_codes(table)
    if suspects or any(has_huge(_column(table, place)) for place in declared):
        table = open_table(X, keeps_integers=True)
    if isinstance(table, np.ndarray):
        gappy = np.flatnonzero(table[0] != table[0]).tolist()
        places = {*declared, *suspects, *gappy}
    else:
        places = set(range(columns.count)) if isinstance(table, list) else declared
    for place in sorted(places):
        column = _column(table, place)
        with columns._naming(place, ", or if it holds labels, name it in categorical_features"):
            column = factors(column) if place in suspects else column
            _learn(columns, place, Categories(*factors(column)) if place in declared else column)
    matrix = columns._assemble(table)
    if labels:
        first = matrix[:SAMPLED_ROWS].astype(float)
        is_whole = ~(np.floor(first) < first).any(axis=0) & (np.abs(first) >= 1000).any(axis=0)
        columns.whole.update(np.flatnonzero(is_whole).tolist())
    return Encoded(columns, matrix)


def _learn(columns: Columns, place: int, column: Cells) -> None:
    """Note in `columns` what this one holds."""
    if not isinstance(column, Factors):
        if column[0] != column[0] and (column != column).all():
            columns.empty.add(place)
        _numbers(column[:1], UNWRITTEN)
        return
    style = _style_of(column)
    if style is None:
        is_declared = isinstance(column, Categories)
        levels = learn_levels(column, is_declared)
        if levels or is_declared:
            columns.levels[place] = levels
        if not levels:
            columns.empty.add(place)
    elif any(isinstance(value, str | bytes) for value in column.values):
        columns.styles[place] = style
        _read_text(column.values, style)


def _style_of(column: Factors) -> NumberStyle | None:
    """Return None for labels."""
    if isinstance(column, Categories):
        return None
    if odd := [it for it in column.values if not isinstance(it, (str, bytes, *NUMBER_TYPES))]:
        raise _not_real(f"{type(odd[0]).__name__} values")
    style = learn_style(column)
    if not isinstance(style, DateStyle):
        return style
    if len(column.values) <= min(FEW_VALUES, len(column.codes) / 2):
        return None  # A few dates that recur, such as cohorts, lose little as labels.
    raise _not_real(f"dates or times, such as {listed(column.values[:1])}")


def _not_real(what: str) -> ValueError:
    return ValueError(f"it holds {what}. Turn them into real numbers first")


def _may_be_long_codes(table: Any) -> set[int]:
    """Find the columns whose first rows are too large for a float to tell apart."""
    if isinstance(table, np.ndarray):
        is_large = np.abs(table[:SAMPLED_ROWS].astype(float)) >= FIRST_HUGE
        return set(np.flatnonzero(is_large.any(axis=0)).tolist()) if is_large.any() else set()
    columns = enumerate(table if isinstance(table, list) else ())
    return {at for at, it in columns if not isinstance(it, Factors) and has_huge(it[:SAMPLED_ROWS])}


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
    return not labels or labels == list(range(len(labels)))


def _column(table: Any, place: int) -> Cells:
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


def _numbers(column: Cells, style: NumberStyle) -> Array:
    if isinstance(column, Factors):
        column = column.in_use()
        return column.spread(_read_text(column.values, style))
    if column.dtype.kind in "Mmc":
        raise _not_real(f"{column.dtype} values")
    numbers = column if column.dtype.kind in NUMERIC_KINDS else column.astype(float)
    style.check_bare(numbers)
    return numbers


def _read_text(values: list[Any], style: NumberStyle) -> Array:
    numbers = style.read(values)
    unread = (values[at] for at in np.flatnonzero(np.isnan(numbers)))
    if strays := [value for value in unread if not has_no_value(value)]:
        raise ValueError(
            f"it holds numbers, and among them {listed(strays)}. Correct or empty those cells"
        )
    return numbers


def _check_kind(values: list[Any], levels: Levels) -> None:
    """Words for numbers, or numbers for words, are a mistake and not new levels."""

    def is_number(value: Any) -> bool:
        return isinstance(value, NUMBER_TYPES) or number_in(spelling(value)) is not None

    given = [value for value in values if not has_no_value(value)]
    if given and levels:
        first, last = next(iter(levels)), next(reversed(levels))
        has_digits = any(character.isdigit() for character in spelling(given[0]))
        is_code = isinstance(given[0], str) and has_digits
        if not is_code and {is_number(first), is_number(last)}.isdisjoint(map(is_number, given)):
            raise ValueError(f"it holds {given[0]!r}, but its levels were like {first!r}")
