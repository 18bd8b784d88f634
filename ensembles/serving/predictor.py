"""A fitted model together with the readings of its columns, so that it takes raw rows."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.checks import require
from ensembles.estimators.inputs.columns import UNWRITTEN, Columns
from ensembles.estimators.wrappers.encoded import Encoded
from ensembles.machine.compiling import Array
from ensembles.reading.cells import text_of
from ensembles.serving.bands import ErrorBands
from ensembles.serving.encoding import encode_frame, encode_record, used
from ensembles.serving.readings import Reading
from ensembles.serving.reasons import Typical, worded


@dataclass(eq=False)
class Predictor:
    """A model that takes raw rows, and names its answers. `compare --save` stores one.

    Attributes:
        name: The model's name in the comparison, or else its class's.
        target: The column that it predicts, if that is known.
        classes: The target's labels, as text; none where the model gives no probabilities.
        readings: By column of the training table, how it is read.
        model: The fitted estimator. That of a comparison numbers the classes from 0.
        positive: Of two classes, the one that matters, if that is known.
        threshold: The chance of `positive` above which it is predicted. With `None`, the likeliest
            class is predicted.
    """

    name: str
    target: str
    classes: tuple[str, ...]
    readings: dict[str, Reading] = field(repr=False)
    model: Any = field(repr=False)
    positive: str | None = None
    threshold: float | None = None
    bands: ErrorBands | None = field(default=None, repr=False)
    typical: Typical | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        is_binary = len(self.classes) == 2 and self.positive in self.classes
        require(self.positive is None or is_binary, "positive must be one of two classes")
        has_threshold = is_binary and self.threshold is not None and 0 <= self.threshold <= 1
        require(self.threshold is None or has_threshold, "a threshold is a chance of `positive`")

    @classmethod
    def of(cls, model: Any) -> Self:
        """Wrap any fitted estimator. Columns that had no names are called 0, 1 and so on."""
        if isinstance(model, Predictor):
            return cls(*(getattr(model, each.name) for each in fields(model)))
        if not (count := getattr(model, "n_features_in_", 0)):
            raise ValueError(f"This {type(model).__name__} was not fitted to a table.")
        has_probabilities = hasattr(model, "predict_proba") and np.ndim(model.classes_[0]) == 0
        classes = tuple(map(text_of, model.classes_)) if has_probabilities else ()
        return cls(type(model).__name__, "", classes, _readings_of(model, count), model)

    @cached_property
    def columns(self) -> dict[str, Reading]:
        """The readings of the columns that new rows must have."""
        return used(self.readings)

    def predict(self, rows: Any, *, interval: float | None = None, explain: int = 0) -> Any:
        """Give `prediction`, and for classes a `probability_<class>` of each.

        Args:
            rows: A pandas or Polars frame, for which the answer is a pandas frame; or one record,
                a dict by column name, for which it is a dict.
            interval: For numbers, adds a `low` and a `high` that should hold this percentage of
                the true values.
            explain: Adds this many reasons, from `reason_1` on: the columns that moved each
                prediction most.

        Raises:
            ValueError: If columns are missing, or one is not written as it was in training.
        """
        if isinstance(rows, Mapping):
            X = encode_record(self.columns, rows)
            if interval is not None or explain:
                return {
                    key: it.tolist()[0] for key, it in self.answers(X, interval, explain).items()
                }
            outputs = self._outputs(X)
            values = outputs.ravel().tolist()
            answer = [self.labels[self._decisions(outputs)[0]], *values] if self.classes else values
            return dict(zip(self._headers(len(answer)), answer, strict=True))
        import pandas as pd  # a service that takes records never needs it

        answers = self.answers(encode_frame(self.readings, rows), interval, explain)
        return pd.DataFrame(answers, rows.index if isinstance(rows, pd.DataFrame) else None)

    def answers(
        self, X: Array, interval: float | None = None, explain: int = 0
    ) -> dict[str, Array]:
        """The columns of the answer for encoded rows."""
        if not len(X):  # scikit-learn's models refuse to predict no rows.
            answers = self.answers(np.zeros((1, X.shape[1])), interval, explain)
            return {name: column[:0] for name, column in answers.items()}
        outputs = self._outputs(X).reshape(len(X), -1)
        best = [np.take(self.labels, self._decisions(outputs))] if self.classes else []
        answers = dict(zip(self._headers(outputs.shape[1]), [*best, *outputs.T], strict=True))
        if interval is not None:
            answers["low"], answers["high"] = self._bounds(X, outputs[:, 0], interval).T
        return answers | self._reasons(X, outputs, explain) if explain else answers

    def _decisions(self, chances: Array) -> Array:
        if self.threshold is None:
            return chances.argmax(axis=1)
        place = self.classes.index(self.positive)
        return np.where(chances[:, place] > self.threshold, place, 1 - place)

    def _bounds(self, X: Array, predictions: Array, percentage: float) -> Array:
        require(not self.classes, "an interval is for numbers, and this model predicts classes.")
        require(
            1 <= percentage <= 99, f"an interval is a percentage from 1 to 99, not {percentage}."
        )
        levels = [(100 - percentage) / 200, (100 + percentage) / 200]
        if self.bands:
            return self.bands.quantiles(predictions, levels)
        require(
            getattr(self.model, "quantiles", False),
            "this model holds no intervals. Save one with `compare --save`, or fit one with "
            "quantiles=True.",
        )
        return self.model.predict_quantiles(self._arranged(X), levels)

    def _reasons(self, X: Array, outputs: Array, count: int) -> dict[str, Array]:
        require(count > 0, f"explain is a number of reasons, so it cannot be {count}.")
        if self.typical is None:
            raise ValueError(
                "this model holds no typical values to give reasons by. Save one with "
                "`compare --save`, or use ensembles.shap_values."
            )
        # Of two classes it is always the same one, so that "raises" has one meaning.
        fixed = self.classes.index(self.positive) if self.positive else None
        own = outputs.argmax(axis=1) if fixed is None else np.full(len(X), fixed)
        rows, names = np.arange(len(X)), self.classes or ("",)
        effects = self.typical.effects(lambda X: self._outputs(X).reshape(len(X), -1)[rows, own], X)
        features = [(name, it.levels) for key, it in self.columns.items() for name in it.names(key)]
        reasons = {f"reason_{rank + 1}": np.full(len(X), "", object) for rank in range(count)}
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")
        for column, leading in zip(reasons.values(), order.T, strict=False):
            for row, place in enumerate(self.typical.places[leading]):
                (name, levels), effect = features[place], effects[row, leading[row]]
                column[row] = worded(name, levels, X[row, place], effect, names[own[row]])
        return reasons

    @cached_property
    def labels(self) -> list[Any]:
        """The classes, as numbers if that is what they all are."""
        return labels_of(self.classes)

    @property
    def is_positional(self) -> bool:
        """Whether the model knows its columns only by their places."""
        return not self.target and [*self.readings] == [*map(str, range(len(self.readings)))]

    def warm_up(self) -> Self:
        """Prepare for serving, so that no later prediction waits for a kernel."""
        if hasattr(self.model, "warm_up"):
            self.model.warm_up()
        return self

    def _headers(self, count: int) -> list[str]:
        if self.classes or count == 1:
            return ["prediction", *(f"probability_{label}" for label in self.classes)]
        return [f"prediction_{output}" for output in range(count)]

    def _outputs(self, X: Array) -> Array:
        rows = self._arranged(X)
        return self.model.predict_proba(rows) if self.classes else self.model.predict(rows)

    def _arranged(self, X: Array) -> Any:
        return self._labelled(X) if self._takes_frames else X

    @cached_property
    def _takes_frames(self) -> bool:
        """A comparison fits its own models to arrays, which is the quicker way."""
        return not self.target or hasattr(self.model, "feature_names_in_")

    def _labelled(self, X: Array) -> Any:
        import pandas as pd

        columns: dict[Any, Any] = {}
        for column, reading in self.columns.items():
            for name in reading.names(column):
                values = columns[name] = X[:, len(columns)]
                if reading.levels:
                    codes = np.nan_to_num(values, nan=-1).astype(int)
                    columns[name] = pd.Categorical.from_codes(codes, reading.levels)
        return pd.DataFrame(dict(enumerate(columns.values())) if self.is_positional else columns)


def class_name(number: float) -> str:
    return str(int(number)) if number % 1 == 0 else f"{number:.15g}"


def labels_of(classes: tuple[str, ...]) -> list[Any]:
    with suppress(ValueError):
        numbers = [float(label) for label in classes]
        if tuple(class_name(it) for it in numbers if math.isfinite(it)) == classes:
            return [int(it) if it.is_integer() else it for it in numbers]
    return list(classes)


def _readings_of(model: Any, count: int) -> dict[str, Reading]:
    """Read each column as the estimator itself does, or whichever of its members reads it."""
    known = [*_columns_in(model)]
    labels = known[0].labels if known else getattr(model, "feature_names_in_", None)
    names = [*map(str, range(count) if labels is None else labels)]
    readings = dict.fromkeys(names, Reading("numeric", "", UNWRITTEN, keeps_infinity=True))
    for columns in known:
        # A member that drew some of the columns knows them by name, if at all.
        own = [*map(str, columns.labels)] if columns.labels else names
        if len(own) == columns.count and readings.keys() >= set(own):
            for place in {*columns.styles, *columns.whole} - {*columns.levels}:
                style = columns.style(place)
                readings[own[place]] = Reading("numeric", "", style, keeps_infinity=True)
            readings |= {own[place]: Reading("categorical", "empty") for place in columns.empty}
            for place, levels in columns.levels.items():
                texts = dict.fromkeys([*readings[own[place]].levels, *map(text_of, levels)])
                readings[own[place]] = Reading("categorical", "", levels=tuple(texts))
    return readings


def _columns_in(model: Any) -> Iterator[Columns]:
    if isinstance(model, Encoded):
        yield model.columns_
        return
    if isinstance(model, Estimator):
        yield model.state_.columns
        members = getattr(model.state_, "members", None) or []
    else:
        members = [model.estimator_] if hasattr(model, "estimator_") else []
    for member in members:
        yield from _columns_in(member)
