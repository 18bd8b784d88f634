"""What each parameter may be. A name means the same in every class, so one table serves all."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """A parameter has a wrong value or type. It is both errors, as scikit-learn's is."""


class Option(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]


Rule = tuple[Option, ...]


def whole(least: int, most: float = math.inf) -> Option:
    description = f"an integer from {least}" + (" up" if most == math.inf else f" to {most}")
    return Option(
        description, lambda value: isinstance(value, Integral) and least <= int(value) <= most
    )


def real(interval: str) -> Option:
    """Accept numbers in an interval written as in mathematics, such as `(0, 1]`."""
    low, high = map(float, interval[1:-1].split(","))
    ends = [end for end, bracket in ((low, interval[0]), (high, interval[-1])) if bracket in "[]"]

    def accepts(value: Any) -> bool:
        return isinstance(value, Real) and (value in ends or low < float(value) < high)

    return Option(f"a number in {interval}", accepts)


def fraction(interval: str) -> Option:
    """Accept floats alone, where an integer would be a count."""
    return Option(
        f"a float in {interval}",
        lambda value: not isinstance(value, Integral) and real(interval).accepts(value),
    )


def one_of(*words: str) -> Option:
    return Option(
        ", ".join(map(repr, words)), lambda value: isinstance(value, str) and value in words
    )


def kind(description: str, *types: type) -> Option:
    return Option(description, lambda value: isinstance(value, types))


def has_methods(*names: str) -> Option:
    description = f"an estimator with {' and '.join(names)}"
    return Option(
        description,
        lambda value: not isinstance(value, type) and all(hasattr(value, name) for name in names),
    )


NONE = Option("None", lambda value: value is None)
BOOLEAN = kind("True, False", bool, np.bool_)
FUNCTION = Option("a function", callable)
SEQUENCE = Option(
    "a sequence",
    lambda value: hasattr(value, "__len__") and not isinstance(value, str | Mapping | set),
)
SPLITS = Option(
    "a splitter or a list of splits",
    lambda value: not isinstance(value, str) and (hasattr(value, "split") or np.iterable(value)),
)
MAPPING = kind("a dict", Mapping)
NOT_NEGATIVE = real("[0, inf)")

RULES: dict[str, Rule] = {
    "alpha": (real("(0, 1)"),),
    "bootstrap": (BOOLEAN,),
    "bootstrap_features": (BOOLEAN,),
    "categorical_features": (NONE, one_of("from_dtype"), SEQUENCE),
    "ccp_alpha": (NOT_NEGATIVE,),
    "class_weight": (NONE, one_of("balanced"), MAPPING, kind("a list of dicts", list)),
    "cv": (NONE, whole(2), one_of("prefit"), SPLITS),
    "estimator": (NONE, has_methods("fit", "predict")),
    "estimators": (kind("a list of (name, estimator) pairs", list, tuple),),
    "final_estimator": (NONE, one_of("non_negative"), has_methods("fit", "predict")),
    "flatten_transform": (BOOLEAN,),
    "interaction_cst": (NONE, one_of("pairwise", "no_interactions"), SEQUENCE),
    "l2_regularization": (NOT_NEGATIVE,),
    "learning_rate": (real("(0, inf)"),),
    "max_bins": (whole(2, 255),),
    "max_depth": (NONE, whole(1)),
    "max_features": (NONE, one_of("sqrt", "log2"), whole(1), fraction("(0, 1]")),
    "max_leaf_nodes": (NONE, whole(2)),
    "max_response": (real("[1, inf)"),),
    "max_samples": (NONE, whole(1), fraction("(0, inf)")),
    "min_impurity_decrease": (NOT_NEGATIVE,),
    "min_samples_leaf": (whole(1), fraction("(0, 1)")),
    "min_samples_split": (whole(2), fraction("(0, 1]")),
    "min_weight_fraction_leaf": (real("[0, 0.5]"),),
    "monotonic_cst": (NONE, SEQUENCE, MAPPING),
    "n_estimators": (whole(1),),
    "n_iter_no_change": (NONE, whole(1)),
    "n_jobs": (
        NONE,
        Option("an integer other than 0", lambda value: isinstance(value, Integral) and value != 0),
    ),
    "oob_score": (BOOLEAN, FUNCTION),
    "passthrough": (BOOLEAN,),
    "quantiles": (BOOLEAN,),
    "time_limit": (NONE, real("(0, inf)")),
    "random_state": (NONE, whole(0, 2**32 - 1), kind("a RandomState", np.random.RandomState)),
    "sampling_ratio": (real("(0, 1]"),),
    "splitter": (one_of("best", "random"),),
    "stack_method": (one_of("auto", "predict_proba", "decision_function", "predict"),),
    "subsample": (real("(0, 1]"),),
    "target_error": (real("(0, 0.5)"),),
    "tol": (NOT_NEGATIVE,),
    "validation_fraction": (real("(0, 1)"),),
    "verbose": (BOOLEAN, whole(0)),
    "voting": (one_of("hard", "soft"),),
    "warm_start": (BOOLEAN,),
    "weights": (NONE, SEQUENCE),
}


def count_of(size: float, total: float) -> int:
    """Read a size that is either a count or a share of `total`."""
    return int(size) if isinstance(size, Integral) else max(1, int(size * total))


def check_warm_size(wanted: int, held: int) -> None:
    if wanted < held:
        raise ValueError(f"n_estimators={wanted} is fewer than the {held} that a warm start has.")


def check_parameter(owner: str, name: str, value: Any, rule: Rule) -> None:
    if not any(option.accepts(value) for option in rule):
        allowed = " or ".join(option.description for option in rule)
        raise ParameterError(f"The {name!r} parameter of {owner} must be {allowed}. Got {value!r}.")
