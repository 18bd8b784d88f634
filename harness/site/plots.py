"""The two kinds of chart that most pages need: labelled lines, and labelled bars."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from harness.report.charts.encodings import (
    DASHED,
    DOTTED,
    HALF_DECADES,
    ROW_PIXELS,
    SOLID,
    colour_by,
    dash_by,
)
from harness.report.parts import units
from harness.report.parts.markup import Slider, inline
from harness.report.parts.palette import ENSEMBLE, FAMILIES, INK, NEUTRAL, SINGLE

LABEL_PIXELS = 13
FINE_TICKS = [float(f"{digit}e{power}") for power in range(-7, 8) for digit in (1, 1.5, 2, 3, 5, 7)]
# For series that are settings of one model, and not families.
SETTINGS = [ENSEMBLE, FAMILIES["boosting"], FAMILIES["stacking"], FAMILIES["forest"], NEUTRAL]
# A series belongs to the family of the first of these words that its name has.
FAMILY_WORDS = {
    "stacking": ("stack",),
    "blend": ("blend", "autoensemble"),
    "AdaBoost": ("adaboost", "logitboost", "brownboost", "rusboost"),
    "boosting": ("boost",),
    "bagging": ("bagg",),
    "forest": ("forest", "extra trees"),
    "tree": ("tree", "stump"),
    "linear": ("linear", "least squares", "splines"),
    "neighbours": ("neighbours",),
    "kernel": ("support vector", "kernel"),
    "network": ("network",),
    "constant": ("constant", "truth", "formula"),
}
SINGLE_FAMILIES = {"tree", "linear", "neighbours", "kernel", "network", "constant"}


@dataclass(frozen=True)
class Axis:
    """`style` is a d3 number format, such as `%` or `~s`."""

    field: str
    title: str
    log: bool = False
    style: str = ",~r"
    domain: tuple[float, float] | None = None

    def extent(self, table: pd.DataFrame) -> tuple[float, float]:
        return self.domain or (float(table[self.field].min()), float(table[self.field].max()))

    def channel(self, kind: Any, table: pd.DataFrame) -> Any:
        low, high = self.extent(table)
        ticks = HALF_DECADES if high > 20 * low else FINE_TICKS
        spacing = (
            {"values": [t for t in ticks if low <= t <= high]} if self.log else {"tickCount": 5}
        )
        axis = alt.Axis(format=self.style, labelOverlap="greedy", labelSeparation=6, **spacing)
        scale = alt.Scale(
            type="log" if self.log else "linear",
            domain=[low, high],
            nice=False,
            zero=alt.Undefined if self.log else False,
            padding=6,
        )
        return kind(f"{self.field}:Q", title=self.title, axis=axis, scale=scale)


def family_of(name: object) -> str | None:
    words = str(name).lower()
    return next(
        (family for family, some in FAMILY_WORDS.items() if any(word in words for word in some)),
        None,
    )


def colours_of(names: Iterable[str], given: Mapping[str, str] | None = None) -> dict[str, str]:
    """A family's own colour wherever the name shows one."""
    spare = cycle(SETTINGS)
    return {
        name: (given or {}).get(name) or FAMILIES.get(family_of(name) or "") or next(spare)
        for name in names
    }


def _dashes(colours: dict[str, str]) -> dict[str, list[int]]:
    """Single models are dashed, and series that share a colour differ in their dashes."""
    patterns = [SOLID, DASHED, DOTTED, [8, 2, 2, 2]]
    uses: Counter[str] = Counter()
    dashes = {}
    for name, colour in colours.items():
        is_single = family_of(name) in SINGLE_FAMILIES or colour == SINGLE
        dashes[name] = patterns[(uses[colour] + is_single) % len(patterns)]
        uses[colour] += 1
    return dashes


def _label_heights(ends: pd.Series, y: Axis, extent: tuple[float, float], height: int) -> pd.Series:
    """Move labels apart, by the least that stops them overlapping."""
    forth, back = (np.log, np.exp) if y.log else (np.asarray, np.asarray)
    low, high = forth(extent)
    ordered = ends.sort_values()
    steps = np.arange(len(ends)) * (high - low) * LABEL_PIXELS / height
    packed = np.clip(forth(ordered.to_numpy()), low, high) - steps
    middle = (np.maximum.accumulate(packed) + np.minimum.accumulate(packed[::-1])[::-1]) / 2
    return pd.Series(back(np.clip(middle, low, high - steps[-1]) + steps), ordered.index)


def lines(
    table: pd.DataFrame, x: Axis, y: Axis, by: str | None = None, *, sliders: Iterable[Slider] = (),
    colours: Mapping[str, str] | None = None, points: bool = False, height: int = 220,
) -> alt.LayerChart:  # fmt: skip
    """A line for each value of `by`, named at its end. Each slider picks rows by its field."""
    sliders = list(sliders)
    fields = [slider.name for slider in sliders]
    rows = (
        table[[x.field, y.field, *fields]]
        .assign(series=table[by].astype(str) if by else "")
        .dropna()
        .reset_index(drop=True)
    )
    shades = colours_of(rows.series.unique(), colours)
    colour = colour_by("series", shades)
    dash = dash_by("series", _dashes(shades))
    place = x.channel(alt.X, rows), y.channel(alt.Y, rows)
    tips = [alt.Tooltip(f"{axis.field}:Q", title=axis.title) for axis in (x, y)]
    curves = alt.Chart(inline(rows)).mark_line(point={"size": 24} if points else False, clip=True)
    layers = [curves.encode(*place, colour, dash, tooltip=tips)]
    if by:
        ends = rows.sort_values(x.field).groupby([*fields, "series"]).tail(1).copy()
        frames = ends.groupby(fields or (lambda _: 0))[y.field]
        ends[y.field] = frames.transform(
            lambda some: _label_heights(some, y, y.extent(rows), height)
        )
        names = alt.Chart(inline(ends)).mark_text(align="left", dx=6, fontWeight="bold")
        layers.append(names.encode(*place, colour, text="series:N"))
    return picked(alt.layer(*layers, height=height), sliders)


def _filtered(chart: Any, name: str) -> Any:
    """A layer with data of its own ignores its parent's filter, so each layer gets one."""
    if not isinstance(chart, alt.LayerChart):
        return chart.transform_filter(f"datum.{name} == {name}")
    layered = chart.copy(deep=False)
    layered.layer = [_filtered(layer, name) for layer in chart.layer]
    return layered


def picked(chart: Any, sliders: Iterable[Slider]) -> Any:
    """Show only the rows whose field, named as the slider is, has the slider's value."""
    for slider in sliders:
        parameter = alt.param(name=slider.name, value=slider.start)
        chart = _filtered(chart, slider.name).add_params(parameter)
    return chart


def bars(
    table: pd.DataFrame, label: str, value: Axis, *, colours: Mapping[str, str] | None = None,
    text: Callable[[float], str] = units.number,
) -> alt.TopLevelMixin:  # fmt: skip
    """A bar for each row, in order, with its value beside it. On a log axis each is a dot."""
    rows = pd.DataFrame(
        {
            "name": table[label].astype(str),
            value.field: table[value.field],
            "text": table[value.field].map(text),
        }
    )
    shades = colours_of(
        rows.name,
        {name: ENSEMBLE for name in rows.name if not family_of(name)} | dict(colours or {}),
    )
    reach = rows if value.log else pd.DataFrame({value.field: [0, *rows[value.field]]})
    base = alt.Chart(inline(rows), height=ROW_PIXELS * len(rows)).encode(
        value.channel(alt.X, reach), alt.Y("name:N", title=None, sort=None)
    )
    marks = (
        base.mark_point(filled=True, size=80, opacity=1)
        if value.log
        else base.mark_bar(height=ROW_PIXELS - 8)
    )
    beside = alt.ExprRef(
        f"datum['{value.field}'] < 0 ? scale('x', 0) - scale('x', datum['{value.field}']) + 6 : 8"
    )
    return alt.layer(
        marks.encode(colour_by("name", shades)),
        base.mark_text(align="left", dx=beside, color=INK).encode(text="text:N"),
    )
