"""Decision surfaces: what a model predicts over the unit square, with its training rows."""

from collections.abc import Sequence
from string import ascii_lowercase

import altair as alt
import numpy as np
import pandas as pd

from harness.report.parts.markup import Slider, inline
from harness.report.parts.palette import ENSEMBLE, INK, SINGLE

# Class 0 and class 1, which differ in shape too.
CLASS_COLOURS, CLASS_SHAPES = [SINGLE, ENSEMBLE], ["diamond", "circle"]
CLASS_LEGEND = {"single diamond": "Class 0", "ensemble circle": "Class 1"}


def share_believed(pixels: str, points: pd.DataFrame) -> float:
    """The share of the points that lie in a cell which leans towards their label."""
    cells = np.array([list(line) for line in pixels.split()])
    across, up = ((points[axis] * len(cells)).astype(int) for axis in ("x1", "x2"))
    return float(np.mean((cells[up, across] > "m") == points.label))


def surface_sliders(surfaces: pd.DataFrame, label: str, trees: int, noise: float) -> list[Slider]:
    """The two sliders that `surface` needs, and where they start."""
    steps, shares = (sorted(surfaces[name].unique().tolist()) for name in ("trees", "noise"))
    return [
        Slider("trees", label, steps, trees),
        Slider("noise", "Wrong labels", shares, noise, "{:.0%}".format),
    ]


def _unit_square() -> tuple[alt.X, alt.Y]:
    scale = alt.Scale(domain=[0, 1], nice=False)
    return alt.X("x1:Q", axis=None, scale=scale), alt.Y("x2:Q", axis=None, scale=scale)


def _shading(frames: pd.DataFrame, chosen: str) -> alt.Chart:
    """The browser expands the chosen frame's letters, since a row for each cell is too large."""
    side = len(frames.pixels.iloc[0].split())
    letter = "substring(datum.pixels, datum.cell, datum.cell + 1)"
    rows = frames.assign(pixels=frames.pixels.str.replace(" ", ""))
    return (
        alt.Chart(inline(rows))
        .transform_filter(chosen)
        .transform_calculate(cell=f"sequence({side * side})")
        .transform_flatten(["cell"])
        .transform_calculate(
            lean=f"indexof('{ascii_lowercase}', {letter}) / 12.5 - 1",
            x1=f"datum.cell % {side} / {side}",
            x2=f"floor(datum.cell / {side}) / {side}",
        )
        .transform_calculate(right=f"datum.x1 + 1 / {side}", top=f"datum.x2 + 1 / {side}")
        .mark_rect(
            aria=False,
            fill=alt.ExprRef("datum.lean < 0 ? '{}' : '{}'".format(*CLASS_COLOURS)),
            opacity=alt.ExprRef("0.06 + 0.36 * sqrt(abs(datum.lean))"),
        )
        .encode(*_unit_square(), x2="right:Q", y2="top:Q")
    )


def _dots(points: pd.DataFrame, *, weighted: bool) -> alt.Chart:
    weights = list(points.filter(like="weight_")) if weighted else []
    area = f"14 + 36 * {points.groupby('noise').size().max()} * datum['weight_' + trees]"
    return (
        alt.Chart(inline(points[["noise", "x1", "x2", "label", "is_flipped", *weights]]))
        .transform_filter("datum.noise == noise")
        .transform_calculate(area=area if weighted else "64")
        .mark_point(filled=True, opacity=1, aria=False, stroke=INK)
        .encode(
            *_unit_square(),
            alt.Fill("label:N", legend=None).scale(domain=[0, 1], range=CLASS_COLOURS),
            alt.Shape("label:N", legend=None).scale(domain=[0, 1], range=CLASS_SHAPES),
            alt.Size("area:Q", scale=None),
            strokeWidth=alt.when("datum.is_flipped").then(alt.value(1.8)).otherwise(alt.value(0.3)),
        )
    )


def surface(
    surfaces: pd.DataFrame, points: pd.DataFrame, model: str, sliders: Sequence[Slider], *,
    weighted: bool = False,
) -> alt.TopLevelMixin:  # fmt: skip
    """What `model` predicts over the unit square, under its training rows.

    Rows with a wrong label are outlined. With `weighted`, a row's area shows AdaBoost's weight.
    """
    names = [slider.name for slider in sliders]
    frames = surfaces.loc[surfaces.model == model, [*names, "pixels"]]
    shading = _shading(frames, " && ".join(f"datum.{name} == {name}" for name in names))
    parameters = [alt.param(name=slider.name, value=slider.start) for slider in sliders]
    return alt.layer(shading, _dots(points, weighted=weighted), height=280).add_params(*parameters)
