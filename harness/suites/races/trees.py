"""Trees, forests, bagging and AdaBoost, which take the same parameters in every library."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree

import ensembles
from harness.measure.job import Skipped
from harness.models.trial import Predict, Trial, public_predictor
from harness.suites.races.entrant import RaceSetup, engine, onnx_predictor, single_precision


def model_from(library: Any, stem: str, setup: RaceSetup) -> Any:
    """The library's estimator at its defaults, but for the race's trees, seed and threads."""
    model = setup.pick(library, stem)()
    wanted = {"n_estimators": setup.work.trees, "random_state": setup.seed, "n_jobs": setup.threads}
    return model.set_params(**{name: wanted[name] for name in model.get_params() if name in wanted})


def ours(stem: str, setup: RaceSetup) -> Trial:
    return setup.trial(model_from(ensembles, stem, setup))


def scikit_learn(stem: str, setup: RaceSetup) -> Trial:
    def predictor(model: Any) -> Predict:
        predict = public_predictor(model)
        if "n_jobs" not in model.get_params():
            return predict

        def with_best_threads(X: Any) -> Any:
            model.n_jobs = setup.threads if len(X) > 1 else 1  # For one row, a pool only costs.
            return predict(X)

        return with_best_threads

    model = model_from(tree if stem == "DecisionTree" else ensemble, stem, setup)
    return setup.trial(model, predictor, single_precision)


def onedal_forest(setup: RaceSetup) -> Trial:
    import daal4py
    from sklearnex import ensemble as accelerated

    def predictor(model: Any) -> Predict:
        if not hasattr(model, "_onedal_estimator"):
            raise Skipped("oneDAL handed this fit back to scikit-learn")
        return public_predictor(model)

    daal4py.daalinit(setup.threads)
    return setup.trial(model_from(accelerated, "RandomForest", setup), predictor, single_precision)


def daal4py_forest(setup: RaceSetup) -> Trial:
    """oneDAL's own interface, which predicts without scikit-learn's checks."""
    import daal4py

    daal4py.daalinit(setup.threads)
    common = {"nClasses": len(setup.train.classes), "fptype": "float"}
    training = daal4py.decision_forest_classification_training(
        method="hist",
        nTrees=setup.work.trees,
        minBinSize=1,
        bootstrap=True,
        engine=daal4py.engines_mt19937(seed=setup.seed, fptype="float"),
        **common,
    )

    def predict(model: Any, X: Any) -> Any:
        # A used algorithm object refuses another number of rows.
        prediction = daal4py.decision_forest_classification_prediction(
            resultsToEvaluate="computeClassProbabilities", **common
        )
        return prediction.compute(X, model).probabilities

    X, y = single_precision(setup.train.X), single_precision(setup.train.y[:, None])
    source = Trial(partial(training.compute, X, y))
    return engine(source, lambda result: result.model, lambda model: partial(predict, model))


def onnx_attributes(number: int, nodes: Any) -> dict[str, Any]:
    """One of scikit-learn's `tree_` objects, as the arrays of ONNX's tree operator."""
    is_leaf = nodes.children_left < 0
    leaves = np.flatnonzero(is_leaf)
    return {
        "nodes_treeids": np.full(nodes.node_count, number),
        "nodes_nodeids": np.arange(nodes.node_count),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": nodes.feature.clip(0),
        "nodes_values": nodes.threshold,
        "nodes_truenodeids": nodes.children_left.clip(0),
        "nodes_falsenodeids": nodes.children_right.clip(0),
        "target_treeids": np.full(len(leaves), number),
        "target_nodeids": leaves,
        "target_ids": np.zeros(len(leaves), int),
        "target_weights": nodes.value[leaves, 0, 1],
    }


def forest_as_onnx(forest: Any) -> bytes:
    """The second of two classes' probability. ONNX Runtime has a faster path for one output."""
    from onnx import TensorProto, helper

    parts = [onnx_attributes(number, each.tree_) for number, each in enumerate(forest.estimators_)]
    node = helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        ["probabilities"],
        domain="ai.onnx.ml",
        aggregate_function="AVERAGE",
        n_targets=1,
        **{name: np.concatenate([part[name] for part in parts]).tolist() for name in parts[0]},
    )
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, int(width)])]
        for name, width in (("X", forest.n_features_in_), ("probabilities", 1))
    )
    graph = helper.make_graph([node], "forest", inputs, outputs)
    operators = [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("", 17)]
    return helper.make_model_gen_version(graph, opset_imports=operators).SerializeToString()


def onnx_runtime_forest(setup: RaceSetup) -> Trial:
    """Runs scikit-learn's trees."""

    def predictor(serialised: bytes) -> Predict:
        predict = onnx_predictor(setup.threads, serialised)
        return lambda X: predict(X).ravel()

    return engine(scikit_learn("RandomForest", setup), forest_as_onnx, predictor)
