"""A fitted contender as the plain model that its tuning chose, and as Python that builds it."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator, clone

from ensembles import Encoded
from harness.data.splits import Blocks
from harness.models.tuning import Tuned

UNSAID = ("n_jobs", "categorical_features")  # A frame's columns say what they hold.


def without_tuning(model: Any) -> Any:
    """The same model, fitted or not, made of public classes alone."""
    if isinstance(model, Tuned):
        return getattr(model, "best_estimator_", model.estimator)
    return model


def settled(model: Any, fixes_rounds: bool = False) -> Any:
    """An unfitted copy, in which what tuning chose is fixed, and perhaps the rounds too."""
    if isinstance(model, Tuned):
        return clone(model.best_estimator_)
    if isinstance(model, Encoded):
        return clone(model).set_params(estimator=settled(model.estimator_))
    if fixes_rounds and getattr(model, "n_iter_no_change", None):
        return clone(model).set_params(n_estimators=model.n_estimators_, n_iter_no_change=None)
    members = getattr(model, "named_estimators_", {}).items()
    return clone(model).set_params(**{name: settled(it, fixes_rounds) for name, it in members})


def recipe(model: Any) -> str:
    """Imports, then `model = …`. It expects `data`, the result of `harness.prepare`."""
    imports: dict[str, set[str]] = {}
    expression = source(settled(model), imports)
    lines = [f"from {module} import {', '.join(sorted(imports[module]))}" for module in imports]
    return "\n".join([*sorted(lines), f"model = {expression}"])


def source(value: Any, imports: dict[str, set[str]]) -> str:
    if isinstance(value, Blocks):
        return "data.blocks"
    if isinstance(value, list | tuple):
        inner = ", ".join(source(each, imports) for each in value)
        return f"[{inner}]" if isinstance(value, list) else f"({inner})"
    if isinstance(value, float):
        return repr(float(f"{value:.4g}"))
    if not isinstance(value, BaseEstimator) and not hasattr(value, "get_n_splits"):
        return repr(value)
    kind = type(value)
    public = kind.__module__.partition("._")[0].partition(".estimators.")[0]
    imports.setdefault(public, set()).add(kind.__name__)
    arguments = [
        f"{name}={source(given, imports)}"
        for name, parameter in inspect.signature(kind).parameters.items()
        if repr(given := getattr(value, name)) != repr(parameter.default) and name not in UNSAID
    ]
    return f"{kind.__name__}({', '.join(arguments)})"
