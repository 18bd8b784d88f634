"""Combining different models: the leak, the choice of combiner, and what its weights mean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ensembles
from harness.data import Dataset
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import PANEL, Holdout, holdouts

MEMBERS = ("linear", "random forest", "gradient boosting")
PLAYBOOK = (
    "constant",
    "linear",
    "pruned tree",
    "bagging",
    "random forest",
    "gradient boosting",
    "even blend",
    "stacking",
)


def output(model: Any, train: Dataset, X: NDArray) -> NDArray:
    """A number for each row: the prediction, or the probability of class 1."""
    fitted = clone(model).fit(train.X, train.y)
    return fitted.predict_proba(X)[:, 1] if train.classes else fitted.predict(X)


def out_of_fold(model: Any, case: Holdout) -> NDArray:
    outputs = np.empty(len(case.train))
    for fit, held in KFold(5, shuffle=True, random_state=case.seed).split(outputs):
        outputs[held] = output(model, case.train.take(fit), case.train.X[held])
    return outputs


def second_level(case: Holdout, models: Sequence[Any], *, in_sample: bool = False) -> Holdout:
    """The case as a combiner sees it, so that many can be tried on one fit of the members."""
    train = [
        output(model, case.train, case.train.X) if in_sample else out_of_fold(model, case)
        for model in models
    ]
    test = [output(model, case.train, case.test.X) for model in models]
    level = case.with_columns(np.column_stack(train), np.column_stack(test))
    return replace(level, train=replace(level.train, categorical=()))


def blend_loss(level: Holdout, weights: NDArray) -> float:
    blend = level.test.X @ weights
    return level.loss_of(blend.clip(0, 1) if level.test.classes else blend)


def non_negative_weights(level: Holdout, dropped: Sequence[int] = ()) -> NDArray:
    columns = level.train.X.copy()
    columns[:, dropped] = 0
    return nnls(columns, level.train.y)[0]


@experiment(seconds=10, means=["loss", "weight"])
def stacking_leak(threads: int) -> Iterator[Row]:
    """`weight` is a member's in the in-sample stack. The full tree is the one that memorises."""
    for case in holdouts(PANEL, [1_000], 3, threads):
        modest = {
            "linear": case.contender("linear"),
            "depth-4 tree": case.ours("DecisionTree", max_depth=4),
        }
        for members in (modest, modest | {"full tree": case.contender("full tree")}):
            leaky, honest = (
                second_level(case, [*members.values()], in_sample=leak) for leak in (True, False)
            )
            weights = non_negative_weights(leaky)
            row = case.row(has_memoriser="full tree" in members)
            for name, alone, weight in zip(members, np.eye(len(members)), weights, strict=True):
                yield row | {"model": name, "loss": blend_loss(leaky, alone), "weight": weight}
            for name, level in (("in-sample stack", leaky), ("out-of-fold stack", honest)):
                yield row | {"model": name, "loss": blend_loss(level, non_negative_weights(level))}


@experiment(seconds=35, means=["loss"])
def combiners(threads: int) -> Iterator[Row]:
    for case in holdouts(PANEL, (100, 500, 2_000), 3, threads):
        level = second_level(case, [case.contender(name) for name in MEMBERS])
        errors = ((level.train.X - level.train.y[:, None]) ** 2).mean(axis=0)
        blends = {
            "best member": np.eye(len(MEMBERS))[errors.argmin()],
            "even blend": np.array([0, 0.5, 0.5]),
            "non-negative": non_negative_weights(level),
        }
        for name, weights in blends.items():
            yield case.row(combiner=name, loss=blend_loss(level, weights))
        for name, contender in (("linear", "linear"), ("boosted", "gradient boosting")):
            yield case.row(combiner=name, loss=level.loss(level.fit(level.contender(contender))))


@experiment(seconds=12, means=["weight", "loss_rise"])
def combiner_weights(threads: int) -> Iterator[Row]:
    """`loss_rise` is the cost of dropping a member. The twin is boosting with another seed."""
    names = (*MEMBERS, "boosting's twin")
    for case in holdouts(PANEL, [1_000], 3, threads):
        twin = case.contender("gradient boosting").set_params(random_state=case.seed + 1_000)
        level = second_level(case, [*map(case.contender, MEMBERS), twin])
        for absent in ([len(MEMBERS)], []):
            weights = non_negative_weights(level, absent)
            for at, name in enumerate(MEMBERS if absent else names):
                without = blend_loss(level, non_negative_weights(level, [*absent, at]))
                yield case.row(
                    has_twin=not absent,
                    model=name,
                    weight=weights[at],
                    loss_rise=without / blend_loss(level, weights) - 1,
                )


@experiment(seconds=5, means=["error", "weight"])
def worked_stack(threads: int) -> Iterator[Row]:
    """`weight` is the combiner's coefficient: on the SVM's margin, or on a probability."""
    for case in holdouts(("magic", "spambase", "ionosphere"), [1_000], 5, threads):
        members = {
            "depth-5 tree": case.ours("DecisionTree", max_depth=5),
            "support vectors": make_pipeline(StandardScaler(), SVC()),
            "15 neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
        }
        stack = case.fit(ensembles.StackingClassifier(list(members.items())))
        for name, weight in zip(members, stack.final_estimator_.coef_[0], strict=True):
            yield case.row(model=name, error=case.error(case.fit(members[name])), weight=weight)
        yield case.row(model="stack", error=case.error(stack))


@experiment(seconds=15, means=["loss", "cpu_seconds"])
def playbook(threads: int) -> Iterator[Row]:
    for case in holdouts(PANEL, [2_000], 3, threads):
        for step, name in enumerate(PLAYBOOK):
            yield case.row(step=step, model=name, **case.loss_and_cost(case.contender(name)))
