"""What a fit learns. Each family extends `State`, and keeps one as its estimators' `state_`.

A state's fields are also those of a saved file, where each must be what its annotation says. So add
fields, and never rename one. A field that older files lack needs a default of `None`.
"""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, cast

import numpy as np
from sklearn.base import BaseEstimator

from ensembles.estimators.core.checks import array, check_model, is_fitted, is_labels, require
from ensembles.estimators.inputs.columns import Columns
from ensembles.machine.compiling import Array
from ensembles.model.links import output_width
from ensembles.model.predict import Model

Floats = Annotated[Array, array("f", 1)]
Integers = Annotated[Array, array("i", 1)]
Labels = Annotated[Array, is_labels]
Classes = Labels | list[Labels]  # a list for several outputs
Fitted = Annotated[BaseEstimator, is_fitted]


def flattened(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


@dataclass(kw_only=True, eq=False, repr=False)
class State:
    """What every estimator knows of its data. Until its family has learned more, a fit has this."""

    columns: Columns
    outputs: int | None = None  # the number of targets, in families that take several
    classes: Classes | None = None  # None for numbers

    cache = cast(Any, None)  # what a family derives on demand; no pickle or file takes it along

    def check(self) -> None:
        """Raise ValueError unless the fields agree. Kernels trust a state that has passed."""
        require(not isinstance(self.classes, list) or len(self.classes) > 1, "bad classes")

    def check_predictor(self, model: Model) -> None:
        """Check that a model reads these columns and gives these outputs."""
        width = output_width(model.link, len(model.baseline))
        require(width == self.width, "the trees do not give the estimator's outputs")
        check_model(model, self.columns)

    @property
    def shared(self) -> dict[str, Any]:
        """The fields of `State` itself, with which to make a family's."""
        return {"columns": self.columns, "outputs": self.outputs, "classes": self.classes}

    @property
    def feature_count(self) -> int | None:
        return self.columns.count or None  # a list of texts has no columns

    @property
    def feature_names(self) -> Array | None:
        return np.array(names, object) if (names := self.columns.names) else None

    @property
    def classes_by_output(self) -> list[Array]:
        if self.classes is None:
            return []
        return self.classes if isinstance(self.classes, list) else [self.classes]

    @property
    def class_counts(self) -> list[int]:
        return [*map(len, self.classes_by_output)]

    @property
    def class_count(self) -> int | list[int] | None:
        classes = self.classes
        return len(classes) if isinstance(classes, np.ndarray) else self.class_counts or None

    @property
    def width(self) -> int:
        """How many probabilities or numbers a row is given."""
        return sum(self.class_counts) or self.outputs or 1

    def by_output(self, probabilities: Array) -> list[Array]:
        return np.split(probabilities, np.cumsum(self.class_counts)[:-1], axis=1)

    def labels(self, targets: Array) -> Array:
        """Turn encoded targets back into the user's own, which members may rely on."""
        if self.classes is None:
            return flattened(targets)
        pairs = zip(self.classes_by_output, targets.T, strict=True)
        return flattened(np.column_stack([classes[codes] for classes, codes in pairs]))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(kw_only=True, eq=False, repr=False)
class ModelState(State):
    """A state whose predictions are a sum of trees. SHAP and ONNX need no more."""

    model: Model

    def check(self) -> None:
        super().check()
        self.check_predictor(self.model)


class Learned:
    """An attribute under scikit-learn's name that shows a part of `state_`, unless that is None."""

    def __init__(self, part: str) -> None:
        self.part = part
        self.__doc__ = None  # the estimator describes it; the reference would show the above

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if self.name in estimator.__dict__:
            return estimator.__dict__[self.name]
        if (value := getattr(estimator.state_, self.part)) is None:
            raise AttributeError(f"This {type(estimator).__name__} has no {self.name}.")
        return value

    def __set__(self, estimator: Any, value: Any) -> None:
        if hasattr(estimator, "state_") and self.part in vars(estimator.state_):
            estimator.state_ = replace(estimator.state_, **{self.part: value})
        else:  # a user's subclass may keep attributes of its own under these names
            estimator.__dict__[self.name] = value

    def __delete__(self, estimator: Any) -> None:
        estimator.__dict__.pop(self.name, None)
