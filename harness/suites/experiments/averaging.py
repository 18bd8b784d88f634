"""Why averaging works: variance, correlation and bias, on functions that are known."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ensembles
from harness.data import GENERATORS, Generator
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import PANEL, Holdout, holdouts

FIXED_POINTS = 300
DOMINANT = Generator(
    "dominant_feature",
    "One column weighs five times each other",
    lambda X: 8 * X[:, 0] + 2 * X.sum(axis=1),
    1,
)
DECOMPOSED = (
    "linear", "pruned tree", "full tree", "bagging", "random forest", "extra trees", "AdaBoost",
    "gradient boosting", "even blend", "stacking",
)  # fmt: skip


def forests(source: Generator, sets: int, threads: int, **settings: Any) -> list[Any]:
    """One for each of many independent training sets."""
    cases = holdouts([source], [300], sets, threads)
    return [case.fit(case.ours("RandomForest", **settings)) for case in cases]


def tree_outputs(fitted: list[Any], X: NDArray) -> NDArray:
    """By training set, tree and point."""
    return np.array([[tree.predict(X) for tree in forest.estimators_] for forest in fitted])


def variance_and_correlation(outputs: NDArray) -> tuple[float, float]:
    """σ² of one tree, and ρ of two that share a training set, across sets at fixed points."""
    variance = outputs.var(axis=0, ddof=1).mean()
    within_a_set = outputs.var(axis=1, ddof=1).mean()
    return variance, 1 - within_a_set / variance


@experiment(seconds=8)
def variance_of_average(threads: int) -> Iterator[Row]:
    """σ² and ρ come from other training sets than the variance that they are to predict."""
    source = GENERATORS["friedman1"]
    X = source.load().X[-FIXED_POINTS:]
    for columns in (10, 3, 1):
        outputs = tree_outputs(
            forests(source, 120, threads, n_estimators=64, max_features=columns), X
        )
        measured, others = np.array_split(outputs, 2)
        sigma_squared, rho = variance_and_correlation(others)
        for members in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64):
            means = measured[:, :members].mean(axis=1)
            variance = means.var(axis=0, ddof=1).mean()
            yield {
                "max_features": columns,
                "members": members,
                "sigma_squared": sigma_squared,
                "rho": rho,
                "formula": sigma_squared * (rho + (1 - rho) / members),
                "variance": variance,
                "bias_squared": np.mean((means - source.truth(X)) ** 2) - variance,
            }


@experiment(seconds=6)
def dominant_feature(threads: int) -> Iterator[Row]:
    test = DOMINANT.draw(FIXED_POINTS, seed=10**6)
    for columns in (10, 7, 5, 3, 2, 1):
        fitted = forests(DOMINANT, 30, threads, max_features=columns)
        outputs = tree_outputs(fitted, test.X)
        sigma_squared, rho = variance_and_correlation(outputs)
        roots = [tree.tree_.feature[0] for forest in fitted for tree in forest.estimators_[:20]]
        yield {
            "max_features": columns,
            "root_share": np.mean(np.equal(roots, 0)),
            "sigma_squared": sigma_squared,
            "rho": rho,
            "tree_loss": np.sqrt(np.mean((outputs - test.y) ** 2)),
            "loss": np.sqrt(np.mean((outputs.mean(axis=1) - test.y) ** 2)),
        }


def committees(case: Holdout) -> dict[str, dict[str, Any]]:
    alike = {
        f"tree {number}": case.ours("DecisionTree", max_features=0.5).set_params(
            random_state=number
        )
        for number in (1, 2, 3)
    }
    mixed = {name: case.contender(name) for name in ("linear", "full tree", "gradient boosting")}
    return {"alike": alike, "mixed": mixed}


@experiment(seconds=5, means=["loss"])
def committee(threads: int) -> Iterator[Row]:
    for case in holdouts(PANEL, [1_000], 5, threads):
        for name, members in committees(case).items():
            outputs = {
                member: case.predictions(case.fit(model)) for member, model in members.items()
            }
            outputs["average"] = np.mean(list(outputs.values()), axis=0)
            for model, predictions in outputs.items():
                yield case.row(committee=name, model=model, loss=case.loss_of(predictions))


def shallow_models(case: Holdout) -> dict[str, Any]:
    return {
        "shallow tree": case.ours("DecisionTree", max_depth=2),
        "boosted shallow trees": case.ours("GradientBoosting", max_depth=2, n_estimators=200),
        "boosted without shrinkage": case.ours(
            "GradientBoosting", max_depth=2, n_estimators=200, learning_rate=1.0
        ),
    }


@experiment(seconds=15)
def decomposition(threads: int) -> Iterator[Row]:
    for case in holdouts(("friedman1", "linear_truth", "noisy_xor"), [500], 1, threads):
        source = GENERATORS[case.dataset]
        pool = source.load()
        for name, model in (
            shallow_models(case) | {name: case.contender(name) for name in DECOMPOSED}
        ).items():
            parts = ensembles.bias_variance(
                model, pool.X, pool.y, truth=source.truth, train_size=len(case.train),
                test_size=0.02, n_rounds=5, random_state=0,
            )  # fmt: skip
            yield case.row(
                model=name,
                loss=parts.loss,
                bias_squared=parts.bias,
                variance=parts.variance,
                noise=parts.noise,
            )


@experiment(seconds=2, means=["loss", "training_loss", "leaves"])
def tree_depth(threads: int) -> Iterator[Row]:
    for case in holdouts(("magic", "concrete", "noisy_xor"), [1_000], 10, threads):
        for depth in (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20):
            tree = case.fit(case.ours("DecisionTree", max_depth=depth))
            yield case.row(
                depth=depth,
                loss=case.loss(tree),
                training_loss=case.training_loss(tree),
                leaves=tree.get_n_leaves(),
            )
