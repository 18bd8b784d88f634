"""The one inner splitter: which rows a fit holds out, to judge what it learns from the rest.

Terms:
    unit    rows that stay on one side: a group, a row with its copies, or a spell of time
    judges  the held rows that are a fair test. The others are neither learned nor scored
"""

import math
from typing import NamedTuple

import numpy as np

from ensembles.learn.common.copies import MOST_COPIES
from ensembles.machine.compiling import Array

LATEST_SHARE = 0.2
MOST_PARTS = 100  # each costs a mask of the rows
SPELLS_PER_PART, SHARED_SPELLS = 4, 2
LEAST_FAIR = 0.1  # as a share of the judges
LONGEST_SPELL = 0.1  # as a share of the rows


class Fold(NamedTuple):
    is_held: Array  # the rows that it does not learn
    judges: Array  # the positions of those that it is judged on


class Splits(NamedTuple):
    folds: list[Fold]  # those nearest to an even share come first
    units: Array | None  # equal for rows that the folds keep together
    latest: Fold | None  # with times, it tells how well a model forecasts


class Splitter(NamedTuple):
    """What a split must respect. `copies`, `groups` and `times` number the rows' own from 0."""

    targets: Array
    has_classes: bool
    copies: Array | None = None
    groups: Array | None = None
    times: Array | None = None

    def splits(self, parts: int, count: int, seed: int, late: float = LATEST_SHARE) -> Splits:
        """Hold out `count` of `parts` even parts in turn, and with times the last share `late`."""
        targets, has_classes, copies, groups, times = self
        copies = copies if groups is None else _if_rare(copies)
        units = copies if groups is None else groups
        latest: list[Fold] = []
        if times is not None:
            units, latest = _spells(times, units, parts), _latest_fold(times, groups, late)
        folds = _dealt_folds(targets, units, parts, count, seed)
        if not folds or (times is not None and not latest):
            raise ValueError(
                "The fit has nothing to hold out. It needs at least two groups and two times, "
                f"and with both, a group that begins in the last {late:.0%} of the rows."
            )
        if copies is not None:
            folds, latest = (_without_learned_copies(some, copies) for some in (folds, latest))
        if not folds:
            raise ValueError(
                "The fit has nothing to hold out, since nearly all rows have copies in other "
                "groups. Drop the copies, or leave out groups, and it keeps them together itself."
            )
        if has_classes:
            folds, latest = (_with_known_classes(some, targets) for some in (folds, latest))
        return Splits(folds, units, latest[0] if latest else None)

    def holdout(self, share: float, seed: int) -> Fold:
        """Hold out about `share` of the rows, once: the latest, whole groups, or any at random."""
        if self.groups is None and self.times is None:
            strata = self.targets if self.has_classes else np.zeros(len(self.targets))
            return _random_fold(strata, _if_rare(self.copies), share, seed)
        parts = min(max(2, round(1 / share)), MOST_PARTS)
        folds, _, latest = self.splits(parts, parts, seed, share)
        # A rare class may lie wholly in the first choice, which would leave nothing to tell apart.
        for fold in [latest, *folds] if latest else folds:
            if len(fold.judges) and (not self.has_classes or np.ptp(self.targets[~fold.is_held])):
                return fold
        raise ValueError(
            "Early stopping has nothing to hold out that leaves two classes to learn. "
            "Set n_iter_no_change=None, or leave out groups."
        )


def _if_rare(copies: Array | None) -> Array | None:
    """Rows that recur very often are kinds of row, which will recur in new data too."""
    return None if copies is None or len(copies) > MOST_COPIES * copies.max() else copies


def _random_fold(strata: Array, units: Array | None, share: float, seed: int) -> Fold:
    """Hold out a share of the units, evenly over strata, each of which keeps one back."""
    if units is not None:
        by_unit = strata[np.unique(units, return_index=True)[1]]
        # Where each stratum is a single unit, only its copies can be spared.
        if len(np.unique(by_unit)) == len(by_unit):
            return _random_fold(strata, None, share, seed)
        strata = by_unit
    order = _shuffled_within(strata, np.random.default_rng(seed))
    spare = order[1:][strata[order[1:]] == strata[order[:-1]]]
    if not len(spare):
        raise ValueError(
            "Early stopping needs rows to hold out, and there are too few. "
            "Set n_iter_no_change=None."
        )
    count = min(math.ceil(share * len(strata)), len(spare))
    is_held = np.zeros(len(strata), bool)
    is_held[spare[((np.arange(count) + 0.5) * len(spare) / count).astype(np.intp)]] = True
    is_held = is_held if units is None else is_held[units]
    return Fold(is_held, np.flatnonzero(is_held))


def _shuffled_within(strata: Array, generator: np.random.Generator) -> Array:
    order = generator.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def _dealt_folds(
    strata: Array, units: Array | None, parts: int, count: int, seed: int
) -> list[Fold]:
    if len(strata) == 1:  # a lone row can only judge itself
        return [Fold(np.zeros(1, bool), np.zeros(1, np.intp))]
    if units is None:
        dealt = _deal(strata, parts, seed)
    else:
        sizes = np.bincount(units)
        traits = np.column_stack([-sizes, np.bincount(units, strata) / sizes])
        dealt = _deal(np.unique(traits, axis=0, return_inverse=True)[1].ravel(), parts, seed)[units]
    # Units can leave parts uneven, and those nearest to an even share are the best judges.
    unevenness = np.abs(np.log(np.bincount(dealt) * parts / len(dealt)))
    masks = [dealt == part for part in np.argsort(unevenness, kind="stable")[:count]]
    return [Fold(mask, np.flatnonzero(mask)) for mask in masks if not mask.all()]


def _deal(strata: Array, parts: int, seed: int) -> Array:
    """Deal in order of `strata`, so that each part gets its share of each."""
    generator = np.random.default_rng(seed)
    order = _shuffled_within(strata, generator)
    # Each hand is shuffled, or the first part would always get the least of its numbers.
    hands = generator.permuted(
        np.tile(np.arange(min(parts, len(order))), (-(-len(order) // parts), 1)), axis=1
    )
    dealt = np.empty(len(order), np.intp)
    dealt[order] = hands.ravel()[: len(order)]
    return dealt


def _spells(times: Array, groups: Array | None, parts: int) -> Array:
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


def _without_learned_copies(folds: list[Fold], copies: Array) -> list[Fold]:
    """A row cannot judge a fold that learned its copy. Return nothing if few rows are left."""
    fair = [
        it._replace(judges=it.judges[~np.isin(copies[it.judges], copies[~it.is_held])])
        for it in folds
    ]
    before, after = (sum(len(fold.judges) for fold in some) for some in (folds, fair))
    return fair if after > LEAST_FAIR * before else []


def _latest_fold(times: Array, groups: Array | None, share: float) -> list[Fold]:
    """Hold out the end. `times` are ranks, and equal ones stay together."""
    is_late = times >= max(np.quantile(times, 1 - share, method="higher"), times.min() + 1)
    # A group that began earlier is known to the trees, so it cannot judge them.
    is_fair = is_late if groups is None else is_late & ~np.isin(groups, groups[~is_late])
    return [Fold(is_late, np.flatnonzero(is_fair))] if is_fair.any() else []


def _with_known_classes(folds: list[Fold], classes: Array) -> list[Fold]:
    """A row cannot judge a fold that never saw its class, unless no other row can either."""
    known = [
        it._replace(judges=it.judges[np.isin(classes[it.judges], classes[~it.is_held])])
        for it in folds
    ]
    return known if any(len(fold.judges) for fold in known) else folds
