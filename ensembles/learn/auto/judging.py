"""Score held-out predictions, and weigh members by them."""

import math

import numpy as np
from scipy.optimize import minimize

from ensembles.learn.boosting.grower import Examples
from ensembles.learn.common.rows import IN_BAG, new_rows
from ensembles.learn.losses.derivatives import derive_all, formula_number
from ensembles.learn.losses.loss import Loss
from ensembles.machine.compiling import Array
from ensembles.model.links import EXPONENTIAL, IDENTITY, unlinked

HEAVIEST_ROWS, FEW_ROWS = 5, 500
DOUBTFUL, SURE = 2.0, 3.5  # in standard errors
PRIOR_STRENGTH = 10.0  # the precision of a normal prior on the weights
SUM_STRENGTH = 50.0  # and on their sum, where each member is calibrated already


class Judge:
    """The loss on some rows, for scores laid out [score, row]."""

    def __init__(self, loss: Loss, examples: Examples, rows: Array) -> None:
        weights = examples.weights[rows]
        # However heavy they are, a few rows must not be the whole verdict.
        weights = weights.clip(max=np.sort(weights)[-min(HEAVIEST_ROWS, 1 + len(rows) // 10)])
        self.loss = loss
        self.targets = examples.targets[rows]
        self.weights = weights / weights.mean()
        self.rows = new_rows(
            self.targets, self.weights, np.zeros(len(rows), np.uint8), loss.outputs
        )
        self.parameter, self.floor = loss.fixed_parameter(self.targets, self.weights), 0.0
        if loss.link == EXPONENTIAL:  # these losses are not zero at a perfect fit
            self.floor = self.mean_loss(unlinked(self.targets[None], loss.link))

    def mean_loss(self, scores: Array) -> float:
        return self._derive(scores)[0]

    def _derive(self, scores: Array) -> tuple[float, Array]:
        """Also return the gradient of the total loss by each score."""
        if self.loss.formula is None:
            gradients, _, losses = self.loss.evaluate(self.targets, scores)
            if np.isnan(losses).any():
                raise ValueError("AutoBoost needs the loss itself: return it as a third array.")
            return np.average(losses, weights=self.weights), np.atleast_2d(gradients) * self.weights
        self.rows.scores[:, : scores.shape[1]] = scores
        derive_all(self.rows, formula_number(self.loss), self.parameter)
        mean = self.rows.block_losses[:, IN_BAG].sum() / self.rows.role_weights[IN_BAG]
        return mean - self.floor, self.rows.derivatives[:, : scores.shape[1], 0]

    def member_weights(self, baseline: Array, members: Array, prior: Array | None = None) -> Array:
        """Weigh scores, given as [member, score, row]. Their sum is free, which calibrates.

        Where the rows say little, the weights stay even, or in the proportions of `prior`. That
        is for members that are calibrated already, so it also holds the sum nearer to 1.
        """
        usual = np.full(len(members), 1 / len(members)) if prior is None else prior / prior.sum()
        total = self.weights.sum()

        def derive(weights: Array) -> tuple[float, Array]:
            return self._derive(baseline[:, None] + np.einsum("m,msr->sr", weights, members))

        # This unit makes the total loss a log likelihood. For classes it already is.
        start = min([usual, *np.eye(len(usual))], key=lambda weights: derive(weights)[0])
        unit = 2 * abs(derive(start)[0]) if self.loss.link in (IDENTITY, EXPONENTIAL) else 1.0
        if not unit:
            return start

        def objective(weights: Array) -> tuple[float, Array]:
            (loss, gradients), stray = derive(weights), weights - usual
            pull = PRIOR_STRENGTH * stray + (0 if prior is None else SUM_STRENGTH * stray.sum())
            slope = np.einsum("msr,sr->m", members, gradients) / unit + pull
            return loss * total / unit + pull @ stray / 2, slope

        # The default method would wake the linear algebra library's threads, which then spin.
        bounds, options = [(0, None)] * len(usual), {"maxfun": 100, "xtol": 1e-3}
        best = minimize(objective, start, jac=True, method="TNC", bounds=bounds, options=options).x
        return best * self._credence(baseline, np.einsum("m,msr->sr", best, members), unit)

    def _credence(self, baseline: Array, steps: Array, unit: float) -> float:
        """A few rows that also chose the rounds can flatter noise, so the gain must be clear."""
        constant_loss, gradients = self._derive(baseline[:, None] + 0 * steps)
        gains = -(gradients * steps).sum(axis=0)
        if len(gains) >= FEW_ROWS or not gains.std():
            return 1.0
        evidence = float(gains.mean() / gains.std()) * math.sqrt(len(gains))
        # A skewed target's gain lies in a few rows, and fails that test however well they are
        # predicted. The likelihood ratio sees it, but is more easily fooled, so it counts half.
        log_ratio = (constant_loss - self.mean_loss(baseline[:, None] + steps)) * len(gains) / unit
        evidence = max(evidence, math.sqrt(2 * max(log_ratio, 0)) / 2)
        return float(np.interp(evidence, [DOUBTFUL, SURE], [0, 1]))
