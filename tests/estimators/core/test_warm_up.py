"""After `warm_up`, no request waits for a kernel or a layout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import ensembles
from ensembles.model import predict
from tests.io.record import SAVED
from tests.samples import CLASSES, each, numbers, outputs, small, target_for

X, SIGNAL = numbers()
MANY = np.tile(X, (15, 1))
BOOSTER = ensembles.GradientBoostingRegressor(n_estimators=10, random_state=0)

SERVICE = """
import json, sys
import pandas as pd
from numba.core.event import install_recorder
import ensembles

model, rows = ensembles.load(sys.argv[1]).warm_up(), pd.DataFrame(json.loads(sys.argv[2])["rows"])
with install_recorder("numba:compiler_lock") as compiler:
    for size in (1, 100, 10_000):
        model.predict(rows.sample(size, replace=True))
assert not compiler.buffer, "a request waited for a kernel"
"""


@pytest.mark.parametrize("name", ["StackingClassifier", "AdaBoostClassifier", "blend"])
def test_no_request_of_a_new_process_waits_for_a_kernel(name):
    path = SAVED / f"{name}.v1.model"
    command = [sys.executable, "-c", SERVICE, path, path.with_suffix(".json").read_text()]
    source = {"PYTHONPATH": str(Path(ensembles.__file__).parents[1])}
    subprocess.run(command, check=True, env=os.environ | source)


@each(CLASSES)
def test_it_needs_a_fit_and_changes_no_prediction(kind, monkeypatch):
    model = small(kind)
    with pytest.raises(NotFittedError):
        model.warm_up()
    expected = outputs(model.fit(X, target_for(model, SIGNAL)), X)
    assert model.warm_up() is model
    monkeypatch.delattr(predict, "slicing_of")
    assert_array_equal(outputs(model, MANY)[: len(X)], expected)


@pytest.mark.parametrize(
    "model",
    [
        ensembles.VotingRegressor([("piped", make_pipeline(BOOSTER))]),
        ensembles.VotingRegressor([("tuned", GridSearchCV(BOOSTER, {"max_depth": [2]}, cv=2))]),
        ensembles.StackingRegressor([("booster", BOOSTER)], BOOSTER),
        ensembles.BaggingRegressor(BOOSTER, 2),
        ensembles.AdaBoostRegressor(BOOSTER, n_estimators=2),
        ensembles.GradientBoostingRegressor(n_estimators=10, init=BOOSTER),
    ],
    ids=["pipeline", "search", "final", "bagging", "reweighting", "init"],
)
def test_nested_members_take_the_route_of_batches_from_the_first_one(model, monkeypatch):
    model.fit(X, SIGNAL).warm_up()
    monkeypatch.delattr(predict, "slicing_of")
    monkeypatch.delattr(predict, "walk_rows")
    model.predict(X)


def test_quantiles_are_prepared_too(monkeypatch):
    forest = small(ensembles.ExtraTreesRegressor, quantiles=True).fit(X, SIGNAL.clip(0)).warm_up()
    monkeypatch.delattr(predict, "slicing_of")
    forest.predict_quantiles(MANY, [0.1, 0.9])
