"""What a fitted model costs to explain, to store and to serve."""

import pickle
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn import ensemble

import ensembles
from harness.data import GENERATORS, Clusters
from harness.intake.prepared import prepare
from harness.measure.costs import time_calls
from harness.measure.job import Skipped
from harness.measure.provenance import installed_version
from harness.models.contenders import CONTENDERS
from harness.models.trial import Setup
from harness.races import boosting
from harness.races.entrant import Heat, Work, onnx_predictor
from harness.results.layout import OURS, Row
from harness.serving.predictor import load
from harness.serving.refitting import refit_and_save

Explainer = Callable[[np.ndarray], Any]


def best_seconds(function: Callable[[], Any], repeats: int = 3) -> float:
    return min(timeit.repeat(function, number=1, repeat=repeats))


def require(*packages: str) -> None:
    if missing := [name for name in packages if installed_version(name) is None]:
        raise Skipped(f"needs {' and '.join(missing)}, from the peers extra")


def explainers(heat: Heat) -> Iterator[tuple[str, int, Explainer]]:
    """Each library's own model, with its number of leaves. `shap` explains scikit-learn's."""
    import lightgbm
    import shap
    import xgboost

    X, y, trees, threads = heat.train.X, heat.train.y, heat.work.trees, heat.threads
    if heat.work.depth:
        builders = (boosting.ours, boosting.scikit_learn, boosting.lightgbm, boosting.xgboost)
        ours, theirs, light, extreme = (build(heat).fit() for build in builders)
        their_leaves = sum(tree.get_n_leaf_nodes() for [tree] in theirs._predictors)
    else:
        common: dict[str, Any] = {"n_estimators": trees, "random_state": 0, "n_jobs": threads}
        ours = ensembles.RandomForestRegressor(max_features=0.2, **common).fit(X, y)
        theirs = ensemble.RandomForestRegressor(max_features=0.2, **common).fit(X, y)
        their_leaves = sum(tree.get_n_leaves() for tree in theirs)
        drawn: dict[str, Any] = common | {"subsample": 0.632, "colsample_bynode": 0.2}
        light = lightgbm.LGBMRegressor(
            boosting_type="rf",
            num_leaves=10_000,
            min_child_samples=1,
            subsample_freq=1,
            verbose=-1,
            **drawn,
        ).fit(X, y)
        at_once = {"n_estimators": 1, "num_parallel_tree": trees, "reg_lambda": 0, "max_depth": 0}
        extreme = xgboost.XGBRegressor(**drawn | at_once).fit(X, y)
    our_leaves = sum(tree.get_n_leaves() for tree in np.ravel(ours.estimators_))
    yield OURS, our_leaves, partial(ensembles.shap_values, ours)
    yield (
        "shap",
        their_leaves,
        partial(shap.TreeExplainer(theirs).shap_values, check_additivity=False),
    )
    leaves = sum(tree["num_leaves"] for tree in light.booster_.dump_model()["tree_info"])
    yield (
        "LightGBM",
        leaves,
        partial(light.booster_.predict, pred_contrib=True, num_threads=threads),
    )
    booster = extreme.get_booster()
    leaves = sum(tree.count("leaf=") for tree in booster.get_dump())
    yield "XGBoost", leaves, lambda X: booster.predict(xgboost.DMatrix(X), pred_contribs=True)


def explaining(threads: int) -> Iterator[Row]:
    require("shap", "lightgbm", "xgboost")
    data = Clusters(21_000, 28).load()
    setup = Setup(data.take(slice(20_000)), 0, threads)
    for name, work, rows in (("boosting", Work(depth=6), 1_000), ("forest", Work(trees=10), 128)):
        for library, leaves, explain in explainers(Heat(**vars(setup), work=work)):
            explain(data.X[-2:])
            time.sleep(0.2)  # for the last library's idle threads to stop
            yield {
                "trees": name,
                "library": library,
                "leaves": leaves,
                "batch_us_per_row": best_seconds(partial(explain, data.X[-rows:]), 2) / rows * 1e6,
                "one_row_us": best_seconds(partial(explain, data.X[-1:]), 9) * 1e6,
            }


def extras(threads: int) -> Iterator[Row]:
    """What the other tools cost, each beside the plain call that it adds to."""
    require("onnx", "onnxruntime")
    data = GENERATORS["friedman1"].draw(10_000, 0)
    X, y = data.X, data.y
    forest = partial(ensembles.RandomForestRegressor, random_state=0, n_jobs=threads)
    plain, bounded = forest().fit(X, y), forest(quantiles=True).fit(X, y)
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
        yield {"task": task, "seconds": best_seconds(call, 2)}


def saving(threads: int) -> Iterator[Row]:
    data = GENERATORS["friedman1"].draw(10_000, 0)
    ranks = data.y.argsort().argsort()
    for classes, depth in ((0, None), (2, None), (10, None), (10, 6)):
        name = "RandomForestClassifier" if classes else "RandomForestRegressor"
        y = ranks * classes // len(ranks) if classes else data.y
        options = {"max_features": 3, "max_depth": depth, "random_state": 0, "n_jobs": threads}
        with TemporaryDirectory() as folder:
            ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
            ensembles.save(getattr(ensembles, name)(**options).fit(data.X, y), ours)
            theirs.write_bytes(pickle.dumps(getattr(ensemble, name)(**options).fit(data.X, y)))
            yield {
                "forest": (f"{classes} classes" if classes else "Numbers")
                + (f", depth {depth}" if depth else ""),
                "file_bytes": ours.stat().st_size,
                "pickle_bytes": theirs.stat().st_size,
                "load_seconds": best_seconds(partial(ensembles.load, ours), 5),
                "unpickle_seconds": best_seconds(partial(unpickle, theirs), 5),
            }


def unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def customers(rows: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(0, 100, (rows, 8)).round(3)).add_prefix("x")
    frame["id"] = np.arange(rows)
    frame["joined"] = (np.datetime64("2019-01-01") + generator.integers(0, 1500, rows)).astype(str)
    frame["city"] = generator.choice(["São Paulo", "Köln", "New York, NY", "Ely"], rows)
    frame["plan"] = generator.choice([*"abcdefgh"], rows)
    signal = frame.x0 * frame.x1 / 100 + frame.x2 + 80 * (frame.city == "Ely")
    return frame.assign(churn=np.where(signal > generator.normal(0, 50, rows), "yes", "no"))


def predict_command(model: Path, rows: int) -> Row:
    table, out = model.with_name("table.csv"), model.with_name("out.csv")
    customers(rows, 2).to_csv(table, index=False)
    start, peak = time.perf_counter(), 0
    run = psutil.Popen([sys.executable, "-m", "harness", "predict", model, table, "--out", out])
    while run.poll() is None:
        peak = max(peak, run.memory_info().rss)
        time.sleep(0.05)
    if run.returncode:
        raise RuntimeError(f"predict ended with status {run.returncode}")
    seconds = time.perf_counter() - start
    return {"task": f"predict, {rows:,} rows of CSV", "seconds": seconds, "peak_memory_bytes": peak}


def serving(threads: int) -> Iterator[Row]:
    """The command inherits `threads` from the worker's environment."""
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        refit_and_save(
            CONTENDERS["gradient boosting"], prepare(customers(20_000, 0), "churn"), model
        )
        records = customers(5_000, 1).astype(str).to_dict("records")
        _, seconds = time_calls(load(model).predict, records, len(records), 0)
        for name, percentile in (("median", 50), ("99th percentile", 99)):
            yield {"task": f"One record, {name}", "seconds": np.percentile(seconds, percentile)}
        for rows in (100_000, 1_000_000):
            yield predict_command(model, rows)
