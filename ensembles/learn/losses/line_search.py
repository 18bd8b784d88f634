"""Find where a loss stops falling from its slope alone, knowing nothing of the scores' scale."""

from collections.abc import Callable

import numpy as np

from ensembles.machine.compiling import Array

MOST_TRIALS = 100
LONGEST_STRIDE = 2.0**16


def line_search(
    slopes_at: Callable[[Array], Array],
    slopes: Array,
    lengths: Array,
    tolerance: float,
    flat: float = 0.0,
) -> Array:
    """Return the step to the minimum along each of several independent lines; NaN if it has none.

    `slopes` are those at a step of zero, and `lengths` are first guesses. The step is found to
    within the share `tolerance`. It ends where the slope has fallen to the share `flat`, which
    keeps it short on a loss that levels off for ever.
    """
    directions = -np.sign(slopes)
    short, long = np.zeros(len(slopes)), np.full(len(slopes), np.inf)
    is_open = slopes != 0
    with np.errstate(all="ignore"):
        for trial in range(MOST_TRIALS):
            if not is_open.any():
                break
            left = slopes_at(directions * lengths) / slopes
            # An overflow, or a score outside the loss's domain, means that the step was too long.
            is_short = np.isfinite(left) & (left > flat)
            short = np.where(is_open & is_short, lengths, short)
            long = np.where(is_open & ~is_short, lengths, long)
            is_open &= long > short * (1 + tolerance)
            stride = min(2.0 ** (trial + 1), LONGEST_STRIDE)
            lengths = np.select(
                [~is_open, long == np.inf, short == 0],
                [short, short * stride, long / stride],
                np.sqrt(short) * np.sqrt(long),
            )
    return np.where((is_open & (long == np.inf)) | (short == np.inf), np.nan, directions * short)
