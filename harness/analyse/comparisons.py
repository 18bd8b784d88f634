"""The few comparisons from which the checks of claims and of pages are made."""

import pandas as pd

from harness.analyse.grid import geometric_mean

TIE = 1.02  # Experiments have few repeats, so losses within this ratio count as equal.
USUALLY = 0.8  # A rule of thumb may miss one case in five.


def side_by_side(
    table: pd.DataFrame, column: str, *cases: str, value: str = "loss"
) -> pd.DataFrame:
    """A row for each case, and a column for each value of `column`."""
    return table.pivot_table(value, list(cases or ["dataset"]), column)


def usually(flags: pd.Series) -> bool:
    return flags.mean() >= USUALLY


def tally(flags: pd.Series) -> str:
    return f"{flags.sum()} of {len(flags)}"


def change(ratios: pd.Series | float) -> str:
    """A ratio, or the geometric mean of several, in words."""
    ratio = geometric_mean(pd.Series(ratios))
    return f"{abs(ratio - 1):.1%} {'lower' if ratio < 1 else 'higher'}"
