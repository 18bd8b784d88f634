"""What a case needs from any model, whichever library it comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray
from sklearn.utils.validation import has_fit_parameter

import ensembles
from harness.data import Dataset

Predict = Callable[[Any], NDArray]


def weighing(weights: NDArray | None, rows: NDArray | slice = slice(None)) -> dict[str, Any]:
    return {} if weights is None else {"sample_weight": weights[rows]}


@dataclass(frozen=True)
class Setup:
    """All that a model may know: its training rows, a seed and a number of threads."""

    train: Dataset
    seed: int
    threads: int

    def options_for(self, model: Any) -> dict[str, NDArray | None]:
        """What tells a model's `fit` the weights, and which rows stay together or in order."""
        name = "times" if self.train.in_time_order else "groups"
        is_wanted = self.train.blocks and has_fit_parameter(model, name)
        return weighing(self.train.weights) | ({name: self.train.units} if is_wanted else {})

    def pick(self, library: Any, stem: str) -> Any:
        """The library's `<stem>Classifier` or `<stem>Regressor`, as the task demands."""
        return getattr(library, stem + ("Classifier" if self.train.classes else "Regressor"))

    def ours(self, stem: str, **parameters: Any) -> Any:
        """One of our own models, told the seed, the threads and the categorical columns."""
        return self.pick(ensembles, stem)(
            categorical_features=list(self.train.categorical) or None,
            random_state=self.seed,
            n_jobs=self.threads,
            **parameters,
        )


def public_predictor(model: Any) -> Predict:
    return getattr(model, "predict_proba", model.predict)


@dataclass(frozen=True)
class Trial:
    """`fit` is timed, and so is the function that `predictor` returns for the fitted model.

    That function gives numbers, or a probability for each class of the training rows. Its input has
    been through `arrange`, which is not timed.
    """

    fit: Callable[[], Any]
    predictor: Callable[[Any], Predict] = public_predictor
    arrange: Callable[[NDArray], Any] = lambda X: X
    times_fit: bool = True


class Competitor(Protocol):
    """A picklable recipe for a model. Its `repr` holds the settings that the source does not."""

    @property
    def name(self) -> str: ...

    @property
    def family(self) -> str: ...

    @property
    def is_ensemble(self) -> bool: ...

    def obstacle(self, n_train: int) -> str | None:
        """Why it cannot take part, if it cannot."""

    def trial(self, setup: Setup) -> Trial: ...
