import numpy as np
import pytest

from ensembles.learn.common.splits import Splitter

ZEROS, GROUPS, TIMES = np.zeros(100), np.arange(100) // 7, np.arange(100) // 3


def test_folds_keep_groups_whole_and_the_future_out_of_the_past():
    folds = Splitter(ZEROS, False, groups=GROUPS).splits(6, 6, seed=0).folds
    assert sorted(np.concatenate([fold.judges for fold in folds])) == [*range(100)]
    assert not any({*GROUPS[fold.is_held]} & {*GROUPS[~fold.is_held]} for fold in folds)
    fold = Splitter(ZEROS, False, groups=GROUPS, times=TIMES).splits(6, 6, seed=0).latest
    assert TIMES[fold.is_held].min() > TIMES[~fold.is_held].max()
    assert not {*GROUPS[fold.judges]} & {*GROUPS[~fold.is_held]}


def test_uneven_groups_leave_enough_rows_to_judge():
    groups = np.append(np.arange(3).repeat(4_000), np.arange(3, 60))
    for seed in range(5):
        folds = Splitter(groups, False, groups=groups).splits(12, 2, seed).folds
        assert min(len(fold.judges) for fold in folds) > 1_000


@pytest.mark.parametrize("tie", ["copies", "groups", "times"])
def test_a_holdout_takes_its_share_in_whole_units(tie):
    is_held, judges = Splitter(ZEROS, False, **{tie: TIMES}).holdout(0.25, seed=0)
    assert len(judges) == is_held.sum() == pytest.approx(25, abs=3)
    assert not {*TIMES[is_held]} & {*TIMES[~is_held]}
    assert is_held[-len(judges) :].all() == (tie == "times")


@pytest.mark.parametrize(("kinds", "repeats", "has_classes"), [(10, 50, False), (5, 10, True)])
def test_a_holdout_leaves_each_of_a_few_kinds_of_row_to_learn(kinds, repeats, has_classes):
    copies = np.arange(kinds).repeat(repeats)
    is_held, judges = Splitter(copies, has_classes, copies).holdout(0.1, seed=0)
    assert len(judges) == len(copies) // 10
    assert len({*copies[~is_held]}) == kinds
