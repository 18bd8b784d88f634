"""Targets as sums, and the two ways of scoring them.

For each output, a row adds `weight * amount` to one column of its node's totals. A class is an
amount of 1 in that class's column, and a number is itself. So there is no task here: Gini and
squared error are the same quadratic score, and entropy and Poisson deviance are the same
logarithmic one.
"""

import math
from typing import NamedTuple

import numpy as np

from ensembles.machine.arithmetic import log
from ensembles.machine.compiling import Array, Record, inlined
from ensembles.machine.lanes import Lanes, maximum, minimum, where

SMALLEST = 1e-150
# Gains this close, as a share of the node's risk, are tied. Rounding then cannot choose between
# them, so a weighted row and its repeats give the same tree.
TIE = 1e-12
INVALID = -1.0


class Targets(NamedTuple):
    columns: Array  # int32 [output, row]
    amounts: Array  # [output, row]
    width: int  # how many columns there are
    are_classes: bool
    is_logarithmic: bool
    unit: float  # the impurity that one unit of score stands for

    @property
    def first_stored(self) -> int:
        """Of two classes, a model keeps only the second's share."""
        return int(self.are_classes and self.width == 2 and len(self.amounts) == 1)


def class_targets(codes: Array, class_counts: list[int], criterion: str) -> Targets:
    """Encode class numbers, given as [row, output]."""
    if class_counts == [2] and criterion == "gini":
        # One class's share tells all, and Gini impurity is twice its variance.
        return number_targets(codes, "squared_error")._replace(unit=2.0)
    columns = np.array((codes + np.cumsum([0, *class_counts[:-1]])).T, np.int32, order="C")
    is_entropy = criterion != "gini"
    unit = (1 / math.log(2) if is_entropy else 1.0) / len(class_counts)
    return Targets(columns, np.ones(columns.shape), sum(class_counts), True, is_entropy, unit)


def number_targets(numbers: Array, criterion: str) -> Targets:
    """Encode numbers, given as [row, output]."""
    amounts = np.array(numbers.T, np.float64, order="C")
    columns = np.indices(amounts.shape, np.int32)[0]
    return Targets(columns, amounts, len(amounts), False, criterion == "poisson", 1 / len(amounts))


@inlined
def quadratic_term(left: Lanes, left_weight: Lanes, mean: float) -> Lanes:
    """Times `weight / (left_weight * right_weight)`, this is the squared error removed."""
    excess = left - left_weight * mean
    return excess * excess


@inlined
def logarithmic_term(total: Lanes, weight: Lanes, mean: float) -> Lanes:
    """Summed over both sides, this is the deviance that a cut removes."""
    return total * log(maximum(total / (weight * mean), SMALLEST))


@inlined
def quadratic_gain(focus: Record, left: Lanes, left_weight: Lanes) -> Lanes:
    """Score cuts of a node whose primary column tells all."""
    term = quadratic_term(left, left_weight, focus.average)
    return term * focus.scale / (left_weight * (focus.weight - left_weight))


@inlined
def allowed_gain(focus: Record, rows: Lanes, weight: Lanes, gain: Lanes) -> Lanes:
    """Refuse the cuts whose left `rows` and `weight` leave either side too small."""
    is_heavy = minimum(weight, focus.weight - weight) >= focus.lightest
    return where((rows >= focus.fewest) & (rows <= focus.most) & is_heavy, gain, INVALID)
