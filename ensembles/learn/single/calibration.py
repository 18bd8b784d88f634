"""A last layer that turns each class's share of a vote into its score, fitted on held-out rows.

One rising curve serves every class. It mixes a straight line, which suits classes that are well
apart, with logarithms, which suit shares that are already close to probabilities.
"""

import numpy as np
from scipy.optimize import minimize

from ensembles.learn.single.study import Study
from ensembles.machine.compiling import Array
from ensembles.model.layers.additive import Additive
from ensembles.model.layers.chain import Layer

# Shares crowd near 0 and 1, where a logarithm bends. A kernel machine's also stray outside.
_LOWER = np.r_[-1000, -200, -100, -50, -20, 0, 2, 5, 10, 20, 40, 70, 100, 150, 200, 300, 400] / 1000
KNOTS = np.r_[_LOWER, 0.5, 1 - _LOWER[::-1]]
SOFTNESS = np.array([0.004, 0.03, 0.2])  # about the share below which each logarithm levels off
START, BOUNDS = np.array([0.2, 0.5, 0.2, 0.1, 0.0]), [(0, 30)] * 4 + [(0, 1)]


def calibrated(study: Study, outputs: Array) -> tuple[list[Layer], Array, float]:
    """Return the layers that make scores of held-out outputs, then those scores and their loss.

    Outputs, as [judge, score], estimate the goals less their means. Numbers need no layer.
    """
    if not study.classes:
        return [], outputs.T, study.loss(outputs.T)
    shares, means = outputs.T + study.means, study.means
    curves = np.vstack(
        [_soft_logs(KNOTS) - (study.classes == 2) * _soft_logs(1 - KNOTS), 4 * KNOTS]
    )
    # An output of 0 gives the constant's score, less the last term, which evens out the classes.
    offsets = np.array([*(-np.interp(means, KNOTS, curve) for curve in curves), -study.constant])
    terms = np.array([*(np.interp(shares, KNOTS, curve) for curve in curves), 0 * shares]) + offsets
    mix, loss = _best_mix(study, terms)
    count, heights = study.scores, np.append(0, mix[:-1] @ curves)
    layer = Additive(
        np.arange(count + 1) * len(heights),
        (np.append(0, KNOTS) - means).ravel(),
        np.kron(np.eye(count), heights[:, None]),
        (study.constant + np.tensordot(mix, offsets, 1)).ravel(),
    )
    return [layer], study.constant + np.tensordot(mix, terms, 1), loss


def _soft_logs(shares: Array) -> Array:
    return np.log((shares + np.hypot(shares, SOFTNESS[:, None])) / 2)


def _best_mix(study: Study, terms: Array) -> tuple[Array, float]:
    rows = study.judges[: terms.shape[2]]
    weights = study.weights[rows] / study.weights[rows].sum()
    # As Platt did, doubt each label a little, so that a few rows cannot prove a model perfect.
    doubt = 1 / (len(rows) + 2)
    goals = study.goals[:, rows] * (1 - doubt) + doubt / study.classes
    flat = terms.reshape(len(terms), -1)

    def objective(mix: Array) -> tuple[float, Array]:
        losses, gradients = study.derive(study.constant + (mix @ flat).reshape(goals.shape), goals)
        return losses @ weights, flat @ (gradients * weights).ravel()

    best = minimize(objective, START, jac=True, method="SLSQP", bounds=BOUNDS, tol=1e-5)
    return best.x, best.fun
