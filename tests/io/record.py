"""Saves a model of each kind that has no file in `saved/` yet: `python -m tests.io.record`.

Every later release must open these files, so none is ever written again.
"""

import json
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

import ensembles
from ensembles.io.archive import VERSION
from tests.samples import CLASSES, messy_frame, numbers, outputs, small, target_for

SAVED = Path(__file__).with_name("saved")


def models():
    """Yield each name, with its unfitted model and its data."""
    for kind in CLASSES:
        yield kind.__name__, small(kind), messy_frame(60)
    X, signal = numbers(60)
    data = pd.DataFrame(X, columns=[*"abcd"]), signal
    yield "bagged-linear", small(ensembles.BaggingRegressor, estimator=Ridge()), data
    yield "linear-start", small(ensembles.GradientBoostingRegressor, init=Ridge()), data
    blend = ensembles.StackingClassifier([("linear", LogisticRegression())], "non_negative")
    yield "blend", blend, data


def record():
    for name, model, (frame, signal) in models():
        if not (path := SAVED / f"{name}.v{VERSION}.model").exists():
            ensembles.save(model.fit(frame, target_for(model, signal)), path)
            rows = json.loads(frame[:8].to_json(orient="records"))
            expected = {"rows": rows, "outputs": outputs(model, pd.DataFrame(rows)).tolist()}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    record()
