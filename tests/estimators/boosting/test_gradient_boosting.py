import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate

from ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from tests.samples import each, messy_frame, named, numbers, outputs, small, target_for

X, SIGNAL = numbers()
X = X.astype(np.float32)
BOTH = named("GradientBoosting")


def test_ten_houses():
    """The table is from Jorge Martín Lasaosa's github.com/jomartla/medium_articles."""
    houses = np.transpose(
        [
            [100, 50, 75, 120, 230, 175, 80, 90, 350, 275],  # square metres
            [1, 0, 0, 1, 1, 0, 0, 1, 0, 1],  # garage
            [0, 0, 1, 0, 1, 0, 0, 0, 1, 1],  # garden
            [2, 1, 2, 3, 4, 3, 3, 3, 6, 4],  # rooms
        ]
    )
    prices = np.array([125337, 26251, 69753, 95464, 375393, 205922, 111374, 58107, 387207, 192316])
    model = GradientBoostingRegressor(n_estimators=5, max_depth=2, learning_rate=0.3)
    model.fit(houses, prices)
    stages = [model.init_.predict(houses), *model.staged_predict(houses)]
    errors = [100397.68, 70347.532, 55756.4524, 42902.67268, 37095.078415, 32758.0368805]
    assert_allclose(np.abs(stages - prices).mean(axis=1), errors, rtol=0, atol=5e-7)


@pytest.mark.parametrize("init", [None, "zero", LinearRegression()])
def test_squared_error_is_scikit_learns_where_each_value_has_a_bin(init):
    parameters = {"n_estimators": 20, "min_samples_leaf": 8, "init": init}
    weights = np.linspace(0.5, 2, 200)
    theirs = sklearn.ensemble.GradientBoostingRegressor(**parameters).fit(X, SIGNAL, weights)
    ours = GradientBoostingRegressor(**parameters).fit(X, SIGNAL, weights)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-6)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize("loss", ["log_loss", "poisson", "gamma"])
def test_newton_losses_are_those_of_scikit_learns_histogram_boosting(loss):
    task, y = (
        ("Classifier", SIGNAL > 0) if loss == "log_loss" else ("Regressor", np.exp(SIGNAL / 3))
    )
    shared = {"loss": loss, "max_depth": 2, "min_samples_leaf": 20, "l2_regularization": 0.5}
    theirs = getattr(sklearn.ensemble, f"HistGradientBoosting{task}")(max_iter=10, **shared)
    [kind] = named(f"GradientBoosting{task}")
    ours = kind(n_estimators=10, **shared)
    assert_allclose(outputs(ours.fit(X, y), X), outputs(theirs.fit(X, y), X), rtol=1e-5)


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile", "exponential", "log_loss"])
def test_other_losses_do_as_well_as_scikit_learns_on_new_rows(loss):
    rows, y = numbers(2600)
    edges = {"exponential": [0], "log_loss": [-1, 1]}.get(loss)
    kind = GradientBoostingClassifier if edges else GradientBoostingRegressor
    y = np.digitize(y, edges) if edges else y
    ours, theirs = (
        one(loss=loss, n_estimators=50, random_state=0)
        .fit(rows[:600], y[:600])
        .score(rows[600:], y[600:])
        for one in (kind, getattr(sklearn.ensemble, kind.__name__))
    )
    assert ours > theirs - 0.03


def test_a_quantile_covers_its_share():
    model = GradientBoostingRegressor(loss="quantile", alpha=0.8, max_depth=1)
    rows, y = numbers(4000)
    predictions = model.fit(rows[:2000], y[:2000]).predict(rows[2000:])
    assert np.mean(y[2000:] < predictions) == pytest.approx(0.8, abs=0.03)


def test_stages_are_shorter_fits():
    y = np.digitize(SIGNAL, [-1, 1])
    model = small(GradientBoostingClassifier, init=LogisticRegression()).fit(X, y)
    shorter = clone(model).set_params(n_estimators=3).fit(X, y)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, f"staged_{method}")(X))
        assert_array_equal(stages[2], getattr(shorter, method)(X))
        assert_array_equal(stages[-1], getattr(model, method)(X))
    assert model.apply(X).shape == (200, 8, 3)


@each(BOTH)
def test_a_warm_start_ends_where_a_cold_one_does(kind):
    frame, signal = messy_frame()
    cold = small(kind, subsample=0.7, max_features=2)
    y = target_for(cold, signal)
    warm = clone(cold).set_params(n_estimators=3, warm_start=True).fit(frame, y)
    warm.set_params(n_estimators=8).fit(frame, y)
    assert_array_equal(outputs(warm, frame), outputs(cold.fit(frame, y), frame))
    assert_allclose(warm.oob_improvement_, cold.oob_improvement_)


def test_an_unseeded_warm_start_holds_out_the_same_rows():
    model = GradientBoostingRegressor(n_estimators=20, n_iter_no_change=50, warm_start=True)
    model.fit(X, SIGNAL).set_params(n_estimators=21, learning_rate=0.0, max_depth=1).fit(X, SIGNAL)
    assert model.validation_score_[-1] == pytest.approx(model.validation_score_[-2])
    assert [model[at, 0].max_depth for at in (0, -1)] == [3, 1]


def validated(model, y):
    return model.fit(X[:120], y[:120], X_val=X[120:], y_val=y[120:])


@each(BOTH)
@pytest.mark.parametrize("patience", [1, 4, 30, 1000])
def test_early_stopping_keeps_the_best_round(kind, patience):
    full = small(kind, n_estimators=200, learning_rate=0.5, subsample=0.7, tol=0.0)
    y = np.digitize(SIGNAL, [-1, 1]) if kind is GradientBoostingClassifier else SIGNAL
    losses = validated(full, y).validation_score_
    last = next((at for at in range(200) if at - losses[: at + 1].argmin() == patience), 199)
    best = losses[: last + 1].argmin() + 1
    stopped = validated(clone(full).set_params(n_iter_no_change=patience), y)
    short = validated(clone(full).set_params(n_estimators=best), y)
    assert stopped.n_estimators_ == len(stopped.estimators_) == best < full.n_estimators_ == 200
    assert len(list(stopped.staged_predict(X))) == best
    assert_array_equal(outputs(stopped, X), outputs(short, X))
    for name in ("validation_score_", "train_score_", "oob_improvement_", "oob_score_"):
        assert_array_equal(getattr(stopped, name), getattr(short, name))


@each(BOTH)
def test_early_stopping_holds_out_its_share(kind):
    model = small(kind, n_iter_no_change=4, validation_fraction=0.3)
    model.fit(X, target_for(model, SIGNAL))
    assert np.ravel(model[0])[0].tree_.n_node_samples[0] == 140


@each(BOTH)
def test_the_latest_rows_choose_the_rounds_and_are_then_learned(kind):
    model = small(kind, n_estimators=200, learning_rate=0.5, n_iter_no_change=5)
    y = target_for(model, SIGNAL)
    trial = validated(clone(model), y)
    model.set_params(validation_fraction=0.4).fit(X, y, times=np.arange(200))
    assert_array_equal(model.validation_score_, trial.validation_score_)
    plain = clone(model).set_params(n_estimators=trial.n_estimators_, n_iter_no_change=None)
    assert_array_equal(outputs(model, X), outputs(plain.fit(X, y), X))
    assert_array_equal(outputs(model, X), outputs(plain.fit(X, y, groups=[0] * 200), X))


@pytest.mark.parametrize("is_named", [True, False])
def test_groups_and_copies_do_not_flatter_early_stopping(is_named):
    generator, groups = np.random.default_rng(0), np.arange(200).repeat(5)
    rows = X[groups] + generator.normal(0, 1e-3 * is_named, (1000, 4))
    model = small(GradientBoostingRegressor, n_estimators=300, n_iter_no_change=5)
    model.fit(rows, generator.normal(size=200)[groups], groups=groups if is_named else None)
    assert model.n_estimators_ < 30


@pytest.mark.parametrize("name", ["groups", "times"])
@pytest.mark.parametrize("units", [2, 50])
@pytest.mark.parametrize("rare_row", [0, 199])
@pytest.mark.parametrize("others", [1, 2])
def test_early_stopping_takes_few_units_and_a_rare_class(name, units, rare_row, others):
    y = np.where(np.arange(200) == rare_row, 9, np.arange(200) % others)
    model = small(GradientBoostingClassifier, n_iter_no_change=3)
    model.fit(X, y, **{name: np.arange(200) * units // 200})
    assert model.predict_proba(X)[rare_row, -1] > 1e-3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": [1] * 200}, "two groups"),
        ({"times": [1] * 200}, "two times"),
        ({"groups": SIGNAL > 0}, "two classes"),
        ({"times": [1, 2]}, "times has shape"),
        ({"times": range(200), "X_val": X, "y_val": SIGNAL > 0}, "cannot go with X_val"),
    ],
)
def test_groups_and_times_that_cannot_stop_a_fit_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(n_iter_no_change=3).fit(X, SIGNAL > 0, **given)


def test_routed_groups_may_be_for_the_outer_splitter_alone():
    model, given = small(GradientBoostingRegressor), {"groups": np.arange(200) % 4}
    with sklearn.config_context(enable_metadata_routing=True):
        cross_validate(model, X, SIGNAL, cv=GroupKFold(2), params=given)


def test_warm_starts_and_monitors_keep_the_best_round():
    cold = small(
        GradientBoostingRegressor, n_estimators=100, learning_rate=0.7, n_iter_no_change=100
    )
    warm, watched = clone(cold).set_params(warm_start=True), clone(cold)
    for rounds in (2, 60, 100, 100):
        validated(warm.set_params(n_estimators=rounds), SIGNAL)
    held = {"X_val": X[120:], "y_val": SIGNAL[120:]}
    watched.fit(X[:120], SIGNAL[:120], monitor=lambda at, *_: at == 90, **held)
    assert validated(cold, SIGNAL).n_estimators_ < 90
    assert_array_equal(warm.predict(X), cold.predict(X))
    assert_array_equal(watched.predict(X), cold.predict(X))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("unit", [1e-3, 1e-9])
def test_small_units_do_not_stop_a_fit_at_once(loss, unit):
    rows, signal = numbers(2000)
    y = signal - signal.min()
    model = GradientBoostingRegressor(loss=loss, n_iter_no_change=5, random_state=0)
    expected = model.fit(rows, y).score(rows, y)
    assert model.fit(rows, y * unit).score(rows, y * unit) == pytest.approx(expected, abs=0.02)


def test_validation_rows_are_scored_and_not_learned():
    plain = small(GradientBoostingRegressor).fit(X[:150], SIGNAL[:150])
    model = clone(plain).fit(X[:150], SIGNAL[:150], X_val=X[150:], y_val=SIGNAL[150:])
    assert_allclose(model.predict(X), plain.predict(X))
    losses = [np.mean((stage - SIGNAL[150:]) ** 2) for stage in model.staged_predict(X[150:])]
    assert_allclose(model.validation_score_, losses)


def test_a_monitor_can_end_the_fit():
    model = small(GradientBoostingRegressor).fit(X, SIGNAL, monitor=lambda at, *_: at == 2)
    assert model.n_estimators_ == len(model.train_score_) == 3


@pytest.mark.parametrize(
    ("constraint", "is_allowed"),
    [
        ([[0, 1], [1, 3]], lambda used: used <= {0, 1} or used <= {1, 3} or used == {2}),
        ("pairwise", lambda used: len(used) <= 2),
        ("no_interactions", lambda used: len(used) == 1),
    ],
)
def test_branches_obey_interaction_constraints(constraint, is_allowed):
    model = small(
        GradientBoostingRegressor, interaction_cst=constraint, max_depth=5, n_estimators=20
    )
    for [tree] in model.fit(X, SIGNAL):
        paths = np.unique(tree.decision_path(X).toarray(), axis=0) > 0
        assert all(is_allowed(set(tree.tree_.feature[path]) - {-2}) for path in paths)
    assert model.score(X, SIGNAL) > 0.8


def test_class_weights_are_sample_weights():
    y = np.where(SIGNAL > 1, "rare", "common")
    by_class = small(GradientBoostingClassifier, class_weight={"rare": 5}).fit(X, y)
    by_row = small(GradientBoostingClassifier).fit(X, y, np.where(y == "rare", 5, 1))
    assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))


def test_a_high_rate_on_separable_classes_stays_finite():
    model = GradientBoostingClassifier(learning_rate=10.0, n_estimators=200, random_state=0)
    assert np.isfinite(model.fit(X, np.digitize(X[:, 0], [0, 1])).decision_function(X)).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"interaction_cst": [[0, 9]]}, "refers to 9"),
        ({"interaction_cst": [0, 1]}, "groups of columns"),
        ({"loss": "exponential"}, "two classes"),
        ({"max_bins": 256}, "'max_bins'"),
    ],
)
def test_impossible_requests_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**parameters).fit(X, np.arange(200) % 3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"learning_rate": 2.5}, "diverged"),
        ({"loss": "poisson", "init": LinearRegression()}, "init predicts zero or less"),
        ({"loss": "gamma", "init": LinearRegression()}, "init predicts zero or less"),
    ],
)
def test_a_fit_that_would_be_absurd_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(**parameters).fit(X, np.exp(X[:, 0]))


def test_a_series_of_directions_is_matched_by_name():
    frame, directions = pd.DataFrame(X, columns=[*"abcd"]), {"d": -1, "c": 0, "b": 0, "a": 1}
    by_dict, by_series = (
        small(GradientBoostingRegressor, monotonic_cst=given).fit(frame, SIGNAL).predict(frame)
        for given in (directions, pd.Series(directions))
    )
    assert_array_equal(by_series, by_dict)
