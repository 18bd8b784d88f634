import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensembles import RandomForestRegressor
from tests.samples import CLASSES, each, messy_frame, numbers, small

BOUNDED = [kind for kind in CLASSES if hasattr(kind, "predict_quantiles")]


@each(BOUNDED)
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
