"""The rows that each member of a forest or of bagging draws, and those that it leaves out."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensembles.learn.common.sampling import Lottery
from ensembles.machine.compiling import Array
from ensembles.machine.threads import in_parallel

MEMBERS_AT_ONCE = 16
SECONDS_PER_ROW = 5e-8

Predictor = Callable[[int, Array], Array]  # a member's outputs for chosen rows of the input


@dataclass
class Bags:
    """Says which rows a seed draws, so that no member's rows need be stored."""

    is_kept: Array
    weights: Array | None  # None where they are all equal
    draws: int
    replace: bool

    @property
    def takes_all(self) -> bool:
        return not self.replace and self.draws == self.is_kept.sum()

    @cached_property
    def lottery(self) -> Lottery:
        return Lottery.of(np.ones(self.is_kept.sum()) if self.weights is None else self.weights)

    def draws_like(self, other: Bags) -> bool:
        return all(map(np.array_equal, astuple(self), astuple(other), strict=True))

    def counts(self, seed: int) -> Array:
        """Return how often each kept row is drawn."""
        return self.lottery.counts(self.draws, seed, self.replace)

    def rows(self, seed: int) -> Array:
        """Return the drawn rows' positions in the input, with repeats."""
        return np.repeat(np.flatnonzero(self.is_kept), self.counts(seed).astype(np.intp))

    def left_out(self, seed: int) -> Array:
        is_out = ~self.is_kept
        is_out[self.is_kept] = self.counts(seed) == 0
        return np.flatnonzero(is_out)

    def out_of_bag_means(
        self, seeds: list[int], predict: Predictor, width: int, n_jobs: int | None
    ) -> Array:
        """Average, for each row, the members that did not draw it; NaN where there are none."""
        totals, votes = np.zeros((len(self.is_kept), width)), np.zeros((len(self.is_kept), 1))

        def ask(first: int, offset: int) -> tuple[Array, Array]:
            rows = self.left_out(seeds[first + offset])
            return rows, predict(first + offset, rows) if len(rows) else totals[:0]

        for first in range(0, len(seeds), MEMBERS_AT_ONCE):
            count = min(MEMBERS_AT_ONCE, len(seeds) - first)
            seconds = count * len(totals) * SECONDS_PER_ROW
            # Members are added in order, so the sums do not depend on the threads.
            for rows, outputs in in_parallel(partial(ask, first), count, n_jobs, seconds):
                totals[rows] += outputs
                votes[rows] += 1
        return totals / np.where(votes, votes, np.nan)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lottery"}


@dataclass
class GroupBags(Bags):
    """Bootstrap samples of whole groups."""

    groups: Array  # by row, counting from 0

    @classmethod
    def of(cls, groups: Array) -> GroupBags:
        return cls(np.ones(len(groups), bool), None, groups.max() + 1, True, groups)

    @cached_property
    def lottery(self) -> Lottery:
        return Lottery.of(np.ones(self.draws))

    def counts(self, seed: int) -> Array:
        return super().counts(seed)[self.groups]
