import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import expit

from ensembles import RandomForestRegressor, load, save
from tests.samples import CLASSES, SINGLE, each, messy_frame, named, numbers, small

BOUNDED = [kind for kind in CLASSES if hasattr(kind, "predict_quantiles")]


# A single model is held only to its coverage over all rows, beside its own tests.
@each([kind for kind in BOUNDED if kind not in named(*SINGLE)])
def test_intervals_follow_noise_that_is_skewed_and_varies(kind):
    generator = np.random.default_rng(0)
    X = generator.random((10_000, 3))
    y = 5 * X[:, 0] + np.where(X[:, 1] > 0.5, 4, 1) * generator.exponential(size=len(X))
    model = kind(quantiles=True, random_state=0).fit(X[:4000], y[:4000])
    X, y = X[4000:], y[4000:]
    low, middle, high = model.predict_quantiles(X, [0.05, 0.5, 0.95]).T
    for half in (X[:, 1] > 0.5, X[:, 1] <= 0.5):
        assert np.mean(((low <= y) & (y <= high))[half]) == pytest.approx(0.9, abs=0.05)
    assert np.mean(y < middle) == pytest.approx(0.5, abs=0.04)
    assert np.mean(high - middle) > 1.5 * np.mean(middle - low)


@each(BOUNDED)
def test_quantiles_never_cross_and_leave_the_mean_alone(kind):
    X, y = messy_frame()
    weights = np.arange(len(y)) % 3
    model = small(kind, quantiles=True).fit(X, y, weights)
    assert (np.diff(model.predict_quantiles(X, np.linspace(0.001, 0.999, 200))) >= 0).all()
    assert_array_equal(model.predict(X), small(kind).fit(X, y, weights).predict(X))
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_quantiles(X, [5, 95])
    with pytest.raises(ValueError, match="quantiles=True"):
        model.set_params(quantiles=False).fit(X, y).predict_quantiles(X, [0.5])


@each(BOUNDED)
def test_sparse_input_and_a_constant_target(kind):
    X = sparse.csr_array(numbers()[0])
    model = small(kind, quantiles=True).fit(X, np.full(200, 3.0))
    assert model.predict_quantiles(X[:1], [0.1, 0.9]).tolist() == [[3, 3]]


def test_counts_are_not_bounded_below_zero():
    X, y = numbers(500)
    counts = np.random.default_rng(0).poisson(np.exp(y / 2))
    forest = RandomForestRegressor(20, criterion="poisson", quantiles=True, random_state=0)
    assert forest.fit(X, counts).predict_quantiles(X, [0.01]).min() == 0


@each(BOUNDED)
@pytest.mark.parametrize("batches", [1, 3])
def test_copied_rows_do_not_narrow_the_intervals(kind, batches):
    generator = np.random.default_rng(0)
    X = generator.random((4000, 4))
    y = 5 * X[:, 0] + generator.normal(size=len(X))
    copied = generator.permutation(np.tile(np.arange(600), 3))
    table = X[copied]
    table[:, 3], X[:, 3] = np.arange(len(table)) % batches, 0
    model = kind(quantiles=True, random_state=0).fit(table, y[copied])
    low, high = model.predict_quantiles(X[600:], [0.05, 0.95]).T
    assert np.mean((low <= y[600:]) & (y[600:] <= high)) == pytest.approx(0.9, abs=0.04)


def shaped(shape):
    generator = np.random.default_rng(0)
    X, noise = generator.normal(size=(4_000, 3)), generator.normal(size=4_000)
    happens = generator.random(4_000) < expit(X[:, 0] - 1.2)
    return X, {
        "claims": happens * np.exp(6 + X[:, 1] / 2 + noise),
        "changes": happens * (X[:, 1] + noise),
        "capped": np.minimum(X[:, 0] + noise, 2.7),
        "shares": expit(2 * X[:, 0] + 2 * noise),
        "amounts": np.exp(1.5 * X[:, 0] + noise),
        "debts": -np.exp(1.5 * X[:, 0] + noise),
    }[shape]


@each(BOUNDED)
@pytest.mark.parametrize(
    ("shape", "least", "most"),
    [
        ("claims", 0, np.inf),
        ("capped", -np.inf, 2.7),
        ("shares", 0, 1),
        ("amounts", 1e-9, np.inf),
        ("debts", -np.inf, -1e-9),
    ],
)
def test_quantiles_keep_the_targets_bounds(kind, shape, least, most):
    X, y = shaped(shape)
    model = kind(quantiles=True, random_state=0).fit(X[:1_000], y[:1_000])
    quantiles, y = model.predict_quantiles(X[1_000:], np.arange(1, 100) / 100), y[1_000:]
    assert least <= quantiles.min() < quantiles.max() <= most
    assert (np.diff(quantiles) >= 0).all()
    assert 0.86 < np.mean((quantiles[:, 4] <= y) & (y <= quantiles[:, 94])) < 0.96


@each(BOUNDED)
@pytest.mark.parametrize("shape", ["claims", "changes"])
def test_a_point_mass_is_the_median_where_it_is_likely(kind, shape, tmp_path):
    X, y = shaped(shape)
    model = kind(quantiles=True, random_state=0).fit(X[:1_000], y[:1_000])
    X, y, levels = X[1_000:], y[1_000:], np.arange(1, 10) / 10
    quantiles = model.predict_quantiles(X, levels)
    assert np.mean(quantiles[X[:, 0] < 0, 4] == 0) > 0.98
    assert (np.mean(y[:, None] < quantiles, axis=0) < levels + 0.04).all()
    assert (np.mean(y[:, None] <= quantiles, axis=0) > levels - 0.04).all()
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict_quantiles(X, levels), quantiles)
    save(model.set_params(quantiles=False).fit(X[:50, :1], y[:50]), tmp_path / "model")
    load(tmp_path / "model")
