"""A change that makes a family faster must not make it worse."""

import numpy as np
import pytest

from harness.suites.experiments.common.holdout import holdouts
from tests.benchmarks.families import FAMILIES, build

MARGIN = 1.08  # Room for a change that only draws other random numbers.

# The mean over three splits of the error rate, or of the RMSE for concrete.
RECORDED = {
    "DecisionTree": {"magic": 0.192, "spambase": 0.099, "vehicle": 0.316, "concrete": 7.36},
    "Bagging": {"magic": 0.148, "spambase": 0.0739, "vehicle": 0.273, "concrete": 5.16},
    "RandomForest": {"magic": 0.136, "spambase": 0.0615, "vehicle": 0.224, "concrete": 5.08},
    "ExtraTrees": {"magic": 0.145, "spambase": 0.0544, "vehicle": 0.234, "concrete": 4.82},
    "GradientBoosting": {"magic": 0.136, "spambase": 0.0634, "vehicle": 0.231, "concrete": 5.1},
    "AdaBoost": {"magic": 0.171, "spambase": 0.0745, "vehicle": 0.354, "concrete": 7.58},
    "LogitBoost": {"magic": 0.147, "spambase": 0.0647, "vehicle": 0.24},
    "BrownBoost": {"magic": 0.163, "spambase": 0.0821},
    "RUSBoost": {"magic": 0.253, "spambase": 0.0748, "vehicle": 0.496},
    "Voting": {"magic": 0.139, "spambase": 0.0631, "vehicle": 0.232, "concrete": 4.84},
    "Stacking": {"magic": 0.134, "spambase": 0.059, "vehicle": 0.229, "concrete": 4.8},
}


def mean_loss(family, table):
    return np.mean(
        [
            case.error(case.fit(build(family, "Classifier")))
            if case.train.classes
            else case.loss(case.fit(build(family, "Regressor")))
            for case in holdouts([table], [2_000], repeats=3, threads=1)
        ]
    )


@pytest.mark.parametrize(
    ("family", "table"), [(family, table) for family in FAMILIES for table in RECORDED[family]]
)
def test_loss_stays_within_its_bound(family, table):
    assert mean_loss(family, table) <= MARGIN * RECORDED[family][table]
