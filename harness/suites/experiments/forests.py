"""Which of a random forest's settings matter, and how far its importances can be trusted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.inspection import permutation_importance

from harness.data import GENERATORS, Generator
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import PANEL, Holdout, at_steps, holdouts

FEATURE_RULES = {"one": 1, "square root": "sqrt", "third": 1 / 3, "two thirds": 2 / 3, "all": 1.0}
NOISE_LEVELS = (1, 5, 15)  # Friedman's function itself has a standard deviation of about 5.
ONE_SIGNAL = Generator(
    "one_signal", "A step in the first column", lambda X: 1.0 * (X[:, 0] >= 0.5), 1
)


def with_noise_columns(case: Holdout, count: int) -> Holdout:
    random = case.random
    train, test = (
        np.hstack([part.X, random.uniform(size=(len(part), count))])
        for part in (case.train, case.test)
    )
    return case.with_columns(train, test)


@experiment(seconds=20, means=["loss"])
def feature_sampling(threads: int) -> Iterator[Row]:
    for plain in holdouts((*PANEL, "sonar", "vehicle"), [1_000], 4, threads):
        customary = "square root" if plain.train.classes else "third"
        for count in (0, 30):
            case = with_noise_columns(plain, count)
            for rule, columns in FEATURE_RULES.items():
                forest = case.fit(case.ours("RandomForest", max_features=columns))
                yield case.row(
                    noise_columns=count,
                    rule=rule,
                    is_customary=rule == customary,
                    loss=case.loss(forest),
                )


@experiment(seconds=12, means=["loss"])
def randomisation(threads: int) -> Iterator[Row]:
    for case in holdouts((*PANEL, "sonar", "vehicle"), [1_000], 5, threads):
        columns = case.contender("random forest").max_features
        models = {
            "neither": case.ours("RandomForest", bootstrap=False, max_features=1.0),
            "rows": case.ours("RandomForest", max_features=1.0),
            "features": case.ours("RandomForest", bootstrap=False, max_features=columns),
            "both": case.ours("RandomForest", max_features=columns),
            "extra trees": case.ours("ExtraTrees"),
        }
        for name, model in models.items():
            yield case.row(sampling=name, loss=case.loss(case.fit(model)))


def noisy_cases(threads: int) -> Iterator[tuple[int, Holdout]]:
    for noise in NOISE_LEVELS:
        for case in holdouts([replace(GENERATORS["friedman1"], noise=noise)], [500], 6, threads):
            yield noise, case


@experiment(seconds=8, means=["loss"])
def more_trees(threads: int) -> Iterator[Row]:
    most = 1_000
    for noise, case in noisy_cases(threads):
        forest = case.fit(case.contender("random forest").set_params(n_estimators=most))
        boosting = case.fit(case.ours("GradientBoosting", n_estimators=most))
        sums = np.cumsum([tree.predict(case.test.X) for tree in forest.estimators_], axis=0)
        for name, stages in (
            ("random forest", sums / np.arange(1, most + 1)[:, None]),
            ("gradient boosting", boosting.staged_predict(case.test.X)),
        ):
            for trees, predictions in at_steps(stages, most):
                yield case.row(noise=noise, model=name, trees=trees, loss=case.loss_of(predictions))


@experiment(seconds=2, means=["loss", "truth_loss"])
def leaf_size(threads: int) -> Iterator[Row]:
    """`truth_loss` leaves out the noise in the test rows, which swamps what a model can change."""
    for noise, case in noisy_cases(threads):
        exact = replace(
            case, test=replace(case.test, y=GENERATORS[case.dataset].truth(case.test.X))
        )
        for rows in (1, 2, 5, 10, 20, 50, 100):
            forest = case.fit(case.contender("random forest").set_params(min_samples_leaf=rows))
            yield case.row(
                noise=noise, leaf_rows=rows, loss=case.loss(forest), truth_loss=exact.loss(forest)
            )


@experiment(seconds=3, means=["impurity", "permutation"])
def importance_bias(threads: int) -> Iterator[Row]:
    """Only the first column matters. The others are noise with ever more distinct values."""
    values = np.array([2, 2, 4, 10, 100, 10_000])

    def coarsened(X: NDArray) -> NDArray:
        return np.floor(X[:, : len(values)] * values)

    for plain in holdouts([ONE_SIGNAL], [1_000], 5, threads):
        case = plain.with_columns(coarsened(plain.train.X), coarsened(plain.test.X))
        forest = case.fit(case.contender("random forest"))
        shuffled = permutation_importance(
            forest, case.test.X, case.test.y, n_repeats=3, random_state=0
        )
        for at, count in enumerate(values):
            yield case.row(
                is_signal=at == 0, distinct_values=count, impurity=forest.feature_importances_[at],
                permutation=shuffled.importances_mean[at],
            )  # fmt: skip
