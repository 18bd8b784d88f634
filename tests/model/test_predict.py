"""The predictor against a plain walk of `tree_`."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from ensembles import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestRegressor
from tests import oracles


def queries(table, model):
    """Mix training values with awkward ones, unseen levels and the thresholds themselves."""
    X = table.X[table.generator.integers(0, len(table.X), 140)]
    thresholds = np.ravel(model[0])[0].tree_.threshold
    others = table.generator.choice([*oracles.AWKWARD, 77, *thresholds], X.shape)
    return np.where(table.generator.random(X.shape) < 0.3, others, X)


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesClassifier])
@oracles.seeded
@given(table=oracles.tables())
def test_forests(kind, table):
    y = table.generator.integers(0, 3, len(table.X))
    forest = kind(3, categorical_features=table.is_categorical, random_state=0).fit(table.X, y)
    X, predict = queries(table, forest), getattr(forest, "predict_proba", forest.predict)
    expected = np.mean([oracles.leaf_values(tree.tree_, X) for tree in forest], axis=0)
    assert_allclose(predict(X).reshape(len(X), -1), expected, atol=1e-15)
    assert_array_equal(predict(X[:1]), predict(X)[:1])
    visits = np.vstack([oracles.visits(tree.tree_, X) for tree in forest])
    assert_array_equal(forest.decision_path(X)[0].toarray(), visits.T)
    assert forest.apply(X)[:, 1].tolist() == [oracles.path_of(forest[1].tree_, x)[-1] for x in X]


@oracles.seeded
@given(table=oracles.tables(sizes=(5, 40, 200)))
def test_boosting(table):
    model = GradientBoostingClassifier(n_estimators=2, init="zero", random_state=0)
    model.set_params(categorical_features=table.is_categorical)
    X = queries(table, model.fit(table.X, np.arange(len(table.X)) % 3))
    rounds = [np.hstack([oracles.leaf_values(tree.tree_, X) for tree in row]) for row in model]
    assert_allclose(model.predict_proba(X), softmax(0.1 * sum(rounds), axis=1))
    assert_array_equal(model.predict_proba(X[:1]), model.predict_proba(X)[:1])


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingClassifier(n_estimators=8, max_depth=4, random_state=0),
        ExtraTreesClassifier(9, max_depth=5, random_state=0),
    ],
    ids=["boosting", "forest"],
)
@oracles.seeded
@given(table=oracles.tables(sizes=(5, 200)), with_codes=st.booleans())
def test_long_batches_through_small_trees_get_the_bits_of_short_ones(model, table, with_codes):
    """Long batches are predicted by sets of rows, and short ones by walking."""
    declared = [
        is_categorical or (with_codes and at == 0)
        for at, is_categorical in enumerate(table.is_categorical)
    ]
    model.set_params(categorical_features=declared).fit(table.X, np.arange(len(table.X)) % 3)
    X = queries(table, model)
    walked = model.predict_proba(X)
    assert_array_equal(model.predict_proba(np.tile(X, (15, 1))), np.tile(walked, (15, 1)))
    assert model.state_.model._slicing is not None


@pytest.mark.parametrize("leaves", [2, 256, 257, 1024])
@pytest.mark.parametrize(("order", "dtype"), [("C", "f8"), ("F", "f4"), ("C", "f2"), ("F", ">f8")])
def test_sets_of_rows_serve_large_trees_skewed_columns_and_any_array(leaves, order, dtype):
    generator = np.random.default_rng(0)
    X = generator.lognormal(0, [0.1, 1, 2.5], (3001, 3)).clip(max=6e4)
    X = np.where(generator.random(X.shape) < 0.05, np.nan, X).astype(dtype, order)
    X.flags.writeable = False
    forest = RandomForestRegressor(8, max_leaf_nodes=leaves, random_state=0)
    forest.fit(X, generator.normal(size=(len(X), 2)))
    walked = np.vstack([forest.predict(rows) for rows in np.array_split(X, 50)])
    assert_array_equal(forest.predict(X), walked)
    assert forest.state_.model._slicing.most_leaves == leaves


def test_what_prediction_derives_is_not_pickled():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    model = GradientBoostingClassifier(n_estimators=10).fit(X, X[:, 0] > 0)
    before = pickle.dumps(model)
    model.predict(X)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("trees", "is_sliced"), [(100, True), (120, False)])
def test_a_column_with_more_thresholds_than_two_bytes_count_is_walked(trees, is_sliced):
    X = np.random.default_rng(0).random((2_700, 1))
    alternating = X[:600, 0].argsort().argsort() % 2
    forest = ExtraTreesClassifier(trees, random_state=0).fit(X[:600], alternating)
    walked = np.vstack([forest.predict_proba(rows) for rows in np.split(X, 54)])
    assert_array_equal(forest.predict_proba(X), walked)
    assert (forest.state_.model._slicing is not None) == is_sliced
