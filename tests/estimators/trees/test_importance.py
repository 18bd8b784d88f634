import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ensembles import ExtraTreesRegressor, RandomForestRegressor
from tests.samples import each, named, numbers, small, target_for


@each(named("RandomForest", "Bagging"))
def test_noise_with_many_values_does_not_outrank_a_weak_flag(kind):
    generator = np.random.default_rng(0)
    X = np.column_stack([generator.integers(0, 2, 2000), generator.normal(size=2000)])
    model = small(kind, n_estimators=30)
    y = target_for(model, X[:, 0] + generator.normal(size=2000))
    flag, noise = model.fit(X, y).oob_importances(X, y).importances_mean
    assert flag > 5 * abs(noise)
    assert np.mean([tree.feature_importances_[1] for tree in model]) > 0.7


def test_an_additive_term_is_worth_twice_its_variance_on_any_threads():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = 2 * X[:, 0] + X[:, 1]
    forest = RandomForestRegressor(20, random_state=0).fit(X, y)
    found = forest.oob_importances(X, y)
    assert found.importances_mean == pytest.approx([8, 2, 0], abs=0.3)
    assert_array_equal(
        forest.set_params(n_jobs=1).oob_importances(X, y).importances, found.importances
    )


def test_other_rows_and_forests_with_no_bags_are_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="200 rows of training"):
        RandomForestRegressor(2).fit(X, y).oob_importances(X[:50], y[:50])
    with pytest.raises(ValueError, match="bootstrap=True"):
        ExtraTreesRegressor(2).fit(X, y).oob_importances(X, y)
