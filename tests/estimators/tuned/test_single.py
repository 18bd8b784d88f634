import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_info

import ensembles
from ensembles.learn.auto import blending
from ensembles.learn.single import kernel
from tests.samples import SELF_TUNING, SINGLE, each, named, numbers, outputs, small, target_for

REGRESSORS, CLASSIFIERS = (named(*(f"{stem}{task}" for stem in SINGLE)) for task in "RC")


def error(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def test_the_linear_model_finds_a_signal_that_lies_between_nearly_equal_columns():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(600, 1)) + 0.01 * generator.normal(size=(600, 30))
    y = 100 * (X[:, 0] - X[:, 1]) + generator.normal(0, 0.1, 600)
    exact = RidgeCV(np.logspace(-8, 2, 21)).fit(X[:200], y[:200])
    ours = ensembles.LinearRegressor(random_state=0).fit(X[:200], y[:200])
    assert error(ours, X[200:], y[200:]) < 1.05 * error(exact, X[200:], y[200:])


def test_the_linear_model_extends_its_line_and_takes_a_first_gap_for_the_mean():
    X = np.linspace(0, 1, 100)[:, None]
    model = ensembles.LinearRegressor(random_state=0).fit(X, 3 * X[:, 0])
    assert_allclose(model.predict([[50], [-50], [np.nan]]), [150, -150, 1.5], rtol=1e-3)


@pytest.mark.parametrize(
    ("stem", "most"), [("Spline", 1.6), ("Neighbors", 1.7), ("Kernel", 1.0), ("Network", 1.2)]
)
def test_curves_are_learned_among_columns_of_noise(stem, most):
    """Half of the columns are noise. A line errs by 2.5, and the best additive model by 1.4."""
    X, y = make_friedman1(2_000, noise=0.5, random_state=0)
    model = getattr(ensembles, f"{stem}Regressor")(random_state=0).fit(X[:800], y[:800])
    assert error(model, X[800:], y[800:]) < most


@each(CLASSIFIERS)
def test_probabilities_are_calibrated(kind):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(6_000, 3))
    truth = expit(2 * X[:, 0] - 1)
    y = generator.random(len(X)) < truth
    stated = kind(random_state=0).fit(X[:1_000], y[:1_000]).predict_proba(X[1_000:])[:, 1]
    for group in np.array_split(np.argsort(stated), 5):
        assert stated[group].mean() == pytest.approx(truth[1_000:][group].mean(), abs=0.05)


def test_new_levels_do_not_inherit_the_effect_of_a_few_gaps():
    generator = np.random.default_rng(0)
    X = pd.DataFrame({"name": [None] * 40 + [f"name {at}" for at in range(360)]})
    X["x"] = generator.normal(size=400)
    model = ensembles.LinearRegressor(random_state=0).fit(X, X.x + 5 * X.name.isna())
    assert abs(model.predict(pd.DataFrame({"name": ["new"], "x": [0.0]}))[0]) < 1


@each(REGRESSORS)
def test_intervals_cover_what_they_say(kind):
    X, y = numbers(4_000)
    model = kind(quantiles=True, random_state=0).fit(X[:1_000], y[:1_000])
    low, high = model.predict_quantiles(X[1_000:], [0.05, 0.95]).T
    assert np.mean((low <= y[1_000:]) & (y[1_000:] <= high)) == pytest.approx(0.9, abs=0.04)


def test_landmarks_and_a_sample_of_rows_do_nearly_as_well_as_an_exact_kernel(monkeypatch):
    X, y = numbers(2_500)

    def fit():
        return ensembles.KernelRegressor(random_state=0).fit(X[:1_500], y[:1_500])

    exact = error(fit(), X[1_500:], y[1_500:])
    for name in ("EXACT_ROWS", "EXACT_ROWS_IF_CLEAN", "LANDMARKS"):
        monkeypatch.setattr(kernel, name, 200)
    monkeypatch.setattr(blending, "MOST_ROWS", 1_000)
    model = fit()
    assert model.state_.model.chains[0].layers[1].points.shape[1] < 400
    assert error(model, X[1_500:], y[1_500:]) < 1.15 * exact


@each(named(*SELF_TUNING))
def test_threads_change_no_bit_and_blas_gets_its_own_back(kind):
    X, signal = numbers(300)
    y, before = target_for(kind(), signal), threadpool_info()
    one, two = (outputs(small(kind, n_jobs=jobs).fit(X, y), X) for jobs in (1, 2))
    assert_array_equal(one, two)
    assert threadpool_info() == before


@each(named("Linear", "Spline"))
def test_an_additive_model_is_explained_exactly(kind):
    X, signal = numbers()
    frame = pd.DataFrame(X).assign(kind=[*"abcd"] * 50)
    model = small(kind).fit(frame, target_for(kind(), signal))
    score = getattr(model, "decision_function", model.predict)
    found = ensembles.shap_values(model, frame[:1])
    assert found.base_values[0] == pytest.approx(score(frame).mean())
    for place, name in enumerate(frame):
        swapped = frame.iloc[[0] * len(frame)].reset_index(drop=True)
        swapped[name] = frame[name]
        assert found.values[0, place] == pytest.approx(score(frame[:1])[0] - score(swapped).mean())


def test_sampled_orders_share_a_product_evenly_and_give_noise_little():
    X, y = numbers(800)
    model = ensembles.KernelRegressor(random_state=0).fit(X, y)
    [parts] = ensembles.shap_values(model, [[1.0, 1.0, 1.0, 1.0]]).values
    assert_allclose(parts, [2, 0.5, 0.5, 0], atol=0.2)
