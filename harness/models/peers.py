"""LightGBM, XGBoost and CatBoost, each set up and called as its own manual advises."""

from functools import partial
from importlib import import_module
from typing import Any

import pandas as pd

from harness.models.trial import Predict, Setup

PEERS = {"lightgbm": "LightGBM", "xgboost": "XGBoost", "catboost": "CatBoost"}  # By package.


def peer_model(library: str, setup: Setup, **settings: Any) -> Any:
    """Quiet, and told the seed, the threads and the categorical columns."""
    settings |= {"random_state": setup.seed}
    module = import_module(library.lower())
    if library == "LightGBM":
        return setup.pick(module, "LGBM")(n_jobs=setup.threads, verbose=-1, **settings)
    if library == "XGBoost":
        return setup.pick(module, "XGB")(n_jobs=setup.threads, enable_categorical=True, **settings)
    settings |= {"verbose": False, "allow_writing_files": False, "thread_count": setup.threads}
    return setup.pick(module, "CatBoost")(cat_features=list(setup.train.categorical), **settings)


def peer_predictor(library: str, setup: Setup, fitted: Any) -> Predict:
    """The library's fastest way to predict, which skips its scikit-learn wrapper's checks."""
    if library == "LightGBM":
        return partial(fitted.booster_.predict, num_threads=setup.threads)
    if library == "XGBoost":
        return fitted.get_booster().inplace_predict
    method = fitted.predict_proba if setup.train.classes else fitted.predict
    return partial(method, thread_count=setup.threads)


def gaps_as_level(frame: pd.DataFrame) -> pd.DataFrame:
    """CatBoost rejects a missing level, and its manual advises a level of its own."""
    frame = frame.copy(deep=False)
    for name, column in frame.select_dtypes("category").items():
        frame[name] = column.cat.add_categories(-1).fillna(-1)
    return frame
