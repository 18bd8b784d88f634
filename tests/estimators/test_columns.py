"""Short frames are read by rows and long ones by columns, and the two must agree."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from ensembles import DecisionTreeClassifier, DecisionTreeRegressor
from ensembles.estimators.columns import learn_columns

FLAGS = [True, None, False, True, False, True]
COLUMNS = [
    np.arange(6),
    np.arange(6) % 2 == 0,
    np.float32([0.1, np.nan, 0.3, 0.4, 0.5, 0.6]),
    np.array(FLAGS, object),
    pd.array(FLAGS, "boolean"),
    pd.array([1, None, 3, 4, 5, 6], "Int64"),
    pd.array([1, None, 3, 4, 5, 6], "int64[pyarrow]"),
    pd.array(["a", None, "b", "c", "a", "b"], "string"),
    pd.Categorical(FLAGS),
    pd.Categorical([1, None, 3, 2**60 + 1, 1, 3]),
    pd.cut([1, np.nan, 5, 9, 2, 7], 3),
    pd.arrays.SparseArray([0, np.nan, 1, 0, 2, 3]),
]


def test_any_pair_of_types_is_read_alike_in_a_short_frame():
    for first, second in itertools.combinations_with_replacement(COLUMNS, 2):
        frame = pd.DataFrame({"first": first, "second": second})
        columns, table = learn_columns(frame, None)
        rows = [columns.encode(frame[at : at + 1], "") for at in range(6)]
        assert_array_equal(np.vstack(rows), table, str(frame.dtypes))


def test_names_on_one_side_only_warn():
    frame = pd.DataFrame({"x": [0.0, 1.0]})
    for fitted_with, given in itertools.permutations([frame, frame.to_numpy()]):
        with pytest.warns(UserWarning, match="feature names"):
            DecisionTreeRegressor().fit(fitted_with, [0, 1]).predict(given)


@pytest.mark.parametrize(
    ("fitted_with", "given"), [(["a", 0], ["b", 0]), ([("a", 1), ("a", 2)], [("a", 2), ("a", 3)])]
)
def test_labels_that_are_not_all_text_must_match_too(fitted_with, given):
    tree = DecisionTreeRegressor().fit(pd.DataFrame(np.eye(2), columns=fitted_with), [0, 1])
    with pytest.raises(ValueError, match=r"X lacks \[\(?'a'"):
        tree.predict(pd.DataFrame(np.eye(2), columns=given))


def test_repeated_names_are_refused():
    with pytest.raises(ValueError, match="more than one column named 'x'"):
        DecisionTreeRegressor().fit(pd.DataFrame([[0, 1]], columns=["x", "x"]), [0])


HUGE = 2**60
WITH_IDS = {
    "category": lambda ids: pd.DataFrame({"id": pd.Categorical(ids), "x": 0.5}),
    "int64": lambda ids: pd.DataFrame({"id": ids, "x": 0.5}),
    "nullable": lambda ids: pd.DataFrame({"id": pd.array(ids, "Int64"), "x": 0.5}),
    "polars": lambda ids: pl.DataFrame({"id": ids, "x": 0.5}),
    "array": lambda ids: np.array([[id_, 0] for id_ in ids]),
    "list": lambda ids: [[id_, 0.5] for id_ in ids],
}


@pytest.mark.parametrize("table", WITH_IDS.values(), ids=WITH_IDS)
@pytest.mark.parametrize("copies", [1, 5])
def test_levels_that_one_float_would_hold_stay_apart(table, copies):
    columns, _ = learn_columns(table([HUGE + 1, HUGE]), [0])
    codes = columns.encode(table([HUGE, HUGE + 1, HUGE + 2] * copies), "")[:, 0]
    assert_array_equal(codes, [0, 1, np.nan] * copies)


def test_huge_levels_match_their_floats_unless_those_are_ambiguous():
    integers = WITH_IDS["int64"]([HUGE + 1, 2 * HUGE + 1])
    floats = integers.astype(float)
    for fitted_with, given in itertools.permutations([integers, floats]):
        assert_array_equal(learn_columns(fitted_with, [0]).columns.encode(given, "")[:, 0], [0, 1])
    columns, _ = learn_columns(WITH_IDS["int64"]([HUGE, HUGE + 1]), [0])
    with pytest.raises(ValueError, match=r"'id'.*cannot tell its levels apart"):
        columns.encode(floats, "")


@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (DecisionTreeClassifier, ["a", np.nan, "b"]),
        (DecisionTreeClassifier, np.ma.array([1, 2, 9], mask=[0, 0, 1])),
        (DecisionTreeRegressor, np.ma.array([1, 2, 9], mask=[0, 0, 1])),
    ],
)
def test_a_missing_target_is_not_taken_for_a_value(kind, y):
    with pytest.raises(ValueError, match=r"y .*(NaN|missing)"):
        kind().fit(np.eye(3), y)
