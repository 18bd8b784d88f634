"""A fit's whole result is its `state_`, of which scikit-learn's attributes are views."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.utils.validation import validate_data

import ensembles
from ensembles.estimators.core.base import restored
from tests.samples import CLASSES, each, numbers, outputs, small, target_for

X, SIGNAL = numbers()


def fitted(kind):
    model = small(kind)
    return model.fit(X, target_for(model, SIGNAL))


@each(CLASSES)
def test_the_parameters_and_the_state_are_all_that_a_model_has(kind):
    model = fitted(kind)
    assert type(model.state_) is kind.state_type
    assert vars(model).keys() - model.get_params().keys() == {"state_"}
    assert_array_equal(outputs(restored(clone(model), model.state_), X), outputs(model, X))


def test_a_pickle_leaves_out_what_was_derived():
    forest = fitted(ensembles.RandomForestRegressor)
    before = pickle.dumps(forest)
    assert forest.estimators_ is forest.estimators_
    assert pickle.dumps(forest) == before


def test_an_assignment_reaches_the_state_but_not_that_of_a_copy():
    tree = fitted(ensembles.DecisionTreeClassifier)
    other = copy.copy(tree)
    other.classes_ = np.array(["low", "high"])
    assert_array_equal(other.predict(X), other.state_.classes[tree.predict(X)])


def test_a_subclass_may_set_attributes_of_the_same_names():
    class Checked(ensembles.DecisionTreeClassifier):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return super().fit(validate_data(self, X), self.classes_.searchsorted(y))

    tree = Checked().fit(X, SIGNAL > 0).fit(X[:, :2], SIGNAL > 0)
    assert (tree.n_features_in_, tree.classes_.tolist()) == (2, [0, 1])


def test_what_a_fit_did_not_learn_is_no_attribute():
    with pytest.raises(AttributeError, match="has no oob_score_"):
        _ = fitted(ensembles.RandomForestRegressor).oob_score_
