"""Rows and columns are picked from whatever holds them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensembles.estimators.core.members import columns_of, rows_of

TABLE = np.arange(12).reshape(4, 3)
PICKED = np.array([2, 0, 0])


def backwards(values):
    return pd.Series(values, index=[3, 2, 1, 0])


@pytest.mark.parametrize(
    "holder", [list, tuple, np.array, backwards, pd.Index, pl.Series, pa.array]
)
def test_rows_of_a_column(holder):
    assert np.array(rows_of(holder([*"abcd"]), PICKED)).tolist() == [*"caa"]


@pytest.mark.parametrize("columns", [[0, 2], [1, 1]])
@pytest.mark.parametrize("holder", [np.array, pd.DataFrame, pl.DataFrame, sparse.csc_array])
def test_rows_and_columns_of_a_table(holder, columns):
    part = columns_of(rows_of(holder(TABLE), PICKED), np.array(columns))
    assert_array_equal(part.toarray() if sparse.issparse(part) else part, TABLE[PICKED][:, columns])
