"""The bootstrap, which learners it helps, and the error estimate that comes free with it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import ensembles
from ensembles import Encoded
from harness.data import SOURCES, TABLES, Generator
from harness.models.scores import score
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout, holdouts

COIN_FLIPS = Generator("coin_flips", "A fair coin", lambda X: np.full(len(X), 0.5))


@experiment(seconds=1)
def bootstrap_omission(threads: int) -> Iterator[Row]:
    for case in holdouts(["pure_noise"], (2, 3, 5, 10, 20, 50, 100, 1_000, 10_000), 1, threads):
        rows = len(case.train)
        forest = case.fit(
            case.ours("RandomForest", n_estimators=1_000, max_depth=1, max_features=1)
        )
        seen = np.mean([len(np.unique(sample)) for sample in forest.estimators_samples_])
        yield {"rows": rows, "exact": (1 - 1 / rows) ** rows, "omitted": 1 - seen / rows}


def learners(case: Holdout) -> dict[str, Any]:
    network = MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", max_iter=100)
    scaled = {
        "least squares": LinearRegression(),
        "15 neighbours": KNeighborsRegressor(15),
        "small network": TransformedTargetRegressor(network, transformer=StandardScaler()),
    }
    depths = {"stump": 1, "depth-4 tree": 4, "full tree": None}
    return {name: Encoded(model) for name, model in scaled.items()} | {
        name: case.ours("DecisionTree", max_depth=depth) for name, depth in depths.items()
    }


def bagging_gain(case: Holdout, name: str, rounds: int) -> Row:
    """Instability is the share of the learner's squared error that is variance."""
    pool = SOURCES[case.dataset].load().take(slice(4_000))
    learner = learners(case)[name]
    alone, bagged = (
        ensembles.bias_variance(
            model, pool.X, pool.y, train_size=len(case.train), n_rounds=rounds, random_state=0
        )
        for model in (learner, ensembles.BaggingRegressor(learner, n_estimators=20))
    )
    return case.row(
        columns=len(pool.columns), model=name, instability=alone.variance / alone.loss,
        loss=alone.loss**0.5, bagged_loss=bagged.loss**0.5,
    )  # fmt: skip


@experiment(seconds=15)
def bagging_stability(threads: int) -> Iterator[Row]:
    for case in holdouts(("friedman1", "concrete", "linear_truth"), [300], 1, threads):
        yield from (bagging_gain(case, name, rounds=3) for name in learners(case))
    for case in holdouts(["linear_truth"], (12, 20, 50), 1, threads):
        yield bagging_gain(case, "least squares", rounds=15)


def oob_cases(threads: int) -> Iterator[Holdout]:
    """Few rows make a noisy estimate, and so get more repeats."""
    for sizes, repeats in (((10, 20, 50), 100), ((200, 1_000), 20)):
        for case in holdouts((COIN_FLIPS, "magic"), sizes, repeats, threads):
            yield case
            if case.dataset == COIN_FLIPS.name:
                # With classes equal by design, a row left out always belongs to the smaller one.
                halves = replace(case.train, y=np.arange(len(case.train)) % 2)
                yield replace(case, train=halves, dataset="balanced_coin_flips")


@experiment(seconds=15, means=["oob_error", "test_error"])
def out_of_bag(threads: int) -> Iterator[Row]:
    """One change at a time from 100 trees on rows without copies."""
    for case in oob_cases(threads):
        changes = [(10, 1), (30, 1), (100, 2), (100, 3)] if len(case.train) == 200 else []
        for trees, copies in [(100, 1), *changes]:
            copied = replace(case, train=case.train.take(np.arange(len(case.train)).repeat(copies)))
            forest = copied.fit(case.ours("RandomForest", n_estimators=trees, oob_score=True))
            yield case.row(
                trees=trees,
                copies=copies,
                oob_error=1 - forest.oob_score_,
                test_error=case.error(forest),
            )


@experiment(seconds=6)
def ordered_rows(threads: int) -> Iterator[Row]:
    """A forest trained on one month of flights, scored three ways. It is not told the date."""
    flights = TABLES["flights_delay"].load()
    dates = [flights.columns.index(name) for name in ("month", "day")]
    months = flights.X[:, dates[0]]
    random = np.random.RandomState(0)

    def sample(month: int, rows: int) -> Any:
        some = flights.take(random.choice(np.flatnonzero(months == month), rows, replace=False))
        some.X[:, dates] = 0
        return some

    for month in range(1, 12):
        current = sample(month, 10_000)
        case = Holdout(
            current.take(slice(5_000)),
            month,
            threads,
            current.take(slice(5_000, None)),
            "flights_delay",
        )
        forest = case.fit(case.ours("RandomForest", min_samples_leaf=5, oob_score=True))
        later = sample(month + 1, 5_000)
        for name, rows, predictions in (
            ("out of bag", case.train, forest.oob_decision_function_),
            ("same month", case.test, forest.predict_proba(case.test.X)),
            ("next month", later, forest.predict_proba(later.X)),
        ):
            scores = score(rows, predictions)
            yield case.row(
                month=month,
                scored_on=name,
                loss=scores["loss"],
                auc=scores["auc"],
                on_time_share=rows.y.mean(),
            )
