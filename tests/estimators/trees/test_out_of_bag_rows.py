"""Out-of-bag figures come only from rows that a tree knows nothing of."""

import numpy as np
import pytest

from ensembles import BaggingRegressor, RandomForestRegressor
from tests.samples import each, numbers

KINDS = [RandomForestRegressor, BaggingRegressor]


@each(KINDS)
def test_copies_give_noise_no_importance(kind):
    generator, rows = np.random.default_rng(0), np.tile(np.arange(300), 2)
    X, y = generator.normal(size=(300, 4))[rows], generator.normal(size=300)[rows]
    rises = kind(n_estimators=50, random_state=0).fit(X, y).oob_importances(X, y)
    assert np.abs(rises.importances_mean).max() < 0.2


@each(KINDS)
def test_rows_in_another_order_are_refused(kind):
    X, y = numbers()
    model = kind(n_estimators=30, oob_score=True, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="in their order"):
        model.oob_importances(X[::-1], y[::-1])
    with pytest.raises(ValueError, match="same order"):
        model.set_params(n_estimators=40).fit(X[::-1], y[::-1])
    model.set_params(oob_score=False).fit(X[::-1], y[::-1])
    with pytest.raises(ValueError, match="every tree"):
        model.oob_importances(X, y)
    model.set_params(warm_start=False).fit(X[::-1], y[::-1]).oob_importances(X[::-1], y[::-1])


def test_so_many_copies_that_none_is_left_out_are_refused():
    X, y = (np.repeat(it, 12, axis=0) for it in numbers(50))
    with pytest.raises(ValueError, match="drop the copies"):
        RandomForestRegressor(10, random_state=0).fit(X, y).oob_importances(X, y)
