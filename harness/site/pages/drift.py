"""What happens when new rows are unlike the training rows."""

from typing import Any

import altair as alt
import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.report.parts.markup import Figure, Panel, inline
from harness.report.parts.palette import FAMILIES, NEUTRAL, SINGLE
from harness.site import plots
from harness.site.evidence import Evidence

TREES = ["pruned tree", "random forest", "gradient boosting"]
SCORINGS = {"out of bag": FAMILIES["forest"], "same month": NEUTRAL, "next month": SINGLE}


def flatness(evidence: Evidence, curves: pd.DataFrame) -> Figure:
    rows = curves.rename(columns=lambda name: name.split()[-1]).melt(
        var_name="model", value_name="y", ignore_index=False
    )
    chart = plots.lines(
        rows.reset_index(), plots.Axis("x", "x"), plots.Axis("y", "Prediction"), "model", height=260
    )
    seen = alt.Chart(inline(pd.DataFrame({"x": [0], "end": [1]})))
    band = seen.mark_rect(color=NEUTRAL, opacity=0.15).encode(x="x:Q", x2="end:Q")
    return evidence.figure(
        "extrapolation",
        (curves.loc[1:, TREES].nunique() == 1).all(),
        "Beyond the last training row, every model made of trees goes flat.",
        "The training rows lie in the shaded range. The linear model lies almost on the truth.",
        [Panel(alt.layer(band, chart, height=260))],
        curves.reset_index(),
    )


def flattery(evidence: Evidence, table: pd.DataFrame, auc: pd.DataFrame) -> Figure:
    chart = plots.lines(
        table,
        plots.Axis("month", "Month of training"),
        plots.Axis("auc", "AUC"),
        "scored_on",
        colours=SCORINGS,
        points=True,
    )
    gaps = auc.rsub(auc["out of bag"], axis=0).mean()
    return evidence.figure(
        "ordered_rows",
        abs(gaps["same month"]) < 0.02 and gaps["next month"] > 0.03,
        "The out-of-bag score is right about this month, and too hopeful about the next.",
        "AUC is the chance that a late flight is ranked as riskier than a punctual one. Higher is "
        "better, and guessing scores 0.5.",
        [Panel(chart)],
        table[["month", "scored_on", "auc", "loss"]],
    )


def values(evidence: Evidence) -> dict[str, Any]:
    curves = evidence.experiment("extrapolation").set_index("x")[["truth", "linear", *TREES]]
    table = evidence.experiment("ordered_rows")
    auc = side_by_side(table, "scored_on", "month", value="auc")
    return {
        "flatness": flatness(evidence, curves),
        "furthest": curves.iloc[-1],
        "flattery": flattery(evidence, table, auc),
        "auc": auc.mean(),
        "is_worse": auc["next month"] < auc["out of bag"],
        "on_time": table.on_time_share[table.scored_on == "same month"],
    }
