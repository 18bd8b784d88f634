"""What every public class promises."""

import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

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

DRAW_ROWS = named("RandomForest", "Bagging", "AdaBoostRegressor", "RUSBoost", "AutoBoost")
DRAW_ROWS += named(*SELF_TUNING)  # into folds
CLASSIFIERS = [kind for kind in CLASSES if issubclass(kind, ClassifierMixin)]


def fitted(kind, data):
    X, signal = data
    model = small(kind)
    y = target_for(model, signal)
    return model.fit(X, y), X, y


def as_polars(frame):
    return pl.DataFrame(
        {name: frame[name].to_numpy(object, na_value=None).tolist() for name in frame}
    )


@each(CLASSES)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(kind):
    excused = {
        f"check_sample_weight_equivalence_on_{layout}_data": "rows are drawn at random"
        for layout in ("dense", "sparse")
        if kind in DRAW_ROWS
    }
    results = check_estimator(small(kind), expected_failed_checks=excused, on_fail=None)
    assert not {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}


@each(CLASSES)
def test_pipeline_grid_search_and_inspection(kind):
    model, X, y = fitted(kind, numbers())
    grid = {f"{kind.__name__.lower()}__n_jobs": [1, None]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.5
    importances = permutation_importance(model, X, y, n_repeats=2, random_state=0)
    assert importances.importances_mean.argmax() == 0
    [curve] = partial_dependence(model, X, [0], grid_resolution=3)["average"]
    assert curve[0] < curve[-1]


@each(CLASSIFIERS)
def test_calibration(kind):
    model, X, y = fitted(kind, numbers())
    assert CalibratedClassifierCV(model, cv=2).fit(X, y).score(X, y) > 0.8


@each(CLASSES)
def test_pickle_and_clone_keep_every_bit(kind):
    model, X, y = fitted(kind, messy_frame())
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), outputs(model, X))
    assert_array_equal(outputs(clone(model).fit(X, y), X), outputs(model, X))


@each(CLASSES)
def test_every_kind_of_frame_gives_one_model(kind):
    model, X, y = fitted(kind, messy_frame())
    expected = outputs(model, X)
    assert model.score(X, y) > 0.6
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    polars = as_polars(X)
    for same in (polars, polars.cast({"town": pl.Categorical}), X.astype(object)):
        assert_array_equal(outputs(model, same), expected)
        assert_array_equal(outputs(clone(model).fit(same, y), X), expected)


@each(CLASSES)
def test_columns_match_by_name(kind):
    model, X, _ = fitted(kind, messy_frame())
    backwards = X[X.columns[::-1]]
    assert_array_equal(outputs(model, backwards), outputs(model, X))
    assert_array_equal(outputs(model, as_polars(backwards)), outputs(model, X))
    with pytest.raises(ValueError, match=r"town.*city"):
        model.predict(X.rename(columns={"town": "city"}))


@each(CLASSES)
@pytest.mark.parametrize("data", [numbers, messy_frame])
def test_a_row_gets_the_same_bits_alone(kind, data):
    model, X, _ = fitted(kind, data())
    for rows in [X, as_polars(X)] if data is messy_frame else [X]:
        alone = np.concatenate([outputs(model, rows[at : at + 1]) for at in range(20)])
        assert_array_equal(alone, outputs(model, X)[:20])


@each(CLASSES)
@pytest.mark.parametrize("data", [numbers, messy_frame])
def test_zero_rows(kind, data):
    model, X, _ = fitted(kind, data())
    assert model.predict(X[:0]).shape == (0,)
    assert outputs(model, X[:0]).shape == outputs(model, X)[:0].shape


@each(CLASSES)
def test_every_layout_gives_one_model(kind, tmp_path):
    X, signal = numbers()
    model, X, y = fitted(kind, (np.rint(3 * X), signal))
    np.save(tmp_path / "X.npy", X)
    y.flags.writeable = False
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    layouts = [mapped, np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], X.tolist()]
    layouts += [X.astype(dtype) for dtype in (np.float32, np.int8, ">f8", object)]
    layouts += [sparse.csr_array(X), sparse.csc_matrix(X), sparse.coo_array(X)]
    for same in layouts:
        assert_array_equal(outputs(clone(model).fit(same, y), same), outputs(model, X))


@each(CLASSES)
def test_input_is_left_as_it_was(kind):
    X, signal = numbers()
    given = [X, target_for(small(kind), signal), np.arange(200.0)]
    copies = [array.copy() for array in given]
    small(kind).fit(*given).predict(X)
    for array, copy in zip(given, copies, strict=True):
        assert_array_equal(array, copy)


@each(CLASSES)
def test_every_parameter_is_checked_by_name(kind):
    X, signal = numbers(20)
    for field in fields(kind):
        model = small(kind).set_params(**{field.name: object()})
        with pytest.raises(ValueError, match=f"'{field.name}' parameter"):
            model.fit(X, signal > 0)


@each(CLASSES)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_bad_input_is_named_and_leaves_no_model(kind):
    X, y = numbers(20)[0], np.arange(20) % 2
    dates = pd.DataFrame({"when": pd.date_range("2020", periods=20), "x": X[:, 0]})
    faults = [
        ((X, np.where(y, np.nan, 0)), "NaN"),
        ((X, pd.Series([1, pd.NA] * 10, dtype="Int64")), "NaN"),
        ((X, np.where(y, np.inf, 0)), "infinity"),
        ((X, y[1:]), "inconsistent numbers"),
        ((X, None), "y is None"),
        ((X[:0], y[:0]), "0 sample"),
        ((X, y, -y), "Negative values in sample_weight"),
        ((X, y, 0 * y), "zero for every row"),
        ((X, y, y[1:]), "sample_weight has shape"),
        ((X, y, np.where(y, np.nan, 1)), "sample_weight contains NaN"),
        ((dates, y), "'when'"),
        ((sparse.csr_array((20, 10**8)), y), "sparse matrix of shape"),
    ]
    model = small(kind)
    for arguments, message in faults:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
        with pytest.raises(NotFittedError):
            model.predict(X)


@each(CLASSES)
def test_bad_columns_at_prediction_are_named(kind):
    model, X, _ = fitted(kind, messy_frame())
    with pytest.raises(ValueError, match="'size'"):
        model.predict(X.assign(size="large"))
    with pytest.raises(ValueError, match="'town'"):
        model.predict(X.assign(town=3))


@each(CLASSES)
def test_an_interrupted_fit_keeps_the_old_model(kind, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model, X, y = fitted(kind, numbers())
    before = outputs(model, X)
    monkeypatch.setattr("ensembles.estimators.core.base.Estimator._seeds", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2], 1 - y)
    assert_array_equal(outputs(model, X), before)


@each(CLASSES)
def test_a_refit_forgets_the_first_fit(kind):
    model, *_ = fitted(kind, messy_frame())
    fresh, X, y = fitted(kind, numbers())
    assert_array_equal(outputs(model.fit(X, y), X), outputs(fresh, X))
    assert not hasattr(model, "feature_names_in_")


@each(CLASSIFIERS)
def test_labels_come_back_as_given(kind):
    X, signal = numbers()
    y = np.where(signal > 0, "up", "down")
    for labels in (y, y.tolist(), pd.Series(y), pd.Series(y, dtype="category"), pl.Series(y)):
        model = small(kind).fit(X, labels)
        probabilities = model.predict_proba(X)
        assert model.classes_.tolist() == ["down", "up"]
        assert_allclose(probabilities.sum(axis=1), 1)
        assert_array_equal(model.predict(X), model.classes_[probabilities.argmax(axis=1)])
        assert model.score(X, y) > 0.8


@each(CLASSES)
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_only_verbose_fits_print(kind, capsys):
    model, X, y = fitted(kind, numbers())
    capsys.readouterr()
    model.fit(X, y)
    assert capsys.readouterr() == ("", "")
    if "verbose" in model.get_params():
        model.set_params(verbose=1).fit(X, y)
        assert kind.__name__ in capsys.readouterr().err


@each(named("RandomForest", "ExtraTrees", "Bagging", "Gradient", "Ada", "Logit", "Brown", "RUS"))
def test_an_ensemble_is_the_sequence_of_its_members(kind):
    model, *_ = fitted(kind, numbers())
    assert len(model) == len(list(model)) == len(model.estimators_) > 1
    assert np.all(model[-1] == model.estimators_[-1])


@each(named("Bagging", "GradientBoosting"))
def test_views_of_members_refuse_a_change_that_predictions_would_not_follow(kind):
    X, signal = numbers()
    members = small(kind).fit(X, target_for(kind(), signal)).estimators_
    with pytest.raises((TypeError, ValueError), match=r"item assignment|read-only"):
        members[0] = members[1]
