"""Saves a model of each kind that has no file in `saved/` yet: `python -m tests.io.record`.

Every later release must open these files, so none is ever written again.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

import ensembles
import harness
from ensembles.io.archive import VERSION
from ensembles.serving.bands import ErrorBands
from ensembles.serving.reasons import Typical
from harness.models.contenders import CONTENDERS
from harness.serving.refitting import refit_and_save
from tests.harness.tables import customers
from tests.samples import CLASSES, messy_frame, named, numbers, outputs, small, target_for

SAVED = Path(__file__).with_name("saved")
SERVED = SAVED / "served"
# Between them these hold every class that a saved contender is made of.
QUESTIONS = {
    "linear": {"target": "Churn"},
    "readable tree": {"target": "share"},
    "gradient boosting": {"target": "Churn", "time": "joined"},
    "AdaBoost": {"target": "Churn"},
    "AutoBoost": {"target": "Churn", "time": "joined"},
    "stacking": {"target": "share"},
    "splines": {"target": "share"},
    "pruned tree": {"target": "Churn"},
}
AIDS = {
    "splines": {"bands": ErrorBands.of(np.arange(9.0), np.arange(9.0) ** 0.9, can_drift=False)},
    "pruned tree": {
        "positive": "yes",
        "threshold": 0.2,
        "typical": Typical.of(np.eye(2), np.arange(2)),
    },
}


def models():
    """Yield each name, with its unfitted model and its data."""
    for kind in CLASSES:
        seconds = 0.01 if kind in named("AutoBoost") else 0.15
        brief = {"time_limit": seconds} if kind in named("Auto") else {}  # for a small file
        yield kind.__name__, small(kind, **brief), messy_frame(60)
    X, signal = numbers(60)
    data = pd.DataFrame(X, columns=[*"abcd"]), signal
    yield "quantiles", small(ensembles.RandomForestRegressor, quantiles=True), data
    yield "bagged-linear", small(ensembles.BaggingRegressor, estimator=Ridge()), data
    yield "linear-start", small(ensembles.GradientBoostingRegressor, init=Ridge()), data
    blend = ensembles.StackingClassifier([("linear", LogisticRegression())], "non_negative")
    yield "blend", blend, data


def expect(path, frame, predict):
    rows = json.loads(frame[:8].to_json(orient="records"))
    expected = {"rows": rows, "outputs": predict(pd.DataFrame(rows)).tolist()}
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


def record_estimators():
    for name, model, (frame, signal) in models():
        if not (path := SAVED / f"{name}.v{VERSION}.model").exists():
            ensembles.save(model.fit(frame, target_for(model, signal)), path)
            expect(path, frame, partial(outputs, model))


def record_predictors():
    frame = customers(40).astype({"joined": str})
    for name, question in QUESTIONS.items():
        if not (path := SERVED / f"{name.replace(' ', '-')}.v{VERSION}.model").exists():
            refit_and_save(
                CONTENDERS[name], harness.prepare(frame, **question), path, **AIDS.get(name, {})
            )
            expect(path, frame, partial(last_column, harness.load(path)))


def last_column(predictor, rows):
    return predictor.predict(rows).iloc[:, -1]


if __name__ == "__main__":
    record_estimators()
    record_predictors()
