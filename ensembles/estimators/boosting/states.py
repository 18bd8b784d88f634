"""What gradient boosting and AutoBoost learn."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from ensembles.estimators.boosting.initial import Start
from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.checks import array, check_counts_match, require
from ensembles.estimators.core.state import Fitted, Floats, Integers, ModelState
from ensembles.estimators.trees.quantiles import QuantileState
from ensembles.estimators.trees.tree import DecisionTree
from ensembles.machine.compiling import Array
from ensembles.model.predict import Model


class Run(NamedTuple):
    """The rounds of one `fit`. A warm start may change their limits and their rate."""

    length: int
    template: DecisionTree
    rate: int | float


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingState(ModelState):
    initial: Fitted | None
    max_features: int
    split_seed: int  # a warm start must not train on the rows that were held out before
    rounds: list[Run]
    first_losses: Floats  # by role of the rows
    losses: Annotated[Array, array("f", 2)]  # [round, role]
    train_scores: Floats
    validation_scores: Floats | None = None
    oob_scores: Floats | None = None
    oob_score: float | None = None
    oob_improvements: Floats | None = None

    @property
    def start(self) -> Start:
        return Start(self.initial, self.model.baseline, self.model.link)

    @property
    def round_count(self) -> int:
        return len(self.losses)

    @property
    def trees_per_round(self) -> int:
        return len(self.model.baseline)

    def check(self) -> None:
        super().check()
        require(all(run.length > 0 for run in self.rounds), "a run has no rounds")
        check_counts_match(self.round_count, sum(run.length for run in self.rounds))
        check_counts_match(self.round_count * self.trees_per_round, self.model.trees.tree_count)
        if self.initial is not None:  # its outputs replace the baseline
            is_alike = hasattr(self.initial, "classes_") == (self.classes is not None)
            require(is_alike and _width(self.initial) <= self.width, "bad initial estimator")

    def views(self) -> Array:
        """Show the trees as [round, class], with values that are not yet shrunk by the rate."""
        runs = [run for run in self.rounds for _ in range(run.length * self.trees_per_round)]
        views = np.empty(len(runs), object)
        for at, (_, template, rate) in enumerate(runs):
            tree = self.model.trees.between(at, at + 1)
            views[at] = template._showing(tree._replace(values=tree.values / (rate or 1)), self)
        views.flags.writeable = False  # predictions would not follow a change
        return views.reshape(self.round_count, -1)


def _width(estimator: BaseEstimator) -> int:
    """Count the probabilities or numbers that an estimator, ours or a linear one, gives a row."""
    if isinstance(estimator, Estimator):
        return estimator.state_.width
    if hasattr(estimator, "classes_"):
        return len(estimator.classes_)
    return len(np.atleast_2d(getattr(estimator, "coef_", 0)))


@dataclass(kw_only=True, eq=False, repr=False)
class AutoBoostState(ModelState, QuantileState):
    model: Model
    validation_score: float
    member_weights: Floats = field(metadata={"saved as": "says"})  # the values include them
    member_rounds: Integers
    importances: Floats
