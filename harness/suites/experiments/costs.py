"""What an ensemble costs to serve and to train, and what else that time could buy."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn import ensemble, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

import ensembles
from ensembles import Encoded
from harness.measure.costs import time_calls
from harness.models.tuning import Tuned
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout, holdouts

LEAST_CALLS, MOST_CALLS = 100, 2_000


def latency_of(model: Any, case: Holdout, batch: int) -> Row:
    rows = case.test.X
    starts = case.random.randint(len(rows) - batch + 1, size=MOST_CALLS)
    model.predict_proba(rows[:batch])
    _, seconds = time_calls(
        model.predict_proba, (rows[at : at + batch] for at in starts), LEAST_CALLS, 0.1
    )
    median, tail = np.percentile(seconds, [50, 99]) * 1e3
    return {"batch": batch, "p50_ms": median, "p99_ms": tail, "calls": len(seconds)}


@experiment(seconds=35)
def latency(threads: int) -> Iterator[Row]:
    """A random forest on one thread, which is scikit-learn's fastest way to answer one row."""
    [case] = holdouts(["magic"], [2_000], 1, threads=1)
    libraries = {"ensembles": ensembles, "scikit-learn": ensemble}
    for (name, library), trees, depth in product(libraries.items(), (1, 10, 100, 500), (4, 16)):
        forest = case.fit(
            library.RandomForestClassifier(trees, max_depth=depth, random_state=0, n_jobs=1)
        )
        for batch in (1, 30, 1_000):
            yield {"library": name, "trees": trees, "depth": depth} | latency_of(
                forest, case, batch
            )


def purchases(case: Holdout) -> Iterator[tuple[str, int, Any]]:
    """Models by name and number of members. All single ones but the full tree spend on tuning."""
    for name in ("linear", "splines", "full tree", "pruned tree"):
        yield name, 1, case.contender(name)
    for members in (10, 100):
        yield (
            "random forest",
            members,
            case.contender("random forest").set_params(n_estimators=members),
        )
    for members, rate in ((10, 0.5), (100, 0.1)):
        yield (
            "gradient boosting",
            members,
            case.contender("gradient boosting").set_params(
                n_estimators=members, learning_rate=rate, n_iter_no_change=None
            ),
        )


@experiment(seconds=25, means=["loss", "cpu_seconds"])
def compute(threads: int) -> Iterator[Row]:
    """On one thread, so that no CPU time goes on waiting for another."""
    for case in holdouts(
        ("magic", "diamonds", "friedman1"), (500, 2_000, 8_000, 32_000), 2, threads=1
    ):
        for name, members, model in purchases(case):
            yield case.row(
                model=name, members=members, is_ensemble=members > 1, **case.loss_and_cost(model)
            )


def networks(case: Holdout) -> dict[str, Any]:
    network = case.pick(neural_network, "MLP")(
        learning_rate_init=0.005, max_iter=80, random_state=case.seed
    )
    grid: dict[str, Any] = {"hidden_layer_sizes": ((128,), (64, 64)), "alpha": (1.0, 0.1, 0.003)}
    if not case.train.classes:
        network = TransformedTargetRegressor(network, transformer=StandardScaler())
        grid = {f"regressor__{name}": values for name, values in grid.items()}
    return {
        "untuned network": Encoded(network, case.train.categorical),
        "tuned network": Encoded(Tuned(network, grid), case.train.categorical),
    }


@experiment(seconds=70, means=["loss", "cpu_seconds"])
def neural_network_duel(threads: int) -> Iterator[Row]:
    """The untuned network is the one whose budget is near the trees', as `cpu_seconds` shows."""
    tables = ("magic", "spambase", "flights_delay", "satimage", "letter", "diamonds", "friedman1")
    for case in holdouts(tables, [2_500], 2, threads):
        for name, model in (networks(case) | {"even blend": case.contender("even blend")}).items():
            yield case.row(model=name, **case.loss_and_cost(model))
