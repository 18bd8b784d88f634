"""Open a user's array or frame, whatever library made it, as a matrix of numbers or as columns."""

from itertools import compress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ensembles.machine.compiling import Array

NUMERIC_KINDS = "fiub"
MOST_SPARSE_CELLS = 10**9
FEW_ROWS = 4


class Factors(NamedTuple):
    """A column that is not plain numbers. Its rows are `values[codes]`, or missing at code -1."""

    codes: Array
    values: list[Any]

    def in_use(self) -> "Factors":
        """Drop the values that no row has, which a frame's categories may include."""
        is_used = np.bincount(self.codes + np.intp(1), minlength=len(self.values) + 1)[1:] > 0
        codes = np.append(np.cumsum(is_used) - 1, -1).take(self.codes)
        return Factors(codes, list(compress(self.values, is_used)))


Column = Array | Factors


def is_missing(value: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


def labels_of(X: Any) -> list[Any] | None:
    """Return a frame's column labels, or None if it is not a frame."""
    if isinstance(X, np.ndarray):
        return None
    if nw.dependencies.is_pandas_dataframe(X):
        return X.columns.tolist()
    if nw.dependencies.is_polars_dataframe(X):
        return X.columns
    return nw.from_native(X).columns if nw.dependencies.is_into_dataframe(X) else None


def few_rows(X: Any) -> list[list[Any]] | None:
    """Return the cells of an array or a frame, if it is short enough to read by rows."""
    if type(X) is np.ndarray:
        is_short = X.ndim == 2 and len(X) <= FEW_ROWS and X.dtype.kind in NUMERIC_KINDS + "O"
        return X.tolist() if is_short else None
    is_polars = nw.dependencies.is_polars_dataframe(X)
    if not (is_polars or nw.dependencies.is_pandas_dataframe(X)) or not 0 < len(X) <= FEW_ROWS:
        return None
    if is_polars:
        return [*map(list, X.rows())]
    rows = [X.iloc[at] for at in range(len(X))]
    # In a row of booleans, pandas 2 turns a categorical column's gap into True.
    return None if rows[0].dtype.kind == "b" else [row.tolist() for row in rows]


def open_table(X: Any, keeps_integers: bool = False) -> Any:
    """Return a numeric array, a CSR matrix, or else a list of `Column`.

    Integers beside floats or gaps become floats, unless `keeps_integers` asks for the slow way.
    """
    if nw.dependencies.is_pandas_dataframe(X):
        return _open_pandas(X, keeps_integers)
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return [_open_series(series, keeps_integers) for series in frame.iter_columns()]
    if sparse.issparse(X) and np.prod(X.shape, dtype=float) > MOST_SPARSE_CELLS:
        raise ValueError(
            f"X is a sparse matrix of shape {X.shape}. Trees read every cell, zeros too, "
            f"and take at most {MOST_SPARSE_CELLS:,} cells at a time. "
            "Select columns, or predict in batches."
        )
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    elif isinstance(X, list | tuple):
        X = np.array(X, object) if keeps_integers else as_array(X)
    X = check_array(
        X,
        accept_sparse="csr",
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name="X",
    )
    return X if X.dtype.kind in NUMERIC_KINDS else [open_column(column) for column in X.T]


def as_array(rows: Any) -> Array:
    """Convert a list of rows. If any cell is text, NumPy by itself would make text of them all."""
    array = np.asarray(rows)
    return np.array(rows, object) if array.dtype.kind in "US" else array


def _open_pandas(frame: Any, keeps_integers: bool) -> Any:
    if keeps_integers:
        return [
            open_column(series.astype(object) if series.dtype.kind in "iu" else series)
            for _, series in frame.items()
        ]
    dtypes = set(frame.dtypes)
    if dtypes and all(
        isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_KINDS for dtype in dtypes
    ):
        return frame.to_numpy(np.result_type(*dtypes))
    return [open_column(series) for _, series in frame.items()]


def _open_series(series: Any, keeps_integers: bool) -> Column:
    if keeps_integers and series.dtype.is_integer():
        return _open_objects(series.to_list())
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return (series if series.dtype == nw.Float32 else series.cast(nw.Float64)).to_numpy()
    if series.null_count() == len(series):
        return Factors(np.full(len(series), -1), [])
    if series.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return open_column(series.to_numpy())
    text = series.cast(nw.String)
    values = text.drop_nulls().unique().to_list()
    codes = text.replace_strict(values, list(range(len(values))), default=-1, return_dtype=nw.Int32)
    return Factors(codes.to_numpy(), values)


def open_column(column: Any) -> Column:
    """Open a 1-D array or a pandas series. Objects that are not text are taken for numbers."""
    if not isinstance(column, np.ndarray):
        if column.dtype.name == "category":
            return Factors(column.array.codes, column.dtype.categories.tolist())
        if column.dtype.kind in NUMERIC_KINDS:
            is_plain = isinstance(column.dtype, np.dtype)
            return column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan)
        if column.dtype != object and column.dtype.kind not in "Mmc":
            codes, values = column.factorize()
            return Factors(codes, values.tolist())
        column = column.to_numpy()
    return _open_objects(column.tolist()) if column.dtype.kind in "OUST" else column


def _open_objects(items: list[Any]) -> Column:
    has_text = any(issubclass(kind, str | bytes) for kind in set(map(type, items)))
    # A column with no value at all may yet hold text in other rows.
    if not has_text and not all(map(is_missing, items)):
        numbers = (np.nan if is_missing(item) else item for item in items)
        return np.fromiter(numbers, object, len(items))
    values = [value for value in dict.fromkeys(items) if not is_missing(value)]
    codes = {value: code for code, value in enumerate(values)}
    return Factors(np.array([codes.get(item, -1) for item in items], np.intp), values)
