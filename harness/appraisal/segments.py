"""The groups of rows on which a model errs most, by more than chance would make it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from harness.appraisal.held_out import HeldOut
from harness.results.layout import Row

BINS, SHOWN = 5, 5
LEAST_ROWS, LEAST_SHARE, LEAST_RATIO = 30, 0.02, 1.2
ERROR_RATE = 0.05


def worst_segments(held: HeldOut, errors: NDArray, places: NDArray) -> list[Row]:
    """The worst segment of each column at `places`, with Bonferroni's correction for the search."""
    rows = held.rows
    segments = pd.concat([segments_of(held, errors, place) for place in places], ignore_index=True)
    segments = segments[segments.rows >= max(LEAST_ROWS, LEAST_SHARE * len(rows))]
    usual, clear = rows.mean(errors), -ndtri(ERROR_RATE / max(len(segments), 1))
    is_clear = segments.error - usual > clear * segments.uncertainty.clip(
        lower=errors.std() / segments.rows**0.5
    )
    worse = segments[is_clear & (segments.error > LEAST_RATIO * usual)]
    worst = worse.sort_values("error", ascending=False).drop_duplicates("column")[:SHOWN]
    return worst.assign(usual=usual).drop(columns="uncertainty").to_dict("records")


def segments_of(held: HeldOut, errors: NDArray, place: int) -> pd.DataFrame:
    """A segment is one level, a fifth of a column's numbers, or its missing values."""
    rows, weights = held.rows, held.weights
    values, levels = rows.X[:, place], rows.levels_at(place)
    present, keys = values[~np.isnan(values)], values
    if not levels and len(np.unique(present)) > BINS:
        edges = np.quantile(present, np.arange(1, BINS) / BINS)
        keys = np.where(np.isnan(values), np.nan, edges.searchsorted(values))
    _, member = np.unique(keys, return_inverse=True)
    totals = np.bincount(member, weights)
    means = np.bincount(member, weights * errors) / totals
    squares = np.bincount(member, (weights * (errors - means[member])) ** 2)
    spans = pd.Series(values).groupby(member).agg(["min", "max"]).to_numpy()
    return pd.DataFrame(
        {
            "column": rows.columns[place],
            "values": [described(least, most, levels) for least, most in spans],
            "rows": np.bincount(member),
            "error": means,
            "uncertainty": squares**0.5 / totals,
        }
    )


def described(least: float, most: float, levels: tuple[str, ...]) -> str:
    if np.isnan(least):
        return "missing"
    if levels:
        return repr(levels[int(least)])
    return f"{least:,.6g}" if least == most else f"from {least:,.6g} to {most:,.6g}"
