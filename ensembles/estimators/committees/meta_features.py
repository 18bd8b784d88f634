"""What a stack's final model sees: its members' predictions, and perhaps the columns of `X`."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ensembles.estimators.core.members import member_outputs
from ensembles.machine.compiling import Array
from ensembles.reading.frames import labels_of


def features_of(member: Any, X: Any, classes: Any, method: str) -> Array:
    if isinstance(classes, list):
        return label_outputs(member, X, method)
    outputs = member_outputs(member, X, classes, method)
    if classes is not None and method == "predict":
        return outputs.argmax(axis=1)[:, None].astype(float)
    # Of two probabilities, the first adds nothing.
    return outputs[:, 1:] if method == "predict_proba" and outputs.shape[1] == 2 else outputs


def label_outputs(member: Any, X: Any, method: str) -> Array:
    """Return a multilabel classifier's answers as [row, label]."""
    outputs = getattr(member, method)(X)
    if not isinstance(outputs, list):
        return np.asarray(outputs, float)
    # A fold may have seen a label only absent, or only present.
    pairs = zip(outputs, member.classes_, strict=True)
    return np.column_stack([shares @ (seen == 1) for shares, seen in pairs])


def with_columns(features: Array, names: list[str], X: Any) -> Any:
    """Put the columns of `X` after the members' features."""
    if sparse.issparse(X):
        return sparse.hstack([features, X], format="csr")
    frame = None if labels_of(X) is None else nw.from_native(X)
    if frame is None or all(dtype.is_numeric() for dtype in frame.schema.dtypes()):
        return np.hstack([features, X if frame is None else frame.to_numpy()])
    # A frame with categories stays a frame, so that the final model still knows them as such.
    added = [
        nw.new_series(name, column, backend=frame.implementation)
        for name, column in zip(names, features.T, strict=True)
    ]
    frame = nw.maybe_reset_index(frame).rename({label: str(label) for label in frame.columns})
    return frame.with_columns(*added).select(*names, *frame.columns).to_native()
