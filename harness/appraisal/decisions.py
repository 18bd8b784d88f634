"""Chances of one class, turned into decisions. To flag a row is to predict that class for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.appraisal.held_out import HeldOut
from harness.results.layout import Row
from harness.results.study import implied_threshold

MISS_COSTS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000)
CLEAR = 2  # Standard errors.
PARTS = 10


class Decision(NamedTuple):
    threshold: float
    flags: NDArray  # For the held-out rows, each by a threshold that it had no part in choosing.


def decide(held: HeldOut, miss_cost: float | None) -> Decision:
    """The implied threshold suits honest chances. A tuned one replaces it if clearly cheaper."""
    threshold = implied_threshold(miss_cost or 1)
    implied = Decision(threshold, held.predictions > threshold)
    if miss_cost is None:
        return implied
    flags = implied.flags.copy()
    for known, own in held.rehearsals():
        flags[own] = held.predictions[own] > cheapest_threshold(held, known, miss_cost)
    savings = costs(held, implied.flags, miss_cost) - costs(held, flags, miss_cost)
    if savings.sum() <= CLEAR * savings.std() * len(savings) ** 0.5:
        return implied
    return Decision(cheapest_threshold(held, slice(None), miss_cost), flags)


def costs(held: HeldOut, flags: NDArray, miss_cost: float) -> NDArray:
    return held.weights * np.where(held.rows.y, miss_cost * ~flags, flags)


def cheapest_threshold(held: HeldOut, rows: NDArray | slice, miss_cost: float) -> float:
    chances, ranks = np.unique(held.predictions[rows], return_inverse=True)
    worth = held.weights[rows] * np.where(held.rows.y[rows], miss_cost, -1)
    lost_by_clearing = np.r_[0, np.bincount(ranks, worth).cumsum()]
    thresholds = np.r_[0, (chances[1:] + chances[:-1]) / 2, 1]
    return float(thresholds[lost_by_clearing.argmin()])


def confusion(held: HeldOut, decision: Decision) -> Row:
    counts = np.bincount(2 * held.rows.y + decision.flags, held.weights, 4).tolist()
    names = ("cleared", "false_alarms", "missed", "found")
    return {"threshold": decision.threshold} | dict(zip(names, counts, strict=True))


def thresholds(held: HeldOut) -> list[Row]:
    """What each cost of a miss would find, up to one that flags the average row."""
    share = held.rows.mean(held.rows.y)
    sensible = [cost for cost in MISS_COSTS if cost <= 2 or share * cost < 2]
    return [
        {"miss_cost": cost} | confusion(held, Decision(threshold, held.predictions > threshold))
        for cost, threshold in zip(sensible, map(implied_threshold, sensible), strict=True)
    ]


def tenths(held: HeldOut) -> list[Row]:
    """From the rows with the highest chance down. Rows that tie share their outcomes evenly."""
    negated, ranks = np.unique(-held.predictions, return_inverse=True)
    weights = np.bincount(ranks, held.weights)
    reached = np.r_[0, weights.cumsum()]
    edges = np.linspace(0, reached[-1], PARTS + 1)

    def means(sums: NDArray) -> list[float]:
        return (np.diff(np.interp(edges, reached, np.r_[0, sums.cumsum()])) / edges[1]).tolist()

    stated, observed = (
        means(-negated * weights),
        means(np.bincount(ranks, held.weights * held.rows.y)),
    )
    return [
        {"tenth": at + 1, "stated": stated[at], "observed": observed[at]} for at in range(PARTS)
    ]


def by_class(held: HeldOut) -> list[Row]:
    """For more than two classes: each one's rows, how many it was given, and how many rightly."""
    y, count, weights = held.rows.y, len(held.rows.classes), held.weights
    actual, given = (np.bincount(it, weights, count).tolist() for it in (y, held.predictions))
    found = np.bincount(y, weights * (y == held.predictions), count).tolist()
    return [
        {"label": label, "rows": actual[at], "given": given[at], "found": found[at]}
        for at, label in enumerate(held.rows.classes)
    ]
