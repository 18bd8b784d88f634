"""What the driver asks of a grower, and what growers are made from."""

from typing import NamedTuple, Protocol

import numpy as np

from ensembles.learn.common.limits import Limits
from ensembles.learn.common.rows import VALIDATION, Rows, new_rows
from ensembles.learn.losses.loss import Loss
from ensembles.machine.compiling import Array
from ensembles.model.bins import BINS
from ensembles.model.tables import Table
from ensembles.model.trees import Trees

MOST_ROUNDS = 32  # in a batch; Ctrl-C, progress and stopping wait for its end


class Batch(NamedTuple):
    trees: Trees  # equally many for each round
    losses: Array  # [round, role], the mean loss after it; NaN where it was not measured


class Grower(Protocol):
    """Holds the rows and their scores, wherever those lie."""

    def grow(self, seeds: Array) -> Batch:
        """Run a round for each of as many of the first seeds as suits it."""


class Examples(NamedTuple):
    table: Table
    is_categorical: Array
    targets: Array
    weights: Array  # positive, except in validation rows that are no fair test
    is_validation: Array

    def rows(self, scores: Array, outputs: int) -> Rows:
        """`scores` is where boosting starts, as [row, output], or as one row for all."""
        roles = self.is_validation * np.uint8(VALIDATION)
        rows = new_rows(self.targets, self.weights, roles, outputs)
        rows.scores[:, : len(roles)] = scores.T
        return rows


class Recipe(NamedTuple):
    loss: Loss
    limits: Limits
    interactions: Array
    learning_rate: float
    l2_penalty: float
    subsample: float
    cuts_tried: int = BINS
