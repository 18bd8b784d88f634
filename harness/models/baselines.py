"""Contenders that exist for one comparison: the user's own estimator, and a bagged baseline."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import cloudpickle
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

import ensembles
from ensembles import Encoded
from harness.data import Dataset
from harness.errors import InputError
from harness.models.contenders import Builder, Contender
from harness.models.recipes import settled
from harness.models.trial import Setup, Trial
from harness.models.tuning import Search

BAGS = 15


@dataclass(frozen=True)
class OwnModel(Contender):
    digest: str = ""
    takes_frames: bool = True

    def trial(self, setup: Setup) -> Trial:
        if not self.takes_frames:
            return super().trial(setup)
        model, train = self.build(setup), setup.train
        fit = partial(model.fit, train.labelled(train.X), train.y, **setup.structure_for(model))
        return Trial(fit, arrange=train.labelled)


def own_model(estimator: Any, data: Dataset) -> OwnModel:
    """A pipeline gets named columns. A bare foreign model gets any gaps and levels encoded."""
    method = "predict_proba" if data.classes else "predict"
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"the baseline is a model's name or an estimator, not {estimator!r}.")
    if not hasattr(estimator, method) or is_classifier(estimator) != bool(data.classes):
        needed = "a classifier with predict_proba" if data.classes else "a regressor"
        raise InputError(f"the task is {data.task}, so the baseline must be {needed}.")
    model = clone(estimator)
    parameters = model.get_params()
    reads_frames = type(model).__module__.startswith("ensembles.") or any(
        isinstance(part, Pipeline) for part in (model, *parameters.values())
    )
    is_encoded = not reads_frames and bool(data.categorical or (data.X != data.X).any())
    built = Encoded(model, data.categorical) if is_encoded else model
    return OwnModel(
        name=f"your {type(model).__name__}",
        family="own",
        is_ensemble=any(name.endswith("estimators") for name in parameters),
        build=partial(copy_of, built),
        digest=hashlib.sha256(cloudpickle.dumps(built)).hexdigest(),
        takes_frames=not is_encoded,
    )


def copy_of(model: Any, setup: Setup) -> Any:
    return clone(model)


@dataclass(eq=False, repr=False)
class Bagged(Search):
    """Tunes once, since tuning on a bootstrap sample would validate on copies of its own rows."""

    seed: int = 0

    def fit(self, X: NDArray, y: NDArray, groups: Any = None, times: Any = None) -> Self:
        bagging = ensembles.BaggingClassifier if is_classifier(self) else ensembles.BaggingRegressor
        given = {"groups": groups} if times is None else {"times": times}
        is_told = (groups is not None or times is not None) and has_fit_parameter(
            self.estimator, *given
        )
        member = settled(clone(self.estimator).fit(X, y, **(given if is_told else {})), is_told)
        self.best_estimator_ = bagging(member, BAGS, random_state=self.seed).fit(X, y)
        return self


def build_bagged(build: Builder, setup: Setup) -> Any:
    return Bagged(build(setup), setup.seed)


def bagged(model: Contender, name: str) -> Contender:
    build = partial(build_bagged, model.build)
    return replace(model, name=name, family="bagging", is_ensemble=True, build=build)
