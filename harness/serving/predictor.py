"""A fitted model together with the readings of its columns, so that it takes raw rows."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import ensembles
from harness.errors import InputError
from harness.intake.columns import Reading
from harness.intake.encoding import encode_frame, encode_record, used
from harness.models.baselines import Labelled
from harness.models.linear import Encoded, Logistic, Ridge
from harness.models.trial import Predict
from harness.models.tuning import Blocked, Calibrated, Stopped, Tuned

WARM_UP_ROWS = (1, 4096)  # Trees take a large batch by another route, with a layout of its own.


class BadModelError(InputError, ValueError):
    """The harness's error for bad input, and the library's for a bad file."""


@dataclass(eq=False)
class Predictor:
    """What `compare --save` stores, and `harness.load` returns.

    Attributes:
        name: The model's name in the comparison.
        target: The column that it predicts.
        classes: The target's labels, as text; none for numbers.
        readings: By column of the training table, how it is read.
        model: The fitted estimator, which takes encoded rows and numbers the classes from 0.
    """

    name: str
    target: str
    classes: tuple[str, ...]
    readings: dict[str, Reading] = field(repr=False)
    model: Any = field(repr=False)

    @cached_property
    def columns(self) -> dict[str, Reading]:
        """The readings of the columns that new rows must have."""
        return used(self.readings)

    def predict(self, rows: Any) -> Any:
        """Give `prediction`, and for classes a `probability_<class>` of each.

        Args:
            rows: A pandas or Polars frame, for which the answer is a pandas frame; or one record,
                a dict by column name, for which it is a dict.

        Raises:
            InputError: If columns are missing, or one is not written as it was in training.
        """
        if isinstance(rows, Mapping):
            outputs = self._outputs(encode_record(self.columns, rows))[0]
            if not self.classes:
                return {"prediction": float(outputs)}
            answer = self.labels[outputs.argmax()], *outputs.tolist()
            return dict(zip(self._headers, answer, strict=True))
        answers = self.answers(encode_frame(self.readings, rows), self.labels)
        return pd.DataFrame(answers, rows.index if isinstance(rows, pd.DataFrame) else None)

    def answers(self, X: NDArray, labels: list[Any]) -> dict[str, NDArray]:
        """The columns of the answer for encoded rows, with the classes spelled as `labels`."""
        outputs = self._outputs(X) if len(X) else np.empty((0, len(labels)) if labels else 0)
        columns = [np.take(labels, outputs.argmax(axis=1)), *outputs.T] if labels else [outputs]
        return dict(zip(self._headers, columns, strict=True))

    @cached_property
    def labels(self) -> list[Any]:
        """The classes, as numbers if that is what they all are."""
        with suppress(ValueError):
            numbers = [float(label) for label in self.classes]
            if tuple(f"{it:.15g}" for it in numbers if np.isfinite(it)) == self.classes:
                return [int(it) if it.is_integer() else it for it in numbers]
        return list(self.classes)

    def warm_up(self) -> None:
        """Compile or load every kernel that a later call can need."""
        width = sum(len(reading.parts) or 1 for reading in self.columns.values())
        for rows in WARM_UP_ROWS:
            self.answers(np.zeros((rows, width)), self.labels)

    @cached_property
    def _headers(self) -> list[str]:
        return ["prediction", *(f"probability_{label}" for label in self.classes)]

    @cached_property
    def _outputs(self) -> Predict:
        return self.model.predict_proba if self.classes else self.model.predict


# Files hold these classes' names, parameters and fitted attributes, so none may be renamed.
SAVED = (
    Predictor, Reading, Encoded, Logistic, Ridge, Tuned, Calibrated, Stopped, Blocked, Labelled,
)  # fmt: skip


def load(path: str | os.PathLike, *, warm_up: bool = True) -> Predictor:
    """Open a model that `compare --save` wrote. No code from the file is run.

    Args:
        path: The file.
        warm_up: Whether to get every kernel ready now, so that no prediction waits for one.

    Raises:
        InputError: If the file is missing, damaged or from a newer release.
    """
    try:
        predictor = ensembles.load(path, classes=SAVED)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None
    except ValueError as error:
        raise BadModelError(str(error)) from None
    if not isinstance(predictor, Predictor):
        raise BadModelError(
            f"{path} holds a bare {type(predictor).__name__}, with no record of how to read a "
            "table. Open it with ensembles.load, or save a model with `ensembles compare --save`."
        )
    if warm_up:
        predictor.warm_up()
    return predictor
