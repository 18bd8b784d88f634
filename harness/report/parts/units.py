"""Numbers as a reader wants them. A missing one is a dash."""

import math
from collections.abc import Callable, Iterable
from functools import wraps

import numpy as np

METRICS = {
    "brier": "Brier score",
    "log_loss": "log loss",
    "accuracy": "error rate",
    "auc": "shortfall in AUC",
    "average_precision": "shortfall in average precision",
    "rmse": "RMSE",
    "mae": "mean absolute error",
}


def metric(name: str) -> str:
    return METRICS.get(name, f"shortfall in {name}")


def or_dash(formatter: Callable[[float], str]) -> Callable[[float | None], str]:
    @wraps(formatter)
    def format_if_known(value: float | None) -> str:
        return "–" if value is None or math.isnan(value) else formatter(value)

    return format_if_known


@or_dash
def count(value: float) -> str:
    return f"{value:z,.0f}".replace("-", "−")


@or_dash
def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if abs(value) >= 999.5:
        return count(value)
    digits = np.format_float_positional(value, 3, unique=False, fractional=False, trim="k")
    return digits.rstrip(".").replace("-", "−")


@or_dash
def percent(share: float) -> str:
    digits = 1 if abs(share) < 0.0995 else 0
    return f"{share:z,.{digits}%}".replace("-", "−")


@or_dash
def ratio(value: float) -> str:
    return f"{value:,.{2 if value < 2 else 1 if value < 10 else 0}f}×"


def scaled(value: float, units: dict[str, float]) -> str:
    """In the largest unit that keeps the value at 1 or more."""
    fitting = [unit for unit, size in units.items() if value >= 0.9995 * size]
    unit = fitting[-1] if fitting else next(iter(units))
    return f"{number(value / units[unit])}\N{NO-BREAK SPACE}{unit}"


@or_dash
def seconds(value: float) -> str:
    return scaled(value, {"µs": 1e-6, "ms": 1e-3, "s": 1})


@or_dash
def microseconds(value: float) -> str:
    return seconds(value / 1e6)


@or_dash
def size(value: float) -> str:
    return scaled(value, {"kB": 1e3, "MB": 1e6, "GB": 1e9})


def text(value: object) -> str:
    return number(value) if isinstance(value, float) else str(value)


def interval(low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"{percent(low)} to {percent(high)}"


def change(gain: float, low: float, high: float) -> tuple[str, str]:
    """How much lower or higher a loss is, and the interval of that amount."""
    sign, direction = (1, "lower") if gain >= 0 else (-1, "higher")
    bounds = interval(*sorted((sign * low, sign * high)))
    return f"{percent(abs(gain))} {direction}", f"95% interval {bounds}"


def joined(items: Iterable[str]) -> str:
    *rest, last = [*items] or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
