"""One library's part in a race."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.models.needs import Needs
from harness.models.trial import Predict, Setup, Trial, public_predictor


@dataclass(frozen=True)
class Work:
    """What every entrant of a race is asked to build."""

    trees: int = 100
    depth: int | None = None
    leaves: int | None = None
    weighted: bool = False


@dataclass(frozen=True)
class RaceSetup(Setup):
    """What an entrant is given: a `Setup`, and the race's work."""

    work: Work

    def as_given(self, X: NDArray) -> Any:
        """An array, or a data frame if there are categories, which every library then handles."""
        if not self.train.categorical:
            return X
        frame = pd.DataFrame(X, columns=self.train.columns)
        for at in self.train.categorical:
            levels = pd.Index(self.train.X[:, at]).dropna().unique().sort_values()
            codes = levels.get_indexer(X[:, at])  # A level that training lacked is missing.
            frame[frame.columns[at]] = pd.Categorical.from_codes(codes, levels.astype(int))
        return frame

    def trial(
        self,
        model: Any,
        predictor: Callable[[Any], Predict] = public_predictor,
        preferred: Callable[[Any], Any] = lambda X: X,
    ) -> Trial:
        """Fit `model`, with the data already in the layout that its library prefers."""

        def arrange(X: NDArray) -> Any:
            return preferred(self.as_given(X))

        options = {}
        if self.work.weighted:
            options["sample_weight"] = np.random.RandomState(0).uniform(0.2, 1.8, len(self.train))
        fit = partial(model.fit, arrange(self.train.X), self.train.y, **options)
        return Trial(fit, predictor, arrange)


Builder = Callable[[RaceSetup], Trial]


@dataclass(frozen=True)
class Entrant:
    name: str
    family: str
    build: Builder = field(repr=False)
    work: Work
    needs: Needs

    @property
    def is_ensemble(self) -> bool:
        return self.family not in (
            "single tree",
            "linear model",
            "linear",
            "neighbours",
            "kernel",
            "network",
        )

    def obstacle(self, n_train: int) -> str | None:
        return self.needs.obstacle

    def trial(self, setup: Setup) -> Trial:
        return self.build(RaceSetup(setup.train, setup.seed, setup.threads, self.work))


def engine(
    source: Trial, convert: Callable[[Any], Any], predictor: Callable[[Any], Predict]
) -> Trial:
    """An engine that only predicts, with a model that another library fits."""
    return Trial(lambda: convert(source.fit()), predictor, single_precision, times_fit=False)


def single_precision(X: NDArray) -> NDArray:
    return np.asarray(X, np.float32)


def onnx_predictor(threads: int, serialised: bytes) -> Predict:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])
    return lambda X: session.run(["probabilities"], {"X": X})[0]
