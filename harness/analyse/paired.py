"""One model's gain over another on the same splits, with an interval.

The quantity is the mean, over repeats, of the log of the ratio of the two losses. Each of R repeats
draws n training rows and m test rows from one table of N rows. That log ratio has the variance:

    t        from the test rows, which the spread between blocks of them shows
    t·m/n    from the training rows, if each counts as much as a test row does
    e        any excess of the spread between repeats over those two, as under drift

More repeats shrink each part, down to what the repeats have in common: the table is itself a
sample. For whole tables the sum is close to Nadeau and Bengio's correction. For 100 training rows
out of 50,000 it rightly stays narrow, and even one repeat has an interval.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from harness.results.layout import Row

Verdict = Literal["helps", "no_clear_gain", "hurts"]

ERROR_RATE = 0.05
LEAST_GAIN = 0.01
ABOUT_EQUAL = 0.02
PRIOR_REPEATS = 2  # What the expected spread is worth, so that two repeats are not next to none.
LEAST_LOSS = 1e-9  # A perfect score has no logarithm.


class Scores(NamedTuple):
    """One model at one training size: for each repeat, its loss's log and its blocks' pull."""

    repeats: NDArray
    log_losses: NDArray
    influence: NDArray
    n_train: float
    n_test: float
    n_rows: float

    @classmethod
    def of(cls, cases: Sequence[Row]) -> Self:
        return cls(
            np.array([case["repeat"] for case in cases]),
            np.log([max(case["loss"], LEAST_LOSS) for case in cases]),
            np.array([case["block_influence"].split() for case in cases], float),
            *(cases[0][name] for name in ("n_train", "n_test", "n_rows")),
        )


class Gain(NamedTuple):
    """The share of the baseline's loss that a model removes: negative, if the model is worse."""

    estimate: float
    low: float
    high: float

    @property
    def verdict(self) -> Verdict:
        if self.low > 0 and self.estimate >= LEAST_GAIN:
            return "helps"
        return "hurts" if self.high < 0 else "no_clear_gain"

    @property
    def conclusion(self) -> str:
        """The verdict, with no clear gain told apart by whether a large one is still possible."""
        if self.verdict != "no_clear_gain":
            return self.verdict
        is_narrow = self.low >= -ABOUT_EQUAL and self.high <= ABOUT_EQUAL
        return "about_equal" if is_narrow else "too_little_evidence"


def standard_error(differences: NDArray, influence: NDArray, sizes: Scores) -> tuple[float, float]:
    """The standard error of the mean difference, and Satterthwaite's degrees of freedom."""
    repeats, blocks = influence.shape
    test_share, odds = sizes.n_test / sizes.n_rows, sizes.n_test / sizes.n_train
    train_share = min(sizes.n_train / sizes.n_rows, odds)  # The second is Nadeau and Bengio's term.
    testing = influence.var(axis=1, ddof=1).mean() / blocks
    between = testing * (1 - test_share + odds * (1 - train_share))
    shared = testing * (test_share + odds * train_share)
    expected = between / repeats + shared
    excess = max(differences.var(ddof=1) - between, 0) if repeats > 1 else 0
    unexpected = excess * (1 / repeats + train_share)
    if (variance := expected + unexpected) == 0:
        return 0.0, np.inf
    doubt = expected**2 / (repeats * (blocks - 1)) + unexpected**2 / (repeats - 1 + PRIOR_REPEATS)
    return np.sqrt(variance), variance**2 / doubt


def paired_gain(model: Scores, baseline: Scores, models: int = 1, baselines: int = 1) -> Gain:
    """The gain over the repeats that both finished, with a 95% interval.

    The best of several `models` looks better than it is, and so does the best of several
    `baselines`. Bonferroni's correction widens the interval on the side that each flatters.
    """
    shared, ours, theirs = np.intersect1d(model.repeats, baseline.repeats, return_indices=True)
    if len(shared) == 0:
        return Gain(np.nan, np.nan, np.nan)
    differences = model.log_losses[ours] - baseline.log_losses[theirs]
    influence = model.influence[ours] - baseline.influence[theirs]
    error, freedom = standard_error(differences, influence, model)
    margins = error * stdtrit(freedom, 1 - ERROR_RATE / 2 / np.array([models, baselines]))
    log_ratios = differences.mean() + np.array([0, margins[0], -margins[1]])
    return Gain(*(-np.expm1(log_ratios.clip(max=700))).tolist())
