"""How our own fits grow with rows, and how they share cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ensembles
from harness.measure.costs import best_seconds, measure_fit
from harness.results.layout import Row

COLUMNS = 16


def table_of(rows: int) -> tuple[NDArray, NDArray]:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, COLUMNS), np.float32)
    return X, X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3] > random.normal(size=rows)


def models(threads: int, boosted: int, averaged: int) -> dict[str, Any]:
    common: dict[str, Any] = {"random_state": 0, "n_jobs": threads}
    return {
        "boosting": ensembles.GradientBoostingClassifier(
            n_estimators=boosted, max_depth=6, **common
        ),
        "forest": ensembles.RandomForestClassifier(averaged, **common),
    }


def scaling(threads: int) -> Iterator[Row]:
    for rows in (50_000, 500_000, 5_000_000):
        X, y = table_of(rows)
        for name, model in models(threads, 20, 2).items():
            model.fit(X[:1_000], y[:1_000])
            yield {
                "model": name,
                "rows": rows,
                **measure_fit(partial(model.fit, X, y))[1]._asdict(),
            }


def sharing_cores(threads: int) -> Iterator[Row]:
    """Powers of two up to `threads`; then two fits at once, each of which asks for them all."""
    counts = sorted({threads, *(2**power for power in range(threads.bit_length()))})
    for rows in (1_000, 20_000, 200_000):
        X, y = table_of(rows)
        for count, fits in [*((count, 1) for count in counts), (threads, 2)]:
            for name in ("boosting", "forest"):
                each = [models(count, 50, 16)[name] for _ in range(fits)]
                seconds = best_seconds(partial(fit_together, each, X, y), 2 + 20_000 // rows)
                yield {
                    "model": name,
                    "rows": rows,
                    "threads": count,
                    "fits": fits,
                    "seconds": seconds,
                }


def fit_together(estimators: list[Any], X: NDArray, y: NDArray) -> None:
    with ThreadPoolExecutor(len(estimators)) as pool:
        list(pool.map(lambda estimator: estimator.fit(X, y), estimators))
