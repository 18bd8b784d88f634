"""Which facts that are quick to check foretell that an ensemble will clearly win on a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.analyse.grid import Grid

FACTS = ["rows", "columns", "categories", "noise", "tree_lead"]
SIGNS = 3


class Sign(NamedTuple):
    fact: str
    threshold: float
    is_above: bool  # Whether it is values above the threshold that favour an ensemble.

    def holds(self, facts: pd.DataFrame) -> pd.Series:
        return (facts[self.fact] > self.threshold) == self.is_above


def facts_of(grid: Grid) -> pd.DataFrame:
    """One row for each table at its largest size, with the gain and whether it is a clear win."""
    largest, tables = grid.at_largest, grid.tables
    losses = side_by_side(largest.shared.models, "model")
    contests = largest.contests.set_index("dataset")
    # An RMSE is squared, so that it is the same kind of share as a Brier score.
    left = losses[["linear", "readable tree"]].min(axis=1) / losses.constant
    facts = {
        "rows": contests.n_train,
        "columns": tables.n_columns,
        "categories": tables.n_categorical / tables.n_columns,
        "noise": left ** np.where(tables.task == "regression", 2, 1),
        "tree_lead": 1 - losses["readable tree"] / losses.linear,
        "gain": contests.gain,
        "wins": contests.verdict == "helps",
    }
    return pd.DataFrame(facts)


def score(guesses: np.ndarray, wins: pd.Series) -> np.ndarray:
    """The mean of the shares of wins and of other tables that are told rightly. Luck gets half.

    By plain accuracy, the best rule would be that an ensemble never wins.
    """
    return (guesses[..., wins].mean(axis=-1) + 1 - guesses[..., ~wins].mean(axis=-1)) / 2


def best_sign(facts: pd.DataFrame, fact: str) -> tuple[float, Sign]:
    values = np.unique(facts[fact])
    thresholds = (values[1:] + values[:-1]) / 2
    scores = score(facts[fact].to_numpy() > thresholds[:, None], facts.wins)
    best = np.abs(scores - 0.5).argmax()
    return max(scores[best], 1 - scores[best]), Sign(fact, thresholds[best], scores[best] > 0.5)


def best_signs(facts: pd.DataFrame) -> list[Sign]:
    ranked = sorted((best_sign(facts, fact) for fact in FACTS), key=lambda pair: -pair[0])
    return [sign for _, sign in ranked]


def left_out(facts: pd.DataFrame) -> pd.Series:
    """Each rule's score, when it is made afresh for each table from the others."""
    guesses = {}
    for name in facts.index:
        others, own = facts.drop(name), facts.loc[[name]]
        each = {sign.fact: sign.holds(own).item() for sign in best_signs(others)}
        vote = sum([*each.values()][:SIGNS]) > SIGNS / 2
        guesses[name] = each | {"vote": vote}
    return pd.DataFrame(guesses).apply(lambda row: score(row.to_numpy(bool), facts.wins), axis=1)
