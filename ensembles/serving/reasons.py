"""Why any model gave a row its prediction: what would change if one column were typical instead.

For a model that is a sum of one curve for each column, these effects are the Shapley values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ensembles.estimators.core.checks import require
from ensembles.machine.compiling import Array

TYPICAL_VALUES = 8


@dataclass(eq=False)
class Typical:
    """Evenly spaced quantiles of some features. Each is sorted alone, so no row is given away."""

    places: Array
    values: Array  # [place, quantile]

    def __post_init__(self) -> None:
        is_sound = self.places.dtype.kind == "i" and self.values.dtype.kind == "f"
        has_shape = self.values.shape == (*self.places.shape, TYPICAL_VALUES)
        require(is_sound and has_shape and self.places.ndim == 1, "bad typical values")

    @classmethod
    def of(cls, X: Array, places: Array) -> Self:
        ranks = (2 * np.arange(TYPICAL_VALUES) + 1) * len(X) // (2 * TYPICAL_VALUES)
        return cls(places, np.array([np.sort(X[:, place])[ranks] for place in places], float))

    def effects(self, predict: Callable[[Array], Array], X: Array) -> Array:
        """How far each row's own value moves its one prediction, as [row, place]."""
        own, effects = predict(X), np.zeros((len(X), len(self.places)))
        for at, (place, values) in enumerate(zip(self.places, self.values, strict=True)):
            distinct, counts = np.unique(values, return_counts=True)
            others = with_each(predict, X, place, distinct)
            effects[:, at] = counts @ (own - others) / TYPICAL_VALUES
        return effects


def with_each(predict: Callable[[Array], Array], X: Array, place: int, values: Array) -> Array:
    """The predictions with one feature set to each of `values`, as [value, row, ...]."""
    changed, predictions = X.copy(), []
    for value in values:
        changed[:, place] = value
        predictions.append(predict(changed))
    return np.array(predictions)


def worded(name: str, levels: tuple[str, ...], value: float, effect: float, of: str) -> str:
    """Word one effect, on the chance of the class `of` if there is one."""
    if not effect:
        return ""
    shown = "missing" if np.isnan(value) else levels[int(value)] if levels else f"{value:.7g}"
    size = np.format_float_positional(
        abs(effect) * (100 if of else 1), 2 if of else 3, fractional=False, trim="-"
    )
    change = f"the chance of {of} by {size} points" if of else f"the prediction by {size}"
    return f"{name} = {shown} {'raises' if effect > 0 else 'lowers'} {change}"
