"""Small models and small data that many tests share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import ensembles

CLASSES = [
    getattr(ensembles, name)
    for name in ensembles.__all__
    if name.endswith(("Classifier", "Regressor"))
]
SINGLE = ("Linear", "Spline", "Neighbors", "Kernel", "Network")
SELF_TUNING = (*SINGLE, "AutoEnsemble")


def named(*prefixes):
    return [kind for kind in CLASSES if kind.__name__.startswith(prefixes)]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def small(kind, **parameters):
    """Make a seeded model of any public class that fits in a few milliseconds."""
    name = kind.__name__
    if name.startswith(("Voting", "Stacking")):
        task = "Classifier" if name.endswith("Classifier") else "Regressor"
        members = [
            ("tree", getattr(ensembles, f"DecisionTree{task}")(max_depth=4, random_state=0)),
            ("boost", small(getattr(ensembles, f"GradientBoosting{task}"))),
        ]
        own = {"voting": "soft"} if name == "VotingClassifier" else {}
        return kind(members, **own | parameters)
    own = (
        {} if name.startswith(("DecisionTree", "AutoBoost", *SELF_TUNING)) else {"n_estimators": 8}
    )
    if name.startswith("GradientBoosting"):
        own["learning_rate"] = 0.5
    return kind(**{"random_state": 0} | own | parameters)


def outputs(model, X):
    """Return the finest answer that a model gives."""
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def target_for(model, signal):
    return (signal > np.median(signal)).astype(int) if is_classifier(model) else signal


def numbers(rows=200, columns=4, seed=0):
    """Return columns with no ties, and a noisy function of the first three."""
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(rows, columns))
    return X, 2 * X[:, 0] + X[:, 1] * X[:, 2] + generator.normal(0, 0.3, rows)


def messy_frame(rows=200, seed=0):
    """Return a frame with every kind of column, each with gaps, and a function of them."""
    generator = np.random.default_rng(seed)
    size, count = generator.normal(size=rows), generator.integers(0, 5, rows)
    town, grade = generator.integers(0, 4, (2, rows))
    frame = pd.DataFrame(
        {
            "size": size,
            "count": pd.array(count, "Int64"),
            "town": pd.array(np.array(["Ayr", "Ely", "Rye", "Wem"])[town], "string"),
            "grade": pd.Categorical(np.array([*"abcd"])[grade], [*"dbca"]),
            "flag": pd.array(count % 2 == 0, "boolean"),
        }
    )
    signal = size + 3 * (town % 2) + 2 * (grade == 1) + count / 2
    return frame.mask(generator.random(frame.shape) < 0.05), signal
