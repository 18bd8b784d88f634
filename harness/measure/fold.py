"""A case on the user's own table: one fold of a cross-validation, under any metric."""

import json
import pickle
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.event import install_timer
from numpy.typing import NDArray

import ensembles
from harness.data import Dataset, Split
from harness.data.folds import outer_split
from harness.measure.case import Case
from harness.measure.provenance import digest_files
from harness.measure.worker import shared_file
from harness.measure.workers import Workers
from harness.models import metrics
from harness.models.recipes import recipe, settled
from harness.models.trial import Setup
from harness.results.layout import Row
from harness.results.study import EXPLAINED, READABLE

DATASET = "dataset"
EXPLAINED_ROWS, EXPLAINED_CELLS, SHOWN_COLUMNS = 300, 2_000_000, 15


@dataclass(frozen=True)
class Handed:
    """A dataset that this process has written for its workers to read."""

    name: str
    digest: str
    folder: str = field(repr=False)

    @classmethod
    def over(cls, name: str, data: Dataset, folder: Path, workers: Workers) -> Handed:
        with (path := folder / DATASET).open("wb") as file:
            pickle.dump(data, file, pickle.HIGHEST_PROTOCOL)
        workers.share(path)
        return cls(name, digest_files([path]), str(folder))

    @lru_cache(maxsize=1)  # noqa: B019 (a worker serves one comparison)
    def load(self) -> Dataset:
        with shared_file(self.folder, DATASET).open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True, kw_only=True)
class Fold(Case):
    """`n_train` and `n_test` are upper bounds, since groups and times make folds uneven."""

    metric: str
    positive: int = 1  # Of two classes, the rarer.
    is_described: bool = False

    def run(self) -> list[Row]:
        compiling: list[float] = []
        start = time.perf_counter()
        with install_timer("numba:compile", compiling.append):
            (row,) = super().run()
        seconds = time.perf_counter() - start - sum(compiling)
        return [row | {"case_seconds": seconds, "compile_seconds": sum(compiling)}]

    def split(self, data: Dataset) -> Split:
        return outer_split(data, self.n_train, self.n_test, self.repeat)

    def warm_up(self, train: Dataset, test: Dataset) -> None:
        """A few rows may lack a class or a group, and a fit that loads a kernel is timed again."""

    def judge(self, model: Any, train: Dataset, test: Dataset, predictions: NDArray) -> Row:
        row = super().judge(model, train, test, predictions)
        y = test.y
        details = self.description(model, train) if self.is_described and not self.repeat else {}
        if details and self.model.name == EXPLAINED:
            details["importances"] = importances(model, test)
        if test.task == "binary":
            y, predictions = (y, predictions) if self.positive else (1 - y, predictions[:, ::-1])
            if self.is_described and y.any():
                row["average_precision"] = 1 - metrics.precision_shortfall(y, predictions)
                details["precision"] = metrics.precision_at_recalls(y, predictions)
        loss = metrics.BY_TASK[test.task][self.metric]
        row["loss"], pulls = metrics.loss_and_influence(loss, y, predictions)
        row["block_influence"] = " ".join(f"{pull:.3g}" for pull in pulls)
        # As JSON the user's words take one line, and cannot start a spreadsheet's cell.
        return row | {"metric": self.metric, "details": json.dumps(details)}

    def description(self, model: Any, train: Dataset) -> dict[str, Any]:
        if self.model.family == "own":
            return {}
        structure = [*Setup(train, 0, 1).structure_for(model)]
        code = {"recipe": recipe(model), "structure": structure}
        if self.model.name != READABLE:
            return code
        # The same tree again, from named columns and levels.
        tree = settled(model).set_params(categorical_features=None)
        tree.fit(
            train.labelled(train.X), np.array(train.classes)[train.y] if train.classes else train.y
        )
        rules = ensembles.export_text(tree, max_depth=16, show_weights=True)
        return code | {"rules": rules, "leaves": int(tree.get_n_leaves())}


def importances(model: Any, test: Dataset) -> dict[str, float]:
    """The leading columns' shares of the absolute SHAP values, on rows that the model never saw."""
    most = EXPLAINED_CELLS // (len(test.columns) * max(len(test.classes), 1))
    rows = test.X[:: 1 + len(test) // max(1, min(EXPLAINED_ROWS, most))]
    sizes = np.atleast_3d(np.abs(ensembles.shap_values(model, rows).values)).sum(axis=(0, 2))
    leading = np.argsort(-sizes, kind="stable")[:SHOWN_COLUMNS]
    return {test.columns[at]: round(sizes[at] / sizes.sum(), 4) for at in leading if sizes[at]}
