"""A case on the user's own table: one fold of a cross-validation, under any metric."""

import json
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core.event import install_timer
from numpy.typing import NDArray

import ensembles
from harness.data import Dataset, Split
from harness.data.folds import outer_split
from harness.measure.case import Case
from harness.models import metrics
from harness.models.metrics import Metric
from harness.models.recipes import recipe, settled
from harness.models.trial import Setup
from harness.results.layout import Row
from harness.results.study import OWN, READABLE

HELD_OUT = "held_out"  # A number, the chance of the class that matters, or the likeliest of many.


@dataclass(frozen=True, kw_only=True)
class Fold(Case):
    """`n_train` and `n_test` are upper bounds, since groups and times make folds uneven."""

    metric: Metric
    positive: int = 1  # Of two classes, the place of the one that matters.
    timed_again_after = "numba:compile"  # Loading a kernel slows one fold, which a median ignores.

    def run(self) -> list[Row]:
        compiling: list[float] = []
        loading: list[float] = []
        start = time.perf_counter()
        with (
            install_timer("numba:compile", compiling.append),
            install_timer("numba:compiler_lock", loading.append),
        ):
            (row,) = super().run()
        seconds = time.perf_counter() - start - sum(loading)
        row["fit_seconds"] = min(row["fit_seconds"], seconds)
        return [row | {"case_seconds": seconds, "compile_seconds": sum(compiling)}]

    def split(self, data: Dataset) -> Split:
        return outer_split(data, self.n_train, self.n_test, self.repeat)

    def warm_up(self, train: Dataset, test: Dataset) -> None:
        """A few rows may lack a class or a group, and a fit that loads a kernel is timed again."""

    def judge(self, model: Any, train: Dataset, test: Dataset, predictions: NDArray) -> Row:
        """The row also has each test row's prediction, under `HELD_OUT`, which is not stored."""
        row = super().judge(model, train, test, predictions)
        details = {} if self.repeat else self.description(model, train)
        if test.task == "binary":
            test = test.finding(self.positive)
            predictions = predictions if self.positive else predictions[:, ::-1]
            row[HELD_OUT] = predictions[:, 1].copy()
            if test.y.any():
                row["average_precision"] = 1 - metrics.precision_shortfall(test, predictions)
                details["precision"] = metrics.precision_at_recalls(test, predictions)
        else:
            row[HELD_OUT] = predictions.argmax(axis=1) if test.classes else predictions
        row["loss"], pulls = metrics.loss_and_influence(self.metric.loss, test, predictions)
        row["block_influence"] = " ".join(f"{pull:.3g}" for pull in pulls)
        # As JSON the user's words take one line, and cannot start a spreadsheet's cell.
        return row | {"metric": self.metric.name, "details": json.dumps(details)}

    def description(self, model: Any, train: Dataset) -> dict[str, Any]:
        if self.model.family == OWN:
            return {}
        options = [*Setup(train, 0, 1).options_for(model)]
        code = {"recipe": recipe(model), "structure": options}
        if self.model.name != READABLE:
            return code
        # The same tree again, from named columns and levels.
        tree = settled(model).set_params(categorical_features=None)
        y = np.array(train.classes)[train.y] if train.classes else train.y
        tree.fit(train.labelled(train.X), y, train.weights)
        rules = ensembles.export_text(tree, max_depth=16, show_weights=True)
        return code | {"rules": rules, "leaves": int(tree.get_n_leaves())}
