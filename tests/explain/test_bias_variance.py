import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from ensembles import DecisionTreeRegressor, RandomForestRegressor, bias_variance

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(8000, 3))
Y = X[:, 0] + GENERATOR.normal(size=8000)


def decompose(model, y=Y, truth=lambda rows: rows[:, 0], n_rounds=150):
    return bias_variance(model, X, y, truth=truth, train_size=50, n_rounds=n_rounds, random_state=0)


def test_least_squares_has_its_textbook_variance_and_no_bias():
    parts = decompose(LinearRegression(fit_intercept=False))
    assert parts.variance == pytest.approx(3 / (50 - 3 - 1), rel=0.2)
    assert parts.bias == pytest.approx(0, abs=0.015)
    assert parts.noise == pytest.approx(1, rel=0.1)
    assert parts.loss == pytest.approx(parts.variance + parts.bias + parts.noise)


def test_a_mean_is_all_bias():
    parts = decompose(DummyRegressor())
    assert (parts.bias, parts.variance) == pytest.approx((1, 2 / 50), rel=0.25)


def test_classes_use_the_brier_score():
    coins = np.where(X[:, 0] < Y, "heads", "tails")
    parts = decompose(DummyClassifier(), coins, lambda rows: np.full(len(rows), 0.5))
    assert parts.noise == pytest.approx(0.5, rel=0.01)
    assert parts.variance == pytest.approx(2 * 0.25 / 50, rel=0.25)


def test_a_forest_cuts_a_trees_variance():
    models = DecisionTreeRegressor(), RandomForestRegressor(20)
    tree, forest = (decompose(model, truth=None, n_rounds=5) for model in models)
    assert forest.variance < tree.variance / 2
    assert (tree.bias, tree.noise) == (None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_size": 4000}, "do not fit"),
        ({"n_rounds": 0}, "n_rounds"),
        ({"truth": abs}, "shape"),
    ],
)
def test_impossible_requests_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(DummyRegressor(), X, Y, **options)
