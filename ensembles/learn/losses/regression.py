"""Smooth losses for numbers."""

from ensembles.learn.losses.loss import ROWS, Derivatives, Loss
from ensembles.machine.arithmetic import exp
from ensembles.machine.compiling import Array, inlined
from ensembles.machine.lanes import Lanes, full
from ensembles.model import links


class Squared(Loss):
    factor = 2.0

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, _: float) -> Derivatives:
        errors = scores - targets
        return errors * (errors * 0.5), errors, full(1.0, ROWS)


class Poisson(Loss):
    link = links.EXPONENTIAL

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, _: float) -> Derivatives:
        means = exp(scores)
        return means - targets * scores, means - targets, means

    def check(self, targets: Array) -> None:
        if targets.min() < 0 or not targets.any():
            raise ValueError(
                "loss='poisson' needs a target y with no negative value and a positive sum."
            )

    def hessian_unit(self, targets: Array) -> float:
        return min(1.0, float(targets[targets > 0].mean())) if targets.any() else 1.0


class Gamma(Loss):
    link = links.EXPONENTIAL

    @staticmethod
    @inlined
    def formula(targets: Lanes, scores: Lanes, _: float) -> Derivatives:
        ratios = targets * exp(scores * -1.0)
        return scores + ratios, 1.0 - ratios, ratios

    def check(self, targets: Array) -> None:
        if targets.min() <= 0:
            raise ValueError("loss='gamma' needs a target y whose every value is positive.")
