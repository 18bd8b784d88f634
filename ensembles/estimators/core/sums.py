"""Any estimator whose raw prediction is a sum of trees, restated as one `Model`."""

from ensembles.estimators.core.base import Estimator, NotASumError
from ensembles.estimators.core.state import ModelState
from ensembles.model import links

ARE_LINEAR = (links.IDENTITY, links.COMPLEMENT)


def sum_of_trees(estimator: object, caller: str) -> ModelState:
    """Return a state whose model predicts as the estimator does, up to rounding."""
    try:
        return as_sum(estimator)
    except NotASumError as obstacle:
        name = type(estimator).__name__
        raise ValueError(f"{caller} needs a sum of trees, and {name} is not: {obstacle}.") from None


def as_sum(member: object) -> ModelState:
    if not isinstance(member, Estimator):
        raise NotASumError(f"{type(member).__name__} is not from this library")
    return member._as_sum()
