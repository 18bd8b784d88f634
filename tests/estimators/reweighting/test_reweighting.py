"""AdaBoost against scikit-learn, and its relatives against their papers' own steps."""

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import erf, erfinv, softmax
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics import recall_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from ensembles import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BrownBoostClassifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    LogitBoostClassifier,
    RUSBoostClassifier,
)
from tests.samples import each, named, numbers, outputs, small, target_for

X, SIGNAL = numbers()
X = X.astype(np.float32)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 2, 200)
FAMILY = named("AdaBoost", "LogitBoost", "BrownBoost", "RUSBoost")
each_task = pytest.mark.parametrize(
    "y", [np.digitize(SIGNAL, at) for at in ([0], [-1, 1])], ids=["2", "3"]
)


@each_task
@pytest.mark.parametrize("member", [None, GaussianNB()])
def test_samme_is_scikit_learns(y, member):
    ours, theirs = (
        kind(member, n_estimators=12, learning_rate=0.7, random_state=0).fit(X, y, WEIGHTS)
        for kind in (AdaBoostClassifier, sklearn.ensemble.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    for method in ("decision_function", "predict_proba", "predict"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
    assert_allclose(*(list(one.staged_score(X, y)) for one in (ours, theirs)))


def test_after_each_round_the_last_member_is_at_chance():
    y = SIGNAL > 0
    model = small(AdaBoostClassifier).fit(X, y, WEIGHTS)
    weights = list(model.staged_sample_weights(X, y, WEIGHTS))
    misses = np.array([member.predict(X) != y for member in model])
    assert_allclose((misses * weights).sum(axis=1), model.estimator_errors_)
    assert_allclose((misses[:-1] * weights[1:]).sum(axis=1), 0.5)


@pytest.mark.parametrize(
    ("loss", "formula"),
    [("linear", abs), ("square", np.square), ("exponential", lambda share: 1 - np.exp(-share))],
)
def test_r2_follows_drucker(loss, formula):
    model = small(AdaBoostRegressor, loss=loss).fit(X, SIGNAL, WEIGHTS)
    weights, says = WEIGHTS / WEIGHTS.sum(), model.estimator_weights_
    predictions = np.array([member.predict(X) for member in model])
    for own, say in zip(predictions, says, strict=True):
        losses = formula(abs(own - SIGNAL) / abs(own - SIGNAL).max())
        beta = weights @ losses / (1 - weights @ losses)
        assert say == pytest.approx(-np.log(beta))
        weights = weights * beta ** (1 - losses) / (weights @ beta ** (1 - losses))
    medians = np.quantile(predictions, 0.5, axis=0, weights=says, method="inverted_cdf")
    assert_array_equal(model.predict(X), medians)


@each_task
def test_logitboost_follows_friedman_hastie_and_tibshirani(y):
    count = y.max() + 1
    scores, truth = np.zeros((200, count)), np.eye(count)[y]
    for _ in range(5):
        p = softmax(scores, axis=1)
        responses, weights = (
            ((truth - p) / (p * (1 - p))).clip(-4, 4),
            p * (1 - p) * WEIGHTS[:, None],
        )
        stump = sklearn.tree.DecisionTreeRegressor(max_depth=1)
        steps = np.transpose(
            [stump.fit(X, z, w).predict(X) for z, w in zip(responses.T, weights.T, strict=True)]
        )
        scores += (count - 1) / count * (steps - steps.mean(axis=1, keepdims=True))
    model = LogitBoostClassifier(n_estimators=5).fit(X, y, WEIGHTS)
    assert_allclose(model.predict_proba(X), softmax(scores, axis=1))


@each_task
def test_rusboost_follows_adaboost_m2_on_even_samples(y):
    model, is_own = small(RUSBoostClassifier).fit(X, y), np.eye(y.max() + 1, dtype=bool)[y]
    pairs = ~is_own / (~is_own).sum()
    for member, say in zip(model, model.estimator_weights_, strict=True):
        assert member.tree_.n_node_samples[0] == np.bincount(y).min() * (y.max() + 1)
        beliefs = member.predict_proba(X)
        leads = beliefs[is_own][:, None] - beliefs
        pseudo_loss = (pairs * (1 - leads)).sum() / 2
        assert say == pytest.approx(np.log((1 - pseudo_loss) / pseudo_loss))
        pairs *= np.exp(-say * (1 + leads) / 2)
        pairs /= pairs.sum()


def test_rusboost_finds_more_of_a_rare_class():
    rows, signal = numbers(6000)
    y = signal + np.random.default_rng(1).normal(0, 2, 6000) > 5
    rus, ada = (
        recall_score(y[3000:], small(kind).fit(rows[:3000], y[:3000]).predict(rows[3000:]))
        for kind in (RUSBoostClassifier, AdaBoostClassifier)
    )
    assert rus > ada + 0.3


def test_brownboost_conserves_freunds_potential():
    y, total = SIGNAL > 0, erfinv(1 - 0.15) ** 2
    for rounds in (1, 5, 20):
        model = BrownBoostClassifier(n_estimators=rounds, target_error=0.15).fit(X, y)
        margins = model.decision_function(X) / 4 * np.where(y, 1, -1)
        potential = 1 - erf((margins + model.time_left_ * total) / np.sqrt(total))
        assert potential.mean() == pytest.approx(0.15, rel=1e-4)
        assert model.time_left_ < 1


def test_brownboost_ends_within_its_target_and_resists_flipped_labels():
    rows = numbers(2400)[0]
    truth = rows[:, 0] > 0
    y = truth[:400] ^ (np.arange(400) % 10 == 0)
    member = DecisionTreeClassifier(max_depth=3)
    brown = small(BrownBoostClassifier, estimator=member, n_estimators=100, target_error=0.25)
    ada = small(AdaBoostClassifier, estimator=member, n_estimators=100).fit(rows[:400], y)
    assert brown.fit(rows[:400], y).time_left_ == 0
    assert brown.score(rows[:400], y) >= 0.75
    assert brown.score(rows[400:], truth[400:]) > ada.score(rows[400:], truth[400:]) + 0.01


@each(FAMILY)
def test_the_shared_predictor_agrees_with_asking_each_member(kind):
    y = target_for(kind(), SIGNAL)
    own = small(kind).fit(X, y, WEIGHTS)
    foreign = type("Foreign", (type(own.estimator_),), {})(**own.estimator_.get_params())
    other = small(kind, estimator=foreign).fit(X, y, WEIGHTS)
    if kind is not AdaBoostRegressor:  # repeated rows break ties unlike weighted ones
        assert_allclose(outputs(own, X), outputs(other, X))
    for model in (own, other):
        *_, last = getattr(model, "staged_predict_proba", model.staged_predict)(X)
        assert_allclose(last, outputs(model, X))
        assert model.feature_importances_.argmax() == 0


@each(named("AdaBoost", "LogitBoost", "RUSBoost"))
@pytest.mark.parametrize("rate", [3.0, 1000.0])
def test_a_high_rate_stays_finite(kind, rate):
    iris, y = load_iris(return_X_y=True)
    model = small(kind, learning_rate=rate, n_estimators=30).fit(iris, y)
    assert np.isfinite(outputs(model, iris)).all()
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.feature_importances_).all()


@each(named("AdaBoostC", "BrownBoost", "RUSBoost"))
def test_a_first_member_at_chance_warns_and_is_kept(kind):
    rows = [[0, 0], [0, 1], [1, 0], [1, 1]]
    with pytest.warns(UserWarning, match="no better than chance"):
        model = small(kind).fit(rows, [0, 1, 1, 0])
    assert (len(model), model.score(rows, [0, 1, 1, 0])) == (1, 0.5)


def test_a_later_perfect_member_decides():
    rows, y = np.arange(5.0)[:, None], [0, 0, 0, 0, 1]
    member = DecisionTreeClassifier(max_depth=1, min_weight_fraction_leaf=0.45)
    model = AdaBoostClassifier(member).fit(rows, y)
    assert len(model) == 2
    assert model.estimator_errors_[1] == 0
    assert model.predict(rows).tolist() == y


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostClassifier(KNeighborsClassifier()), "doesn't support sample_weight"),
        (RUSBoostClassifier(LinearSVC()), "needs predict_proba"),
        (LogitBoostClassifier(LinearSVC()), "should be a regressor"),
        (LogitBoostClassifier(DecisionTreeRegressor(criterion="poisson")), "poisson"),
        (BrownBoostClassifier(), "Only binary"),
    ],
)
def test_impossible_requests_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit(X, np.arange(200) % 3)


@each(named("AdaBoost", "LogitBoost", "BrownBoost", "RUSBoost"))
def test_predictions_follow_changes_to_the_members_and_their_says(kind):
    y = target_for(kind(), SIGNAL)
    shorter, cut, silenced = (small(kind, n_estimators=count).fit(X, y) for count in (3, 8, 8))
    assert not np.allclose(outputs(cut, X), outputs(shorter, X))
    del cut.estimators_[3:]
    silenced.estimator_weights_[3:] = 0
    assert_allclose(outputs(cut, X), outputs(shorter, X))
    assert_allclose(outputs(silenced, X), outputs(shorter, X))


@pytest.mark.parametrize("kind", [AdaBoostClassifier, BrownBoostClassifier])
def test_a_penalised_member_starts_as_strong_as_it_is_alone(kind):
    y = SIGNAL > 0
    first = kind(SVC(), n_estimators=2).fit(X, y).estimators_[0]
    assert_allclose(first.decision_function(X), SVC().fit(X, y).decision_function(X), atol=1e-2)
