"""What each column is taken to be, and what is left out."""

import numpy as np
import pandas as pd
import pytest

from harness import InputError, prepare
from tests.harness.tables import customers, dropped, kinds, numbers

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
    frame.loc[:3, "Churn"] = [None, "NA", "None", "None"]
    data = prepare(frame, "Churn")
    assert (data.rows, len(data), len(data.classes)) == (118, 118, 3)
    assert all(
        it in " ".join(data.warnings) for it in ("2 rows with no value", "'NA'", "rare classes")
    )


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


def test_complex_numbers_are_refused_by_name():
    with pytest.raises(InputError, match="'wave' holds complex numbers"):
        prepare(numbers().assign(wave=1j), "y")


def test_measures_are_not_taken_for_identifiers():
    measures = {
        "Reynolds number": RANDOM.choice(10**6, ROWS, replace=False),
        "price index": RANDOM.choice(10**4, ROWS, replace=False),
        "campaign": 10**17 + np.arange(ROWS) % 3,
        "kelvin": 273 + np.arange(ROWS),
        "year": 1600 + np.arange(ROWS),
        "product": [f"large blue box of {number % 150} nails" for number in range(ROWS)],
    }
    data = prepare(numbers().assign(**measures), "y")
    assert dropped(data) == set()
    assert len(set(column_of(data, "campaign"))) == 3


def test_a_ceiling_is_kept_and_a_placeholder_hides_no_gap():
    gain = np.append([99_999] * 9, RANDOM.randint(0, 41_000, ROWS - 9))
    days = np.append([999] * 9, RANDOM.randint(0, 27, ROWS - 9))
    frame = numbers().assign(gain=gain, days=days, gappy=np.append(days[:-9], [np.nan] * 9))
    data = prepare(frame, "y")
    assert [np.nanmax(column_of(data, name)) for name in ("gain", "days", "gappy")] == [
        99_999,
        26,
        999,
    ]


def classes_of(labels, **choices):
    return prepare(numbers().assign(y=np.resize(labels, ROWS)), "y", **choices).classes


def test_classes_that_differ_in_case_are_kept_apart_or_asked_about():
    assert classes_of(["CM7", "Cm7"]) == ("CM7", "Cm7")
    assert classes_of(["hid", "hId", "had", "hAd"]) == ("hAd", "had", "hId", "hid")
    assert classes_of(["yes", "no", "yes", "no", "YES", "No"]) == ("no", "yes")
    with pytest.raises(InputError, match=r"'Polish' and 'polish' could be one class.*--keep"):
        classes_of(["Polish", "polish", "wax"])
    assert len(classes_of(["Polish", "polish", "wax"], keep=["y"])) == 3


def test_a_class_called_na_is_never_deleted_unasked():
    with pytest.raises(InputError, match=r"'NA' could be a class.*--keep"):
        classes_of(["NA", "EU", "APAC"])
    assert classes_of(["NA", "EU", "APAC"], keep=["y"]) == ("APAC", "EU", "NA")
    assert classes_of(["NA", "EU", "APAC", ""]) == ("APAC", "EU", "NA")
    assert classes_of(["NA", "yes", "no"]) == ("no", "yes")


def test_rows_whose_target_is_a_bound_are_not_left_out():
    frame = numbers().astype({"y": str})
    frame.loc[:9, "y"] = ">9"
    with pytest.raises(InputError, match=r"'y'.*'>9'"):
        prepare(frame, "y")


def test_dates_in_two_formats_are_refused_and_not_made_missing():
    days = pd.date_range("2021-01-01", periods=ROWS)
    mixed = [*days[:350].strftime("%d %b %Y"), *days[350:].strftime("%m/%d/%Y")]
    with pytest.raises(InputError, match=r"'day'.*does not fit '12/17/2021'"):
        prepare(numbers().assign(day=mixed), "y")


def test_an_ordinary_predictor_does_not_suggest_groups():
    region = RANDOM.randint(25, size=ROWS)
    frame = numbers().assign(
        region=[f"r{it}" for it in region], zip_code=region, y=region % 7 + 0.5 * RANDOM.rand(ROWS)
    )
    assert prepare(frame, "y").warnings == []


def test_real_values_are_not_taken_for_placeholders():
    gain = np.append([99_999] * 3, RANDOM.choice([0, 0, 0, 0, 2_174, 7_688], ROWS - 3))
    loss = np.append([-100] * 9, RANDOM.randint(-20, 20, ROWS - 9))
    data = prepare(numbers().assign(gain=gain, before=loss[::-1], y=loss), "y")
    assert (data.rows, np.isnan(data.X).sum()) == (ROWS, 0)
    plans = RANDOM.choice([9, 19, 29, 999], (2, ROWS))
    with pytest.raises(InputError, match=r"999 could be a value.*--keep"):
        prepare(numbers().assign(before=plans[0], y=plans[1]), "y")


def test_classes_that_look_like_numbers_keep_their_names():
    assert classes_of(["1.1", "1.10", "1.2"]) == ("1.1", "1.10", "1.2")
    assert classes_of([4 * 10**15 + 1, 4 * 10**15 + 2]) == ("4000000000000001", "4000000000000002")
    with pytest.raises(InputError, match=r"'None' could be a class.*--categorical"):
        classes_of(["1", "2", "None"])
    assert classes_of(["1", "2", "None"], categorical=["y"]) == ("1", "2", "None")
