"""One model's gain over another on the same splits, with an interval.

The quantity is the mean, over repeats, of the log of the ratio of the two losses. Each of R repeats
draws n training rows and m test rows from one table of N rows, so the mean varies for two reasons:

    draws    s² / R, from the spread s² between repeats. More repeats shrink it.
    table    The table is itself a sample, and the repeats share its rows. With t for the variance
             that m test rows cause and u for the rest of s², this is t·m/N + u·n/N.

t comes from the spread between blocks of test rows. Where the test rows dominate, the sum is close
to Nadeau and Bengio's correction. For 100 training rows out of 50,000 it rightly stays narrow.
"""

from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

Verdict = Literal["helps", "no_clear_gain", "hurts"]

ERROR_RATE = 0.05
LEAST_GAIN = 0.01
ABOUT_EQUAL = 0.02
LEAST_LOSS = 1e-9  # A perfect score has no logarithm.


def log_of_loss(losses: pd.Series) -> pd.Series:
    return np.log(np.maximum(losses, LEAST_LOSS))


class Scores(NamedTuple):
    """One model at one training size: for each repeat, its loss's log and its blocks' pull."""

    repeats: NDArray
    log_losses: NDArray
    influence: NDArray
    train_share: float
    test_share: float

    @classmethod
    def of(cls, cases: pd.DataFrame) -> Self:
        first = cases.iloc[0]
        return cls(
            cases["repeat"].to_numpy(),
            log_of_loss(cases.loss).to_numpy(),
            np.array([text.split() for text in cases.block_influence], float),
            first.get("train_share", first.n_train / first.n_rows),
            first.n_test / first.n_rows,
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


def standard_error(
    differences: NDArray, influence: NDArray, train_share: float, test_share: float
) -> tuple[float, float]:
    """The standard error of the mean difference, and Satterthwaite's degrees of freedom."""
    repeats, blocks = influence.shape
    from_test_rows = influence.var(axis=1, ddof=1).mean() / blocks
    from_training = max(differences.var(ddof=1) - from_test_rows * (1 - test_share), 0)
    training = from_training * (1 / repeats + train_share)
    testing = from_test_rows * ((1 - test_share) / repeats + test_share)
    variance = training + testing
    if variance == 0:
        return 0.0, np.inf
    freedom = variance**2 / (training**2 / (repeats - 1) + testing**2 / (repeats * (blocks - 1)))
    return np.sqrt(variance), freedom


def paired_gain(model: Scores, baseline: Scores, models: int = 1, baselines: int = 1) -> Gain:
    """The gain over the repeats that both finished, with a 95% interval if there are at least two.

    The best of several `models` looks better than it is, and so does the best of several
    `baselines`. Bonferroni's correction widens the interval on the side that each flatters.
    """
    shared, ours, theirs = np.intersect1d(model.repeats, baseline.repeats, return_indices=True)
    if len(shared) == 0:
        return Gain(np.nan, np.nan, np.nan)
    differences = model.log_losses[ours] - baseline.log_losses[theirs]
    margins = np.full(2, np.nan)
    if len(shared) > 1:
        influence = model.influence[ours] - baseline.influence[theirs]
        error, freedom = standard_error(differences, influence, model.train_share, model.test_share)
        margins = error * stdtrit(freedom, 1 - ERROR_RATE / 2 / np.array([models, baselines]))
    log_ratios = differences.mean() + np.array([0, margins[0], -margins[1]])
    return Gain(*(-np.expm1(log_ratios.clip(max=700))).tolist())
