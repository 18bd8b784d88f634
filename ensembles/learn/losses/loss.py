"""All that boosting knows of a loss. The defaults suit a smooth one, which needs only a formula.

Terms:
    score    a sum of trees, which the link turns into a prediction
    formula  compiled code that takes the targets and scores of `ROWS` rows, and the loss's
             parameter, and returns their losses and the two derivatives by the score
    step     what a leaf adds to the scores
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensembles.learn.common.rows import Rows
from ensembles.machine.compiling import Array
from ensembles.machine.lanes import Lanes
from ensembles.model import links
from ensembles.model.trees import Trees

ROWS = 8  # two registers at once, so that one works while the other waits
HESSIAN_FLOOR = 1e-3
# A Newton step trusts the loss's curvature, which is near zero where a model is confidently wrong.
# On a logarithmic scale, a longer step than this is never warranted by one leaf.
LONGEST_LOG_STEP = 10.0

Derivatives = tuple[Lanes, Lanes, Lanes]
Formula = Callable[[Lanes, Lanes, float], Derivatives]


class Shrinkage(NamedTuple):
    rate: float
    l2_penalty: float
    monotone: Array


class Loss:
    formula: Formula | None = None  # without one, `evaluate` and `prepare` work in Python
    link = links.IDENTITY
    outputs = 1  # scores for each row
    parameter = 0.0
    factor = 1.0  # from the formula's value to the one that is reported
    is_compiled = True  # whether rounds may run on without `prepare` and `refit`
    fewest_leaf_rows = 1  # that it is wise to allow

    def __init__(self, classes: int = 0, **_: Any) -> None:
        """A subclass also takes, by name, any of the estimator's parameters."""
        if classes > 2:
            self.link, self.outputs = links.SOFTMAX, classes

    @property
    def max_step(self) -> float:
        return np.inf if self.link == links.IDENTITY else LONGEST_LOG_STEP

    def check(self, targets: Array) -> None:
        """Refuse targets that are outside its domain."""

    def best_constant(self, targets: Array, weights: Array) -> Array:
        if self.link in (links.IDENTITY, links.EXPONENTIAL):
            means = np.array([np.average(targets, weights=weights)])
        else:
            totals = np.bincount(targets.astype(np.intp), weights, max(self.outputs, 2))
            means = totals / weights.sum()
        return links.unlinked(means[None], self.link)[0]

    def hessian_unit(self, targets: Array) -> float:
        """How far below 1 the target's units put a usual row's hessian."""
        return 1.0

    def standardised(self, targets: Array, weights: Array) -> tuple[Array, Array]:
        """Return the best constant, and weights under which fixed penalties suit any units."""
        weights = weights / self.hessian_unit(targets)
        return self.best_constant(targets, weights), weights

    def fixed_parameter(self, targets: Array, weights: Array) -> float:
        """A parameter that does not follow the scores, so that losses can be compared."""
        return self.parameter

    def prepare(self, rows: Rows) -> float:
        """Do Python's part of the derivatives, and return the formula's parameter."""
        return self.parameter

    def evaluate(self, targets: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Return gradients, hessians and losses, for scores laid out [output, row]."""
        raise NotImplementedError

    def refit(self, tree: Trees, rows: Rows, parameter: float, shrinkage: Shrinkage) -> None:
        """Replace a new tree's Newton steps, where the loss knows better ones."""
