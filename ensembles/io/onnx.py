"""Export a sum of trees to ONNX, through the `TreeEnsemble` operator of `ai.onnx.ml` 5."""

from typing import Any

import numpy as np

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.sums import sum_of_trees
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.predict import Model
from ensembles.model.trees import MISSING_RIGHT, Trees

OPERATOR_SETS = {"": 21, "ai.onnx.ml": 5}
BRANCH_LEQ, SUM = 0, 1
# ONNX Runtime before 1.24 takes a root for a leaf if its children have the same number, though
# leaves and branches are counted apart. Two unused leaves keep those numbers from meeting.
SPARE_LEAVES = 2


class _Graph:
    """Operators in the order in which they run. An array among their inputs becomes a constant."""

    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes = list[Any]()
        self.constants = list[Any]()

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator}_{len(self.nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self.onnx.numpy_helper.from_array(value)
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def port(self, name: str, dtype: Any, *shape: int) -> Any:
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, ["rows", *shape])


def to_onnx(model: Estimator) -> Any:
    """Return an `onnx.ModelProto` that predicts as the model does, in float64.

    Its one input, `X`, is float64 with the columns in training order and NaN for a missing value.
    A regressor's output is `prediction`, as [row, output]. A classifier's are `label` and
    `probabilities`.

    Args:
        model: A fitted estimator that is a sum of this library's trees, over numeric columns.
    """
    state = sum_of_trees(model, "to_onnx")
    summed, columns, classes = state.model, state.columns, state.classes
    if columns.levels:
        names = [columns.label(place) for place in columns.levels]
        raise ValueError(f"to_onnx takes only numeric columns, and {names} are categorical.")
    if isinstance(classes, list):
        raise ValueError("to_onnx takes only classifiers of one output.")
    try:
        import onnx
    except ImportError:
        raise ImportError("to_onnx needs the onnx package, from the `onnx` extra.") from None
    graph = _Graph(onnx)
    width = links.output_width(summed.link, len(summed.baseline))
    name = "prediction" if classes is None else "probabilities"
    graph.add("Identity", _predictions(graph, summed), name=name)
    outputs = [graph.port(name, float, width)]
    if classes is not None:
        classes = classes.astype(object) if classes.dtype.kind == "U" else classes
        graph.add("Gather", classes, graph.add("ArgMax", name, axis=1, keepdims=0), name="label")
        outputs.insert(0, graph.port("label", classes.dtype))
    inputs = [graph.port("X", float, columns.count)]
    return onnx.helper.make_model_gen_version(
        onnx.helper.make_graph(graph.nodes, type(model).__name__, inputs, outputs, graph.constants),
        opset_imports=[onnx.helper.make_opsetid(*pair) for pair in OPERATOR_SETS.items()],
        producer_name="ensembles",
    )


def _predictions(graph: _Graph, model: Model) -> str:
    sums = graph.add(
        "TreeEnsemble", "X", domain="ai.onnx.ml", aggregate_function=SUM,
        n_targets=len(model.baseline), **_attributes(model.trees),
    )  # fmt: skip
    scores = graph.add("Div", graph.add("Add", sums, model.baseline), model.divisor)
    if model.link == links.IDENTITY:
        return scores
    if model.link == links.EXPONENTIAL:
        return graph.add("Exp", scores)
    if model.link == links.COMPLEMENT:
        return graph.add("Concat", graph.add("Sub", 1.0, scores), scores, axis=1)
    if model.link != links.SOFTMAX:
        scores = graph.add(
            "Mul", scores, [0.0, 2.0 if model.link == links.DOUBLE_LOGISTIC else 1.0]
        )
    return graph.add("Softmax", scores, axis=1)


def _attributes(trees: Trees) -> dict[str, Any]:
    """A leaf of ONNX has one value, so a tree is repeated for each of its own."""
    is_leaf = trees.nodes["jump"] == 0
    width = trees.values.shape[1]
    # A tree needs a branch, so a lone leaf is also one, with a copy of the leaf on each side.
    is_branch = ~is_leaf
    is_branch[trees.roots[:-1]] = True
    branches = np.flatnonzero(is_branch)
    branch_ids = is_branch.cumsum() - 1
    leaves = np.repeat(np.arange(len(is_leaf)), is_leaf * (1 + is_branch))
    nodes = trees.nodes[branches]
    copies = np.arange(width)[:, None]

    def each(values: Array) -> Array:
        return np.broadcast_to(values, (width, values.shape[-1])).ravel()

    attributes = {
        "tree_roots": branch_ids[trees.roots[:-1]] + copies * len(branches),
        "nodes_featureids": trees.features[branches],
        "nodes_missing_value_tracks_true": (nodes["rule"] & MISSING_RIGHT == 0).astype(int),
    }
    left = trees.left_of(branches)
    is_lone = is_leaf[branches]
    for side, child, copy in (("true", left, 0), ("false", left + ~is_lone, is_lone)):
        as_leaf = SPARE_LEAVES + np.searchsorted(leaves, child) + copy + copies * len(leaves)
        as_branch = branch_ids[child] + copies * len(branches)
        attributes[f"nodes_{side}leafs"] = is_leaf[child].astype(int)
        attributes[f"nodes_{side}nodeids"] = np.where(is_leaf[child], as_leaf, as_branch)
    targets = np.repeat(trees.outputs, np.diff(trees.roots))[leaves] + copies
    return {name: each(values).tolist() for name, values in attributes.items()} | {
        "nodes_modes": np.full(width * len(branches), BRANCH_LEQ, np.uint8),
        "nodes_splits": each(nodes["threshold"]),
        "leaf_targetids": np.pad(targets.ravel(), (SPARE_LEAVES, 0)).tolist(),
        "leaf_weights": np.pad(trees.values[leaves].T.ravel(), (SPARE_LEAVES, 0)),
    }
