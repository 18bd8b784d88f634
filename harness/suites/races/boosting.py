"""Gradient boosting in each library, with settings as near each other's as they allow."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble

import ensembles
from harness.models.peers import gaps_as_level, peer_model, peer_predictor
from harness.models.trial import Trial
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


def peer_trial(library: str, setup: RaceSetup, model: Any) -> Trial:
    def preferred(X: Any) -> Any:
        if library != "CatBoost":
            return X
        return np.asfortranarray(X, np.float32) if isinstance(X, np.ndarray) else gaps_as_level(X)

    return setup.trial(model, partial(peer_predictor, library, setup), preferred)


def peer(library: str, setup: RaceSetup, **settings: Any) -> Trial:
    return peer_trial(library, setup, peer_model(library, setup, **settings))


def lightgbm(setup: RaceSetup, *, quantized: bool = False) -> Trial:
    return peer(
        "LightGBM",
        setup,
        n_estimators=setup.work.trees,
        learning_rate=RATE,
        max_depth=setup.work.depth or -1,
        num_leaves=setup.work.leaves or 2 ** (setup.work.depth or 0),
        max_bin=BINS,
        min_child_samples=LEAF_ROWS,
        reg_lambda=L2,
        use_quantized_grad=quantized,
    )


def xgboost(setup: RaceSetup) -> Trial:
    return peer(
        "XGBoost",
        setup,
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
    )


def catboost(setup: RaceSetup) -> Trial:
    # Symmetric trees are its fast path, so they stand in wherever the race sets a depth.
    leaves = setup.work.leaves
    leaf_wise = {"grow_policy": "Lossguide", "max_leaves": leaves, "min_data_in_leaf": LEAF_ROWS}
    return peer(
        "CatBoost",
        setup,
        iterations=setup.work.trees,
        learning_rate=RATE,
        depth=setup.work.depth or 16,
        border_count=BINS - 1,
        l2_leaf_reg=L2,
        leaf_estimation_iterations=1,  # One Newton step, like the others. Its default is slower.
        one_hot_max_size=BINS,  # Its target statistics are several times slower.
        **(leaf_wise if leaves else {}),
    )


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
