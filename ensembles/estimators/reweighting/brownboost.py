"""BrownBoost (Freund, 2001, "An adaptive version of the boost by majority algorithm")."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erfinv, softmax
from sklearn.utils import Tags

from ensembles.estimators.core.state import Learned
from ensembles.estimators.reweighting.reweighting import (
    ReweightingClassifier,
    ReweightingState,
    Round,
    at_chance,
    normalised,
)
from ensembles.estimators.reweighting.trainers import Trainer
from ensembles.machine.compiling import Array

LEAST_EDGE = 1e-3  # the paper's nu: a member's turn ends when its edge has fallen to this
LARGEST_WEIGHT = 1e3


@dataclass(kw_only=True, eq=False, repr=False)
class BrownState(ReweightingState):
    time_left: float = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class BrownBoostClassifier(ReweightingClassifier):
    """Boosting for two classes that gives up on the rows it keeps missing, as likely noise.

    The game lasts a set time, which each member uses some of. A row's weight peaks where its margin
    could just be saved in the time left, and falls to nothing beyond. The default member is a tree
    of depth 1. Probabilities are not calibrated.

    Args:
        target_error: The share of training rows that may be given up. Set it a little above the
            share of labels that you expect to be wrong. Near 0 the method becomes AdaBoost.
            It must be below the rarer class's share, or that whole class may be given up.

    Attributes:
        time_left_: The share of the game that was left when the rounds ran out; 0 if it ended.
    """

    target_error: float = 0.1

    state_type: ClassVar[type[ReweightingState]] = BrownState
    time_left_ = Learned("time_left")

    def _rounds(self, trainer: Trainer, seeds: list[int]) -> Iterator[Round]:
        if self.n_classes_ > 2:
            raise ValueError(
                "Only binary classification is supported by BrownBoostClassifier, "
                f"and y has {self.n_classes_} classes."
            )
        total = left = float(erfinv(1 - self.target_error)) ** 2
        margins = np.zeros(len(trainer.targets))
        priors = np.log(trainer.weights)
        for at, seed in enumerate(seeds):
            weights = normalised(priors - (margins + left) ** 2 / total)
            member, outputs = trainer.fit(seed, weights)
            hits = np.where(outputs.argmax(axis=1) == trainer.targets, 1.0, -1.0)
            edge = float(np.average(hits, weights=weights))
            if edge <= LEAST_EDGE:
                if at == 0:
                    yield at_chance(self, member, (1 - edge) / 2)
                return
            alpha, left = _play(priors, margins, hits, left, total)
            margins, self.time_left_ = margins + alpha * hits, left / total
            yield Round(member, alpha, (1 - edge) / 2)
            if not left:
                return

    def _votes(self, outputs: Array, member: int) -> Array:
        # Early on, weights fall as exp(-2 * margin), so twice the margin is AdaBoost's score.
        return np.where(outputs.argmax(axis=1)[:, None] == np.arange(self.n_classes_), 2.0, -2.0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _play(
    priors: Array, margins: Array, hits: Array, left: float, total: float
) -> tuple[float, float]:
    """Raise a member's weight while it has an edge and time remains. Return that and the time left.

    Time runs at the rate of the member's edge, under weights that move with both.
    """

    def edge(alpha: float, time: Array) -> float:
        return float(softmax(priors - (margins + alpha * hits + time[0]) ** 2 / total) @ hits)

    def spare_edge(alpha: float, time: Array) -> float:
        return edge(alpha, time) - LEAST_EDGE

    def time_left(alpha: float, time: Array) -> float:
        return time[0]

    for event in (spare_edge, time_left):
        vars(event)["terminal"] = True
    path = solve_ivp(
        lambda alpha, time: -edge(alpha, time),
        (0, LARGEST_WEIGHT),
        [left],
        events=(spare_edge, time_left),
        first_step=0.05,
        rtol=1e-6,
        atol=1e-9,
    )
    return float(path.t[-1]), 0.0 if len(path.t_events[1]) else float(path.y[0, -1])
