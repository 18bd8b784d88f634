"""The library and `compare` take a column for the same thing, and it is the right thing."""

import datetime as dt
import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensembles
from ensembles.estimators.inputs.columns import learn_columns
from harness import InputError, prepare

ROWS = 400
RANDOM = np.random.RandomState(0)
PRICES = RANDOM.uniform(1, 900, ROWS).round(2)
WHOLE = RANDOM.randint(300, 9_000, ROWS)
DAYS = pd.date_range("2020-01-01", periods=ROWS)
NOISE = RANDOM.normal(size=ROWS)


def written(form, values=PRICES):
    return [form.format(value) for value in values]


def with_cell(cell, cells):
    return [cell, *cells[1:]]


def cycled(*cells):
    return [cells[at % len(cells)] for at in range(ROWS)]


def by_library(cells):
    columns, table = learn_columns(pd.DataFrame({"x": cells}), None)
    return table[:, 0], list(columns.levels.get(0, ()))


def by_compare(cells):
    frame = pd.DataFrame({"x": cells, "other": NOISE, "y": NOISE[::-1]})
    data = prepare(frame, "y")
    return data.encode(frame)[:, 0], list(data.readings["x"].levels)


DOORS = pytest.mark.parametrize("read", [by_library, by_compare])
DECIMALS = [Decimal(text) for text in written("{:.2f}")]
NUMBERS = {
    "Arrow decimals": (pd.array(DECIMALS, pd.ArrowDtype(pa.decimal128(9, 2))), PRICES),
    "Python decimals": (DECIMALS, PRICES),
    "fractions": ([Fraction(it) for it in DECIMALS], PRICES),
    "text": (written("{:.2f}"), PRICES),
    "Arrow text": (pd.array(written(" {}"), pd.ArrowDtype(pa.string())), PRICES),
    "bytes": ([text.encode() for text in written("{}")], PRICES),
    "a blank": (with_cell(" ", written("{}")), with_cell(np.nan, PRICES)),
    "a dash": (with_cell("-", written("{}")), with_cell(np.nan, PRICES)),
    "text among floats": (with_cell("1.5", PRICES.tolist()), with_cell(1.5, PRICES)),
    "whole text that recurs": (written("{}", WHOLE % 60), WHOLE % 60),
    "decimal commas": ([text.replace(".", ",") for text in written("{}")], PRICES),
    "thousands by comma": (written("{:,}", WHOLE), WHOLE),
    "thousands by point": ([it.replace(",", ".") for it in written("{:,}", WHOLE)], WHOLE),
    "three decimals": (written("{:.3f}", WHOLE / 100), WHOLE / 100),
    "eighths": (cycled("1", "2.125", "3.375"), cycled(1, 2.125, 3.375)),
    "money": (written("${:,.2f}", 10 * PRICES), 10 * PRICES),
    "shortened money": (cycled("$56.7M", "$537K", "$950", "$2bn"), cycled(567e5, 537e3, 950, 2e9)),
    "shortened counts": (with_cell("1.2M", written("{}K", WHOLE)), with_cell(12e5, WHOLE * 1e3)),
    "percentages": (written("{}%"), PRICES / 100),
    "a unit that touches": (written("{}kg"), PRICES),
    "a compound unit": (written("{} km/h"), PRICES),
    "three decimals and a slip": (with_cell("150", written("{:.3f}")), with_cell(150, PRICES)),
    "all in thousands": (written("{}K", WHOLE), 1e3 * WHOLE),
    "a unit with a plural": (with_cell("1 day", written("{} days", WHOLE)), with_cell(1, WHOLE)),
    "an area": (written("{} sq ft", WHOLE), WHOLE),
    "a rating": (written("{:.1f}/10", WHOLE % 99 / 10), WHOLE % 99 / 10),
    "rupees": (written("Rs. {}"), PRICES),
    "lap times": ([f"{it // 60}:{it % 60:02}" for it in WHOLE], WHOLE),
    "durations": (pd.to_timedelta(WHOLE, "min").astype(str), 60 * WHOLE),
}


@DOORS
@pytest.mark.parametrize(("cells", "expected"), NUMBERS.values(), ids=NUMBERS)
def test_numbers_are_numbers_in_any_type_or_spelling(read, cells, expected):
    values, levels = read(cells)
    assert levels == []
    assert_allclose(values, expected, rtol=1e-12)


LABELS = {
    "padded codes": cycled(*(f"{code:05}" for code in range(9_990, 10_030))),
    "long codes": cycled(*(10**17 + code for code in range(3))),
    "long codes as text": cycled(*(str(10**17 + code) for code in range(3))),
    "declared": pd.Categorical(cycled(*written("{}", PRICES[:30]))),
    "a few with a letter": cycled(1, 2, "6A"),
    "many with a letter": cycled(*map(str, range(1, 30)), "6A", "9B"),
    "diagnoses": cycled(*written("{}", PRICES[:30]), "V45", "E849"),
    "years of work": cycled("<1", ">20", *map(str, range(1, 21))),
    "products": cycled(*(f"ABC {number}" for number in range(30))),
    "tickets": cycled(*map(str, WHOLE[:150]), *written("PC {}", WHOLE[:50])),
    "chords": cycled("CM7", "Cm7", "DM7", "Dm7"),
    "a rare symbol": with_cell("MW", cycled("mW", "kW")),
    "genotypes": cycled(*["AA"] * 16, *["Aa"] * 8, "aa"),
    "two words": cycled("Polish", "polish", "wax"),
    "numerals": cycled("III", "iii", "VII", "vii"),
    "versions": cycled("1.1", "1.10", "1.2"),
    "sodium": cycled("Na", "K"),
}


@DOORS
@pytest.mark.parametrize("cells", LABELS.values(), ids=LABELS)
def test_labels_stay_as_they_were_written(read, cells):
    values, levels = read(cells)
    assert [str(levels[int(code)]) for code in values] == [str(cell) for cell in cells]


@DOORS
def test_na_is_a_label_where_gaps_are_marked_otherwise(read):
    assert read(cycled("NA", "EU", None))[1] == ["EU", "NA"]
    assert read(cycled("NA", "EU", "APAC"))[1] == ["APAC", "EU"]


@DOORS
@pytest.mark.parametrize(
    "cells",
    [with_cell("RED", cycled("red", "blue")), cycled("red", "blue", "red", "RED", "blue", "Blue")],
    ids=["a slip", "careless"],
)
def test_spellings_merge_where_the_data_shows_it_and_are_named(read, cells):
    with pytest.warns(UserWarning, match="'RED' as 'red'"):
        assert read(cells)[1] == ["blue", "red"]


REFUSED = {
    "two ways": with_cell("1,5", written("{}")),
    "two ways, such as '.*kg' and '.*g'": written("{} kg")[:300] + written("{} g")[300:],
    "two ways, such as '.*%' and '12'": with_cell("12", written("{}%")),
    "decimal mark or a thousands separator": cycled("950", "1.234", "8.900"),
    "two ways, such as '.*' and '<1'": ["<1", ">900", *written("{}")[2:]],
    "cannot be read, such as '.*/month": written("${}/month"),
    "cannot be read, such as '.* days ago": written("{} days ago", WHOLE),
    "cannot be read, such as '1. März": [
        f"{it % 28 + 1}. März {1900 + it // 28}" for it in range(ROWS)
    ],
    "cannot be read, such as '.*h .*m'": [f"{it // 60}h {it % 60}m" for it in WHOLE],
}


@DOORS
@pytest.mark.parametrize("message", REFUSED)
def test_a_column_that_could_mean_two_things_is_refused(read, message):
    with pytest.raises((ValueError, InputError), match=f"'x'.*{message}"):
        read(REFUSED[message])


def test_the_library_names_a_stray_word_unless_the_column_is_declared():
    frame = pd.DataFrame({"x": with_cell("pending", written("{}"))})
    with pytest.raises(ValueError, match=r"'x'.*'pending'.*categorical_features"):
        learn_columns(frame, None)
    assert "pending" in learn_columns(frame, ["x"]).columns.levels[0]


MOMENTS = {
    "ISO": DAYS.astype(str),
    "named months": DAYS.strftime("%d %B %Y"),
    "objects": DAYS.date,
    "periods": DAYS.to_period(),
    "Arrow dates": pd.array(DAYS.date, pd.ArrowDtype(pa.date32())),
    "Arrow times": pd.array([dt.time(it // 400, it % 60) for it in WHOLE], "time32[s][pyarrow]"),
    "Arrow durations": pd.array(DAYS - DAYS[0], "duration[s][pyarrow]"),
    "clock times": [f"{it // 400}:{it % 60:02}" for it in WHOLE],
    "intervals": pd.interval_range(0, ROWS),
}


@pytest.mark.parametrize("cells", MOMENTS.values(), ids=MOMENTS)
def test_the_library_refuses_moments_in_any_type(cells):
    with pytest.raises(ValueError, match=r"'x'.*Turn them into real numbers"):
        by_library(cells)


def test_a_model_learns_from_prices_as_text_and_remembers_how_they_were_written(tmp_path):
    frame = pd.DataFrame({"price": [text.replace(".", ",") + " €" for text in written("{}")]})
    model = ensembles.GradientBoostingRegressor().fit(frame[:300], PRICES[:300])
    ensembles.save(model, tmp_path / "model")
    assert ensembles.load(tmp_path / "model").score(frame[300:], PRICES[300:]) > 0.99
    assert_array_equal(model.predict(frame[:2]), model.predict(pl.DataFrame({"price": PRICES[:2]})))


@pytest.mark.parametrize("gap", [np.nan, None, ""])
@pytest.mark.parametrize("rows", [1, 9])
def test_a_column_that_was_empty_in_training_is_ignored(gap, rows, tmp_path):
    frame = pd.DataFrame({"note": [gap] * ROWS, "x": PRICES})
    ensembles.save(ensembles.DecisionTreeRegressor().fit(frame, PRICES), tmp_path / "model")
    found = ensembles.load(tmp_path / "model").predict(frame[:rows].assign(note="called twice"))
    assert_allclose(found, PRICES[:rows])
    predictor = ensembles.Predictor.of(ensembles.load(tmp_path / "model"))
    with warnings.catch_warnings(action="ignore"):
        assert_allclose(
            predictor.predict(frame[:rows].assign(note="called")).prediction, PRICES[:rows]
        )


def test_numbers_beside_a_few_non_answers_are_not_labels():
    answers = [
        text if at % 9 < 4 else ("refused", "unknown")[at % 2]
        for at, text in enumerate(written("{}", WHOLE))
    ]
    with pytest.raises(ValueError, match="among them 'refused' and 'unknown'"):
        by_library(answers)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (written("{}%", WHOLE % 60), 12),
        (written("${}M"), 60.5),
        (written("{:.3f}", 1 + WHOLE / 1_000), 2_500),
        ([it.replace(",", ".") for it in written("{:,}", WHOLE)], 2.501),
        (WHOLE, "2.500"),
    ],
    ids=["percent", "millions", "doubtful", "grouped", "whole"],
)
@pytest.mark.parametrize("rows", [1, 9])
def test_a_later_number_that_could_be_off_by_a_factor_is_refused(trained, given, rows):
    frame = pd.DataFrame({"x": trained, "other": NOISE, "y": NOISE[::-1]})
    tree = ensembles.DecisionTreeRegressor().fit(frame[["x"]], NOISE)
    later = frame[:rows].assign(x=given)
    with pytest.raises(ValueError, match=r"'x'.*could"):
        tree.predict(later[["x"]])
    with pytest.raises(InputError, match=r"'x'.*could"):
        prepare(frame, "y").encode(later)
