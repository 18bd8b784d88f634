"""What a fitted ensemble can say about its columns, and about its own uncertainty."""

from collections.abc import Iterator

import numpy as np
from sklearn import ensemble
from sklearn.metrics import mean_pinball_loss

import ensembles
from harness.results.layout import Row
from harness.suites.experiments import experiment
from harness.suites.experiments.common.holdout import Holdout, holdouts

LEVELS = (0.05, 0.5, 0.95)


@experiment(seconds=3)
def importances(threads: int) -> Iterator[Row]:
    """Two flags carry the signal, and three columns of noise differ in their number of values."""
    random = np.random.RandomState(0)
    rows = 4_000
    columns = {
        "strong flag": random.randint(2, size=rows),
        "weak flag": random.randint(2, size=rows),
        "noise, 2 values": random.randint(2, size=rows),
        "noise, 20 values": random.randint(20, size=rows),
        "noise, all different": random.uniform(size=rows),
    }
    X = np.column_stack([*columns.values()])
    y = 2 * X[:, 0] + X[:, 1] + random.normal(0, 1.5, rows)
    forest = ensembles.RandomForestRegressor(random_state=0, n_jobs=threads).fit(X, y)
    measures = {
        "Impurity": forest.feature_importances_,
        "Out-of-bag permutation": forest.oob_importances(X, y).importances_mean,
        "Mean absolute SHAP": np.abs(ensembles.shap_values(forest, X[:500]).values).mean(axis=0),
    }
    for measure, values in measures.items():
        for column, share in zip(columns, values / np.abs(values).sum(), strict=True):
            yield {"measure": measure, "column": column, "share": share}


@experiment(seconds=2)
def attribution(threads: int) -> Iterator[Row]:
    """The parts of the highest prediction among some held-out mixtures of concrete."""
    [case] = holdouts(["concrete"], [1_000], 1, threads)
    model = case.fit(case.ours("AutoBoost"))
    row = case.test.X[[model.predict(case.test.X).argmax()]]
    explanation = ensembles.shap_values(model, row)
    whole = {"base": explanation.base_values[0], "prediction": model.predict(row)[0]}
    for column, value, part in zip(case.train.columns, row[0], explanation.values[0], strict=True):
        yield {"column": column, "value": value, "part": part} | whole


def quantiles_by_model(case: Holdout) -> Iterator[tuple[str, np.ndarray]]:
    for stem in ("RandomForest", "ExtraTrees", "AutoBoost"):
        model = case.fit(case.ours(stem, quantiles=True))
        yield f"{stem}Regressor", model.predict_quantiles(case.test.X, LEVELS)
    categories = list(case.train.categorical) or None
    peers = {
        "GradientBoostingRegressor": lambda level: ensemble.GradientBoostingRegressor(
            loss="quantile", alpha=level, random_state=0
        ),
        "HistGradientBoostingRegressor": lambda level: ensemble.HistGradientBoostingRegressor(
            loss="quantile", quantile=level, categorical_features=categories, random_state=0
        ),
    }
    for name, build in peers.items():
        each = [case.fit(build(level)).predict(case.test.X) for level in LEVELS]
        yield f"scikit-learn's {name}", np.column_stack(each)


@experiment(seconds=50, means=["pinball", "coverage"])
def intervals(threads: int) -> Iterator[Row]:
    for name, repeats in (("tecator", 5), ("concrete", 5), ("diamonds", 2)):
        for case in holdouts([name], [10_000], repeats, threads):
            for model, quantiles in quantiles_by_model(case):
                y = case.test.y
                pairs = zip(LEVELS, quantiles.T, strict=True)
                losses = [mean_pinball_loss(y, some, alpha=level) for level, some in pairs]
                is_inside = (quantiles[:, 0] <= y) & (y <= quantiles[:, -1])
                yield case.row(model=model, pinball=np.mean(losses), coverage=is_inside.mean())
