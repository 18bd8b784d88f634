import numpy as np
import pytest
from scipy import sparse

from ensembles import copy_groups
from ensembles.learn.common.copies import common_copies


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


def near_copies(kind, columns, generator):
    """Return 600 records, some or all of them repeated, and the record of each row."""
    origins = np.tile(np.arange(600), 3 if kind == "thrice" else 2)
    origins = origins[:660] if kind == "a tenth" else origins
    table, rows = generator.normal(size=(600, columns))[origins], np.arange(len(origins))
    table[origins % 9 == 0, 0] = np.nan
    batch = rows // 600
    tags = {
        "id": [rows],
        "timestamp": [1.7e9 + 60 * origins + batch],
        "batch and id": [batch, generator.permutation(rows)],
        "random batch": [generator.integers(3, size=len(rows))],
        "one-hot batch": [*np.eye(3)[generator.integers(3, size=len(rows))].T],
        "jitter": [],
        "rounding": [],
    }.get(kind, [batch])
    if "jitter" in kind:
        table += generator.normal(0, 1e-3 if columns < 5 else 1e-2, table.shape)
    if kind == "rounding":
        table[600:] = table[600:].round(2)
    return np.column_stack([table, *tags]), origins


@pytest.mark.parametrize("columns", [3, 8, 200])
@pytest.mark.parametrize(
    "kind",
    [
        *("batch", "id", "timestamp", "batch and id", "random batch", "one-hot batch"),
        *("thrice", "a tenth", "jitter", "rounding", "batch and jitter"),
    ],
)
def test_near_copies_are_found(kind, columns):
    generator = np.random.default_rng(0)
    table, origins = near_copies(kind, columns, generator)
    for targets in (generator.integers(2, size=600), generator.normal(size=600)):
        groups = copy_groups(table, targets[origins])
        assert np.mean(groups[600:] == groups[origins[600:]]) > 0.98
        assert groups.max() + 1 == pytest.approx(600, rel=0.02)


def natural_tables():
    generator = np.random.default_rng(0)
    grid = np.indices((4, 4, 3, 3, 2, 2, 2)).reshape(7, -1).T
    yield grid, grid[:, :5] @ generator.random(5)
    yield grid, grid[:, 0] > grid[:, 1]
    people = generator.normal(size=(300, 5)).repeat(4, axis=0)
    panel = np.column_stack([people, np.arange(1_200) % 4])
    yield panel, people[:, 0] + generator.normal(0, 0.3, 1_200)
    yield panel, generator.random(1_200) < 0.05
    for rows in (100, 500, 5_000):
        x = generator.random(rows)
        yield np.vander(x, 4), x > 0.5
        yield np.column_stack([x, 2 * x, generator.random(rows)]), np.sin(3 * x)
        cloud = generator.normal(size=(rows, 3))
        yield cloud, cloud[:, 0] > 0
        yield cloud[:, :2], cloud[:, 0]
        mixed = np.column_stack([generator.integers(4, size=(rows, 4)), cloud[:, 0]])
        yield mixed, mixed[:, 0] > 1


@pytest.mark.parametrize(("table", "targets"), [*natural_tables()])
def test_rows_that_are_close_by_nature_are_not_copies(table, targets):
    assert copy_groups(table, targets) is None


def test_one_exact_copy_is_reported_but_does_not_change_a_fit():
    table = np.random.default_rng(0).random((100, 3))[[*range(100), 7]]
    groups = copy_groups(table, table[:, 0])
    assert (groups.max(), groups[100]) == (99, groups[7])
    assert common_copies(table, table[:, 0]) is None


@pytest.mark.parametrize(
    ("table", "targets", "message"),
    [([[1], [2]], [1], "one target for each row"), ([["a"], ["b"]], [1, 2], "a code for each")],
)
def test_bad_input_is_named(table, targets, message):
    with pytest.raises(ValueError, match=message):
        copy_groups(table, targets)


def test_near_copies_are_found_in_a_long_table_by_way_of_a_slab(monkeypatch):
    monkeypatch.setattr("ensembles.learn.common.copies.SLAB_ROWS", 300)
    generator = np.random.default_rng(0)
    rows, targets = generator.normal(size=(1_000, 6)), generator.integers(2, size=1_000)
    table = np.column_stack([np.tile(rows, (2, 1)), np.repeat([0, 1], 1_000)])
    groups = copy_groups(table, np.tile(targets, 2))
    assert (groups.max(), groups[:1_000].tolist()) == (999, groups[1_000:].tolist())
