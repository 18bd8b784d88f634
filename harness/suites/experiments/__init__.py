"""One small function for each of the site's lessons.

Write it in any module of this package:

    @experiment(seconds=5)
    def omitted_share(threads: int) -> Iterator[Row]:
        for rows in (10, 100, 1_000):
            yield {"rows": rows, "share": (1 - 1 / rows) ** rows}

It yields rows or returns a data frame, and should give `threads` to its models as `n_jobs`. The
lessons suite runs it in the worker and stores `experiments/omitted_share.csv`. That table is kept
until the library, the measuring code, the function's module or a folder in `SHARED_CODE` changes.
`--only experiments/omitted_share` runs it alone, and `Run.experiment("omitted_share")` reads it.
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from functools import partial

from harness.measure.experiment import Experiment, ExperimentFunction

_registered: dict[str, Callable[[int], Experiment]] = {}


def experiment(*, seconds: float, means: Sequence[str] = ()) -> Callable:
    """Add a function to the lessons suite, under its name. `seconds` is a guess at its duration.

    Rows that differ only in the columns `means` are repeats, and are averaged.
    """

    def register(function: ExperimentFunction) -> ExperimentFunction:
        if function.__name__ in _registered:
            raise ValueError(f"two experiments are named {function.__name__}")
        _registered[function.__name__] = partial(Experiment, function, seconds, means=means)
        return function

    return register


def all_experiments(threads: int) -> list[Experiment]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return [build(threads) for build in _registered.values()]
