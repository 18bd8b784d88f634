"""Shapley values, laid out as the `shap` package has them."""

from typing import Any, NamedTuple

import numpy as np

from ensembles.estimators.core.base import Estimator
from ensembles.estimators.core.sums import ARE_LINEAR, sum_of_trees
from ensembles.estimators.tuned.tuning import SelfTuning
from ensembles.explain.chains import split_chain
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.blend import Blend
from ensembles.model.tables import Table, dense


class Explanation(NamedTuple):
    """For the `shap` package's plots, pass `shap.Explanation(**explanation._asdict())`.

    Attributes:
        values: Each column's part in each prediction, as [row, column], or as
            [row, column, output] if there are several classes or outputs.
        base_values: What the parts add to, as [row] or [row, output].
        data: The rows as numbers, with a category as the place of its level in sorted order.
        display_data: The same with the levels' names, or `None` if no column has levels.
        feature_names: The columns' names, in the order of training.
    """

    values: Array
    base_values: Array
    data: Array
    display_data: Array | None
    feature_names: list[str]


def shap_values(model: Estimator, X: Any) -> Explanation:
    """Split each prediction among the columns, by their Shapley values.

    These are exact for trees, by path-dependent TreeSHAP, and for linear and spline models. For
    neighbours, kernels and networks they are averaged over a fixed sample of orders of the columns.

    The parts and the base value add up to `decision_function` for boosted and self-tuning
    classifiers, and to `predict_proba` for others and RUSBoost. For regressors they add up to
    `predict`, or to its logarithm under the Poisson and gamma losses of boosting.

    Args:
        model: A fitted AutoEnsemble or single model, or an estimator whose raw prediction is a sum
            of this library's trees.
        X: The rows to explain.
    """
    state = model.state_ if isinstance(model, SelfTuning) else sum_of_trees(model, "shap_values")
    columns = state.columns
    table = columns.encode(X, type(model).__name__)
    split = _split_blend if isinstance(state.model, Blend) else _split_trees
    values, base = split(state.model, table, model.n_jobs)
    bases = np.tile(base, (len(values), 1))
    data = np.array(dense(table))
    if len(base) == 1:
        values, bases = values[..., 0], bases[:, 0]
    shown = data.astype(object) if columns.levels else data
    for place, levels in columns.levels.items():
        names = np.array([*levels, None], object)
        shown[:, place] = names[np.nan_to_num(data[:, place], nan=-1).astype(np.intp)]
    labels = columns.names or [f"x{place}" for place in range(columns.count)]
    return Explanation(values, bases, data, shown if columns.levels else None, labels)


def _split_trees(summed: Any, table: Table, n_jobs: int | None) -> tuple[Array, Array]:
    """Return the parts, as [row, column, output], and what they add to."""
    divisor = summed.divisor if summed.link in ARE_LINEAR else 1.0  # or it is part of the link
    values = summed.shapley.values(table, n_jobs)
    values /= divisor
    base = (summed.baseline + summed.shapley.expected) / divisor
    if summed.link == links.COMPLEMENT:
        return values * (-1, 1), np.append(1 - base, base)
    return values, base


def _split_blend(blend: Any, table: Table, n_jobs: int | None) -> tuple[Array, Array]:
    values, base = np.zeros((*table.shape, len(blend.baseline))), blend.baseline.copy()
    if blend.trees:
        values, start = _split_trees(blend.trees, table, n_jobs)
        base += start
    for weight, chain in zip(blend.weights, blend.chains, strict=True):
        parts, start = split_chain(chain, table, n_jobs)
        values += weight * parts
        base += weight * start
    return values, base
