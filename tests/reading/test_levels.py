"""A level is the same level, however a reader happened to type it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import ensembles
from ensembles.estimators.inputs.columns import learn_columns
from tests.io.record import SAVED


def codes(trained, given, copies):
    columns, _ = learn_columns(pd.DataFrame({"x": pd.Series(trained * 9, dtype=object)}), ["x"])
    return columns.encode(pd.DataFrame({"x": given * copies}), "")[: len(given), 0]


@pytest.mark.parametrize("copies", [1, 9])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([1, 2, "6A"], ["1", "2", "6A"]),
        (["1", "2", "6A"], [1.0, 2.0]),
        (["1", "2"], ["1.0", " 2"]),
        (["09735", "10001"], [9735, 10001]),
        ([9735, 10001], ["09735", "10001"]),
        (["1.5", "2.25"], ["1.50", "2.250"]),
        (["250.1", "428.3"], np.float32([250.1, 428.3]).tolist()),
        ([str(10**17 + 1), str(10**17 + 2)], [10**17 + 1, 10**17 + 2]),
        ([0, 1], [False, True]),
        ([False, True], ["FALSE", "TRUE"]),
        (["False", "True"], [0, 1]),
        (["01", "1"], ["01", " 1"]),
        (["a b", "c"], [b"a  b", b"c"]),
        (list(pd.date_range("2024-01-01", periods=2)), ["2024-01-01", "2024-01-02"]),
    ],
)
def test_a_level_is_found_in_any_type(trained, given, copies):
    expected = codes(trained, trained[: len(given)], 9)
    assert len(set(expected)) == len(given)
    assert_array_equal(codes(trained, given, copies), expected)


def test_one_level_in_two_types_is_one_level():
    columns, table = learn_columns(np.array([[1], ["1"], ["6A"], [1.0]], object), None)
    assert (len(columns.levels[0]), table[:, 0].tolist()) == (2, [0, 0, 1, 0])


def test_a_value_that_could_be_two_levels_is_refused():
    with pytest.raises(ValueError, match=r"1\.1 .* could be '1\.1' and '1\.10'"):
        codes(["1.1", "1.10"], [1.1], 1)
    with pytest.raises(ValueError, match="'MW' beside 'mW'"):
        codes(["mW", "kW"], ["mW", "MW"], 9)


def test_another_case_is_matched_and_named_unless_case_matters():
    with pytest.warns(UserWarning, match="'ELY' as 'Ely'"):
        assert_array_equal(codes(["Ayr", "Ely"], ["ELY"], 1), [1])
    assert_array_equal(codes(["CM7", "Cm7", "Dm7"], ["DM7", "Cm7"], 1), [np.nan, 1])


def test_an_arrow_dictionary_is_a_category():
    frame = pd.DataFrame({"x": pd.Categorical([30, 10, None, 20] * 3)})
    for trained, given in ((frame, pa.table(frame)), (pa.table(frame), frame)):
        assert_array_equal(
            learn_columns(trained, None).columns.encode(given, "")[:4, 0], [2, 0, np.nan, 1]
        )


def test_a_model_of_the_first_release_still_minds_case(tmp_path):
    ensembles.save(ensembles.load(SAVED / "DecisionTreeRegressor.v1.model"), tmp_path / "again")
    for levels in ensembles.load(tmp_path / "again").state_.columns.levels.values():
        words = [level.swapcase() for level in levels if isinstance(level, str)]
        assert np.isnan(levels.read(words)[0]).all()
