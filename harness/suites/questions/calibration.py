"""Can each family's stated chances be taken literally, and does correcting them help?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import ensembles
from harness.results.layout import Row
from harness.suites.experiments.common.holdout import Holdout
from harness.suites.experiments.common.samples import real, samples

ROWS, GROUPS, LEAST_CHANCE = 2_000, 10, 1e-3
TABLES = (
    "magic", "spambase", "flights_delay", "third_child", "home_ownership", "bird_strikes",
    "health_insurance", "mortality_flc",
)  # fmt: skip
CONTENDERS = (
    "linear", "neural network", "pruned tree", "full tree", "random forest", "extra trees",
    "gradient boosting", "AutoBoost", "AutoEnsemble",
)  # fmt: skip


def models(case: Holdout) -> dict[str, Any]:
    """Also two that nothing holds back: plain AdaBoost, and boosting with no early stop."""
    stump = case.ours("DecisionTree", max_depth=1)
    return {name: case.contender(name) for name in CONTENDERS} | {
        "plain AdaBoost": ensembles.AdaBoostClassifier(stump, random_state=case.seed),
        "boosting, never stopped": case.contender("gradient boosting").set_params(
            n_iter_no_change=None
        ),
    }


def gap(y: NDArray, chances: NDArray) -> float:
    """Between the stated chance and what happened, averaged over ten equal groups of rows."""
    groups = np.array_split(np.argsort(chances, kind="stable"), GROUPS)
    return float(np.mean([abs(np.mean(chances[rows] - y[rows])) for rows in groups]))


def calibration(threads: int) -> Iterator[Row]:
    for case in samples({name: real(name) for name in TABLES}, ROWS, 1, threads):
        y = case.test.y
        for name, model in models(case).items():
            chances = case.predictions(case.fit(model))[:, 1]
            odds = logit(chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE))[:, None]
            platt = LogisticRegression(alpha=1e-6)  # Each half of the rows corrects the other.
            corrected = cross_val_predict(platt, odds, y, cv=2, method="predict_proba")[:, 1]
            yield case.row(
                model=name,
                gap=gap(y, chances),
                chance_gap=gap(case.random.binomial(1, chances), chances),
                slope=platt.fit(odds, y).coef_.item(),
                brier=np.mean((chances - y) ** 2),
                corrected_brier=np.mean((corrected - y) ** 2),
            )
