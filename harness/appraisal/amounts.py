"""Predicted numbers: how far off they are, whether their intervals hold, and any trend."""

import numpy as np
from scipy.stats import linregress

from ensembles.serving.bands import ErrorBands
from harness.appraisal.held_out import HeldOut
from harness.data import Dataset
from harness.results.layout import Row
from harness.results.study import COVERAGE

SHOWN_ROWS, SPELLS = 400, 10
LEAST_TREND, TREND_ERROR_RATE = 0.5, 0.05  # The first is in standard deviations of the target.


def bands(held: HeldOut, rows: np.ndarray | slice = slice(None)) -> ErrorBands:
    return ErrorBands.of(
        held.predictions[rows], held.rows.y[rows], can_drift=held.rows.in_time_order
    )


def errors(held: HeldOut) -> dict[str, float]:
    y, mean = held.rows.y, held.rows.mean
    return {
        "error": mean(np.abs(held.predictions - y)),
        "guess_error": mean(np.abs(held.guesses - y)),
        "bias": mean(held.predictions - y),
    }


def coverage(held: HeldOut) -> list[Row]:
    """Each fold's intervals come from the errors of the others, or in time of the earlier ones."""

    def rehearse(known: np.ndarray, own: np.ndarray) -> Row:
        levels = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        low, high = bands(held, known).quantiles(held.predictions[own], levels).T
        y = held.rows.y[own]
        held_share, width = np.mean((low <= y) & (y <= high)), np.mean(high - low)
        return {"fold": int(held.folds[own][0]), "rows": len(y), "held": held_share, "width": width}

    return [rehearse(*masks) for masks in held.rehearsals()]


def sample(held: HeldOut) -> list[Row]:
    rows = np.unique(np.linspace(0, len(held.rows) - 1, SHOWN_ROWS).astype(int))
    pairs = zip(held.predictions[rows].tolist(), held.rows.y[rows].tolist(), strict=True)
    return [{"predicted": predicted, "actual": actual} for predicted, actual in pairs]


def trend(data: Dataset) -> dict[str, float]:
    """The ends of a line through the target, if it clearly climbs or falls.

    It is fitted to the means of a few spells, since neighbouring rows are not independent.
    """
    if not data.in_time_order:
        return {}
    line = linregress(range(SPELLS), [spell.mean() for spell in np.array_split(data.y, SPELLS)])
    first, last = line.intercept, line.intercept + line.slope * (SPELLS - 1)
    is_clear = line.pvalue < TREND_ERROR_RATE and abs(last - first) > LEAST_TREND * data.y.std()
    return {"trend_first": first, "trend_last": last} if is_clear else {}
