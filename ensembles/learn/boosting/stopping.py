"""Early stopping: when the validation loss has stopped falling."""

import math
from dataclasses import dataclass

SMALL_FALL = 0.1


@dataclass
class Patience:
    """Follows the validation loss round by round, to say when to stop and which round to keep."""

    rounds: int  # that may pass without a gain
    tolerance: float  # the least fall that is a gain
    first: float
    least: float = math.inf
    last_gain: float = math.inf  # the loss after it
    since_least: int = 0
    since_gain: int = 0

    @classmethod
    def of(cls, rounds: int, tolerance: float, first_loss: float, is_warm: bool) -> "Patience":
        """A warm start has a model to beat. A cold one keeps at least one round."""
        if math.isnan(first_loss):
            raise ValueError(
                "Early stopping needs the loss itself: have the custom loss return it as a third "
                "array."
            )
        to_beat = first_loss if is_warm else math.inf
        return cls(rounds, tolerance, first_loss, to_beat, to_beat)

    def has_run_out(self, loss: float) -> bool:
        self.since_least += 1
        self.since_gain += 1
        if loss <= self.least or self.least == math.inf:
            self.least, self.since_least = loss, 0
        # In small units, a fixed tolerance would be more than all that there is to gain.
        unit = min(1.0, abs(self.first - self.least) / SMALL_FALL)
        if loss < self.last_gain - self.tolerance * unit:
            self.last_gain, self.since_gain = loss, 0
        return self.since_gain >= self.rounds
