"""Shapley values against their definition, and against the predictions that they divide."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import ensembles
from ensembles import shap_values
from tests import oracles
from tests.samples import CLASSES, each, messy_frame, named, numbers, outputs, small, target_for

SUMS = [
    kind
    for kind in CLASSES
    if kind not in named("AdaBoostRegressor", "VotingClassifier", "StackingClassifier")
]


def expectation(tree, row, known, node=0):
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return tree.value[node].ravel()
    if tree.feature[node] in known:
        is_left = oracles.goes_left(tree, node, row[tree.feature[node]])
        return expectation(tree, row, known, left if is_left else right)
    cover = tree.weighted_n_node_samples
    return (
        sum(cover[child] * expectation(tree, row, known, child) for child in (left, right))
        / cover[node]
    )


def by_definition(tree, row):
    count = len(row)
    subsets = [
        {*some} for size in range(count) for some in itertools.combinations(range(count), size)
    ]
    return [
        sum(
            (expectation(tree, row, known | {feature}) - expectation(tree, row, known))
            / (count * math.comb(count - 1, len(known)))
            for known in subsets
            if feature not in known
        )
        for feature in range(count)
    ]


@oracles.seeded
@given(table=oracles.tables(sizes=(2, 12, 40)))
def test_a_tree_has_the_values_of_the_definition(table):
    tree = ensembles.DecisionTreeRegressor(
        categorical_features=table.is_categorical, random_state=0
    )
    tree.fit(table.X, table.generator.normal(size=(len(table.X), 2)), table.weights)
    rows = np.vstack([table.X[:2], table.generator.choice(oracles.AWKWARD, table.X.shape[1])])
    found = shap_values(tree, rows)
    assert_allclose(found.values, [by_definition(tree.tree_, row) for row in rows], atol=1e-12)
    assert_allclose(found.base_values[0], expectation(tree.tree_, rows[0], set()), atol=1e-12)


def raw_prediction(model, X):
    is_raw = hasattr(model, "decision_function") and "RUS" not in type(model).__name__
    return model.decision_function(X) if is_raw else outputs(model, X)


@each(SUMS)
@pytest.mark.parametrize("classes", [2, 3])
def test_parts_add_up_to_the_raw_prediction(kind, classes):
    X, signal = messy_frame()
    model = small(kind)
    y = target_for(model, signal) + (classes == 3 and "Brown" not in kind.__name__) * (signal > 5)
    found = shap_values(model.fit(X, y), X[X.columns[::-1]])
    assert_allclose(
        found.values.sum(axis=1) + found.base_values, raw_prediction(model, X), atol=1e-11
    )
    assert found.feature_names == X.columns.tolist()
    assert found.display_data[:, 2].tolist() == X.town.to_numpy(object, na_value=None).tolist()
    assert_array_equal(shap_values(model, X[:1]).values, found.values[:1])
    assert shap_values(model, X[:0]).values.shape == found.values[:0].shape


def test_a_deep_forest_agrees_with_the_shap_package_which_plots_it():
    import matplotlib as mpl
    import shap

    mpl.use("agg")
    X, y = numbers(1500, 30)
    forest = ensembles.ExtraTreesRegressor(2, max_features=1, random_state=0).fit(X, y)
    assert forest[0].get_depth() > 24
    trees = [
        {
            "children_left": tree.children_left.copy(),
            "children_right": tree.children_right.copy(),
            "children_default": tree.children_left.copy(),
            "features": tree.feature.copy(),
            "thresholds": tree.threshold.copy(),
            "values": tree.value[:, 0] / 2,
            "node_sample_weight": tree.weighted_n_node_samples.copy(),
        }
        for tree in (member.tree_ for member in forest)
    ]
    found = shap_values(forest, sparse.csr_array(X[:70]))
    assert_allclose(
        found.values, shap.TreeExplainer({"trees": trees}).shap_values(X[:70]), atol=1e-9
    )
    explanation = shap.Explanation(**found._asdict())
    assert shap.plots.beeswarm(explanation, show=False).collections
    assert shap.plots.waterfall(explanation[0], show=False).figure.axes[0].patches


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ensembles.AdaBoostRegressor(n_estimators=2), "weighted median"),
        (ensembles.BaggingRegressor(Ridge(), 2), "members are Ridge"),
        (ensembles.GradientBoostingRegressor(init=Ridge()), "starts from Ridge"),
        (ensembles.VotingRegressor([("ridge", Ridge())]), "Ridge is not from this library"),
        (small(ensembles.VotingClassifier), "after a logistic"),
        (small(ensembles.VotingClassifier, voting="hard"), "counts votes"),
        (small(ensembles.StackingClassifier), "final estimator is LogisticRegression"),
    ],
)
def test_what_is_not_a_sum_of_trees_is_refused_by_name(model, reason):
    X, signal = numbers()
    with pytest.raises(NotFittedError):
        shap_values(model, X)
    with pytest.raises(ValueError, match=f"{type(model).__name__} is not.*{reason}"):
        shap_values(model.fit(X, target_for(model, signal)), X)
