"""What boosting minimises, what wrong labels do to it, and how depth and rate steer it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

import ensembles
from harness.data import Generator
from harness.models.scores import mean_auc
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout, at_steps, holdouts, steps_to

TWO_CLASSES = ("breast_cancer", "spambase", "magic")
FLIPPED_SHARES = (0.0, 0.1, 0.2, 0.3)
ROUNDS = 100


@experiment(seconds=2)
def exponential_loss(threads: int) -> Iterator[Row]:
    rounds = 200
    for case in holdouts(TWO_CLASSES, [1_000], 1, threads):
        ada = case.fit(case.ours("AdaBoost", n_estimators=rounds))
        gradient = case.fit(
            case.ours(
                "GradientBoosting",
                loss="exponential",
                max_depth=1,
                n_estimators=rounds,
                learning_rate=1.0,
            )
        )
        hits = np.array([stump.predict(case.train.X) == case.train.y for stump in ada.estimators_])
        # SAMME gives a member twice the weight that the exponential loss is written for.
        margins = np.cumsum(ada.estimator_weights_[:, None] / 2 * np.where(hits, 1, -1), axis=0)
        errors = ada.estimator_errors_
        products = np.cumprod(2 * np.sqrt(errors * (1 - errors)))
        stages = zip(
            ada.staged_predict(case.test.X), gradient.staged_predict(case.test.X), strict=True
        )
        for step, (by_ada, by_gradient) in at_steps(stages, rounds):
            yield case.row(
                round=step,
                member_error=errors[step - 1],
                exponential_loss=np.exp(-margins[step - 1]).mean(),
                normaliser_product=products[step - 1],
                training_error=np.mean(margins[step - 1] <= 0),
                test_error=np.mean(by_ada != case.test.y),
                gradient_test_error=np.mean(by_gradient != case.test.y),
                agreement=np.mean(by_ada == by_gradient),
            )


def boosters(case: Holdout, target_error: float = 0.01) -> dict[str, Any]:
    tree = case.ours("DecisionTree", max_depth=3)
    shared = {"n_estimators": ROUNDS}
    return {
        "AdaBoost": case.ours("AdaBoost", estimator=tree, **shared),
        "LogitBoost": case.ours(
            "LogitBoost", estimator=ensembles.DecisionTreeRegressor(max_depth=3), **shared
        ),
        "BrownBoost": case.ours("BrownBoost", estimator=tree, target_error=target_error, **shared),
        "RUSBoost": case.ours("RUSBoost", estimator=tree, **shared),
    } | {name: case.contender(name) for name in ("random forest", "gradient boosting")}


def controls(case: Holdout) -> dict[str, Any]:
    """They show whether a variant owes its result to its own idea, or just to smaller steps."""
    return {
        "AdaBoost, rate 0.1": boosters(case)["AdaBoost"].set_params(learning_rate=0.1),
        "RUSBoost, every row": boosters(case)["RUSBoost"].set_params(sampling_ratio=0.01),
    }


@experiment(seconds=20, means=["error"])
def label_noise(threads: int) -> Iterator[Row]:
    """BrownBoost is told how many rows to give up: the flipped share, and a tenth more."""
    for clean in holdouts(TWO_CLASSES, [1_000], 3, threads):
        for share in FLIPPED_SHARES:
            case, _ = clean.with_flipped_labels(share)
            for name, model in (boosters(case, target_error=share + 0.1) | controls(case)).items():
                yield case.row(flipped=share, model=name, error=case.error(case.fit(model)))


@experiment(seconds=3, means=["flipped_weight"])
def flipped_weight(threads: int) -> Iterator[Row]:
    for clean in holdouts(TWO_CLASSES, [1_000], 4, threads):
        for share in FLIPPED_SHARES[1:]:
            case, is_flipped = clean.with_flipped_labels(share)
            stages = case.fit(boosters(case)["AdaBoost"]).staged_sample_weights(
                case.train.X, case.train.y
            )
            for step, weights in at_steps(stages, ROUNDS):
                yield case.row(
                    flipped=share,
                    round=step,
                    flipped_weight=np.average(is_flipped, weights=weights),
                )


@experiment(seconds=5, means=["balanced_error", "auc"])
def rare_class(threads: int) -> Iterator[Row]:
    """Class 1 is cut to one training row in thirty. Neither score depends on that share."""
    for whole in holdouts(("spambase", "magic"), [2_000], 4, threads):
        common, rare = (np.flatnonzero(whole.train.y == label) for label in (0, 1))
        case = replace(whole, train=whole.train.take(np.append(common, rare[: len(common) // 29])))
        for name, model in boosters(case).items():
            fitted = case.fit(model)
            yield whole.row(
                model=name,
                balanced_error=1
                - balanced_accuracy_score(case.test.y, fitted.predict(case.test.X)),
                auc=mean_auc(case.test.y, case.predictions(fitted)),
            )


def interaction(order: int) -> Generator:
    """A step of unit variance, taken only where `order` columns all exceed a half."""
    share = 0.5**order
    height = (share * (1 - share)) ** -0.5
    return Generator(
        "joint_step", "A joint step", lambda X: height * (X[:, :order] > 0.5).all(axis=1), 0.5
    )


@experiment(seconds=4, means=["loss"])
def interaction_depth(threads: int) -> Iterator[Row]:
    for order in (1, 2, 3, 4):
        for case in holdouts([interaction(order)], [3_000], 4, threads):
            for depth in (1, 2, 3, 4, 6, 8):
                model = case.ours(
                    "GradientBoosting", max_depth=depth, n_estimators=1_000, n_iter_no_change=20
                )
                yield case.row(order=order, depth=depth, loss=case.loss(case.fit(model)))


@experiment(seconds=10, means=["loss", "training_loss"])
def learning_rate(threads: int) -> Iterator[Row]:
    rounds = 2_000
    for case in holdouts(("friedman1", "concrete", "magic"), [1_000], 3, threads):
        for rate in (1.0, 0.3, 0.1, 0.03):
            model = case.ours("GradientBoosting", learning_rate=rate, warm_start=True)
            for step in steps_to(rounds):
                case.fit(model.set_params(n_estimators=step))
                yield case.row(
                    rate=rate,
                    rounds=step,
                    loss=case.loss(model),
                    training_loss=case.training_loss(model),
                )
