"""Short frames are read by rows and long ones by columns, and the two must agree."""

import collections
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from ensembles import (
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    VotingRegressor,
)
from ensembles.estimators.inputs.columns import learn_columns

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


Row = collections.namedtuple("Row", "b a")


class Named:
    """A frame of a library that nobody has heard of."""

    def __init__(self, frame):
        self.columns, self.values = list(frame), frame.to_numpy()

    def __array__(self, dtype=None, copy=None):
        return self.values


CONTAINERS = {
    "structured array": lambda frame: frame.to_records(index=False),
    "structured rows": lambda frame: list(frame.to_records(index=False)),
    "dict of columns": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_dict("records"),
    "named tuples": lambda frame: [Row(*row) for row in frame.to_numpy()],
    "series": lambda frame: [row for _, row in frame.iterrows()],
    "Arrow table": pa.table,
    "Arrow batch": pa.RecordBatch.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "unknown": Named,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(),
        VotingRegressor([("linear", Ridge()), ("tree", DecisionTreeRegressor())]),
    ],
    ids=["own", "foreign member"],
)
def test_every_container_that_names_its_columns_is_matched_by_name(container, model):
    frame = pd.DataFrame({"a": np.arange(9.0), "b": -np.arange(9.0) % 4})
    model.fit(frame, frame.a)
    assert_array_equal(model.predict(container(frame[["b", "a"]])), model.predict(frame))


def test_numbered_columns_match_the_header_that_a_file_gives_them():
    frame = pd.DataFrame(np.eye(2), columns=[10, 20])
    tree = DecisionTreeRegressor().fit(frame, [0, 1])
    assert tree.predict(frame[[20, 10]].rename(columns=str)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="X lacks"):
        tree.predict(frame.set_axis([30, 40], axis=1))


def test_an_arrow_table_takes_huge_integers_and_names_a_column_of_moments():
    table = pa.table({"x": [HUGE + 1, 2 * HUGE + 1, None]})
    assert DecisionTreeRegressor().fit(table, [0, 1, 2]).predict(table).tolist() == [0, 1, 2]
    moments = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=3, tz="CET")})
    for frame in (moments, pa.table(moments), pl.from_pandas(moments)):
        with pytest.raises(ValueError, match=r"'at'.*real numbers"):
            DecisionTreeRegressor().fit(frame, [0, 1, 2])


def test_integer_labels_held_as_objects_can_be_scored():
    X, y = np.arange(40.0)[:, None] % 2, pd.Series([3, 7] * 20, dtype=object)
    assert cross_val_score(DecisionTreeClassifier(), X, y).tolist() == [1] * 5


def test_a_target_of_durations_is_refused():
    with pytest.raises(ValueError, match="timedelta64"):
        DecisionTreeRegressor().fit(np.eye(2), pd.Series(pd.to_timedelta(["1h", None])))


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_bagging_draws_columns_from_any_container(container):
    frame = pd.DataFrame({"b": -np.arange(30.0) % 4, "a": np.arange(30.0)})
    bagging = BaggingRegressor(Ridge(), bootstrap_features=True, random_state=0)
    expected = bagging.fit(frame, frame.a).predict(frame)
    assert bagging.fit(container(frame), frame.a).predict(frame) == pytest.approx(expected)
