"""Gradient boosting in each library, with settings as near each other's as they allow."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble

import ensembles
from harness.models.trial import Predict, Trial
from harness.suites.races.entrant import Heat, engine, onnx_predictor

RATE = 0.1
BINS = 255
LEAF_ROWS = 20
L2 = 1.0


def in_scikit_learn_terms(heat: Heat) -> dict[str, Any]:
    return {
        "learning_rate": RATE,
        "max_depth": heat.work.depth,
        "max_leaf_nodes": heat.work.leaves,
        "max_bins": BINS,
        "min_samples_leaf": LEAF_ROWS,
        "l2_regularization": L2,
        "random_state": heat.seed,
    }


def our_model(heat: Heat) -> Any:
    return heat.pick(ensembles, "GradientBoosting")(
        n_estimators=heat.work.trees, n_jobs=heat.threads, **in_scikit_learn_terms(heat)
    )


def ours(heat: Heat) -> Trial:
    return heat.trial(our_model(heat))


def scikit_learn(heat: Heat) -> Trial:
    model = heat.pick(ensemble, "HistGradientBoosting")(
        max_iter=heat.work.trees, early_stopping=False, **in_scikit_learn_terms(heat)
    )
    return heat.trial(model)


def lightgbm_trial(heat: Heat, model: Any) -> Trial:
    """Its booster predicts without the checks of the scikit-learn wrapper."""
    return heat.trial(
        model, lambda fitted: partial(fitted.booster_.predict, num_threads=heat.threads)
    )


def xgboost_trial(heat: Heat, model: Any) -> Trial:
    return heat.trial(model, lambda fitted: fitted.get_booster().inplace_predict)


def catboost_trial(heat: Heat, model: Any) -> Trial:
    def predictor(fitted: Any) -> Predict:
        method = fitted.predict_proba if heat.train.classes else fitted.predict
        return partial(method, thread_count=heat.threads)

    def by_column(X: Any) -> Any:
        return np.asfortranarray(X, np.float32) if isinstance(X, np.ndarray) else X

    return heat.trial(model, predictor, by_column)


def lightgbm(heat: Heat, *, quantized: bool = False) -> Trial:
    import lightgbm

    model = heat.pick(lightgbm, "LGBM")(
        n_estimators=heat.work.trees,
        learning_rate=RATE,
        max_depth=heat.work.depth or -1,
        num_leaves=heat.work.leaves or 2 ** (heat.work.depth or 0),
        max_bin=BINS,
        min_child_samples=LEAF_ROWS,
        reg_lambda=L2,
        use_quantized_grad=quantized,
        random_state=heat.seed,
        n_jobs=heat.threads,
        verbose=-1,
    )
    return lightgbm_trial(heat, model)


def lightgbm_quantized(heat: Heat) -> Trial:
    return lightgbm(heat, quantized=True)


def xgboost(heat: Heat) -> Trial:
    import xgboost

    model = heat.pick(xgboost, "XGB")(
        tree_method="hist",
        n_estimators=heat.work.trees,
        learning_rate=RATE,
        max_depth=heat.work.depth or 0,
        max_leaves=heat.work.leaves or 0,
        grow_policy="lossguide" if heat.work.leaves else "depthwise",
        max_bin=BINS,
        # Its leaf minimum is a sum of hessians, which counts rows only under squared error.
        min_child_weight=1 if heat.train.classes else LEAF_ROWS,
        reg_lambda=L2,
        enable_categorical=True,
        random_state=heat.seed,
        n_jobs=heat.threads,
    )
    return xgboost_trial(heat, model)


def catboost(heat: Heat) -> Trial:
    import catboost

    # Symmetric trees are its fast path, so they stand in wherever the race sets a depth.
    shape = (
        {"grow_policy": "Lossguide", "max_leaves": heat.work.leaves, "min_data_in_leaf": LEAF_ROWS}
        if heat.work.leaves
        else {}
    )
    model = heat.pick(catboost, "CatBoost")(
        iterations=heat.work.trees,
        learning_rate=RATE,
        depth=heat.work.depth or 16,
        border_count=BINS - 1,
        l2_leaf_reg=L2,
        leaf_estimation_iterations=1,  # One Newton step, like the others. Its default is slower.
        one_hot_max_size=BINS,  # Its target statistics are several times slower.
        cat_features=list(heat.train.categorical),
        random_seed=heat.seed,
        thread_count=heat.threads,
        verbose=False,
        allow_writing_files=False,
        **shape,
    )
    return catboost_trial(heat, model)


def onedal(heat: Heat) -> Trial:
    """Runs LightGBM's trees."""
    import daal4py

    daal4py.daalinit(heat.threads)
    return engine(lightgbm(heat), daal4py.mb.convert_model, lambda model: model.predict_proba)


def onnx_runtime(heat: Heat) -> Trial:
    """Runs LightGBM's trees."""
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    def convert(model: Any) -> bytes:
        inputs = [("X", FloatTensorType([None, len(heat.train.columns)]))]
        return convert_lightgbm(model, initial_types=inputs, zipmap=False).SerializeToString()

    return engine(lightgbm(heat), convert, partial(onnx_predictor, heat.threads))
