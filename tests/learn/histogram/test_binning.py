"""Boosting's bins, seen as the leaves of one unlimited tree that is asked to part all values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ensembles import GradientBoostingRegressor
from tests import oracles


def bins_of(column, weights=None, max_bins=255):
    model = GradientBoostingRegressor(n_estimators=1, max_depth=None, max_bins=max_bins)
    X, ranks = column[:, None], np.unique(column, return_inverse=True)[1]
    return np.unique(model.fit(X, ranks, weights).predict(X), return_inverse=True)[1]


@oracles.seeded
@given(table=oracles.tables(kinds=("smooth", "tied", "awkward")))
def test_each_value_gets_a_bin_where_there_is_room(table):
    column = table.X[:, 0]
    room = max(2, len(set(column[~np.isnan(column)])))
    assert bins_of(column, table.weights, room).tolist() == oracles.bins_by_value(column).tolist()


@oracles.seeded
@given(table=oracles.tables(), max_bins=st.integers(2, 20))
def test_bins_are_few_and_ordered_and_missing_values_have_their_own(table, max_bins):
    column, is_missing = table.X[:, 0], np.isnan(table.X[:, 0])
    bins = bins_of(column, table.weights, max_bins)
    assert len(set(bins[~is_missing])) <= max_bins
    assert set(bins[is_missing]).isdisjoint(bins[~is_missing])
    assert (np.diff(bins[column.argsort()]) >= 0).all()


@pytest.mark.parametrize("max_bins", [2, 7, 100])
def test_bins_have_even_weight(max_bins):
    column = np.random.default_rng(0).lognormal(size=3000)
    weights = 1 + (column > 1) * 2.0
    expected = np.bincount(oracles.bins_by_weight(column, weights, max_bins), weights)
    assert_allclose(np.bincount(bins_of(column, weights, max_bins), weights), expected, atol=6)


def test_a_heavy_value_uses_up_only_one_bin():
    column = np.append(np.zeros(9000), np.arange(1.0, 901))
    assert np.bincount(bins_of(column, max_bins=10)).tolist() == [9000] + [100] * 9


def test_a_rare_value_in_a_long_column_gets_its_bin():
    column = np.arange(300_000.0) % 2
    column[[11, 22, 33, 44]] = 2, 3, 4, 5
    assert (bins_of(column) == column).all()
