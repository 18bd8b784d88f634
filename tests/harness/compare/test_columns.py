"""What each column is taken to be, and what is left out."""

import numpy as np
import pandas as pd
import pytest

from harness import InputError, prepare
from tests.harness.compare.tables import customers, dropped, kinds, numbers

ROWS = 400
RANDOM = np.random.RandomState(1)


def column_of(data, name):
    return data.X[:, data.columns.index(name)]


def test_identifiers_constants_and_prose_are_left_out_unless_kept():
    useless = {
        "instant": range(ROWS),
        "customerID": RANDOM.choice(10**6, ROWS, replace=False),
        "reference": [f"A-{number}" for number in range(ROWS)],
        "comment": [f"the caller asked about bill {number % 250}" for number in range(ROWS)],
        "country": "NZ",
        "unused": np.nan,
    }
    frame = numbers().assign(**useless, price=RANDOM.choice(10**6, ROWS, replace=False))
    assert dropped(prepare(frame, "y")) == set(useless)
    data = prepare(frame, "y", keep=["INSTANT"], categorical=["comment"], drop=["d"])
    assert dropped(data) == set(useless) - {"instant", "comment"} | {"d"}


def test_an_identifier_that_recurs_is_a_category_and_suggests_groups():
    data = prepare(numbers().assign(store_id=np.arange(ROWS) % 40), "y")
    assert kinds(data)["store_id"] == "categorical"
    assert any("'store_id'" in note and "--group" in note for note in data.warnings)


def test_gaps_among_numbers_are_missing_and_stray_text_is_named():
    frame = numbers().astype({"c": object})
    frame.loc[:5, "c"] = ["NA", "?", " ", "n/a", "-", "pending"]
    data = prepare(frame, "y")
    assert np.isnan(column_of(data, "c")).sum() == 6
    assert data.warnings == ["In 'c', read 'pending' as missing."]


def test_few_numbers_beside_a_common_word_are_levels():
    data = prepare(numbers().assign(kids=RANDOM.choice(["0", "1", "2", "3+"], ROWS)), "y")
    assert data.levels == (("0", "1", "2", "3+"),)


def test_thousands_are_told_from_fractions_by_the_values_beside_them():
    amounts = RANDOM.randint(1, 5_000, ROWS)
    data = prepare(numbers().assign(amount=[f"{each:,}" for each in amounts]), "y")
    assert column_of(data, "amount").sum() == amounts.sum()


def test_a_placeholder_is_missing_in_the_target_too():
    frame = numbers()
    frame.loc[:9, ["c", "y"]] = frame.loc[10:14, "d"] = -200
    data = prepare(frame, "y")
    assert data.rows == ROWS - 10
    assert np.isnan(column_of(data, "d")).sum() == 5
    assert "Read -200 as missing in 'c', 'd' and 'y'" in data.warnings[0]
    assert column_of(prepare(frame, "y", keep=["d"]), "d").min() == -200


def test_a_round_loss_in_one_column_is_no_placeholder():
    frame = numbers().assign(y=np.where(np.arange(ROWS) % 2, -100, RANDOM.randint(1, 90, ROWS)))
    assert prepare(frame, "y").rows == ROWS


def test_times_of_day_become_hours():
    data = prepare(numbers().assign(at=["18.30.00", "06.00.00"] * (ROWS // 2)), "y")
    assert set(column_of(data, "at (hour)")) == {6, 18.5}


def test_the_first_of_each_month_is_not_ambiguous():
    months = pd.date_range("1990-01-01", periods=ROWS, freq="MS")
    for pattern in ("%d/%m/%Y", "%m/%d/%Y"):
        data = prepare(numbers().assign(month=months.strftime(pattern)), "y")
        assert set(column_of(data, "month (month)")) == set(range(1, 13))


@pytest.mark.parametrize(("first", "last"), [(1935, 2004), (1990, 2045), (1970, 2024)])
def test_two_digit_years_keep_their_order(first, last):
    days = pd.date_range(f"{first}-01-01", f"{last}-12-31", periods=ROWS)
    data = prepare(numbers().assign(born=days.strftime("%m/%d/%y")), "y")
    assert sorted(column_of(data, "born (year)").astype(int)) == days.year.tolist()


@pytest.mark.parametrize("write", [float, lambda days: f"{days}".replace(".", ",")])
def test_a_count_of_days_is_a_date_under_a_dates_name(write):
    moments = pd.date_range("2021-01-01 06:00", periods=ROWS, freq="18h")
    counts = [write(44_197.25 + 0.75 * row) for row in range(ROWS)]
    data = prepare(numbers().assign(OrderDate=counts, sales_to_date=counts), "y")
    plain = prepare(numbers().assign(OrderDate=moments), "y")
    np.testing.assert_array_equal(data.X[:, :-1], plain.X)
    assert kinds(data)["sales_to_date"] == "numeric"
    new = numbers().assign(OrderDate=moments.astype(str), sales_to_date=1)
    np.testing.assert_array_equal(data.encode(new)[:, :-1], plain.encode(new))


def test_several_words_that_fill_most_of_a_column_stay_apart():
    sizes = np.where(np.arange(ROWS) % 10, RANDOM.choice(["S", "M"], ROWS), np.arange(ROWS))
    assert {"S", "M"} < set(prepare(numbers().assign(size=sizes), "y").levels[0])


def test_a_long_code_is_the_same_level_as_a_float_and_as_a_whole_number():
    frame = numbers().assign(shop_id=10**13 + np.arange(ROWS) % 3)
    data = prepare(frame.astype({"shop_id": float}), "y")
    assert data.encode(frame[:3])[:, -1].tolist() == [0, 1, 2]


def test_few_whole_numbers_are_classes_unless_the_user_says_otherwise():
    frame = numbers().assign(y=RANDOM.randint(1, 6, ROWS))
    guessed = prepare(frame, "y")
    assert guessed.classes == ("1", "2", "3", "4", "5")
    assert "--task regression" in guessed.warnings[0]
    assert prepare(frame, "y", task="regression").task == "regression"


def test_missing_targets_leave_and_rare_classes_stay():
    frame = customers()
    frame.loc[:3, "Churn"] = [None, "NA", "None", "none"]
    data = prepare(frame, "Churn")
    assert (data.rows, len(data), len(data.classes)) == (118, 118, 3)
    assert "2 rows with no value" in data.warnings[0]
    assert "rare classes" in data.warnings[1]


def test_new_rows_are_read_as_the_old_were():
    frame = customers()
    data = prepare(frame, "Churn")
    new = frame[frame.balance == column_of(data, "balance")[0]].drop(columns="Churn")
    np.testing.assert_array_equal(data.encode(new.iloc[:, ::-1])[0], data.X[0])
    np.testing.assert_array_equal(data.encode(new.astype(str))[0], data.X[0])
    with pytest.warns(UserWarning, match="never saw: 'Oslo'"):
        assert np.isnan(data.encode(new.assign(city="Oslo"))[0, data.categorical[0]])


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"task": "regression"}, "regression needs numbers"),
        ({"drop": ["kid"]}, "Did you mean 'kids'"),
        ({"drop": ["Churn"]}, "is the target"),
        ({"drop": ["kids"], "keep": ["kids"]}, "both drop and use"),
        ({"group": "city", "time": "joined"}, "not both"),
        ({"time": "city"}, "needs dates or numbers"),
        ({"drop": ["joined", "city", "balance", "share", "kids"]}, "no column is left"),
    ],
)
def test_choices_that_cannot_work_are_refused(choices, message):
    with pytest.raises(InputError, match=message):
        prepare(customers(), "Churn", **choices)


def test_case_tells_genotypes_apart_and_no_other_labels():
    frame = numbers().assign(gene=["AA", "Aa", "aa", "NA"] * 100, country=["NZ", "nz"] * 200)
    data = prepare(frame, "y")
    assert dropped(data) == {"country"}
    codes = np.sort(column_of(data, "gene"))
    np.testing.assert_array_equal(codes, np.repeat([0, 1, 2, np.nan], 100))


def test_complex_numbers_are_refused_by_name():
    with pytest.raises(InputError, match="'wave' holds complex numbers"):
        prepare(numbers().assign(wave=1j), "y")
