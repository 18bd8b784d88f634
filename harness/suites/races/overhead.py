"""What a wrapper costs: our committees against their members alone, and a pipeline's checks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensembles
from harness.models.linear import Encoded, Logistic
from harness.models.trial import Trial
from harness.suites.races import boosting, trees
from harness.suites.races.entrant import Heat

FOLDS = StratifiedKFold(3)


def members(heat: Heat) -> dict[str, Any]:
    return {
        "forest": trees.model_from(ensembles, "RandomForest", heat),
        "boosting": boosting.our_model(replace(heat, work=replace(heat.work, depth=6))),
    }


def scores_of(models: list[Any], X: NDArray) -> NDArray:
    return np.column_stack([model.predict_proba(X)[:, 1] for model in models])


@dataclass
class Bare:
    """The calls that a two-class vote, or with a `combiner` a stack, cannot do without."""

    members: list[Any]
    combiner: Any = None

    def fit(self, X: NDArray, y: NDArray) -> Self:
        if self.combiner is not None:
            scores = np.empty((len(y), len(self.members)))
            for fit, held_out in FOLDS.split(X, y):
                models = [clone(member).fit(X[fit], y[fit]) for member in self.members]
                scores[held_out] = scores_of(models, X[held_out])
            self.combiner.fit(scores, y)
        for member in self.members:
            member.fit(X, y)
        return self

    def predict(self, X: NDArray) -> NDArray:
        scores = scores_of(self.members, X)
        return scores.mean(axis=1) if self.combiner is None else self.combiner.predict_proba(scores)


def voting(heat: Heat) -> Trial:
    return heat.trial(heat.pick(ensembles, "Voting")([*members(heat).items()], voting="soft"))


def bare_voting(heat: Heat) -> Trial:
    return heat.trial(Bare([*members(heat).values()]))


def stacking(heat: Heat) -> Trial:
    model = heat.pick(ensembles, "Stacking")(
        [*members(heat).items()], LogisticRegression(), cv=FOLDS
    )
    return heat.trial(model)


def bare_stacking(heat: Heat) -> Trial:
    return heat.trial(Bare([*members(heat).values()], LogisticRegression()))


def lean_linear(heat: Heat) -> Trial:
    return replace(heat.trial(Encoded(Logistic())), times_fit=False)


def pipeline_linear(heat: Heat) -> Trial:
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    return replace(heat.trial(pipeline), times_fit=False)
