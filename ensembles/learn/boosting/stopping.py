"""Early stopping: rules for when the validation loss has stopped falling."""

import math
from dataclasses import dataclass

from ensembles.machine.compiling import Array

SMALL_FALL = 0.1
LEAST_GAIN = 2e-3  # as a share of the loss


@dataclass
class Stopping:
    patience: float  # the rounds that may pass without a gain
    tolerance: float  # a lesser fall is no gain
    least: float = math.inf
    last_gain: float = math.inf  # the loss after it
    # These count rounds: all so far, those up to the least loss, and those up to the last gain.
    done: int = 0
    best: int = 0
    gained: int = 0

    def has_run_out(self, losses: Array) -> bool:
        """Follow the validation loss through a batch of rounds."""
        raise NotImplementedError


class EachRound(Stopping):
    """Gradient boosting's rule."""

    def __init__(self, patience: int, tolerance: float, first_loss: float, is_warm: bool) -> None:
        """A warm start has a model to beat. A cold one keeps at least one round."""
        if math.isnan(first_loss):
            raise ValueError(
                "Early stopping needs the loss itself: have the custom loss return it as a third "
                "array."
            )
        to_beat = first_loss if is_warm else math.inf
        super().__init__(patience, tolerance, to_beat, to_beat)
        self.first = first_loss

    def has_run_out(self, losses: Array) -> bool:
        for loss in losses:
            self.done += 1
            if loss <= self.least or self.least == math.inf:
                self.least, self.best = loss, self.done
            # In small units, a fixed tolerance would be more than all that there is to gain.
            unit = min(1.0, abs(self.first - self.least) / SMALL_FALL)
            if loss < self.last_gain - self.tolerance * unit:
                self.last_gain, self.gained = loss, self.done
            if self.done - self.gained >= self.patience:
                return True
        return False


class EachBatch(Stopping):
    """AutoBoost's rule, which reads a batch's last loss, and wants a gain in proportion to it."""

    def has_run_out(self, losses: Array) -> bool:
        loss, is_first = losses[-1], not self.done
        self.done += len(losses)
        if is_first or loss < self.least:
            self.least, self.best = loss, self.done
        if is_first or self.last_gain - loss >= LEAST_GAIN * abs(loss) + self.tolerance > 0:
            self.last_gain, self.gained = loss, self.done
        return self.done - self.gained >= self.patience
