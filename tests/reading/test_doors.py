"""The same rows, in any container, type or spelling and through any door, get the same answers."""

import io
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ensembles
import harness
from harness.models.contenders import CONTENDERS
from harness.serving.command import predict
from harness.serving.refitting import refit_and_save

pytestmark = pytest.mark.filterwarnings("ignore:In '")
SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)

RANDOM = np.random.RandomState(0)
TRUTH = {
    "price": RANDOM.uniform(5, 4_000, 200).round(2).tolist(),
    "rent": RANDOM.randint(400, 9_000, 200).tolist(),
    "share": RANDOM.randint(2, 60, 200).tolist(),
    "flag": RANDOM.randint(2, size=200).tolist(),
    "area": RANDOM.choice([9735, 1067, 80331], 200).tolist(),
    "line": RANDOM.choice(["1", "2", "6A"], 200).tolist(),
    "town": RANDOM.choice(["Ayr", "New York", "Köln"], 200).tolist(),
}
Y = sum(RANDOM.normal(size=200)[pd.factorize(np.array(it))[0]] for it in TRUTH.values())
SWAP_MARKS = str.maketrans(",.", ".,")

# By column: training's spelling, then others that must be read, and last those that may be refused.
SURE = {
    "price": [str, float, lambda it: Decimal(str(it)), "{:,.2f}".format, " {:.4f}".format],
    "rent": [str, int, float, "{:.1f}".format, "{:,}".format],
    "share": ["{}%".format, "{:.1f} %".format, lambda it: it / 100],
    "flag": [str, int, bool, float, lambda it: str(bool(it)), lambda it: str(bool(it)).upper()],
    "area": ["{:05}".format, int, float, str],
    "line": [str, lambda it: int(it) if it.isdigit() else it, str.lower],
    "town": [str, str.upper, str.lower, " {} ".format],
}
DOUBTFUL = {
    "price": [lambda it: f"{it:,.2f}".translate(SWAP_MARKS), "${}".format],
    "rent": [lambda it: f"{it:,}".translate(SWAP_MARKS), lambda it: f"{it / 1000}K"],
    "share": [int, str],
}


def spelled(spellings, rows, gaps=()):
    return {
        name: [None if (row, name) in gaps else spellings[name](values[row]) for row in rows]
        for name, values in TRUTH.items()
    }


def as_file(columns, **options):
    return pd.DataFrame(columns, dtype=object).to_csv(index=False, **options)


def texts(columns):
    return {name: [it if it is None else str(it) for it in columns[name]] for name in columns}


AS_TRAINED = {name: spellings[0] for name, spellings in SURE.items()}
TRAINING = pd.DataFrame(spelled(AS_TRAINED, range(200)))
FRAMES = [
    pd.DataFrame,
    lambda columns: pd.DataFrame(columns, dtype=object).iloc[:, ::-1],
    lambda columns: pd.DataFrame(texts(columns)).astype("category"),
    lambda columns: pd.read_csv(io.StringIO(as_file(columns))),
    lambda columns: pd.read_csv(io.StringIO(as_file(columns)), dtype_backend="pyarrow"),
    lambda columns: pl.read_csv(as_file(columns).encode()),
    lambda columns: pa.table(texts(columns)),
]


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    """Each takes columns and a way to make a frame of them. The first two have their own model."""
    folder = tmp_path_factory.mktemp("doors")
    tree = ensembles.DecisionTreeRegressor(random_state=0).fit(TRAINING, Y)
    data = harness.prepare(TRAINING.assign(y=Y), "y")
    refit_and_save(CONTENDERS["full tree"], data, folder / "model")
    predictor = harness.load(folder / "model")

    def by_file(columns, separator):
        (folder / "new.csv").write_text(as_file(columns, sep=separator), "utf-8")
        predict(folder / "model", folder / "new.csv", folder / "out.csv", None, None)
        return pd.read_csv(folder / "out.csv", dtype=str).prediction.map(float)

    def records(columns):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    return [
        lambda columns, frame: tree.predict(frame(columns)),
        lambda columns, _: [tree.predict(record)[0] for record in records(columns)],
        lambda columns, frame: predictor.predict(frame(columns)).prediction,
        lambda columns, _: [predictor.predict(it)["prediction"] for it in records(columns)],
        *(lambda columns, _, it=it: by_file(columns, it) for it in ",;\t"),
    ]


def choices(options):
    return st.fixed_dictionaries({name: st.sampled_from(it) for name, it in options.items()})


ROWS = st.lists(st.integers(0, 199), min_size=1, max_size=12)


@SEEDED
@given(choices(SURE), ROWS, st.sampled_from(FRAMES), st.data())
def test_spellings_that_leave_no_doubt_give_the_same_predictions(
    doors, spellings, rows, frame, data
):
    gaps = data.draw(
        st.sets(st.tuples(st.sampled_from(rows), st.sampled_from([*TRUTH])), max_size=3)
    )
    for door in doors:
        expected = door(spelled(AS_TRAINED, rows, gaps), pd.DataFrame)
        assert_array_equal(door(spelled(spellings, rows, gaps), frame), expected)
    untouched = spelled(AS_TRAINED, rows)
    assert all(np.allclose(door(untouched, frame), Y[rows]) for door in doors)


@SEEDED
@given(st.sampled_from([(it, way) for it in DOUBTFUL for way in DOUBTFUL[it]]), ROWS)
def test_any_other_spelling_gives_the_same_predictions_or_an_error(doors, change, rows):
    columns = spelled(AS_TRAINED | dict([change]), rows)
    for door in doors:
        with suppress(ValueError, harness.InputError):
            assert np.allclose(door(columns, pd.DataFrame), Y[rows])


@SEEDED
@given(choices(SURE), st.sampled_from(FRAMES[:2]))
def test_training_in_any_sure_spelling_gives_the_same_predictions(spellings, frame):
    # Without its zeros an area is a number, which any reader would take it for.
    columns = spelled(spellings | {"area": AS_TRAINED["area"]}, range(200))
    tree = ensembles.DecisionTreeRegressor(max_depth=5, random_state=0)
    expected = tree.fit(TRAINING, Y).predict(TRAINING)
    assert_array_equal(tree.fit(frame(columns), Y).predict(frame(columns)), expected)


ODD = ["", "Total", "Average Joe", "Source: our books", "EUR", "n/a", "Ann"]


@SEEDED
@given(st.lists(st.one_of(st.integers(0, 199), st.sampled_from(ODD)), max_size=30), st.data())
def test_predict_writes_one_row_for_each_row(doors, rows, data):
    columns = spelled(AS_TRAINED, [row if isinstance(row, int) else 0 for row in rows])
    columns["name"] = ["x"] * len(rows)
    for at, row in enumerate(rows):
        if isinstance(row, str):
            for cells in columns.values():
                cells[at] = None
            columns["name"][at] = row
    found = data.draw(st.sampled_from(doors[4:]))(columns, None)
    assert len(found) == len(rows)
    assert all(np.isclose(found[at], Y[it]) for at, it in enumerate(rows) if isinstance(it, int))
