"""Voting and stacking, and the metadata that they and bagging route to members."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import (
    BayesianRidge,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ensembles import (
    AutoBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from tests.samples import each, messy_frame, named, numbers, outputs, small, target_for

X, SIGNAL = numbers()
WEIGHTS = np.linspace(0.5, 2, 200)
TWO, THREE = (np.array([*"abc"])[np.digitize(SIGNAL, edges)] for edges in ([0], [-1, 1]))
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
CLASSIFIERS = [("bayes", GaussianNB()), ("gone", "drop"), ("tree", TREE)]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]
LINEAR = [*CLASSIFIERS, ("ridge", RidgeClassifier())]


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, tags=None):
        self.X_, self.weights_, self.tags_ = X, sample_weight, tags
        return self

    def predict(self, X, offset=0):
        return np.zeros(len(X)) + offset


@pytest.mark.parametrize(
    ("kind", "y", "parameters"),
    [
        (VotingClassifier, THREE, {"estimators": LINEAR}),
        (VotingClassifier, THREE, {"estimators": LINEAR, "weights": [1, 9, 2, 2]}),
        (
            VotingClassifier,
            TWO,
            {"estimators": CLASSIFIERS, "voting": "soft", "weights": [3, 1, 1]},
        ),
        (VotingRegressor, SIGNAL, {"estimators": REGRESSORS, "weights": [1, 3]}),
        (StackingClassifier, TWO, {"estimators": LINEAR}),
        (StackingClassifier, THREE, {"estimators": LINEAR, "passthrough": True, "cv": 3}),
        (StackingClassifier, THREE, {"estimators": LINEAR, "stack_method": "predict"}),
        (StackingClassifier, THREE, {"estimators": REGRESSORS}),
        (StackingClassifier, THREE, {"estimators": LINEAR, "final_estimator": RidgeClassifier()}),
        (StackingRegressor, SIGNAL, {"estimators": REGRESSORS}),
        (StackingRegressor, SIGNAL, {"estimators": REGRESSORS, "passthrough": True, "n_jobs": 2}),
    ],
)
def test_results_are_scikit_learns(kind, y, parameters):
    with parallel_config("threading"):
        ours = kind(**parameters).fit(X, y, sample_weight=WEIGHTS)
        theirs = getattr(sklearn.ensemble, kind.__name__)(**parameters)
        theirs.fit(X, y, sample_weight=WEIGHTS)
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(ours, method):
            assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X), abs=1e-6)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.named_estimators_.keys() == theirs.named_estimators_.keys()


def test_multilabel_stacking():
    y, final = (X[:, :3] > 0).astype(int), KNeighborsClassifier()
    members = [("tree", TREE), ("ridge", RidgeClassifier())]
    ours = StackingClassifier(members, final).fit(X, y)
    theirs = sklearn.ensemble.StackingClassifier(members, final).fit(X, y)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.predict_proba(X) > 0.5, ours.predict(X))


def test_members_are_parameters():
    vote = clone(VotingRegressor(REGRESSORS)).set_params(ridge__alpha=5.0, tree="drop")
    assert_allclose(vote.fit(X, SIGNAL).predict(X), Ridge(5.0).fit(X, SIGNAL).predict(X))
    search = GridSearchCV(vote, {"ridge__alpha": [1e6, 1.0]}, cv=2).fit(X, SIGNAL)
    assert search.best_params_ == {"ridge__alpha": 1.0}


def test_a_pipelines_last_step_gets_the_weights():
    vote = VotingRegressor([("pipe", make_pipeline(StandardScaler(), Recorder()))])
    assert_array_equal(vote.fit(X, SIGNAL, WEIGHTS).estimators_[0][-1].weights_, WEIGHTS)


def test_a_wrapper_passes_on_the_weights():
    vote = VotingRegressor([("wrapped", TransformedTargetRegressor(Recorder()))])
    assert_array_equal(vote.fit(X, SIGNAL, WEIGHTS).estimators_[0].regressor_.weights_, WEIGHTS)


def test_a_prefit_member_may_know_the_classes_by_their_places():
    places = np.unique(THREE, return_inverse=True)[1]
    members = [("tree", DecisionTreeClassifier().fit(X, places))]
    stack = StackingClassifier(members, cv="prefit", stack_method="predict").fit(X, THREE)
    assert_array_equal(stack.transform(X)[:, 0], places)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("options", [{}, {"solver": "liblinear"}, {"multi_class": "multinomial"}])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_stacks_probabilities_are_its_final_models(y, options):
    try:
        final = LogisticRegression(**options).fit(X, y)
    except TypeError, ValueError:
        pytest.skip("this scikit-learn has dropped the option")
    stack = StackingClassifier(CLASSIFIERS, final).fit(X, y)
    expected = stack.final_estimator_.predict_proba(stack.transform(X))
    assert_allclose(stack.predict_proba(X), expected)


def test_a_users_subclass_sees_the_frame_itself():
    class Picky(DecisionTreeRegressor):
        def fit(self, X, y):
            return super().fit(X[["size"]], y)

    vote = VotingRegressor([("picky", Picky())]).fit(*messy_frame())
    assert vote.estimators_[0].feature_names_in_ == ["size"]


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(3)])
def test_groups_keep_copies_of_a_row_from_leaking(cv):
    groups, noise = np.arange(200) % 50, np.random.default_rng(1).normal(size=50)
    stack = StackingRegressor([("memory", KNeighborsRegressor(1))], LinearRegression(), cv=cv)
    assert abs(stack.fit(X[groups], noise[groups], groups=groups).final_estimator_.coef_) < 0.4
    assert stack.set_params(cv=4).fit(X[groups], noise[groups]).final_estimator_.coef_ > 0.99


def test_time_ordered_folds_never_look_ahead():
    time = np.arange(12.0)
    stack = StackingRegressor([("last", KNeighborsRegressor(1))], Recorder(), cv=TimeSeriesSplit(3))
    assert (
        stack.fit(time[:, None], time).final_estimator_.X_.ravel().tolist()
        == [2] * 3 + [5] * 3 + [8] * 3
    )


def test_prefit_members_are_not_refitted():
    ridge = Ridge().fit(X[:100], SIGNAL[:100])
    expected = ridge.predict(X[100:])
    stack = StackingRegressor([("ridge", ridge)], Recorder(), cv="prefit").fit(
        X[100:], SIGNAL[100:]
    )
    assert_array_equal(stack.final_estimator_.X_.ravel(), expected)


@pytest.mark.parametrize("y", [SIGNAL, TWO, THREE], ids=["numbers", "two", "three"])
def test_the_non_negative_combiner_finds_the_best_blend(y):
    kind, members = (
        (StackingRegressor, REGRESSORS) if y is SIGNAL else (StackingClassifier, CLASSIFIERS[::2])
    )
    fitted = [(name, clone(member).fit(X[:100], y[:100])) for name, member in members]
    stack = kind(fitted, "non_negative", cv="prefit").fit(X[100:], y[100:])
    first, second = (outputs(member, X[100:]) for _, member in fitted)
    truth = y[100:] if y is SIGNAL else y[100:, None] == stack.classes_
    shares = np.linspace(0, 1, 1001)
    best = min(
        shares, key=lambda share: ((share * first + (1 - share) * second - truth) ** 2).sum()
    )
    assert_allclose(stack.final_estimator_.coef_, [best, 1 - best], atol=1e-3)
    assert_allclose(outputs(stack, X[100:]), best * first + (1 - best) * second, atol=1e-2)


@each(named("Stacking"))
def test_passthrough_keeps_categories(kind):
    frame, signal = messy_frame()
    final = small(kind).estimators[0][1]
    stack = small(kind, final_estimator=final, passthrough=True).fit(
        frame, target_for(final, signal)
    )
    assert stack.final_estimator_.is_categorical_.tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert stack.transform(frame).columns.tolist() == stack.get_feature_names_out().tolist()


def test_the_final_model_takes_arguments_of_predict():
    stack = StackingRegressor(REGRESSORS, BayesianRidge()).fit(X, SIGNAL)
    means, spreads = stack.predict(X, return_std=True)
    assert_array_equal(means, stack.predict(X))
    assert (spreads > 0).all()


@each([VotingRegressor, StackingRegressor])
@config_context(enable_metadata_routing=True)
def test_members_get_the_metadata_that_they_request(kind):
    asking = Recorder().set_fit_request(sample_weight=True, tags="notes")
    members = [("asking", asking), ("quiet", Recorder().set_fit_request(sample_weight=False))]
    search = GridSearchCV(kind(members), {}, cv=2, scoring=lambda *_: 0, error_score="raise")
    asked, quiet = search.fit(
        X, SIGNAL, sample_weight=WEIGHTS, notes=TWO
    ).best_estimator_.estimators_
    assert_array_equal(asked.weights_, WEIGHTS)
    assert_array_equal(asked.tags_, TWO)
    assert (quiet.weights_, quiet.tags_) == (None, None)


@config_context(enable_metadata_routing=True)
def test_groups_reach_a_stacks_splitter_through_a_search():
    stack, groups = StackingRegressor(REGRESSORS, cv=GroupKFold(2)), np.arange(200) % 9
    search = GridSearchCV(stack, {}, cv=2, error_score="raise").fit(X, SIGNAL, groups=groups)
    assert_array_equal(search.predict(X), stack.fit(X, SIGNAL, groups=groups).predict(X))


@config_context(enable_metadata_routing=True)
def test_bagging_routes_metadata():
    member = Recorder().set_fit_request(tags=True).set_predict_request(offset=True)
    bagging = BaggingRegressor(member).fit(X, SIGNAL, np.arange(200) % 2, tags=TWO)
    assert_array_equal(bagging[0].tags_, TWO[1::2])
    assert bagging.predict(X[:1], offset=3) == 3


@each(named("Voting", "Stacking", "Bagging"))
def test_metadata_without_routing_is_refused(kind):
    with pytest.raises(ValueError, match=r"tags.*enable_metadata_routing"):
        small(kind).fit(X, SIGNAL > 0, tags=TWO)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VotingClassifier([]), "non-empty list"),
        (VotingClassifier([("a", TREE), ("a", TREE)]), "must be unique"),
        (VotingClassifier(LINEAR, voting="soft"), "RidgeClassifier has none"),
        (VotingClassifier(LINEAR, weights=[1]), "weights must be equal"),
        (VotingClassifier(LINEAR, weights=[1, 1, 1, -1]), "Negative values in weights"),
        (VotingClassifier(REGRESSORS), "should be a classifier"),
        (VotingClassifier([("near", KNeighborsClassifier())]), "doesn't support sample_weight"),
        (StackingClassifier(LINEAR, stack_method="predict_proba"), "RidgeClassifier has none"),
        (StackingClassifier(LINEAR, "non_negative"), "predict_proba from classifiers"),
        (StackingClassifier(LINEAR, cv=[([0, 1], [1, 2])]), "a row that it trains on"),
        (StackingClassifier(LINEAR, cv="prefit"), "not fitted"),
    ],
)
def test_impossible_requests_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, TWO, WEIGHTS)


class NumberedOnly(LogisticRegression):
    """Insists on labels from 0 up, as XGBoost does."""

    def fit(self, X, y):
        assert set(y) == {0, 1, 2}
        return super().fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        VotingClassifier([("only", NumberedOnly())]),
        VotingClassifier([("only", NumberedOnly())], voting="soft"),
        StackingClassifier([("only", NumberedOnly())], NumberedOnly()),
        BaggingClassifier(NumberedOnly(), 3, random_state=0),
    ],
)
def test_members_learn_the_places_of_the_classes(model):
    labels = np.repeat(["low", "middle", "top"], 20)
    rows = 10 * np.repeat(np.eye(3), 20, axis=0)
    assert model.fit(rows, labels).predict(rows).tolist() == labels.tolist()


@pytest.mark.parametrize(("unit", "weight"), [(1e-3, 1.0), (1e-9, 1.0), (1.0, 1e-6)])
def test_small_units_or_weights_do_not_flatten_a_stack(unit, weight):
    stack = StackingRegressor([("linear", LinearRegression())])
    expected = stack.fit(X, SIGNAL).predict(X)
    stack.fit(X, SIGNAL * unit, np.full(200, weight))
    assert_allclose(stack.predict(X) / unit, expected, atol=0.15)


def test_weights_that_sum_to_one_do_not_flatten_a_stacks_probabilities():
    stack = StackingClassifier([("bayes", GaussianNB())])
    expected = stack.fit(X, TWO).predict_proba(X)
    assert_allclose(stack.fit(X, TWO, np.full(200, 1 / 200)).predict_proba(X), expected, atol=1e-3)


def test_rows_sorted_by_region_need_a_choice_of_folds():
    regions = np.arange(200) // 40
    frame = pd.DataFrame({"region": pd.Categorical(regions), "x": X[:, 0]})
    y, stack = np.array([0, 20, 5, -20, 9])[regions] + X[:, 0], StackingRegressor(REGRESSORS[1:])
    with pytest.raises(ValueError, match=r"KFold\(shuffle=True\)"):
        stack.fit(frame, y)
    stack.set_params(cv=KFold(shuffle=True, random_state=0))
    assert stack.fit(frame, y).score(frame, y) > 0.95


def test_a_prefit_members_other_labels_are_not_matched_by_order():
    member = clone(TREE).fit(X, np.where(SIGNAL > 0, "yes", "no"))
    with pytest.raises(ValueError, match="prefit DecisionTreeClassifier has classes"):
        StackingClassifier([("tree", member)], cv="prefit").fit(
            X, np.where(SIGNAL > 0, "churn", "stay")
        )


def test_a_series_of_voting_weights_is_matched_by_name():
    vote = VotingRegressor(REGRESSORS, weights=pd.Series({"tree": 0, "ridge": 1})).fit(X, SIGNAL)
    assert_allclose(vote.predict(X), vote.named_estimators_.ridge.predict(X))
    with pytest.raises(ValueError, match="not those of the estimators"):
        vote.set_params(weights=pd.Series({"tree": 0, "lasso": 1})).fit(X, SIGNAL)


@pytest.mark.parametrize("name", ["groups", "times"])
def test_voting_gives_groups_and_times_to_the_members_that_name_them(name):
    given, booster = {name: np.arange(200) // 10}, AutoBoostRegressor(random_state=0)
    inner = VotingRegressor([("piped", make_pipeline(booster))])
    vote = VotingRegressor([("booster", booster), ("inner", inner), *REGRESSORS])
    each = vote.fit(X, SIGNAL, **given).transform(X)
    expected = clone(booster).fit(X, SIGNAL, **given).predict(X)
    assert_array_equal(each[:, :2].T, [expected, expected])
    assert (expected != clone(booster).fit(X, SIGNAL).predict(X)).any()
