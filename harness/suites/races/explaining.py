"""What SHAP values cost in each library."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble

import ensembles
from harness.data import Clusters
from harness.measure.costs import best_seconds
from harness.results.layout import OURS, Row
from harness.suites.races import boosting
from harness.suites.races.entrant import RaceSetup, Work


class Fitted(NamedTuple):
    ours: Any
    scikit_learn: Any
    lightgbm: Any
    xgboost: Any


def boosters(setup: RaceSetup) -> Fitted:
    builders = (boosting.ours, boosting.scikit_learn, boosting.lightgbm, boosting.xgboost)
    return Fitted(*(build(setup).fit() for build in builders))


def forests(setup: RaceSetup) -> Fitted:
    import lightgbm
    import xgboost

    trees = setup.work.trees
    common: dict[str, Any] = {"random_state": 0, "n_jobs": setup.threads}
    drawn: dict[str, Any] = common | {"subsample": 0.632, "colsample_bynode": 0.2}
    models = (
        ensembles.RandomForestRegressor(trees, max_features=0.2, **common),
        ensemble.RandomForestRegressor(trees, max_features=0.2, **common),
        lightgbm.LGBMRegressor(
            boosting_type="rf",
            n_estimators=trees,
            num_leaves=10_000,
            min_child_samples=1,
            subsample_freq=1,
            verbose=-1,
            **drawn,
        ),
        xgboost.XGBRegressor(
            n_estimators=1, num_parallel_tree=trees, reg_lambda=0, max_depth=0, **drawn
        ),
    )
    return Fitted(*(model.fit(setup.train.X, setup.train.y) for model in models))


def leaves_of(model: Any) -> int:
    if not hasattr(model, "estimators_"):  # Histogram boosting has no public view of its trees.
        return sum(tree.get_n_leaf_nodes() for [tree] in model._predictors)
    return sum(tree.get_n_leaves() for tree in np.ravel(model.estimators_))


def explainers(fitted: Fitted, threads: int) -> Iterator[tuple[str, int, Callable]]:
    """Each library's own model, with its number of leaves. `shap` explains scikit-learn's."""
    import shap
    import xgboost

    yield OURS, leaves_of(fitted.ours), partial(ensembles.shap_values, fitted.ours)

    explain = partial(shap.TreeExplainer(fitted.scikit_learn).shap_values, check_additivity=False)
    yield "shap", leaves_of(fitted.scikit_learn), explain

    light = fitted.lightgbm.booster_
    leaves = sum(tree["num_leaves"] for tree in light.dump_model()["tree_info"])
    yield "LightGBM", leaves, partial(light.predict, pred_contrib=True, num_threads=threads)

    extreme = fitted.xgboost.get_booster()
    leaves = sum(tree.count("leaf=") for tree in extreme.get_dump())
    yield "XGBoost", leaves, lambda X: extreme.predict(xgboost.DMatrix(X), pred_contribs=True)


def explaining(threads: int) -> Iterator[Row]:
    data = Clusters(21_000, 28).load()
    train = data.take(slice(20_000))
    for name, fit, work, rows in (
        ("boosting", boosters, Work(depth=6), 1_000),
        ("forest", forests, Work(trees=10), 128),
    ):
        for library, leaves, explain in explainers(
            fit(RaceSetup(train, 0, threads, work)), threads
        ):
            explain(data.X[-2:])
            time.sleep(0.2)  # for the last library's idle threads to stop
            yield {
                "trees": name,
                "library": library,
                "leaves": leaves,
                "batch_us_per_row": best_seconds(partial(explain, data.X[-rows:]), 2) / rows * 1e6,
                "one_row_us": best_seconds(partial(explain, data.X[-1:]), 9) * 1e6,
            }
