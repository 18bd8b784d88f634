"""What boosting needs of a loss besides its derivatives: where to start, and how to set a leaf."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ensembles.learn.losses import derivatives
from ensembles.learn.losses.line_search import line_search
from ensembles.learn.losses.refitting import quantile, quantiles_by_group
from ensembles.machine.compiling import Array
from ensembles.model import links

# A Newton step trusts the loss's curvature, which is near zero where a model is confidently wrong.
# On a logarithmic scale, a longer step than this is never warranted by one leaf.
LONGEST_LOG_STEP = 10.0
ABSURD_LOG_STEP = 100.0
NEWTON_STEPS = 50
SEARCHES, PRECISION = 8, 1e-12  # for a best constant
SMALLEST = 1e-300
SMALLEST_SHARE = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Loss:
    formula: int
    link: int = links.IDENTITY
    factor: float = 1.0  # from the formula's value to the one that is reported
    level: float = 0.5  # of the quantile, or of the errors that Huber's loss squares
    outputs: int = 1
    function: Callable[[Array, Array], tuple[Array, ...]] | None = None  # for GIVEN

    @property
    def max_step(self) -> float:
        return np.inf if self.link == links.IDENTITY else LONGEST_LOG_STEP

    @property
    def refits_leaves(self) -> bool:
        return self.formula in (derivatives.PINBALL, derivatives.HUBER)

    @property
    def checks_steps(self) -> bool:
        """A user's loss for numbers may have scores on any scale, such as the target's log."""
        return self.formula == derivatives.GIVEN and self.link == links.IDENTITY

    def scores_for(self, predictions: Array) -> Array:
        """Invert the link, for predictions laid out [row, output]."""
        if self.link == links.IDENTITY:
            return predictions
        if self.link == links.EXPONENTIAL:
            return np.log(np.maximum(predictions, SMALLEST))
        logs = np.log(np.maximum(predictions, SMALLEST_SHARE))
        if self.link == links.SOFTMAX:
            return logs - logs.mean(axis=1, keepdims=True)
        return np.diff(logs, axis=1) / (2 if self.link == links.DOUBLE_LOGISTIC else 1)

    def best_constant(self, targets: Array, weights: Array) -> Array:
        if self.formula == derivatives.GIVEN:
            start = replace(self, formula=derivatives.SQUARED).best_constant(targets, weights)
            find = self._searched_constant if self.outputs == 1 else self._newton_constant
            return find(targets, weights, start)
        if self.refits_leaves:
            level = self.level if self.formula == derivatives.PINBALL else 0.5
            return np.array([quantile(targets, weights, level)])
        if self.link in (links.IDENTITY, links.EXPONENTIAL):
            return self.scores_for(np.array([[np.average(targets, weights=weights)]]))[0]
        shares = np.bincount(targets.astype(np.intp), weights, max(self.outputs, 2)) / weights.sum()
        return self.scores_for(shares[None])[0]

    def _searched_constant(self, targets: Array, weights: Array, constant: Array) -> Array:
        """Follow the slope from `constant`, or from zero if the loss overflows there."""

        def slopes_at(steps: Array) -> Array:
            gradient = self.gradient(targets, np.full((1, len(targets)), constant + steps))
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

    def huber_threshold(self, errors: Array, weights: Array) -> float:
        """If most errors are zero, go by the rest: a threshold of zero would flatten the loss."""
        threshold, is_missed = quantile(errors, weights, self.level), errors > 0
        if threshold or not is_missed.any():
            return threshold
        return quantile(errors[is_missed], weights[is_missed], self.level)

    def leaf_steps(
        self, residuals: Array, weights: Array, leaves: Array, count: int, threshold: float
    ) -> Array:
        """Return each leaf's best step; for Huber's loss, Friedman's estimate of it."""
        if self.formula == derivatives.PINBALL:
            return quantiles_by_group(residuals, weights, leaves, self.level, count)
        medians = quantiles_by_group(residuals, weights, leaves, 0.5, count)
        clipped = np.clip(residuals - medians[leaves], -threshold, threshold)
        pulls = np.bincount(leaves, weights * clipped, count)
        return medians + pulls / np.maximum(np.bincount(leaves, weights, count), SMALLEST)

    def trusts(self, targets: Array, gradient: Array, hessian: Array, is_used: Array) -> bool:
        """Say whether a user's hessians can weigh rows, as those of a kinked loss cannot.

        They cannot if most of the gradient is in rows whose own Newton steps would be absurd.
        """
        span = max(np.ptp(targets[is_used]), ABSURD_LOG_STEP)
        pulls = np.abs(gradient) * is_used
        is_absurd = pulls > hessian * (span if self.checks_steps else 1 / SMALLEST_SHARE)
        return bool((pulls * is_absurd).sum() <= pulls.sum() / 2)

    def gradient(self, targets: Array, scores: Array) -> Array:
        """Return the user's gradient at scores that are only being tried, and may overflow it."""
        return self._call(targets, scores)[0]

    def evaluate(self, targets: Array, scores: Array) -> tuple[Array, Array, Array]:
        """Call the user's function on scores laid out [output, row], and check what it returns."""
        gradient, hessian, losses = self._call(targets, scores)
        if not (
            np.isfinite(gradient).all() and np.isfinite(hessian).all() and (hessian >= 0).all()
        ):
            raise ValueError(
                "A custom loss must return finite derivatives, and no negative hessian."
            )
        return gradient, hessian, losses

    def _call(self, targets: Array, scores: Array) -> tuple[Array, Array, Array]:
        assert self.function is not None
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


def regression_loss(name: str | Callable[..., tuple[Array, ...]], alpha: float) -> Loss:
    if callable(name):
        return Loss(derivatives.GIVEN, function=name)
    return {
        "squared_error": Loss(derivatives.SQUARED, factor=2.0),
        "absolute_error": Loss(derivatives.PINBALL, factor=2.0),
        "quantile": Loss(derivatives.PINBALL, level=alpha),
        "huber": Loss(derivatives.HUBER, level=alpha),
        "poisson": Loss(derivatives.POISSON, links.EXPONENTIAL),
        "gamma": Loss(derivatives.GAMMA, links.EXPONENTIAL),
    }[name]


def classification_loss(name: str | Callable[..., tuple[Array, ...]], class_count: int) -> Loss:
    link, outputs = (links.SOFTMAX, class_count) if class_count > 2 else (links.LOGISTIC, 1)
    if callable(name):
        return Loss(derivatives.GIVEN, link, outputs=outputs, function=name)
    if name == "log_loss" and outputs > 1:
        return Loss(derivatives.SOFTMAX, link, outputs=outputs)
    if name == "log_loss":
        return Loss(derivatives.LOGISTIC, link, factor=2.0)
    if outputs > 1:
        raise ValueError(
            f"loss='exponential' needs two classes, but y has {class_count}. Use loss='log_loss'."
        )
    return Loss(derivatives.EXPONENTIAL, links.DOUBLE_LOGISTIC)
