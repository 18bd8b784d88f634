"""A contender bagged, which shows how much of its loss is variance."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

import ensembles
from harness.models.contenders import Builder, Contender
from harness.models.recipes import settled
from harness.models.trial import Setup, weighing
from harness.models.tuning import Search

BAGS = 15


@dataclass(eq=False, repr=False)
class Bagged(Search):
    """Tunes once, since tuning on a bootstrap sample would validate on copies of its own rows."""

    seed: int = 0

    def fit(
        self,
        X: NDArray,
        y: NDArray,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        bagging = ensembles.BaggingClassifier if is_classifier(self) else ensembles.BaggingRegressor
        given = {"groups": groups} if times is None else {"times": times}
        is_told = (groups is not None or times is not None) and has_fit_parameter(
            self.estimator, *given
        )
        options = weighing(sample_weight) | (given if is_told else {})
        member = settled(clone(self.estimator).fit(X, y, **options), is_told)
        self.best_estimator_ = bagging(member, BAGS, random_state=self.seed).fit(
            X, y, sample_weight
        )
        return self


def build_bagged(build: Builder, setup: Setup) -> Any:
    return Bagged(build(setup), setup.seed)


def bagged(model: Contender, name: str) -> Contender:
    build = partial(build_bagged, model.build)
    return replace(model, name=name, family="bagging", is_ensemble=True, build=build)
