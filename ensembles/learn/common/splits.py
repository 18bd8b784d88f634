"""Which rows each fold of an inner split holds out."""

from typing import NamedTuple

import numpy as np

from ensembles.machine.compiling import Array

LATEST_SHARE = 0.2
SPELLS_PER_PART, SHARED_SPELLS = 4, 2
LEAST_FAIR = 0.1  # as a share of the judges
LONGEST_SPELL = 0.1  # as a share of the rows


class Fold(NamedTuple):
    is_held: Array  # the rows that it does not learn
    judges: Array  # the positions of those that it is judged on


def dealt_folds(
    strata: Array, groups: Array | None, parts: int, count: int, seed: int
) -> list[Fold]:
    """Hold out `count` of `parts` even parts. `groups` count from 0, and each stays whole."""
    if len(strata) == 1:  # a lone row can only judge itself
        return [Fold(np.zeros(1, bool), np.zeros(1, np.intp))]
    if groups is None:
        dealt = _deal(strata, parts, seed)
    else:
        sizes = np.bincount(groups)
        traits = np.column_stack([-sizes, np.bincount(groups, strata) / sizes])
        dealt = _deal(np.unique(traits, axis=0, return_inverse=True)[1].ravel(), parts, seed)[
            groups
        ]
    # Groups can leave parts uneven, and those nearest to an even share are the best judges.
    unevenness = np.abs(np.log(np.bincount(dealt) * parts / len(dealt)))
    masks = [dealt == part for part in np.argsort(unevenness, kind="stable")[:count]]
    return [Fold(mask, np.flatnonzero(mask)) for mask in masks if not mask.all()]


def _deal(strata: Array, parts: int, seed: int) -> Array:
    """Deal in order of `strata`, so that each part gets its share of each."""
    generator = np.random.default_rng(seed)
    order = generator.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    # Each hand is shuffled, or the first part would always get the least of its numbers.
    hands = generator.permuted(
        np.tile(np.arange(min(parts, len(order))), (-(-len(order) // parts), 1)), axis=1
    )
    dealt = np.empty(len(order), np.intp)
    dealt[order] = hands.ravel()[: len(order)]
    return dealt


def spells(times: Array, groups: Array | None, parts: int) -> Array:
    """Cut time into spells of about equal rows, and number them. A group goes by its first time."""
    units = np.arange(len(times)) if groups is None else groups
    starts = np.full(units.max() + 1, times.max())
    np.minimum.at(starts, units, times)
    count = SPELLS_PER_PART * parts + 1
    numbers = np.searchsorted(np.sort(starts[units]), starts[units]) * count // len(times)
    # No fold can spare the last spells, where forecasts start, or one that equal times made long.
    is_long = np.bincount(numbers)[numbers] > LONGEST_SPELL * len(times)
    is_shared = is_long | (numbers >= count - SHARED_SPELLS)
    return np.unique(np.where(is_shared, -1 - units, numbers), return_inverse=True)[1]


def without_learned_copies(folds: list[Fold], copies: Array) -> list[Fold]:
    """A row cannot judge a fold that learned its copy. Return nothing if few rows are left."""
    fair = [
        it._replace(judges=it.judges[~np.isin(copies[it.judges], copies[~it.is_held])])
        for it in folds
    ]
    before, after = (sum(len(fold.judges) for fold in some) for some in (folds, fair))
    return fair if after > LEAST_FAIR * before else []


def latest_fold(times: Array, groups: Array | None) -> list[Fold]:
    """Hold out the end. `times` are ranks, and equal ones stay together."""
    is_late = times >= max(np.quantile(times, 1 - LATEST_SHARE, method="higher"), times.min() + 1)
    # A group that began earlier is known to the trees, so it cannot judge them.
    is_fair = is_late if groups is None else is_late & ~np.isin(groups, groups[~is_late])
    return [Fold(is_late, np.flatnonzero(is_fair))] if is_fair.any() else []


def with_known_classes(folds: list[Fold], classes: Array) -> list[Fold]:
    """A row cannot judge a fold that never saw its class, unless no other row can either."""
    known = [
        it._replace(judges=it.judges[np.isin(classes[it.judges], classes[~it.is_held])])
        for it in folds
    ]
    return known if any(len(fold.judges) for fold in known) else folds
