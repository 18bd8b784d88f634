"""Charts of one model's held-out predictions."""

import altair as alt
import pandas as pd

from harness.report.charts.encodings import DASHED, ROW_PIXELS
from harness.report.parts.markup import inline
from harness.report.parts.palette import ENSEMBLE, INK

SHARES = ".0~%"


def reference(points: pd.DataFrame) -> alt.Chart:
    return alt.Chart(inline(points)).mark_line(
        color=INK, opacity=0.5, strokeDash=DASHED, strokeWidth=1
    )


def against_diagonal(
    points: pd.DataFrame, titles: tuple[str, str], style: str
) -> alt.TopLevelMixin:
    """The first column across and the second up, on one scale."""
    across, up = points.columns
    ends = [points.min(axis=None), points.max(axis=None)]
    scale = alt.Scale(domain=ends, nice=True, zero=False, padding=6)
    axis = alt.Axis(format=style, tickCount=5, labelOverlap="greedy", labelFlush=True)
    places = (
        alt.X(f"{across}:Q", title=titles[0], scale=scale, axis=axis),
        alt.Y(f"{up}:Q", title=titles[1], scale=scale, axis=axis),
    )
    size, opacity = (60, 1) if len(points) < 50 else (18, 0.5)
    dots = alt.Chart(inline(points), height=240).mark_circle(
        color=ENSEMBLE, size=size, opacity=opacity
    )
    tips = [alt.Tooltip(f"{name}:Q", format=style) for name in points]
    diagonal = reference(pd.DataFrame({across: ends, up: ends}))
    return alt.layer(diagonal.encode(*places), dots.encode(*places, tooltip=tips))


def lift(tenths: pd.DataFrame) -> alt.TopLevelMixin:
    lifts = tenths[["tenth"]].assign(lift=tenths.observed / (tenths.observed.mean() or 1))
    up = alt.Y("lift:Q", title="Lift").axis(tickCount=4, labelExpr="datum.label + '×'")
    bars = alt.Chart(inline(lifts), height=240).mark_bar(color=ENSEMBLE)
    across = alt.X("tenth:O", title="Tenth of rows, highest chance first").axis(labelAngle=0)
    chance = alt.Chart(alt.InlineData([{"lift": 1}])).mark_rule(color=INK, strokeDash=DASHED)
    tips = ["tenth:O", alt.Tooltip("lift:Q", format=".2f")]
    return alt.layer(bars.encode(across, up, tooltip=tips), chance.encode(up))


def effect(points: pd.DataFrame, ends: list[float], title: str, style: str) -> alt.TopLevelMixin:
    """`points` has a `mean` for each `value`. `ends` are shared, so that steeper means stronger."""
    scale = alt.Scale(domain=ends, nice=True, zero=False)
    axis = alt.Axis(format=style, tickCount=4, labelOverlap="greedy", labelFlush=True)
    tips = ["value:N", alt.Tooltip("mean:Q", format=style)]
    if pd.api.types.is_numeric_dtype(points.value):
        across = alt.X("value:Q", title=None).scale(zero=False, nice=False, padding=8)
        chart = alt.Chart(inline(points, digits=10), height=150)
        return chart.mark_line(color=ENSEMBLE, point={"color": ENSEMBLE, "size": 24}).encode(
            across.axis(tickCount=4, format=",~r", labelOverlap="greedy", labelFlush=True),
            alt.Y("mean:Q", title=title, scale=scale, axis=axis),
            tooltip=tips,
        )
    chart = alt.Chart(inline(points), height=ROW_PIXELS * len(points))
    return chart.mark_circle(color=ENSEMBLE, size=70, opacity=1).encode(
        alt.X("mean:Q", title=title, scale=scale, axis=axis),
        alt.Y("value:N", title=None, sort="-x").axis(labelLimit=130, grid=True),
        tooltip=tips,
    )
