"""AutoGluon and FLAML, behind a pipe. They pin older libraries, so this runs in their own Python.

It imports nothing of this project. A request names a library to fit, or none to predict.
"""

import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

BAGGED_FOLDS = 5


def as_frame(X: np.ndarray, categorical: tuple[int, ...]) -> pd.DataFrame:
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[list(categorical)]:
        frame[name] = frame[name].map("level {:.0f}".format, na_action="ignore").astype("category")
    return frame


def autogluon(
    frame: pd.DataFrame, y: np.ndarray, task: str, seconds: float, threads: int, folder: str
) -> Callable[[pd.DataFrame], Any]:
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if task == "regression" else "log_loss"
    model = TabularPredictor("y", task, metric, tempfile.mkdtemp(dir=folder), verbosity=0)
    model.fit(frame.assign(y=y), time_limit=seconds, num_cpus=threads, num_bag_folds=BAGGED_FOLDS)
    return model.predict if task == "regression" else model.predict_proba


def flaml(
    frame: pd.DataFrame, y: np.ndarray, task: str, seconds: float, threads: int, folder: str
) -> Callable[[pd.DataFrame], Any]:
    from flaml import AutoML

    kind, metric = (
        ("regression", "rmse") if task == "regression" else ("classification", "log_loss")
    )
    model = AutoML(task=kind, metric=metric, time_budget=seconds, n_jobs=threads, verbose=0, seed=0)
    model.fit(frame, y)
    return model.predict if task == "regression" else model.predict_proba


def serve(folder: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Their messages must not reach the pipe.
    while True:
        library, X, categorical, *rest = pickle.load(sys.stdin.buffer)
        if library:
            fit: Any = {"AutoGluon": autogluon, "FLAML": flaml}[library]
            predict, reply = fit(as_frame(X, categorical), *rest, folder), None
        else:
            reply = np.asarray(predict(as_frame(X, categorical)), float)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, suppress(EOFError):
        serve(scratch)
