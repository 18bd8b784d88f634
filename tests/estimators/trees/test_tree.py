"""Decision trees against scikit-learn's, on data whose uneven weights leave no tied gains."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal

import ensembles
from ensembles import DecisionTreeClassifier, DecisionTreeRegressor
from tests.samples import numbers, outputs

X, SIGNAL = numbers(300, 5)
X = X.astype(np.float32)  # which is what scikit-learn would round it to
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 300)
NOISY = SIGNAL + np.random.default_rng(2).normal(size=300)
TASKS = {
    "binary": ("DecisionTreeClassifier", "gini", NOISY > 0),
    "binary entropy": ("DecisionTreeClassifier", "log_loss", NOISY > 0),
    "gini": ("DecisionTreeClassifier", "gini", np.digitize(NOISY, [-2, 0, 2])),
    "entropy": ("DecisionTreeClassifier", "entropy", np.digitize(NOISY, [-2, 0, 2])),
    "squared": ("DecisionTreeRegressor", "squared_error", NOISY),
    "poisson": ("DecisionTreeRegressor", "poisson", np.exp(NOISY / 3)),
    "two numbers": ("DecisionTreeRegressor", "squared_error", np.c_[NOISY, X[:, 3]]),
    "two labels": ("DecisionTreeClassifier", "gini", np.digitize(np.c_[NOISY, X[:, 3]], [-1, 1])),
}


def both(task, X=X, **parameters):
    name, criterion, y = TASKS[task]
    kinds = getattr(ensembles, name), getattr(sklearn.tree, name)
    return [
        kind(criterion=criterion, random_state=0, **parameters).fit(X, y, WEIGHTS) for kind in kinds
    ]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_depth": 3},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 0.04, "min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.03},
        {"min_impurity_decrease": 0.01},
        {"max_leaf_nodes": 11},
        {"ccp_alpha": 0.01, "min_samples_leaf": 4},
    ],
    ids=str,
)
def test_training_predictions_are_scikit_learns(task, limits):
    ours, theirs = both(task, **limits)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_structure_is_scikit_learns(task):
    ours, theirs = both(task, max_depth=3, min_samples_leaf=15)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert_allclose(ours.tree_.predict(X), theirs.tree_.predict(X), atol=1e-12)
    assert_allclose(*(one.tree_.compute_feature_importances(False) for one in (ours, theirs)))
    for name in ("threshold", "impurity", "n_node_samples", "weighted_n_node_samples"):
        assert_allclose(*(np.sort(getattr(one.tree_, name)) for one in (ours, theirs)), atol=1e-6)


@pytest.mark.parametrize("task", ["binary", "entropy", "squared"])
def test_missing_values_go_where_scikit_learn_sends_them(task):
    gappy = np.where(np.random.default_rng(3).random(X.shape) < 0.15, np.nan, X)
    ours, theirs = both(task, gappy, max_depth=4, min_samples_leaf=5)
    assert_allclose(outputs(ours, gappy), outputs(theirs, gappy), atol=1e-12)


@pytest.mark.parametrize("task", ["binary", "squared", "poisson"])
def test_monotone_trees_are_scikit_learns(task):
    ours, theirs = both(task, monotonic_cst=[1, -1, 0, 0, 1], max_depth=5, min_samples_leaf=5)
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_the_pruning_path_is_scikit_learns_and_each_alpha_prunes(task):
    ours, theirs = both(task, max_depth=4, min_samples_leaf=10)
    y = TASKS[task][2]
    path, expected = (one.cost_complexity_pruning_path(X, y, WEIGHTS) for one in (ours, theirs))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    assert_allclose(path.impurities, expected.impurities, atol=1e-12)
    sizes = [
        ours.set_params(ccp_alpha=at).fit(X, y, WEIGHTS).get_n_leaves() for at in path.ccp_alphas
    ]
    assert sizes == sorted(set(sizes), reverse=True)
    assert sizes[-1] == 1


def test_class_weights():
    rows, y = np.zeros((4, 1)), ["a", "a", "a", "b"]
    weighted = DecisionTreeClassifier(class_weight={"b": 9}).fit(rows, y)
    assert_allclose(weighted.predict_proba([[0]]), [[0.25, 0.75]])
    balanced = DecisionTreeClassifier(class_weight="balanced").fit(rows, y, [1, 2, 3, 4])
    assert_allclose(balanced.predict_proba([[0]]), [[0.5, 0.5]])
    with pytest.raises(ValueError, match="not classes of y"):
        DecisionTreeClassifier(class_weight={"c": 2}).fit(rows, y)


@pytest.mark.parametrize("declared", [["zip"], [1], [False, True]])
def test_numbers_can_be_declared_categories(declared):
    frame = pd.DataFrame({"x": 0.0, "zip": [10, 20, 30, 40]})
    stump = DecisionTreeRegressor(max_depth=1, categorical_features=declared).fit(
        frame, [0, 1, 0, 1]
    )
    assert_array_equal(stump.predict(frame), [0, 1, 0, 1])
    assert stump.is_categorical_.tolist() == [False, True]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": {"height": 1}}, "'height'"),
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
        ({"monotonic_cst": {"town": 1}}, r"categorical columns \['town'\]"),
        ({"categorical_features": [2]}, "refers to 2"),
        ({"categorical_features": [True]}, "mask of length 1"),
        ({"criterion": "absolute_error"}, "'criterion'"),
        ({"criterion": "poisson"}, "no negative value"),
    ],
)
def test_impossible_requests_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**parameters).fit(
            pd.DataFrame({"x": [0, 1], "town": [*"ab"]}), [-1, 2]
        )
