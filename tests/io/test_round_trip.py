"""A loaded model is the model that was saved."""

import datetime as dt
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.neighbors import KNeighborsRegressor

import ensembles
from ensembles.io.estimators import LINEAR
from tests.samples import CLASSES, each, messy_frame, named, numbers, outputs, small, target_for


@pytest.fixture
def reloaded(tmp_path):
    def reload(model, **options):
        ensembles.save(model, tmp_path / "model", **options)
        return ensembles.load(tmp_path / "model", **options)

    return reload


def fitted(model, X, signal):
    return model.fit(X, target_for(model, signal))


def attributes(model):
    learned = {name for name in dir(model) if name.endswith("_") and hasattr(model, name)}
    return learned | vars(model).keys()


@each(CLASSES)
def test_a_loaded_model_behaves_as_the_original(kind, reloaded):
    X, signal = messy_frame()
    model = fitted(small(kind), X, signal)
    loaded = reloaded(model)
    assert attributes(loaded) == attributes(model), "all that a fit learns belongs in `state_`"
    assert repr(loaded.get_params()) == repr(model.get_params())
    for rows in (X[:1], X[X.columns[::-1]], pd.concat([X] * 11)):
        assert_array_equal(outputs(loaded, rows), outputs(model, rows))
    assert_array_equal(outputs(pickle.loads(pickle.dumps(loaded)), X), outputs(model, X))
    for name in ("feature_importances_", "feature_names_in_", "estimators_samples_"):
        assert_array_equal(getattr(loaded, name, 0), getattr(model, name, 0))
    if hasattr(model, "staged_predict"):
        assert_array_equal([*loaded.staged_predict(X)], [*model.staged_predict(X)])
    if hasattr(model, "estimators_"):
        last, original = (each.estimators_[-1] for each in (loaded, model))
        last, original = (it[0] if isinstance(it, np.ndarray) else it for it in (last, original))
        assert_array_equal(outputs(last, X), outputs(original, X))


def test_every_node_keeps_every_bit(reloaded):
    X, signal = messy_frame(600)
    X["many"] = (np.arange(600) % 90).astype(str)
    tree = ensembles.DecisionTreeRegressor(ccp_alpha=1e-3, random_state=0)
    tree.fit(X, signal, np.linspace(0, 2, 600))
    ours, theirs = vars(reloaded(tree).tree_), vars(tree.tree_)
    np.testing.assert_equal(*({n: it[n] for n in it if n[0] != "_"} for it in (ours, theirs)))
    assert ensembles.export_text(reloaded(tree)) == ensembles.export_text(tree)


@each(named("RandomForest", "Bagging", "GradientBoosting"))
def test_a_warm_start_goes_on_as_if_never_saved(kind, reloaded):
    X, signal = numbers()
    model = fitted(small(kind, warm_start=True), X, signal)
    more = [fitted(it.set_params(n_estimators=12), X, signal) for it in (reloaded(model), model)]
    assert_array_equal(outputs(more[0], X), outputs(more[1], X))


X, SIGNAL = numbers()
THREE = np.array(["low", "mid", "top"])[np.digitize(SIGNAL, [-1, 1])]
SEVERAL = np.column_stack([SIGNAL > 0, X[:, 1] > 0]).astype(int)
LOGISTIC, RIDGE = linear_model.LogisticRegression(), linear_model.Ridge()
TREE = ensembles.DecisionTreeClassifier(max_depth=2)
UNUSUAL = {
    "several outputs": (small(ensembles.RandomForestClassifier, oob_score=True), SEVERAL),
    "one class": (small(ensembles.ExtraTreesClassifier), np.zeros(200, bool)),
    "drawn columns": (small(ensembles.BaggingRegressor, max_features=2, oob_score=True), SIGNAL),
    "bagged linear": (small(ensembles.BaggingClassifier, estimator=LOGISTIC), THREE),
    "boosted linear": (small(ensembles.AdaBoostRegressor, estimator=RIDGE), SIGNAL),
    "three classes": (small(ensembles.LogitBoostClassifier), THREE.astype(object)),
    "initial": (small(ensembles.GradientBoostingClassifier, init=LOGISTIC), THREE),
    "stopped": (
        small(ensembles.GradientBoostingRegressor, loss="gamma", subsample=0.5, n_iter_no_change=1),
        np.exp(SIGNAL),
    ),
    "containers": (
        small(
            ensembles.GradientBoostingClassifier,
            class_weight={np.int64(0): 2, 1: np.float32(1)},
            interaction_cst=[{0, 1}, (2, 3)],
            monotonic_cst=pd.Series([1, 0, 0, 0]),
            random_state=np.random.RandomState(0),
        ),
        SEVERAL[:, 0],
    ),
    "dropped": (ensembles.VotingClassifier([("a", TREE), ("b", "drop"), ("c", LOGISTIC)]), THREE),
    "blend": (
        ensembles.StackingClassifier([("a", TREE), ("b", LOGISTIC)], "non_negative", cv=KFold(2)),
        THREE,
    ),
    "labels": (ensembles.StackingClassifier([("a", TREE)], TREE, passthrough=True), SEVERAL),
    "ridge labels": (
        ensembles.StackingClassifier([("a", TREE)], linear_model.RidgeClassifier()),
        SEVERAL,
    ),
}


@pytest.mark.parametrize(("model", "y"), UNUSUAL.values(), ids=UNUSUAL)
@pytest.mark.filterwarnings("ignore:Some inputs")
def test_unusual_models(model, y, reloaded):
    loaded = reloaded(model.fit(X, y))
    assert attributes(loaded) == attributes(model)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(outputs(loaded, X), outputs(model, X))
    assert_array_equal(getattr(loaded, "oob_score_", 0), getattr(model, "oob_score_", 0))
    if "random_state" in vars(model):
        assert_array_equal(outputs(clone(loaded).fit(X, y), X), outputs(clone(model).fit(X, y), X))


@each([kind for kind in CLASSES if hasattr(kind, "predict_quantiles")])
def test_quantiles(kind, reloaded):
    frame, signal = messy_frame()
    model = small(kind, quantiles=True).fit(frame, signal)
    found, expected = (it.predict_quantiles(frame, [0.1, 0.9]) for it in (reloaded(model), model))
    assert_array_equal(found, expected)


@each(LINEAR)
@pytest.mark.filterwarnings("ignore")
def test_linear_members(kind, reloaded):
    stack = ensembles.StackingClassifier if is_classifier(kind()) else ensembles.StackingRegressor
    y = THREE if is_classifier(kind()) else np.exp(SIGNAL / 9)
    brief = {"Cs": 1, "cv": 2} if kind is linear_model.LogisticRegressionCV else {}
    model = stack([("linear", kind(**brief).fit(X[:30], y[:30]))], cv="prefit").fit(X, y)
    assert_array_equal(outputs(reloaded(model), X), outputs(model, X))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *(
            (kind(), y)
            for kind in (linear_model.RidgeClassifier, linear_model.RidgeClassifierCV)
            for y in (THREE, THREE == "low", SEVERAL)
        ),
        *(
            (linear_model.TweedieRegressor(**options), 9 + SIGNAL / 9)
            for options in ({}, {"power": 1.5}, {"power": 2, "link": "identity"}, {"link": "log"})
        ),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_linear_models_that_predict_through_private_state(model, y, reloaded):
    frame = pd.DataFrame(X, columns=[*"abcd"])
    loaded = reloaded(model.fit(frame, y))
    assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    assert loaded.score(frame, y) == model.score(frame, y)


def test_levels_and_labels_of_any_usual_type(reloaded):
    days = np.digitize(SIGNAL, [-1, 1])
    columns = {
        0: pd.cut(SIGNAL, [-np.inf, 0, 1, np.inf]),
        1: pd.Categorical(pd.to_datetime(days, unit="D")),
        2: pd.Categorical([dt.date(2020, 1, 1 + day) for day in days]),
        ("a", 3): [bytes([day]) for day in days],
    }
    model = ensembles.DecisionTreeRegressor().fit(pd.DataFrame(columns), SIGNAL)
    assert reloaded(model).state_.columns == model.state_.columns


def squared(y, scores):
    return scores - y, np.ones_like(y)


@pytest.mark.parametrize(
    ("kind", "name", "code"),
    [
        (ensembles.GradientBoostingRegressor, "loss", squared),
        (ensembles.RandomForestRegressor, "oob_score", mean_absolute_error),
        (ensembles.StackingRegressor, "cv", RepeatedKFold(n_splits=2, n_repeats=1)),
    ],
)
@pytest.mark.filterwarnings("ignore:Some inputs")
def test_code_is_left_out_and_only_a_new_fit_misses_it(kind, name, code, reloaded):
    model = small(kind, **{name: code}).fit(X, SIGNAL)
    loaded = reloaded(reloaded(model))
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="not saved with the model"):
        loaded.fit(X, SIGNAL)
    loaded.set_params(**{name: code}).fit(X, SIGNAL)


@dataclass
class Mean(RegressorMixin, BaseEstimator):
    shift: float = 0.0

    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_ + self.shift)


def test_a_class_of_ones_own_must_be_named_both_times(reloaded, tmp_path):
    model = ensembles.VotingRegressor([("mean", Mean(1.0))]).fit(X, SIGNAL)
    assert_array_equal(reloaded(model, classes=[Mean]).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="Mean"):
        ensembles.load(tmp_path / "model")


def test_what_cannot_be_saved_is_refused_by_name(tmp_path):
    foreign = ensembles.VotingRegressor([("near", KNeighborsRegressor())]).fit(X, SIGNAL)
    for model, name in [(foreign, "KNeighborsRegressor"), ({}, "dict")]:
        with pytest.raises(ValueError, match=f"{name} cannot be saved"):
            ensembles.save(model, tmp_path / "model")
    with pytest.raises(NotFittedError):
        ensembles.save(ensembles.DecisionTreeRegressor(), tmp_path / "model")
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("classes", [0, 2, 10])
def test_a_forest_takes_under_half_of_scikit_learns_pickle(classes, tmp_path):
    X, y = numbers(2000)
    name = "RandomForestClassifier" if classes else "RandomForestRegressor"
    y = y.argsort().argsort() * classes // len(y) if classes else y
    ours, theirs = (getattr(it, name)(5, random_state=0).fit(X, y) for it in (ensembles, ensemble))
    ensembles.save(ours, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < len(pickle.dumps(theirs)) / 2


def test_levels_that_a_file_would_round_are_refused(reloaded):
    frame = pd.DataFrame({"at": pd.Categorical(pd.to_datetime([1, 10**9 + 1], unit="ns"))})
    with pytest.raises(ValueError, match="Timestamp cannot be saved"):
        reloaded(ensembles.DecisionTreeRegressor().fit(frame, [0, 1]))
