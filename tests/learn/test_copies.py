import numpy as np
import pytest
from scipy import sparse

from ensembles.learn.copies import copy_groups


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_only_copies_share_a_group(form):
    generator = np.random.default_rng(0)
    table = generator.integers(-20, 20, (500, 12)).astype(float)
    table[::7, 0] = np.nan
    origins = generator.integers(500, size=900)
    groups = copy_groups(form(table[origins]), origins % 2)
    assert np.array_equal(groups[:, None] == groups, origins[:, None] == origins)


def test_rows_that_repeat_by_nature_are_not_copies():
    generator = np.random.default_rng(0)
    few_values = generator.integers(3, size=(1000, 4))
    assert copy_groups(few_values, few_values.sum(axis=1)) is None
    doses = generator.integers(50, size=1000)
    powers = np.vander(doses, 4)
    assert copy_groups(powers, doses + generator.normal(size=1000)) is None
    assert copy_groups(generator.random((1000, 4)), np.zeros(1000)) is None
