"""Gradient boosting in each library, with settings as near each other's as they allow."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble

import ensembles
from harness.models.trial import Predict, Trial
from harness.suites.races.entrant import RaceSetup, engine, onnx_predictor

RATE = 0.1
BINS = 255
LEAF_ROWS = 20
L2 = 1.0


def in_scikit_learn_terms(setup: RaceSetup) -> dict[str, Any]:
    return {
        "learning_rate": RATE,
        "max_depth": setup.work.depth,
        "max_leaf_nodes": setup.work.leaves,
        "max_bins": BINS,
        "min_samples_leaf": LEAF_ROWS,
        "l2_regularization": L2,
        "random_state": setup.seed,
    }


def our_model(setup: RaceSetup) -> Any:
    return setup.pick(ensembles, "GradientBoosting")(
        n_estimators=setup.work.trees, n_jobs=setup.threads, **in_scikit_learn_terms(setup)
    )


def ours(setup: RaceSetup) -> Trial:
    return setup.trial(our_model(setup))


def scikit_learn(setup: RaceSetup) -> Trial:
    model = setup.pick(ensemble, "HistGradientBoosting")(
        max_iter=setup.work.trees, early_stopping=False, **in_scikit_learn_terms(setup)
    )
    return setup.trial(model)


def lightgbm_trial(setup: RaceSetup, model: Any) -> Trial:
    """Its booster predicts without the checks of the scikit-learn wrapper."""
    return setup.trial(
        model, lambda fitted: partial(fitted.booster_.predict, num_threads=setup.threads)
    )


def xgboost_trial(setup: RaceSetup, model: Any) -> Trial:
    return setup.trial(model, lambda fitted: fitted.get_booster().inplace_predict)


def catboost_trial(setup: RaceSetup, model: Any) -> Trial:
    def predictor(fitted: Any) -> Predict:
        method = fitted.predict_proba if setup.train.classes else fitted.predict
        return partial(method, thread_count=setup.threads)

    def by_column(X: Any) -> Any:
        return np.asfortranarray(X, np.float32) if isinstance(X, np.ndarray) else X

    return setup.trial(model, predictor, by_column)


def lightgbm(setup: RaceSetup, *, quantized: bool = False) -> Trial:
    import lightgbm

    model = setup.pick(lightgbm, "LGBM")(
        n_estimators=setup.work.trees,
        learning_rate=RATE,
        max_depth=setup.work.depth or -1,
        num_leaves=setup.work.leaves or 2 ** (setup.work.depth or 0),
        max_bin=BINS,
        min_child_samples=LEAF_ROWS,
        reg_lambda=L2,
        use_quantized_grad=quantized,
        random_state=setup.seed,
        n_jobs=setup.threads,
        verbose=-1,
    )
    return lightgbm_trial(setup, model)


def lightgbm_quantized(setup: RaceSetup) -> Trial:
    return lightgbm(setup, quantized=True)


def xgboost(setup: RaceSetup) -> Trial:
    import xgboost

    model = setup.pick(xgboost, "XGB")(
        tree_method="hist",
        n_estimators=setup.work.trees,
        learning_rate=RATE,
        max_depth=setup.work.depth or 0,
        max_leaves=setup.work.leaves or 0,
        grow_policy="lossguide" if setup.work.leaves else "depthwise",
        max_bin=BINS,
        # Its leaf minimum is a sum of hessians, which counts rows only under squared error.
        min_child_weight=1 if setup.train.classes else LEAF_ROWS,
        reg_lambda=L2,
        enable_categorical=True,
        random_state=setup.seed,
        n_jobs=setup.threads,
    )
    return xgboost_trial(setup, model)


def catboost(setup: RaceSetup) -> Trial:
    import catboost

    # Symmetric trees are its fast path, so they stand in wherever the race sets a depth.
    shape = (
        {"grow_policy": "Lossguide", "max_leaves": setup.work.leaves, "min_data_in_leaf": LEAF_ROWS}
        if setup.work.leaves
        else {}
    )
    model = setup.pick(catboost, "CatBoost")(
        iterations=setup.work.trees,
        learning_rate=RATE,
        depth=setup.work.depth or 16,
        border_count=BINS - 1,
        l2_leaf_reg=L2,
        leaf_estimation_iterations=1,  # One Newton step, like the others. Its default is slower.
        one_hot_max_size=BINS,  # Its target statistics are several times slower.
        cat_features=list(setup.train.categorical),
        random_seed=setup.seed,
        thread_count=setup.threads,
        verbose=False,
        allow_writing_files=False,
        **shape,
    )
    return catboost_trial(setup, model)


def onedal(setup: RaceSetup) -> Trial:
    """Runs LightGBM's trees."""
    import daal4py

    daal4py.daalinit(setup.threads)
    return engine(lightgbm(setup), daal4py.mb.convert_model, lambda model: model.predict_proba)


def onnx_runtime(setup: RaceSetup) -> Trial:
    """Runs LightGBM's trees."""
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    def convert(model: Any) -> bytes:
        inputs = [("X", FloatTensorType([None, len(setup.train.columns)]))]
        return convert_lightgbm(model, initial_types=inputs, zipmap=False).SerializeToString()

    return engine(lightgbm(setup), convert, partial(onnx_predictor, setup.threads))
