"""Fit and ask any estimator, on behalf of an ensemble."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel
from sklearn.utils.validation import has_fit_parameter

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.metadata import is_routing
from ensembles.estimators.core.parameters import ParameterError
from ensembles.estimators.core.state import Classes, State, flattened
from ensembles.estimators.inputs.columns import Columns, Encoded
from ensembles.estimators.inputs.targets import places_among
from ensembles.machine.compiling import Array
from ensembles.reading.frames import as_array, as_frame, labels_of


def check_member(owner: Estimator, member: Any, *methods: str, classifies: bool) -> None:
    """Refuse a member that could not do its part, before anything is fitted."""
    name, needer = type(member).__name__, type(owner).__name__
    kind, is_other = ("classifier", is_regressor) if classifies else ("regressor", is_classifier)
    if hasattr(member, "__sklearn_tags__") and is_other(member):
        raise ParameterError(f"The estimator {name} should be a {kind}, to serve in {needer}.")
    for method in ("fit", *methods):
        if not hasattr(member, method):
            raise ParameterError(f"{needer} needs {method} from its members, and {name} has none.")


def gives_numbers(member: Any) -> bool:
    return hasattr(member, "__sklearn_tags__") and is_regressor(member)


def member_classes(state: State, member: Any) -> Any:
    """Return the labels that a member learns for an ensemble's classes, or None for numbers.

    They are the classes' places, as in scikit-learn, which some libraries insist on. But a member
    whose class weights name the user's own labels gets those.
    """
    classes = state.classes
    if classes is None or isinstance(classes, list):
        return classes
    parameters = member.get_params() if hasattr(member, "get_params") else {}
    names_labels = any(
        "class_weight" in name and isinstance(value, Mapping) for name, value in parameters.items()
    )
    return classes if names_labels else np.arange(len(classes))


def member_targets(state: State, targets: Array, classes: Any) -> Array:
    """Return encoded targets in terms of `member_classes`."""
    if classes is None:
        return flattened(targets)
    return state.labels(targets) if isinstance(classes, list) else classes[targets[:, 0]]


def check_weights(owner: Estimator, member: Any) -> None:
    if not takes_weights(member):
        raise ParameterError(
            f"{type(owner).__name__} needs to weigh rows, "
            f"and {type(member).__name__} doesn't support sample_weight."
        )


def takes_weights(member: Any) -> bool:
    """A wrapper, such as a grid search, takes them among its keywords and passes them on."""
    if isinstance(member, Pipeline):
        return takes_weights(member.steps[-1][1])
    parameters = signature(member.fit).parameters.values()
    return any(it.name == "sample_weight" or it.kind is it.VAR_KEYWORD for it in parameters)


def _last_step(member: Any) -> tuple[str, Any]:
    """Return the step of a pipeline that takes `fit`'s arguments, and the prefix of their names."""
    path = ""
    while isinstance(member, Pipeline) and not is_routing():
        name, member = member.steps[-1]
        path += f"{name}__"
    return path, member


def weighing(member: Any, weights: Array | None) -> dict[str, Any]:
    """Return the argument by which a member's `fit` takes weights."""
    return {} if weights is None else {f"{_last_step(member)[0]}sample_weight": weights}


def accepted(member: Any, offers: dict[str, Any]) -> dict[str, Any]:
    """Return those of the arguments on offer that a member's `fit` names."""
    path, step = _last_step(member)
    return {path + name: it for name, it in offers.items() if has_fit_parameter(step, name)}


def seeded(template: Any, seed: int) -> Any:
    """Clone an estimator, giving it and each estimator inside it a seed of its own."""
    member = clone(template)
    names = sorted(name for name in member.get_params() if name.split("__")[-1] == "random_state")
    return member.set_params(**{name: seed + offset for offset, name in enumerate(names)})


def fit_member(member: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    member.fit(X, y, **options)
    return member


def fit_to_rows(member: Any, X: Any, y: Any, options: dict[str, Any], rows: Array) -> Any:
    """Fit to `rows` of the data, and of those `options` that have a value for each row."""
    if np.array_equal(rows, np.arange(len(y))):
        return fit_member(member, X, y, options)
    chosen = {
        name: rows_of(value, rows) if np.shape(value)[:1] == (len(y),) else value
        for name, value in options.items()
    }
    return fit_member(member, rows_of(X, rows), rows_of(y, rows), chosen)


def run_tasks(owner: Estimator, tasks: Iterable[Any], count: int) -> list[Any]:
    """Run joblib's delayed calls, with the owner's `n_jobs` and progress bar."""
    results = []
    with owner._progress(count) as advance:
        for result in Parallel(owner.n_jobs, return_as="generator")(tasks):
            results.append(result)
            advance()
    return results


def member_outputs(
    member: Any, X: Any, classes: Classes | None, method: str = "predict_proba", /, **options: Any
) -> Array:
    """Return a member's numbers as [row, output], or its probabilities as [row, class].

    One without probabilities votes.
    """
    if classes is not None and (method == "predict" or not hasattr(member, method)):
        labels = np.asarray(member.predict(X, **options))
        return (labels.reshape(-1, 1) == classes).astype(float)
    given = np.asarray(
        getattr(member, "predict" if classes is None else method)(X, **options), float
    )
    if classes is None or len(getattr(member, "classes_", classes)) == len(classes):
        return given[:, None] if given.ndim == 1 else given
    places = places_among(np.asarray(classes), np.asarray(member.classes_), type(member).__name__)
    return _aligned(given, places, len(classes), method)


def _aligned(given: Array, places: Array, class_count: int, method: str) -> Array:
    """Give the classes that a member never saw no probability, or the lowest of its scores."""
    outputs = np.zeros((len(given), class_count))
    if method == "decision_function":
        given = np.column_stack([-given, given]) if given.ndim == 1 else given
        outputs[:] = given.min(axis=1, keepdims=True) - 1
    outputs[:, places] = given
    return outputs


def indexable(X: Any) -> Any:
    """Return `X` in a form whose rows and columns can be picked, and otherwise as it is."""
    if sparse.issparse(X):
        return X if X.format == "csc" else X.tocsr()
    if isinstance(X, list) and np.ndim(X[:1]) < 2:  # texts, or dicts for a vectoriser
        return X
    X = as_frame(X)
    return X if hasattr(X, "dtype") or labels_of(X) is not None else as_array(X)


def row_count_of(X: Any) -> int:
    count = X.shape[0] if hasattr(X, "shape") else len(X)
    if not count:
        raise ValueError("X has 0 sample(s), but at least 1 is needed.")
    return count


def unread_columns(X: Any) -> Columns:
    """Describe `X` and leave its values to the members. It may be a list of texts."""
    return Columns(X.shape[1] if len(getattr(X, "shape", ())) > 1 else 0, labels_of(X))


def matched(owner: Estimator, X: Any) -> Any:
    """Check `X` against the columns of training, and put a frame's in their order."""
    columns = owner.state_.columns
    if columns.is_ready(X):
        return X
    X = indexable(as_frame(X) if columns.labels else X)
    given = unread_columns(X)
    if columns.count and not given.count:
        raise ValueError(
            "Expected a 2D array, got a 1D one. Reshape your data: one row is X.reshape(1, -1)."
        )
    order = columns.match(given.labels, given.count, type(owner).__name__)
    return X if order is None else columns_of(X, np.array(order))


def read_for_members(
    owner: Estimator, X: Any, y: Any, sample_weight: Any
) -> tuple[Any, Array, Array]:
    """Return `X` ready for indexing but otherwise as it is, the encoded targets, and weights."""
    if is_known := owner.__sklearn_is_fitted__():
        X = matched(owner, X)
    else:
        # Records are a table, unless a pipeline is there to make something else of them.
        has_pipeline = any(isinstance(it, Pipeline) for it in owner.get_params().values())
        X = indexable(X if has_pipeline else as_frame(X))
        owner.state_ = State(columns=unread_columns(X))
    return X, *owner._targets(y, sample_weight, row_count_of(X), is_known)


def columns_of(X: Any, features: Array | None) -> Any:
    if features is None:
        return X
    # A frame cannot be trusted with two columns of one name.
    if labels_of(X) is not None and len(set(features.tolist())) < len(features):
        X = nw.from_native(X).to_numpy()
    if hasattr(X, "iloc"):
        return X.take(features, axis=1)
    return X[:, features] if labels_of(X) is None else nw.from_native(X)[:, features].to_native()


def rows_of(data: Any, rows: Array) -> Any:
    if isinstance(data, Encoded):
        return data._replace(table=data.table[rows])
    if isinstance(data, Sequence):
        return [data[row] for row in rows]
    if hasattr(data, "iloc") or type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    return None if data is None else data[rows]


def narrow_tags(tags: Tags, members: list[Any]) -> Tags:
    """An ensemble takes only the data that all its members take."""
    for own in (get_tags(member) for member in members if hasattr(member, "__sklearn_tags__")):
        tags.input_tags.allow_nan &= own.input_tags.allow_nan
        tags.input_tags.sparse &= own.input_tags.sparse
        tags.target_tags.multi_output &= own.target_tags.multi_output
    return tags
