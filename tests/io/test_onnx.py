"""Exported models, run in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import ensembles
from ensembles import to_onnx
from tests.explain.test_shap import SUMS
from tests.samples import SELF_TUNING, each, messy_frame, named, numbers, outputs, small


def check(model, X):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    [trees] = [node for node in exported.graph.node if node.op_type == "TreeEnsemble"]
    [splits] = [
        onnx.numpy_helper.to_array(it.t) for it in trees.attribute if it.name == "nodes_splits"
    ]
    lists = {it.name: np.array(it.ints) for it in trees.attribute}
    sides = (lists[f"nodes_{side}nodeids"][lists["tree_roots"]] for side in ("true", "false"))
    assert np.not_equal(*sides).all()  # or older runtimes take the root for a leaf
    edges = np.concatenate([splits, np.nextafter(splits, np.inf), [np.nan, np.inf, -np.inf] * 9])
    rows = np.vstack([X, np.random.default_rng(0).choice(edges, (2000, X.shape[1]))])
    *labels, found = onnxruntime.InferenceSession(exported.SerializeToString()).run(
        None, {"X": rows}
    )
    expected = outputs(model, rows).reshape(len(rows), -1)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-13)
    if is_classifier(model):
        is_clear = np.diff(np.sort(expected))[:, -1] > 1e-9
        assert labels[0][is_clear].tolist() == model.predict(rows)[is_clear].tolist()


@each([kind for kind in SUMS if kind not in named(*SELF_TUNING)])
@pytest.mark.parametrize("labels", [["no", "yes"], [3, 5, 9]])
def test_predictions_agree_on_the_thresholds_too(kind, labels):
    X, y = numbers()
    X[::7, 0], model = np.nan, small(kind)
    if is_classifier(model):
        y = np.take(
            labels[: 2 if "Brown" in kind.__name__ else 3], np.digitize(y, [-1, 1]), mode="clip"
        )
    check(model.fit(X, y), X)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (small(ensembles.GradientBoostingRegressor, loss="poisson"), np.abs),
        (small(ensembles.GradientBoostingClassifier, loss="exponential"), lambda y: y > 0),
        (small(ensembles.RandomForestRegressor), lambda y: np.column_stack([y, y**2])),
        (small(ensembles.RandomForestRegressor), np.ones_like),
    ],
    ids=["poisson", "exponential", "two outputs", "lone leaves"],
)
def test_other_links_and_shapes(model, target):
    X, y = numbers()
    check(model.fit(X, target(y)), X)


def test_what_onnx_cannot_express_is_refused_by_name():
    with pytest.raises(ValueError, match=r"\['town', 'grade'\] are categorical"):
        to_onnx(small(ensembles.RandomForestRegressor).fit(*messy_frame()))
    with pytest.raises(ValueError, match="AdaBoostRegressor is not: it takes a weighted median"):
        to_onnx(small(ensembles.AdaBoostRegressor).fit(*numbers()))
