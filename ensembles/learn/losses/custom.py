"""A user's function as a loss. Nothing that it returns is trusted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensembles.learn.common.rows import IN_BAG, ROLES, VALIDATION, Rows
from ensembles.learn.losses.line_search import line_search
from ensembles.learn.losses.loss import Loss, Shrinkage
from ensembles.learn.losses.refitting import settle
from ensembles.machine.compiling import Array
from ensembles.model import links
from ensembles.model.trees import Trees

ABSURD_LOG_STEP = 100.0
NEWTON_STEPS = 50
SEARCHES, PRECISION = 8, 1e-12  # for a best constant
MOST_MISJUDGED = 4.0  # the factor by which a hessian may miss the curvature along a step
STEP_TOLERANCE = 0.05


class Custom(Loss):
    """For classes, whose scores have a known scale."""

    link = links.LOGISTIC
    is_compiled = False

    def __init__(self, classes: int, loss: Callable[..., Any], **_: Any) -> None:
        super().__init__(classes)
        self.function = loss

    def best_constant(self, targets: Array, weights: Array) -> Array:
        find = self._searched_constant if self.outputs == 1 else self._newton_constant
        return find(targets, weights, super().best_constant(targets, weights))

    def _searched_constant(self, targets: Array, weights: Array, constant: Array) -> Array:
        """Follow the slope from `constant`, or from zero if the loss overflows there."""

        def slopes_at(steps: Array) -> Array:
            gradient = self._call(targets, np.full((1, len(targets)), constant + steps))[0]
            slope, size = gradient @ weights, np.abs(gradient) @ weights
            return np.array([0.0 if abs(slope) < PRECISION * size else slope])

        zero = np.zeros(1)
        with np.errstate(all="ignore"):
            if not np.isfinite(slopes_at(zero)[0]):
                constant = zero
                self.evaluate(targets, np.zeros((1, len(targets))))  # refuses another overflow
            for _ in range(SEARCHES):
                length = np.array([targets.std() or 1.0])
                step = line_search(slopes_at, slopes_at(zero), length, PRECISION)
                constant = constant + step
                if not abs(step) > abs(constant):  # a longer step leaves few of its digits right
                    break
        if np.isnan(constant[0]):
            self.evaluate(targets, np.zeros((1, len(targets))))  # may name a plainer fault
            raise ValueError(
                "The custom loss falls for ever, so it has no best constant to start from. "
                "Check that its gradient is by the scores, and has the right sign."
            )
        return constant

    def _newton_constant(self, targets: Array, weights: Array, constant: Array) -> Array:
        """Take Newton steps from `constant`, while they lessen the slope."""
        best = constant
        least = np.inf
        for _ in range(NEWTON_STEPS):
            scores = np.repeat(constant[:, None], len(targets), axis=1)
            gradient, hessian, _ = self.evaluate(targets, scores)
            slope = np.atleast_1d(gradient @ weights)
            curvature = np.atleast_1d(hessian @ weights)
            if np.abs(slope).sum() >= least or not curvature.all():
                break
            best = constant
            least = np.abs(slope).sum()
            constant = constant - slope / curvature
        return best

    def prepare(self, rows: Rows) -> float:
        gradient, hessian, losses = self.evaluate(rows.targets, rows.scores)
        # A kinked loss's hessians cannot weigh rows: most of its gradient is in rows whose own
        # Newton steps would be absurd.
        is_used = rows.roles != VALIDATION
        pulls = np.abs(gradient) * is_used
        is_absurd = pulls > hessian * self._absurd_step(rows.targets[is_used])
        rows.derivatives[..., 0] = gradient
        rows.derivatives[..., 1] = hessian if (pulls * is_absurd).sum() <= pulls.sum() / 2 else 1.0
        rows.block_losses[0] = np.bincount(rows.roles, losses * rows.weights, ROLES)
        return 0.0

    def _absurd_step(self, targets: Array) -> float:
        return 1 / links.SMALLEST_SHARE

    def evaluate(self, targets: Array, scores: Array) -> tuple[Array, Array, Array]:
        gradient, hessian, losses = self._call(targets, scores)
        if not (
            np.isfinite(gradient).all() and np.isfinite(hessian).all() and (hessian >= 0).all()
        ):
            raise ValueError(
                "A custom loss must return finite derivatives, and no negative hessian."
            )
        return gradient, hessian, losses

    def _call(self, targets: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Check only shapes, since scores that are only being tried may overflow."""
        given = scores[0].copy() if self.outputs == 1 else scores.T.copy()
        result = self.function(targets.copy(), given)
        if not isinstance(result, tuple | list) or len(result) not in (2, 3):
            raise ValueError(
                "A custom loss must return (gradient, hessian) or (gradient, hessian, loss)."
            )
        gradient, hessian = (np.asarray(part, float) for part in result[:2])
        losses = np.asarray(result[2], float) if len(result) == 3 else np.full(len(targets), np.nan)
        if (
            gradient.shape != given.shape
            or hessian.shape != given.shape
            or losses.shape != targets.shape
        ):
            raise ValueError(
                f"A custom loss must return derivatives of shape {given.shape}, "
                "and one loss for each row."
            )
        return gradient.T, hessian.T, losses


class CustomForNumbers(Custom):
    """Its scores may be on any scale, such as the target's logarithm, and so may its hessians."""

    link = links.IDENTITY

    def hessian_unit(self, targets: Array) -> float:
        return 0.0  # unknown, so no hessian is too small for a leaf

    def standardised(self, targets: Array, weights: Array) -> tuple[Array, Array]:
        constant = self.best_constant(targets, weights)
        hessians = self.evaluate(targets, np.full((1, len(targets)), constant))[1]
        return constant, weights / (min(1.0, float(np.median(hessians))) or 1.0)

    def _absurd_step(self, targets: Array) -> float:
        return max(np.ptp(targets), ABSURD_LOG_STEP)

    def refit(self, tree: Trees, rows: Rows, parameter: float, shrinkage: Shrinkage) -> None:
        """Where the loss does not curve as its hessian says, search for the leaf's step."""
        if not shrinkage.rate:
            return
        steps, used = tree.values[:, 0], np.flatnonzero(rows.roles == IN_BAG)
        leaves, weights = rows.leaves[used], rows.weights[used]

        def slopes_at(steps: Array) -> Array:
            gradient = self._call(rows.targets, rows.scores + steps[rows.leaves])[0]
            return np.bincount(leaves, gradient[used] * weights, len(steps))

        slopes = np.bincount(leaves, rows.derivatives[0, used, 0], len(steps))
        hessians = tree.summaries["cover"]
        with np.errstate(all="ignore"):
            ratios = (slopes_at(steps) - slopes) / (hessians * steps)
            is_right = np.abs(np.log(ratios)) < np.log(MOST_MISJUDGED)
        is_wrong = (tree.nodes["jump"] == 0) & (steps != 0) & ~is_right
        lengths = np.abs(steps) / shrinkage.rate
        best = line_search(slopes_at, slopes * is_wrong, lengths, STEP_TOLERANCE, STEP_TOLERANCE)
        if (found := np.flatnonzero(is_wrong & np.isfinite(best))).size:
            shares = hessians[found] / (hessians[found] + shrinkage.l2_penalty)
            steps[found] = best[found] * shares * shrinkage.rate
            settle(tree, shrinkage.monotone, steps)
