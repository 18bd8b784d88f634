"""Kinds of fault that tree libraries are prone to, each tried on every family."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

from ensembles import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    export_text,
)
from tests.samples import (
    CLASSES,
    SELF_TUNING,
    each,
    messy_frame,
    named,
    numbers,
    outputs,
    small,
    target_for,
)

LARGEST = np.finfo(float).max
REGRESSORS = [kind for kind in CLASSES if kind.__name__.endswith("Regressor")]
NOT_STACKS = [kind for kind in CLASSES if kind not in named("Stacking")]


def learns(kind, X, y):
    """Fit to many copies of each row, so that every draw and fold has them all."""
    rows = np.tile(np.arange(len(y)), 30)
    copies = X.iloc[rows] if isinstance(X, pd.DataFrame) else np.array(X)[rows]
    model = small(kind).fit(copies, np.array(y)[rows])
    assert_allclose(model.predict(X), y, atol=0.1)
    return model


@each(CLASSES)
@pytest.mark.parametrize(
    "pair",
    [
        (20180130, 20180131),
        (0, 1e-7),
        (0, 5e-324),
        (1, np.nextafter(1, 2)),
        (np.nextafter(LARGEST, 0), LARGEST),
        (-LARGEST, LARGEST),
        (LARGEST, np.inf),
        (-np.inf, -LARGEST),
        (-np.inf, np.inf),
    ],
    ids=str,
)
def test_any_two_values_are_separated(kind, pair):
    learns(kind, np.array(pair)[:, None], [0, 1])


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_threshold_between_huge_values_is_finite(splitter):
    tree = DecisionTreeRegressor(splitter=splitter).fit([[LARGEST / 1.5], [LARGEST]], [0, 1])
    assert LARGEST / 1.5 <= tree.tree_.threshold[0] < LARGEST


@each(REGRESSORS)
@pytest.mark.parametrize("scale", [2.0**-27, 2.0**-100, 2.0**100])
def test_predictions_scale_with_the_target(kind, scale):
    X, y = numbers()
    # Ridge regression's penalty has a scale of its own.
    own = {"final_estimator": "non_negative"} if kind in named("Stacking") else {}
    expected = small(kind, **own).fit(X, y).predict(X)
    assert_allclose(small(kind, **own).fit(X, y * scale).predict(X) / scale, expected, atol=1e-9)


@each(named("DecisionTreeR", "ExtraTreesR", "RandomForestR", "GradientBoostingR"))
def test_one_huge_target_does_not_blind_the_rest(kind):
    X, y = numbers(1000)
    X[0], rest = 100, slice(1, None)
    own = {"learning_rate": 1.0, "n_estimators": 40} if kind is GradientBoostingRegressor else {}
    plain = small(kind, **own).fit(X, y)
    skewed = small(kind, **own).fit(X, np.append(1e6, y[rest]))
    assert skewed.score(X[rest], y[rest]) > plain.score(X[rest], y[rest]) - 0.01


@each(CLASSES)
def test_infinity_stays_with_the_ordered_values(kind):
    learns(kind, [[0], [1], [np.inf], [np.nan], [np.nan]], [0, 0, 0, 1, 1])


@each(CLASSES)
@pytest.mark.parametrize("y", [[1, 0, 1], [0, 1, 1]])
def test_missing_values_join_either_side(kind, y):
    learns(kind, [[0], [1], [np.nan]], y)


# RUSBoost evens the two sides, and AutoBoost weighs them by hessians that shrink as it learns.
# Models that are not trees have no children.
@each([kind for kind in CLASSES if kind not in named("RUSBoost", "AutoBoostC", *SELF_TUNING)])
@pytest.mark.parametrize("common", [-5.0, 5.0])
def test_a_first_missing_value_goes_to_the_larger_child(kind, common):
    model = learns(kind, [[0.0]] + [[common]] * 4, [0, 1, 1, 1, 1])
    assert_array_equal(outputs(model, [[np.nan]]), outputs(model, [[common]]))


@each(named("GradientBoosting"))
def test_validation_data_is_checked_and_matched_by_name(kind):
    X, signal = messy_frame()
    y = target_for(kind(), signal)
    with pytest.raises(ValueError, match="y_val contains NaN"):
        small(kind).fit(X, y, X_val=X, y_val=np.where(signal > 0, y, np.nan))
    model = small(kind).fit(X, y, X_val=X[X.columns[::-1]], y_val=y)
    assert_allclose(model.validation_score_, model.train_score_)


@each(CLASSES)
def test_levels_match_by_value_and_unseen_ones_are_missing(kind):
    model = learns(kind, pd.DataFrame({"c": ["a", "b", "c", None]}), [0, 1, 0, 1])
    expected = outputs(model, pd.DataFrame({"c": ["c", None]}))
    for values in (["c", "new"], ["c", np.nan], ["c", pd.NA]):
        for dtype in (object, "category", "string"):
            assert_array_equal(outputs(model, pd.DataFrame({"c": values}, dtype=dtype)), expected)
    assert_array_equal(outputs(model, pl.DataFrame({"c": [None]})), expected[1:])
    assert_array_equal(outputs(model, pd.DataFrame({"c": [np.nan]})), expected[1:])


@each(CLASSES)
def test_a_huge_integer_level_is_known_in_a_short_frame(kind):
    X = pd.DataFrame({"id": pd.Categorical([2**60 + 1, 2**61 + 1, 2**62 + 1]), "x": 0.5})
    learns(kind, X, [0, 1, 0])


@each(CLASSES)
@pytest.mark.parametrize("library", [pd, pl])
def test_a_text_column_may_be_empty_in_training(kind, library):
    X = library.DataFrame({"x": [0, 1] * 20, "note": [None] * 40})
    model = small(kind).fit(X, [0, 1] * 20)
    later = library.DataFrame({"x": [0, 1], "note": ["late", None]})
    assert_array_equal(outputs(model, later), outputs(model, X[:2]))


@each(CLASSES)
@pytest.mark.parametrize("data", [numbers, messy_frame])
def test_zero_weight_is_deletion(kind, data):
    X, signal = data(400)
    options = {"subsample": 0.7, "n_iter_no_change": 3} if kind in named("Gradient") else {}
    options |= {"max_samples": 0.5} if kind in named("RandomForest", "Bagging") else {}
    model = small(kind, **options)
    y, weights = target_for(model, signal), np.resize([0, 0, 1, 0, 0, 0, 2.5], 400)
    kept = weights > 0
    deleted = clone(model).fit(X[kept], y[kept], weights[kept])
    assert_allclose(outputs(model.fit(X, y, weights), X), outputs(deleted, X), rtol=1e-12)


@each(named("DecisionTree", "ExtraTrees", "Gradient", "AdaBoostC", "Logit", "Brown", "Voting"))
def test_integer_weights_are_repeats(kind):
    X, signal = messy_frame()
    y, weights = target_for(small(kind), signal), np.arange(200) % 3 + 1
    rows = np.repeat(np.arange(200), weights)
    repeated = small(kind).fit(X.iloc[rows], y[rows])
    assert_allclose(outputs(small(kind).fit(X, y, weights), X), outputs(repeated, X), atol=1e-6)


@each(named("RandomForest", "Bagging"))
def test_rows_are_drawn_as_often_as_their_repeats_would_be(kind):
    weights = np.array([1, 2, 3, 14])
    model = small(kind, n_estimators=500, max_samples=1.0).fit(np.eye(4), [0, 1, 0, 1], weights)
    assert_allclose(np.bincount(np.hstack(model.estimators_samples_)) / 500, weights, rtol=0.15)


@each(NOT_STACKS)  # whose final model's penalty has a scale
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_the_scale_of_weights_does_not_matter(kind, scale):
    X, signal = numbers()
    y, weights = target_for(small(kind), signal), np.resize([0.5, 1.5], 200)
    expected = outputs(small(kind).fit(X, y, weights), X)
    assert_allclose(outputs(small(kind).fit(X, y, weights * scale), X), expected, atol=1e-6)


@each([kind for kind in CLASSES if is_classifier(small(kind)) and kind not in named("Brown")])
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_of_one_row_keeps_its_column(kind):
    X, y = np.array([[-9.0]] + [[0], [1]] * 30), ["a"] + ["b", "c"] * 30
    probabilities = small(kind).fit(X, y).predict_proba([[0], [1]])
    assert probabilities.shape == (2, 3)
    assert probabilities.argmax(axis=1).tolist() == [1, 2]


@each(named("GradientBoostingC", "DecisionTreeC", "ExtraTreesC"))
def test_a_leaf_minimum_counts_rows_whatever_they_weigh(kind):
    X, signal = numbers(500)
    weights = np.random.default_rng(0).lognormal(0, 2, 500)
    model = small(kind, min_samples_leaf=17).fit(X, signal > 1, weights)
    sizes = [
        np.unique(leaves, return_counts=True)[1] for leaves in model.apply(X).reshape(500, -1).T
    ]
    assert np.hstack(sizes).min() == 17


@each(NOT_STACKS)
def test_one_row(kind):
    model = small(kind)
    if kind in named(
        "GradientBoostingC", "VotingC", "AutoBoostC", *(f"{it}C" for it in SELF_TUNING)
    ):
        with pytest.raises(ValueError, match="1 class"):
            model.fit([[1.0, 2.0]], [7])
    else:
        assert_allclose(model.fit([[1.0, 2.0]], [7]).predict([[0, 0], [5, np.nan]]), [7, 7])


@each(CLASSES)
@pytest.mark.filterwarnings("ignore:The first member")
def test_constant_and_empty_columns_predict_a_constant(kind):
    X, y = np.array([[3.0, np.nan]] * 40), np.resize([1, 1, 1, 0], 40)
    answers = outputs(small(kind).fit(X, y), [[3, np.nan], [-1, 0], [np.nan, np.inf]])
    assert np.isfinite(answers).all()
    assert (answers == answers[0]).all()


@each(CLASSES)
def test_more_than_255_levels(kind):
    levels = np.arange(300)
    X = pd.DataFrame({"c": [f"level {level}" for level in levels]})
    y = np.random.default_rng(0).integers(0, 2, 300)
    model = small(kind).fit(X.iloc[np.tile(levels, 30)], np.tile(y, 30))
    assert model.score(X, y) > 0.9


@each(named("DecisionTreeC", "RandomForestR", "ExtraTreesR", "GradientBoostingC", "AdaBoostC"))
def test_more_than_65535_columns(kind):
    X, y = np.zeros((16, 66_000), np.float32), np.arange(16) % 2
    X[:, -1] = y
    model = small(kind, **{} if kind is DecisionTreeClassifier else {"n_estimators": 1})
    assert_array_equal(np.rint(model.fit(X, y).predict(X)), y)
    assert model.feature_importances_[-1] == 1


def test_a_tree_thousands_of_levels_deep():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    assert tree.get_depth() == 2999
    assert_array_equal(tree.predict(X), y)
    assert tree.decision_path(X).sum(axis=1).max() == 3000
    assert export_text(tree, max_depth=3000, spacing=1).count("class") == 3000
    boost = GradientBoostingClassifier(n_estimators=1, max_depth=None).fit(X[:250], y[:250])
    assert_array_equal(boost.predict(X[:250]), y[:250])


@each(REGRESSORS)
@pytest.mark.parametrize("scale", [1e-70, 1e70])
def test_scales_whose_squares_would_not_fit_are_refused(kind, scale):
    X, y = numbers()
    with pytest.raises(ValueError, match="Rescale y"):
        small(kind).fit(X, y * scale)
    if kind in named("AdaBoost"):  # which normalises its weights
        assert small(kind).fit(X, y, np.full(200, scale)).score(X, y) > 0.8
        return
    with pytest.raises(ValueError, match="Rescale sample_weight"):
        small(kind).fit(X, y, np.full(200, scale))
