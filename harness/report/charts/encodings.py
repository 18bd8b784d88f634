"""Parts that many charts share."""

from collections.abc import Mapping

import altair as alt

ROW_PIXELS = 24
HALF_DECADES = [float(f"{digit}e{power}") for power in range(-7, 8) for digit in (1, 3)]
SOLID, DASHED, DOTTED = [1, 0], [5, 3], [2, 2]


def colour_by(field: str, colours: Mapping[str, str]) -> alt.Color:
    return alt.Color(f"{field}:N", legend=None).scale(domain=[*colours], range=[*colours.values()])


def dash_by(field: str, dashes: Mapping[str, list[int]]) -> alt.StrokeDash:
    scale = alt.Scale(domain=[*dashes], range=[*dashes.values()])
    return alt.StrokeDash(f"{field}:N", legend=None, scale=scale)


def log_axis(field: str, title: str, ticks: list[float], style: str = ",~r") -> alt.X:
    """Of the `ticks` within the data's range, those whose labels have room are shown."""
    axis = alt.Axis(
        values=ticks, format=style, labelOverlap="greedy", labelSeparation=6, labelFlush=False
    )
    return alt.X(f"{field}:Q", title=title, axis=axis).scale(type="log", nice=False, padding=12)
