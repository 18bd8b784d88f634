"""The cases that `make regress` times. `make test` runs each once, untimed."""

from functools import cache

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1

import ensembles
from tests.benchmarks.families import FAMILIES, build

ROWS = 4_000
DATA = {
    "Classifier": make_classification(ROWS, 16, n_informative=8, class_sep=1.5, random_state=0),
    "Regressor": make_friedman1(ROWS, 10, noise=1, random_state=0),
}
MODELS = [(family, "Classifier") for family in FAMILIES] + [
    (family, "Regressor") for family in ("RandomForest", "GradientBoosting", "AdaBoost")
]

each_model = pytest.mark.parametrize(("family", "task"), MODELS, ids=[*map("".join, MODELS)])
pytestmark = pytest.mark.benchmark(warmup=True, warmup_iterations=2, min_rounds=3, max_time=0.04)


@pytest.fixture(autouse=True)
def _name_the_library(benchmark):
    benchmark.extra_info["library"] = ensembles.__file__


@cache
def fitted(family, task):
    """Also loads every kernel that a case needs, which would upset the timer's calibration."""
    X, y = DATA[task]
    model = build(family, task).fit(X, y)
    model.predict(X[:1])
    return model, model.predict(X)


@each_model
def test_fit(benchmark, family, task):
    X, y = DATA[task]
    _, expected = fitted(family, task)
    model = benchmark(build(family, task).fit, X, y)
    assert model.predict(X) == pytest.approx(expected)


@each_model
def test_batch(benchmark, family, task):
    X, y = DATA[task]
    model, _ = fitted(family, task)
    assert benchmark(model.predict, X).shape == y.shape
    assert model.score(X, y) > 0.7


@each_model
def test_single_row(benchmark, family, task):
    X, _ = DATA[task]
    model, expected = fitted(family, task)
    assert benchmark(model.predict, X[:1]) == pytest.approx(expected[:1])


def test_forest_of_many_classes(benchmark):
    X, y = DATA["Regressor"]
    classes = y.argsort().argsort() * 20 // ROWS
    assert benchmark(build("RandomForest", "Classifier").fit, X, classes).score(X, classes) > 0.9


def test_boosting_on_few_columns_that_are_mostly_zero(benchmark):
    X, y = DATA["Regressor"]
    X = X[:, :5] * (X[:, :5] > 0.7)
    assert benchmark(build("GradientBoosting", "Regressor").fit, X, y).score(X, y) > 0.4


def test_batch_with_categories(benchmark):
    X, y = DATA["Regressor"]
    X = np.rint(X * 40)
    model = build("GradientBoosting", "Regressor")
    model.set_params(categorical_features=[0, 3]).fit(X, y)
    assert np.corrcoef(benchmark(model.predict, X), y)[0, 1] > 0.9


@pytest.mark.parametrize("family", ["GradientBoosting", "AdaBoost"])
def test_stages(benchmark, family):
    X, _ = DATA["Classifier"]
    model, expected = fitted(family, "Classifier")
    assert benchmark(lambda: [*model.staged_predict(X)])[-1].tolist() == expected.tolist()


@pytest.mark.parametrize("family", ["GradientBoosting", "RandomForest"])
def test_shap_values(benchmark, family):
    X, _ = DATA["Regressor"]
    model, expected = fitted(family, "Regressor")
    found = benchmark(ensembles.shap_values, model, X[:32])
    assert found.values.sum(axis=1) + found.base_values == pytest.approx(expected[:32])


def test_autoboost(benchmark):
    X, y = DATA["Classifier"]
    model = ensembles.AutoBoostClassifier(random_state=0, n_jobs=1)
    assert benchmark(model.fit, X[:300], y[:300]).score(X, y) > 0.8


def test_batch_with_many_thresholds(benchmark):
    X, y = DATA["Regressor"]
    model = ensembles.ExtraTreesRegressor(200, random_state=0, n_jobs=1).fit(X[:250], y[:250])
    assert np.corrcoef(benchmark(model.predict, X), y)[0, 1] > 0.8
