"""The chart of the races."""

import altair as alt
import pandas as pd

from harness.report.charts.encodings import HALF_DECADES, ROW_PIXELS, log_axis
from harness.report.parts import units
from harness.report.parts.markup import inline
from harness.report.parts.palette import ENSEMBLE, INK, NEUTRAL, SINGLE

ROOM_FOR_LABELS = 2.5  # As a ratio to the longest whisker.


def speedup_chart(races: pd.DataFrame) -> alt.TopLevelMixin:
    """`races` holds the standings of one measure."""
    colour = pd.Series(ENSEMBLE, races.index).where(races.speedup > 1, SINGLE)
    rows = pd.DataFrame(
        {
            "race": races.dataset,
            "fastest peer": races.model,
            "lead": races.speedup,
            "low": races.low,
            "high": races.high,
            "label": races.speedup.map(units.ratio) + races.counts.map({True: "", False: " *"}),
            "colour": colour.where(races.counts, NEUTRAL),
        }
    )
    domain = [min(0.8, races.low.min()), max(1, races.high.max()) * ROOM_FOR_LABELS]

    def across(field: str) -> alt.X:
        axis = log_axis(field, "Peer's time ÷ ours", HALF_DECADES)
        return axis.scale(type="log", domain=domain, nice=False)

    base = alt.Chart(inline(rows), height=ROW_PIXELS * len(rows)).encode(
        alt.Y("race:N", title=None, sort=None), tooltip=["race:N", "fastest peer:N", "label:N"]
    )
    colours = alt.Color("colour:N", scale=None)
    parity = alt.Chart(alt.InlineData([{"lead": 1}])).mark_rule(color=INK, opacity=0.4)
    return alt.layer(
        base.mark_rule(strokeWidth=2).encode(across("low"), colours, x2="high:Q"),
        base.mark_circle(size=80, opacity=1).encode(across("lead"), colours),
        base.mark_text(align="left", dx=9).encode(across("high"), text="label:N"),
        parity.encode(across("lead")),
    )
