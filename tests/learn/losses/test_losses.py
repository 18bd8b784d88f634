"""Every loss, against nothing but its own formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.metrics import log_loss, r2_score

from ensembles import AutoBoostRegressor, GradientBoostingClassifier, GradientBoostingRegressor
from tests.samples import numbers, outputs

ALPHA, STEP = 0.8, 1e-4


def huber(y, scores):
    errors = np.abs(y - scores[:, 0])
    limit = np.quantile(errors, ALPHA, method="averaged_inverted_cdf")
    return np.where(errors <= limit, errors**2 / 2, limit * (errors - limit / 2))


def own_loss(y, scores):
    return np.sinh(scores - y), np.cosh(scores - y), np.cosh(scores - y)


# By name: the loss, the number of classes, and each row's loss for scores as [row, output].
LOSSES = {
    "squared": ("squared_error", 0, lambda y, s: (y - s[:, 0]) ** 2),
    "absolute": ("absolute_error", 0, lambda y, s: np.abs(y - s[:, 0])),
    "quantile": ("quantile", 0, lambda y, s: (y - s[:, 0]) * (ALPHA - (y < s[:, 0]))),
    "huber": ("huber", 0, huber),
    "poisson": ("poisson", 0, lambda y, s: np.exp(s[:, 0]) - y * s[:, 0]),
    "gamma": ("gamma", 0, lambda y, s: s[:, 0] + y * np.exp(-s[:, 0])),
    "own": (own_loss, 0, lambda y, s: np.cosh(s[:, 0] - y)),
    "binary": ("log_loss", 2, lambda y, s: 2 * np.logaddexp(0, (1 - 2 * y) * s[:, 0])),
    "exponential": ("exponential", 2, lambda y, s: np.exp((1 - 2 * y) * s[:, 0])),
    "multiclass": ("log_loss", 3, lambda y, s: logsumexp(s, axis=1) - s[np.arange(len(y)), y]),
}
SMOOTH = [name for name in LOSSES if name not in ("absolute", "quantile", "huber")]


def case(name, **parameters):
    loss, classes, formula = LOSSES[name]
    X, signal = numbers(151)
    parameters = {"loss": loss, "n_estimators": 5, "random_state": 0} | parameters
    if classes:
        y = np.digitize(signal, [-1, 1][: classes - 1])
        return GradientBoostingClassifier(**parameters), X, y, formula
    return GradientBoostingRegressor(alpha=ALPHA, **parameters), X, np.exp(signal / 4), formula


def scores_of(model, X):
    scores = getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)
    return np.log(scores) if model.loss in ("poisson", "gamma") else scores


@pytest.mark.parametrize("name", SMOOTH)
def test_a_leaf_takes_the_newton_step_of_the_numerical_derivatives(name):
    model, X, y, formula = case(name, warm_start=True)
    weights = np.linspace(0.5, 2, len(y))
    scores = scores_of(model.fit(X, y, weights), X)
    model.set_params(n_estimators=6).fit(X, y, weights)
    count = scores.shape[1]
    for tree, shift in zip(model[-1], np.eye(count) * STEP, strict=True):
        below, at, above = (weights * formula(y, scores + side * shift) for side in (-1, 0, 1))
        leaves = np.unique(tree.apply(X), return_inverse=True)[1]
        slopes = np.bincount(leaves, above - below) / (2 * STEP)
        curvatures = np.bincount(leaves, above - 2 * at + below) / STEP**2
        damping = (count - 1) / count or 1  # all classes step at once
        assert_allclose(tree.predict(X), -damping * (slopes / curvatures)[leaves], rtol=1e-4)


@pytest.mark.parametrize("name", ["absolute", "quantile"])
def test_a_leaf_of_a_kinked_loss_is_at_its_minimum(name):
    model, X, y, formula = case(name, n_estimators=1, learning_rate=1.0)
    weights = np.linspace(0.5, 2, len(y))
    scores, leaves = scores_of(model.fit(X, y, weights), X), model.apply(X)[:, 0]
    totals = [np.bincount(leaves, weights * formula(y, scores + by)) for by in (0, -STEP, STEP)]
    assert (totals[0] <= np.minimum(*totals[1:]) + 1e-12).all()


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "huber"])
def test_boosting_starts_at_the_best_constant(name):
    model, X, y, formula = case(name, n_estimators=1, learning_rate=0.0)
    weights = np.linspace(0.5, 2, len(y))
    scores = scores_of(model.fit(X, y, weights), X)
    shifts = STEP * np.vstack([np.eye(scores.shape[1]), -np.eye(scores.shape[1])])
    assert all(weights @ formula(y, scores) < weights @ formula(y, scores + by) for by in shifts)


def test_huber_starts_at_the_median():
    model, X, y, _ = case("huber", n_estimators=1, learning_rate=0.0)
    assert model.fit(X, y).predict(X[:1]) == np.median(y)


@pytest.mark.parametrize("name", LOSSES)
def test_the_reported_loss_is_the_formula_and_falls(name):
    model, X, y, formula = case(name)
    model.fit(X, y)
    assert model.train_score_[-1] == pytest.approx(formula(y, scores_of(model, X)).mean())
    assert (np.diff(model.train_score_) < 0).all()


@pytest.mark.parametrize("name", LOSSES)
def test_weights_are_repeats(name):
    model, X, y, _ = case(name)
    weights = np.arange(len(y)) % 4
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    kept = X[weights > 0]
    assert_allclose(outputs(model.fit(X, y, weights), kept), outputs(repeated, kept), rtol=1e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_monotone_constraints_hold(name):
    model, X, y, _ = case(name, n_estimators=30, max_depth=4, monotonic_cst=[0, 1, -1, 0])
    if name == "multiclass":
        with pytest.raises(ValueError, match="multiclass"):
            model.fit(X, y)
        return
    scores = scores_of(model.fit(X, y), X)
    assert (scores_of(model, X + np.array([0, 0.5, -0.5, 0])) >= scores).all()


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("poisson", [1, -1], "no negative value"),
        ("poisson", [0, 0], "positive sum"),
        ("gamma", [1, 0], "every value is positive"),
        (lambda y, _: y, [1, 2], "must return"),
        (lambda y, _: (y[:1], y[:1]), [1, 2], "of shape"),
        (lambda y, _: (y, -y), [1, 2], "negative hessian"),
        (lambda y, _: (y * np.nan, y), [1, 2], "finite"),
        (lambda y, s: (y, np.ones_like(y)), [1, 2], "right sign"),
    ],
)
def test_a_loss_refuses_what_it_cannot_use(loss, y, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(loss=loss).fit([[0], [1]], y)


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "huber"])
def test_held_out_rows_report_the_same_formula(name):
    model, X, y, formula = case(name, subsample=0.5)
    weights = np.linspace(0.5, 2, 51)
    model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:], sample_weight_val=weights)
    losses = formula(y, scores_of(model, X))
    assert model.validation_score_[-1] == pytest.approx(np.average(losses[100:], weights=weights))
    assert (model.train_score_[-1] + model.oob_score_) / 2 == pytest.approx(losses[:100].mean())


def test_two_classes_report_twice_the_log_loss_and_say_so():
    model, X, y, _ = case("binary")
    model.fit(X, y, X_val=X, y_val=y)
    assert model.validation_score_[-1] == pytest.approx(2 * log_loss(y, model.predict_proba(X)))
    assert "twice the log loss" in GradientBoostingClassifier.__doc__


def tweedie(y, scores):
    claimed, expected = y * np.exp(-scores / 2), np.exp(scores / 2)
    return expected - claimed, (claimed + expected) / 2, 2 * (claimed + expected)


def absolute(y, scores):
    return np.sign(scores - y), np.zeros_like(y), np.abs(scores - y)


def pseudo_huber(y, scores):
    root = np.hypot(1, scores - y)
    return (scores - y) / root, root**-3, root


ON_LOGS = {
    "tweedie": tweedie,
    "tweedie untracked": lambda y, s: tweedie(y, s)[:2],
    "tweedie with ones": lambda y, s: (tweedie(y, s)[0], np.ones_like(y)),
    "poisson": lambda y, s: (np.exp(s) - y, np.exp(s)),
    "gamma": lambda y, s: (1 - y * np.exp(-s), y * np.exp(-s)),
}
KINKED = {
    "absolute": absolute,
    "absolute with ones": lambda y, s: (np.sign(s - y), np.ones_like(y)),
    "pseudo-huber": pseudo_huber,
}
UNITS = [1e-8, 1.0, 300.0, 1e6, 1e30]


def amounts():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1001, 3))
    means = np.exp(X[:, 0] / 2 + (X[:, 1] > 0) / 2)
    return X, means * generator.gamma(10, 0.1, len(X)), means


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("name", ON_LOGS)
def test_a_users_loss_on_a_log_scale_starts_at_its_best_constant_and_learns(name, unit):
    X, y, means = amounts()
    weights = np.linspace(0.5, 2, len(y))
    model = GradientBoostingRegressor(loss=ON_LOGS[name], random_state=0).fit(X, y * unit, weights)
    assert np.exp(model.init_.predict(X[:1])) / unit == pytest.approx(np.average(y, 0, weights))
    assert r2_score(means, np.exp(model.predict(X)) / unit) > 0.9


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("name", KINKED)
def test_a_users_loss_needs_no_useful_hessian(name, unit):
    X, y, means = amounts()
    model = GradientBoostingRegressor(loss=KINKED[name], monotonic_cst=[1, 0, 0], random_state=0)
    predictions = model.fit(X, y * unit).predict(X)
    if name != "pseudo-huber":
        assert model.init_.predict(X[:1]) / unit == pytest.approx(np.median(y))
    assert r2_score(means, predictions / unit) > 0.9
    assert (model.predict(X + np.array([0.5, 0, 0])) >= predictions).all()


def test_leaves_of_zeros_take_modest_steps_without_a_hessian():
    X, y, _ = amounts()
    model = GradientBoostingRegressor(loss=ON_LOGS["tweedie with ones"], n_estimators=1)
    assert np.ptp(model.fit(X, 1e6 * y * (X[:, 0] > 0)).predict(X)) < 1


@pytest.mark.parametrize(("loss", "inverse"), [(tweedie, np.exp), (absolute, np.asarray)])
def test_autoboost_learns_a_users_loss_of_large_amounts(loss, inverse):
    X, y, means = amounts()
    model = AutoBoostRegressor(loss=loss, random_state=0).fit(X, y * 300)
    assert r2_score(means, inverse(model.predict(X)) / 300) > 0.9


def test_a_users_hinge_loss_needs_no_hessian():
    def hinge(y, scores):
        signs = 2 * y - 1
        return -signs * (signs * scores < 1), np.zeros_like(y)

    X, y, _ = amounts()
    assert GradientBoostingClassifier(loss=hinge).fit(X, y > 1.5).score(X, y > 1.5) > 0.85


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_that_is_mostly_zero_is_learned(loss, sign):
    X, y, _ = amounts()
    y = sign * y * (X[:, 0] > 1.5)
    assert GradientBoostingRegressor(loss=loss, random_state=0).fit(X, y).score(X, y) > 0.7
