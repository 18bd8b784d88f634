"""What a fitted model costs to store, and what the library's other tools cost."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn import ensemble

import ensembles
from harness.data import GENERATORS
from harness.measure.costs import best_seconds
from harness.results.layout import Row
from harness.suites.races.entrant import onnx_predictor


def extras(threads: int) -> Iterator[Row]:
    """What the other tools cost, each beside the plain call that it adds to."""
    data = GENERATORS["friedman1"].draw(10_000, 0)
    X, y = data.X, data.y
    forest = partial(ensembles.RandomForestRegressor, random_state=0, n_jobs=threads)
    plain = forest().fit(X, y)
    bounded = forest(quantiles=True).fit(X, y)
    booster = ensembles.GradientBoostingClassifier(max_depth=6, n_jobs=threads).fit(X, y > y.mean())
    exported = onnx_predictor(threads, ensembles.to_onnx(booster).SerializeToString())
    tasks: dict[str, Callable[[], Any]] = {
        "Forest: fit": partial(forest().fit, X, y),
        "Forest: fit with quantiles=True": partial(forest(quantiles=True).fit, X, y),
        "Forest: predict": partial(plain.predict, X),
        "Forest: predict_quantiles": partial(bounded.predict_quantiles, X, [0.05, 0.5, 0.95]),
        "Forest: oob_importances": partial(plain.oob_importances, X, y),
        "Boosting: to_onnx": partial(ensembles.to_onnx, booster),
        "Boosting: predict_proba": partial(booster.predict_proba, X),
        "Boosting: the same in ONNX Runtime": partial(exported, X),
    }
    for task, call in tasks.items():
        yield {"task": task, "seconds": best_seconds(call, 5)}


def saving(threads: int) -> Iterator[Row]:
    data = GENERATORS["friedman1"].draw(10_000, 0)
    ranks = data.y.argsort().argsort()
    for classes, depth in ((0, None), (2, None), (10, None), (10, 6)):
        name = "RandomForestClassifier" if classes else "RandomForestRegressor"
        target = f"{classes} classes" if classes else "Numbers"
        y = ranks * classes // len(ranks) if classes else data.y
        options = {"max_features": 3, "max_depth": depth, "random_state": 0, "n_jobs": threads}
        with TemporaryDirectory() as folder:
            ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
            ensembles.save(getattr(ensembles, name)(**options).fit(data.X, y), ours)
            theirs.write_bytes(pickle.dumps(getattr(ensemble, name)(**options).fit(data.X, y)))
            yield {
                "forest": f"{target}, depth {depth}" if depth else target,
                "file_bytes": ours.stat().st_size,
                "pickle_bytes": theirs.stat().st_size,
                "load_seconds": best_seconds(partial(ensembles.load, ours), 5),
                "unpickle_seconds": best_seconds(partial(unpickle, theirs), 5),
            }


def unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
