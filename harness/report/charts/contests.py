"""Charts of the best ensemble's gain over the best single model, on many datasets at once."""

import altair as alt
import pandas as pd

from harness.analyse.grid import by_band
from harness.report.charts.encodings import colour_by
from harness.report.parts import units
from harness.report.parts.markup import inline
from harness.report.parts.palette import ENSEMBLE, INK, NEUTRAL, SINGLE
from harness.report.sentences.runs import CONCLUSIONS, band_name

TICKS = [-100, -30, -10, -3, 0, 3, 10, 30, 100]
BAND_PIXELS, DATASET_PIXELS, GOLDEN_STEP = 64, 16, 0.618
VERDICTS = [*CONCLUSIONS.values()]
COLOURS = colour_by(
    "verdict", dict(zip(VERDICTS, (ENSEMBLE, NEUTRAL, NEUTRAL, SINGLE), strict=True))
)
SHAPES = alt.Shape("verdict:N", legend=None).scale(
    domain=VERDICTS, range=["circle", "square", "cross", "diamond"]
)
LEGEND = {
    "circle ensemble": "Ensemble wins",
    "square neutral": "About equal",
    "cross neutral": "Too little evidence",
    "diamond single": "Single model wins",
}
TIPS = [
    f"{name}:N" for name in ("dataset", "rows", "verdict", "gain", "interval", "ensemble", "single")
]


def described(contests: pd.DataFrame) -> pd.DataFrame:
    places = (100 * contests[["gain", "low", "high"]]).clip(TICKS[0], TICKS[-1])
    return places.rename(columns={"gain": "place"}).assign(
        dataset=contests.dataset,
        rows=contests.n_train.map(units.count),
        verdict=contests.conclusion.map(CONCLUSIONS),
        gain=contests.gain.map(units.percent),
        interval=list(map(units.interval, contests.low, contests.high, strict=True)),
        ensemble=contests.ensemble,
        single=contests.single,
    )


def gain_axis(field: str, orient: str = "bottom") -> alt.X:
    """Stretched near zero, where most gains lie."""
    scale = alt.Scale(type="symlog", constant=2, domain=[TICKS[0], TICKS[-1]], padding=8)
    axis = alt.Axis(values=TICKS, labelOverlap="greedy", labelSeparation=4, orient=orient)  # type: ignore[arg-type]
    return alt.X(f"{field}:Q", title="Loss removed, in per cent", scale=scale, axis=axis)


def parity(orient: str = "bottom") -> alt.Chart:
    rule = alt.Chart(alt.InlineData([{"place": 0}])).mark_rule(color=INK, opacity=0.4)
    return rule.encode(gain_axis("place", orient))


def swarm(contests: pd.DataFrame) -> alt.TopLevelMixin:
    """A dot for each dataset in each band of sizes."""
    contests = by_band(contests).sort_values(["band", "gain"])
    dots = described(contests).assign(
        band=contests.band.map(band_name),
        lane=contests.groupby("band").cumcount() * GOLDEN_STEP % 1,  # Neighbours land far apart.
    )
    points = alt.Chart(inline(dots.drop(columns=["low", "high"])))
    bands = alt.Y("band:N", title="Training rows", sort=[*dots.band.unique()])
    return alt.layer(
        parity(),
        points.mark_point(filled=True, size=42, opacity=0.85).encode(
            gain_axis("place"),
            bands.scale(paddingInner=0.35, paddingOuter=0.2),
            alt.YOffset("lane:Q").scale(domain=[0, 1]),
            COLOURS,
            SHAPES,
            tooltip=TIPS,
        ),
        height=BAND_PIXELS * dots.band.nunique(),
    )


def intervals(contests: pd.DataFrame) -> alt.TopLevelMixin:
    """A dot and its interval for each dataset, from the greatest gain down."""
    rows = described(contests.sort_values("gain", ascending=False))
    names = alt.Y("dataset:N", title=None, sort=[*rows.dataset])
    base = alt.Chart(inline(rows)).encode(names, COLOURS, tooltip=TIPS)
    return alt.layer(
        parity("top"),
        base.mark_rule().encode(gain_axis("low", "top"), x2="high:Q"),
        base.mark_point(filled=True, size=55, opacity=1).encode(gain_axis("place", "top"), SHAPES),
        height=DATASET_PIXELS * len(rows),
    )
