"""Early stopping: which rows to hold out, and when their loss has stopped falling."""

import math

import numpy as np

from ensembles.machine.compiling import Array


def held_out(strata: Array, fraction: float, seed: int) -> Array:
    """Mark a random `fraction` of the rows, evenly over strata, each of which keeps a row back."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    spare = order[1:][strata[order[1:]] == strata[order[:-1]]]
    if not len(spare):
        raise ValueError(
            "Early stopping needs rows to hold out, and there are too few. "
            "Set n_iter_no_change=None."
        )
    count = min(math.ceil(fraction * len(strata)), len(spare))
    is_held = np.zeros(len(strata), bool)
    is_held[spare[((np.arange(count) + 0.5) * len(spare) / count).astype(np.intp)]] = True
    return is_held


def has_stalled(losses: list[float], patience: int | None, tolerance: float) -> bool:
    """Say whether the last loss beats none of the `patience` before it."""
    if patience is None:
        return False
    if math.isnan(losses[-1]):
        raise ValueError(
            "Early stopping needs the loss itself: have the custom loss return it as a third array."
        )
    return len(losses) > patience and losses[-1] + tolerance >= max(losses[-patience - 1 : -1])
