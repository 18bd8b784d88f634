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
from ensembles import Encoded
from harness.models.contenders import logistic
from harness.models.trial import Trial
from harness.suites.races import boosting, trees
from harness.suites.races.entrant import RaceSetup

FOLDS = StratifiedKFold(3)


def members(setup: RaceSetup) -> dict[str, Any]:
    return {
        "forest": trees.model_from(ensembles, "RandomForest", setup),
        "boosting": boosting.our_model(replace(setup, work=replace(setup.work, depth=6))),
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


def voting(setup: RaceSetup) -> Trial:
    return setup.trial(setup.pick(ensembles, "Voting")([*members(setup).items()], voting="soft"))


def bare_voting(setup: RaceSetup) -> Trial:
    return setup.trial(Bare([*members(setup).values()]))


def stacking(setup: RaceSetup) -> Trial:
    model = setup.pick(ensembles, "Stacking")(
        [*members(setup).items()], LogisticRegression(), cv=FOLDS
    )
    return setup.trial(model)


def bare_stacking(setup: RaceSetup) -> Trial:
    return setup.trial(Bare([*members(setup).values()], LogisticRegression()))


def lean_linear(setup: RaceSetup) -> Trial:
    return replace(setup.trial(Encoded(logistic(setup))), times_fit=False)


def pipeline_linear(setup: RaceSetup) -> Trial:
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    return replace(setup.trial(pipeline), times_fit=False)
