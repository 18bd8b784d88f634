"""Forests and bagging."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from ensembles import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests.samples import each, messy_frame, named, numbers, outputs, small, target_for

X, SIGNAL = numbers()
FORESTS = named("RandomForest", "ExtraTrees")
MODELS = [small(kind, bootstrap=True) for kind in FORESTS + named("Bagging")] + [
    small(BaggingRegressor, max_features=0.5),
    small(BaggingClassifier, max_features=3, bootstrap_features=True),
    small(BaggingClassifier, estimator=LogisticRegression(), max_features=3),
    small(BaggingRegressor, estimator=KNeighborsRegressor(), bootstrap_features=True),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def members_outputs(model):
    features = getattr(model, "estimators_features_", [slice(None)] * len(model))
    return np.array([outputs(one, X[:, own]) for one, own in zip(model, features, strict=True)])


@each_model
def test_a_prediction_is_the_members_mean(model):
    model = clone(model).fit(X, target_for(model, SIGNAL))
    assert_allclose(outputs(model, X), members_outputs(model).mean(axis=0), atol=1e-12)


@each_model
def test_rows_that_are_never_out_of_bag_are_nan_and_the_rest_are_scored(model):
    model, y = clone(model).set_params(n_estimators=3, oob_score=True), target_for(model, SIGNAL)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        model.fit(X, y)
    is_out = np.array([~np.isin(np.arange(200), rows) for rows in model.estimators_samples_])
    found = model.oob_decision_function_ if is_classifier(model) else model.oob_prediction_
    scored, each_output = is_out.any(axis=0), members_outputs(model)
    assert np.isnan(found[~scored]).all()
    means = [each_output[is_out[:, row], row].mean(axis=0) for row in np.flatnonzero(scored)]
    assert_allclose(found[scored], means, atol=1e-12)
    if is_classifier(model):
        assert model.oob_score_ == np.mean(found[scored].argmax(axis=1) == y[scored])
    else:
        error = np.mean((found - y)[scored] ** 2)
        assert model.oob_score_ == pytest.approx(1 - error / y[scored].var())


@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample"])
def test_out_of_bag_score_of_coin_flips_is_one_half(class_weight):
    noise, y = numbers(2000)[0], np.random.default_rng(5).random(2000) < 0.2
    metric = balanced_accuracy_score
    forest = RandomForestClassifier(40, class_weight=class_weight, oob_score=metric, random_state=0)
    forest.set_params(max_samples=0.2).fit(noise, y)
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.04)


def test_out_of_bag_with_several_outputs_and_a_metric():
    y = np.c_[SIGNAL, -SIGNAL]
    for kind in (RandomForestRegressor, BaggingRegressor):
        model = small(kind, n_estimators=30, oob_score=mean_absolute_error).fit(X, y)
        assert model.oob_score_ == pytest.approx(np.abs(model.oob_prediction_ - y).mean())
    forest = small(RandomForestClassifier, n_estimators=30, oob_score=True).fit(X, y > 0)
    assert forest.oob_decision_function_.shape == (200, 2, 2)
    assert forest.oob_score_ > 0.8


@each_model
def test_a_warm_start_ends_where_a_cold_one_does(model):
    y = target_for(model, SIGNAL)
    warm = clone(model).set_params(n_estimators=3, warm_start=True).fit(X, y)
    warm.set_params(n_estimators=8).fit(X, y)
    assert_array_equal(outputs(warm, X), outputs(clone(model).fit(X, y), X))
    with pytest.raises(ValueError, match="fewer than the 8"):
        warm.set_params(n_estimators=7).fit(X, y)


@each(FORESTS + named("Bagging"))
def test_held_out_score_is_that_of_scikit_learn(kind):
    rows, signal = numbers(3000, 6)
    y = target_for(kind(), signal)
    ours, theirs = (
        one(n_estimators=30, random_state=0).fit(rows[:1000], y[:1000]).score(rows[1000:], y[1000:])
        for one in (kind, getattr(sklearn.ensemble, kind.__name__))
    )
    assert -0.015 < ours - theirs < 0.03  # a coarse search overfits a little less


def test_bagged_trees_are_a_forest_that_draws_no_columns():
    frame, y = messy_frame()
    bagging, forest = (
        small(kind).fit(frame, y) for kind in (BaggingRegressor, RandomForestRegressor)
    )
    assert_array_equal(bagging.predict(frame), forest.predict(frame))


def test_a_bootstrap_omits_37_percent_and_pasting_repeats_nothing():
    bags = small(BaggingRegressor, n_estimators=100).fit(X, SIGNAL).estimators_samples_
    assert np.mean([len(set(bag)) for bag in bags]) / 200 == pytest.approx(1 - 1 / np.e, abs=0.01)
    pasting = small(BaggingRegressor, bootstrap=False, max_samples=0.3).fit(X, SIGNAL)
    assert {(len(bag), len(set(bag))) for bag in pasting.estimators_samples_} == {(60, 60)}


@pytest.mark.parametrize("member", [LinearRegression(), KNeighborsRegressor()])
def test_a_member_is_fitted_to_its_own_draw(member):
    bagging = small(BaggingRegressor, estimator=member).fit(X, SIGNAL, np.arange(200) % 3)
    rows = bagging.estimators_samples_[1]
    assert (rows % 3).all()
    assert_allclose(bagging[1].predict(X), clone(member).fit(X[rows], SIGNAL[rows]).predict(X))


def test_bags_that_lack_a_class_align_on_all_classes():
    rows, y = np.array([[-9.0]] + [[0], [1]] * 20), ["a"] + ["b", "c"] * 20
    bagging = small(BaggingClassifier, estimator=KNeighborsClassifier(1), n_estimators=20)
    share = np.mean([0 in bag for bag in bagging.fit(rows, y).estimators_samples_])
    assert 0 < share < 1
    assert_allclose(bagging.predict_proba([[-9], [1]]), [[share, 1 - share, 0], [0, 0, 1]])


@each(named("BaggingC", "AdaBoostC"))
@pytest.mark.parametrize("member", [DecisionTreeClassifier(max_depth=1), RidgeClassifier()])
@pytest.mark.filterwarnings("ignore:The first member")
def test_a_members_class_weights_use_the_original_labels(kind, member):
    member = clone(member).set_params(class_weight={"no": 1, "yes": 1000})
    model = small(kind, estimator=member, n_estimators=1).fit(
        np.zeros((40, 1)), ["no", "yes", "yes", "no"] * 10
    )
    assert model.predict([[0]]) == "yes"


def test_members_may_read_text():
    texts, y = ["good fine", "bad awful", "good", "awful"] * 5, [1, 0, 1, 0] * 5
    bagging = small(BaggingClassifier, estimator=make_pipeline(CountVectorizer(), MultinomialNB()))
    for given in (texts, pd.Series(texts)):
        assert bagging.fit(given, y).predict(["fine", "bad"]).tolist() == [1, 0]


def test_trees_can_be_taken_out_of_a_forest():
    frame, y = messy_frame()
    forest = small(RandomForestRegressor).fit(frame, y)
    expected = (forest[2].predict(frame) + forest[5].predict(frame)) / 2
    with pytest.raises(TypeError):
        del forest.estimators_[0]
    forest.estimators_ = [forest[2], forest[5]]
    assert_allclose(forest.predict(frame), expected)
    with pytest.raises(ValueError, match="this forest's columns"):
        forest.estimators_ = small(RandomForestRegressor).fit(X, SIGNAL).estimators_


@each([RandomForestRegressor, BaggingRegressor])
def test_weights_that_sum_to_one_do_not_shrink_the_draws(kind):
    model = small(kind, max_samples=0.5).fit(X, SIGNAL, np.full(200, 1 / 200))
    assert len(model.estimators_samples_[0]) == 100


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RandomForestRegressor(bootstrap=False, oob_score=True), "oob_score needs bootstrap"),
        (RandomForestRegressor(bootstrap=False, max_samples=5), "max_samples needs bootstrap"),
        (BaggingRegressor(bootstrap=False, max_samples=201), "201 of 200 rows"),
        (BaggingRegressor(max_features=5), "only 4 columns"),
        (BaggingRegressor(LogisticRegression()), "should be a regressor"),
        (BaggingRegressor(LinearRegression(), categorical_features=[0]), "this library's trees"),
    ],
)
def test_impossible_requests_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, SIGNAL)


def test_a_warm_start_cannot_score_old_trees_by_new_bags():
    forest = RandomForestRegressor(30, oob_score=True, warm_start=True).fit(X, SIGNAL)
    forest.set_params(n_estimators=40).fit(X, SIGNAL)
    with pytest.raises(ValueError, match="warm start needs the same rows"):
        forest.set_params(n_estimators=50, max_samples=0.1).fit(X, SIGNAL)
