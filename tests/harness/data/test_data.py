import numpy as np
import pandas as pd
import pytest

from harness.data import GENERATORS, TABLES, Dataset, nested_split
from harness.data.tables import FOLDER


def test_every_bundled_file_has_a_credit():
    assert {path.stem for path in FOLDER.glob("*.parquet")} == set(TABLES)
    assert all(table.creator and table.licence and table.changes for table in TABLES.values())
    assert "permission note" in TABLES["tecator"].notice


def test_copies_are_dropped_unless_they_are_natural():
    tecator = TABLES["tecator"]
    assert len(np.unique(tecator.load().X, axis=0)) == len(tecator.load()) < len(tecator.read())
    assert len(TABLES["breast_cancer"].load()) == len(TABLES["breast_cancer"].read())


def test_a_frame_becomes_codes_with_gaps_as_nan():
    features = pd.DataFrame({"size": [1, None, 3], "colour": pd.Categorical(["b", "a", None])})
    data = Dataset.from_frame(features, pd.Series(["no", "yes", "no"], dtype="category"))
    np.testing.assert_array_equal(data.X, [[1, 1], [np.nan, 0], [3, np.nan]])
    assert (data.categorical, data.y.tolist(), data.task) == ((1,), [0, 1, 0], "binary")


def test_training_sets_are_nested_and_apart_from_the_test_rows():
    small, large = (nested_split(100, size, 25, repeat=3) for size in (10, 75))
    assert set(small.train) < set(large.train)
    assert set(small.test) == set(large.test)
    assert not set(large.train) & set(large.test)
    assert set(nested_split(100, 10, 25, repeat=4).train) != set(small.train)


def test_a_split_that_would_overlap_is_refused():
    with pytest.raises(ValueError, match="76 training and 25 test rows from 100"):
        nested_split(100, 76, 25, repeat=0)


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_a_generator_scatters_around_its_truth(generator):
    data = generator.draw(20_000, seed=1)
    residuals = data.y - generator.truth(data.X)
    assert residuals.mean() == pytest.approx(0, abs=0.03)
    assert residuals.std() == pytest.approx(generator.noise or np.sqrt(0.85 * 0.15), rel=0.03)
