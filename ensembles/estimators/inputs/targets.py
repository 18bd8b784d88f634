"""Check and encode targets and weights."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ensembles.machine.compiling import Array
from ensembles.reading.cells import Factors, is_missing
from ensembles.reading.frames import open_column

WIDEST_SCALE = 1e60


def target_columns(y: Any, row_count: int, multi_output: bool, name: str = "y") -> list[Any]:
    """Split a target into one array or pandas series for each output."""
    if y is None:
        raise ValueError(
            f"This estimator requires {name} to be passed, but the target {name} is None."
        )
    if sparse.issparse(y):
        raise ValueError(f"{name} must be dense, not a sparse matrix.")
    if not nw.dependencies.is_pandas_series(y):
        y = _with_its_gaps(y)
        if y.ndim != 1 and not (multi_output and y.ndim == 2 and y.shape[1]):
            y = column_or_1d(y, warn=True)
    if len(y) != row_count:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {row_count} and {len(y)}."
        )
    return [y] if y.ndim == 1 else list(y.T)


def _with_its_gaps(y: Any) -> Array:
    """NumPy by itself would uncover a masked value, and write a NaN among text as "nan"."""
    if np.ma.is_masked(y):
        return np.array(y.tolist(), object)
    array = np.asarray(y)
    if array.dtype.kind == "U" and isinstance(y, list | tuple) and (array == "nan").any():
        return np.array(y, object)
    return array


def read_numbers(column: Any, name: str = "y") -> Array:
    try:
        numbers = open_column(column)
        if isinstance(numbers, Factors):
            numbers = numbers.in_use()
            numbers = numbers.spread(np.array(numbers.values, float))
        if numbers.dtype.kind in "Mm":
            raise ValueError(f"it holds {numbers.dtype} values.")
        return check_array(numbers, dtype=np.float64, ensure_2d=False, input_name=name)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The target {name} must hold finite numbers: {error}") from None


def check_scale(values: Array, name: str) -> None:
    """Gains multiply squares of targets and of weights, which must neither overflow nor vanish."""
    largest = float(np.abs(values).max())
    if largest and not 1 / WIDEST_SCALE <= largest <= WIDEST_SCALE:
        raise ValueError(
            f"The largest magnitude in {name} is {largest:.3g}, but trees need it between "
            f"{1 / WIDEST_SCALE:.0e} and {WIDEST_SCALE:.0e}. Rescale {name}."
        )


def check_counts(targets: Array, option: str) -> None:
    if targets.min() < 0 or not targets.any(axis=0).all():
        raise ValueError(f"{option} needs a target y with no negative value and a positive sum.")


def read_labels(column: Any, name: str = "y") -> tuple[Array, Array]:
    """Return the sorted classes, and each row's place among them."""
    opened = np.asarray(column) if column.dtype.kind in "fiubc" else open_column(column)
    if isinstance(opened, Factors):
        codes, values = opened.in_use()
        labels = np.array(values, object)
    else:
        labels, codes = opened, np.arange(len(opened))
    if codes.min() < 0 or (labels != labels).any():
        raise ValueError(
            f"Input {name} contains NaN or another missing label. Drop those rows, or label them."
        )
    labels = _of_one_type(labels, name)
    classes = np.unique(labels)
    places = np.searchsorted(classes, labels)
    if classes.dtype.kind not in "iub":
        check_classification_targets(np.repeat(classes, 2))  # twice, or it warns of unique labels
    return classes.astype(column.dtype) if column.dtype.kind == "U" else classes, places[codes]


def _of_one_type(labels: Array, name: str) -> Array:
    if labels.dtype != object:
        return labels
    are_text = {isinstance(label, str) for label in labels}
    if len(are_text) > 1:
        raise ValueError(f"Unknown label type: {name} mixes text and numbers.")
    return labels if are_text == {True} else np.array(labels.tolist())


def places_among(classes: Array, labels: Array, name: str) -> Array:
    """Return where each label stands in `classes`."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in places]:
        raise ValueError(f"{name} has classes that the model was not fitted with: {unknown[:10]}.")
    return np.array([places[label] for label in labels.tolist()], np.intp)


def read_ranks(column: Any, is_kept: Array, name: str) -> Array:
    """Return the rank of each kept row's value, for values of any kind that can be sorted."""
    values = np.asarray(column)
    if values.shape != is_kept.shape:
        raise ValueError(f"{name} has shape {values.shape}, but X has {len(is_kept)} rows.")
    if any(map(is_missing, values)) if values.dtype == object else (values != values).any():
        raise ValueError(f"{name} has a missing value.")
    try:
        return np.unique(values[is_kept], return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"{name} cannot be sorted: {error}.") from None


def read_weights(weights: Any, row_count: int, name: str = "sample_weight") -> Array:
    if weights is None:
        return np.ones(row_count)
    if np.isscalar(weights):
        weights = np.full(row_count, weights)
    weights = check_array(
        weights, dtype=np.float64, ensure_2d=False, copy=True, order="C", input_name=name
    )
    if weights.shape != (row_count,):
        raise ValueError(
            f"{name} has shape {weights.shape}, but there are {row_count} rows to weigh."
        )
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name}: row {weights.argmin()} has {weights.min()}.")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row. At least one weight must be non-zero.")
    return weights


def balancing_weights(codes: Array, weights: Array) -> Array:
    """Return, by row, the factor that gives each class of each output the same total weight."""
    factors = np.ones(len(codes))
    for column in codes.T:
        totals = np.bincount(column, weights)
        even_share = totals.sum() / np.count_nonzero(totals)
        factors *= even_share / np.where(totals, totals, np.inf)[column]
    return factors


def class_weights(class_weight: Any, classes: list[Array], codes: Array, weights: Array) -> Array:
    """Return, by row, the factor that `class_weight` asks for."""
    if isinstance(class_weight, str):
        return balancing_weights(codes, weights)
    tables = [class_weight] if isinstance(class_weight, Mapping) else class_weight
    if len(tables) != len(classes) or not all(isinstance(table, Mapping) for table in tables):
        raise ValueError(
            f"class_weight must be one dict for each of the {len(classes)} output(s) of y."
        )
    outputs = zip(tables, classes, codes.T, strict=True)
    return np.prod([_by_class(table, some.tolist())[at] for table, some, at in outputs], axis=0)


def _by_class(table: Mapping[Any, float], labels: list[Any]) -> Array:
    unnamed = [label for label in labels if label not in table]
    # A key may name a class that this sample lacks, but not while a class here goes unnamed.
    if unnamed and set(table) - set(labels):
        raise ValueError(
            f"class_weight has keys that are not classes of y, and none for {unnamed}."
        )
    return read_weights([table.get(label, 1) for label in labels], len(labels), "class_weight")
