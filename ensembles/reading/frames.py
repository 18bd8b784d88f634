"""Open a user's array or frame, whatever library made it, as a matrix of numbers or as columns."""

from collections.abc import Hashable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ensembles.machine.compiling import Array
from ensembles.reading.cells import FIRST_HUGE, Categories, Cells, Factors, is_missing

NUMERIC_KINDS = "fiub"
MOST_SPARSE_CELLS = 10**9
SHORT_FRAME = 4


def as_frame(X: Any) -> Any:
    """Turn any other container that names its columns into a frame, so that the names count."""
    if isinstance(X, np.ndarray):
        return _pandas(X) if X.dtype.names else X
    if nw.dependencies.is_pandas_dataframe(X) or nw.dependencies.is_polars_dataframe(X):
        return X
    if isinstance(X, list | tuple):
        return _pandas([*map(_record, X)]) if X and _record(X[0]) is not X[0] else X
    if sparse.issparse(X):
        return X
    if isinstance(X, Mapping):
        return _pandas(dict(X) if any(map(np.ndim, X.values())) else [dict(X)])
    return _foreign_frame(X)


def _record(row: Any) -> Any:
    """Return a new dict for a row that names its values, and any other row as it is."""
    if isinstance(row, Mapping) or nw.dependencies.is_pandas_series(row):
        return dict(row)
    names = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    return dict(zip(names, row, strict=True)) if names else row


def _foreign_frame(X: Any) -> Any:
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect().to_native()
    if isinstance(frame, nw.DataFrame):
        return frame.to_native()
    if hasattr(X, "to_pandas") and getattr(X, "ndim", 2) == 2 and not hasattr(X, "to_frame"):
        return X.to_pandas()
    return _pandas(np.asarray(X), list(X.columns)) if hasattr(X, "columns") else X


def _pandas(data: Any, columns: list[Any] | None = None) -> Any:
    import pandas as pd  # only these rare containers need it

    return pd.DataFrame(data, columns=columns)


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
        is_short = X.ndim == 2 and len(X) <= SHORT_FRAME and X.dtype.kind in NUMERIC_KINDS + "O"
        return X.tolist() if is_short else None
    is_polars = nw.dependencies.is_polars_dataframe(X)
    if not (is_polars or nw.dependencies.is_pandas_dataframe(X)) or not 0 < len(X) <= SHORT_FRAME:
        return None
    if is_polars:
        return [*map(list, X.rows())]
    rows = [X.iloc[at] for at in range(len(X))]
    # In a row of booleans, pandas may turn a categorical column's gap into True.
    return None if rows[0].dtype.kind == "b" else [row.tolist() for row in rows]


def series_of(frame: Any) -> list[Any]:
    """Return a frame's columns, in a form that `open_column` takes."""
    if nw.dependencies.is_pandas_dataframe(frame):
        return [series for _, series in frame.items()]
    return [series.to_arrow() for series in nw.from_native(frame, eager_only=True).iter_columns()]


def open_table(X: Any, keeps_integers: bool = False) -> Any:
    """Return a numeric array, a CSR matrix, or else a list of `Cells`.

    Integers beside floats or gaps become floats, unless `keeps_integers` asks for the slow way.
    """
    if nw.dependencies.is_pandas_dataframe(X) and not keeps_integers:
        dtypes = set(X.dtypes)
        if dtypes and all(isinstance(it, np.dtype) and it.kind in NUMERIC_KINDS for it in dtypes):
            return X.to_numpy(np.result_type(*dtypes))
    if nw.dependencies.is_into_dataframe(X):
        return [open_column(series, keeps_integers) for series in series_of(X)]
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


def has_huge(column: Cells) -> bool:
    """Say whether floats may have merged some of its integers."""
    if isinstance(column, Factors) or column.dtype.kind not in "fiu":
        return False
    return bool((np.abs(column, dtype=float) >= FIRST_HUGE).any())


def open_column(column: Any, keeps_integers: bool = False) -> Cells:
    """Open a 1-D array, a pandas series or an Arrow array. Moments come out in UTC."""
    if hasattr(column, "null_count"):
        return _open_arrow(column, keeps_integers)
    if isinstance(column, np.ndarray):
        return _open_objects(column.tolist()) if column.dtype.kind in "OUST" else column
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return open_column(column.to_numpy())
    if hasattr(dtype, "pyarrow_dtype"):
        return _open_arrow(column.array.__arrow_array__(), keeps_integers)
    if dtype.name == "category":
        return Categories(column.array.codes, dtype.categories.tolist())
    if dtype.kind == "M":
        return column.to_numpy(dtype.base)
    if dtype.kind == "f" or (dtype.kind in "iu" and not keeps_integers):
        return column.to_numpy(float, na_value=np.nan)
    codes, values = column.factorize()
    return Factors(codes, values.tolist())


def _open_arrow(cells: Any, keeps_integers: bool) -> Cells:
    import pyarrow as pa  # whatever made this column has loaded it

    kind, types = cells.type, pa.types
    cells = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    if cells.null_count == len(cells):
        return Factors(np.full(len(cells), -1), [])
    is_whole = types.is_integer(kind) or (types.is_decimal(kind) and kind.scale <= 0)
    if types.is_decimal(kind) and not (is_whole and keeps_integers):
        return cells.cast(pa.string()).cast(pa.float64()).to_numpy()  # Text gives the nearest.
    if types.is_floating(kind) or (is_whole and not keeps_integers):
        return cells.to_numpy()
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return cells.to_numpy()
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return _open_objects(cells.to_pylist())
    if types.is_string(kind) or types.is_string_view(kind):
        cells = cells.cast(pa.large_string())
    encoded = cells.dictionary_encode().combine_chunks()
    codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    opened = Categories if types.is_dictionary(kind) else Factors
    return opened(codes, encoded.dictionary.to_pylist())


def _open_objects(items: list[Any]) -> Cells:
    kinds = set(map(type, items))
    if kinds and kinds <= {float, np.float64}:
        return np.array(items)
    if not all(issubclass(kind, Hashable) for kind in kinds):
        return np.fromiter(items, object, len(items))
    values = [value for value in dict.fromkeys(items) if not is_missing(value)]
    codes = {value: code for code, value in enumerate(values)}
    return Factors(np.array([codes.get(item, -1) for item in items], np.intp), values)
