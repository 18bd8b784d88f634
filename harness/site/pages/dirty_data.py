"""What faults in the data cost, beside what an ensemble gains."""

from typing import Any

import altair as alt
import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.analyse.grid import geometric_mean
from harness.report.charts.encodings import colour_by
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Table, inline
from harness.report.parts.palette import INK
from harness.site import plots
from harness.site.evidence import Evidence

MODELS = ["linear", "pruned tree", "random forest", "gradient boosting"]
FAULTS = {
    "none": "Clean",
    "missing values": "Gaps",
    "wrong labels": "Wrong labels",
    "leak": "Leak",
}


def grouped_bars(relative: pd.DataFrame) -> Any:
    rows = relative.rename(index=FAULTS).stack().reset_index(name="loss")
    rows["text"] = rows.loss.map(units.ratio) + " " + rows.model.str.split().str[-1]
    room = 1.4 * rows.loss.max()  # For the labels, on a phone.
    base = alt.Chart(inline(rows)).encode(
        alt.X("loss:Q", title="Loss ÷ clean linear loss").axis(tickCount=5).scale(domainMax=room),
        alt.Y("fault:N", title=None, sort=[*FAULTS.values()]),
        alt.YOffset("model:N", sort=MODELS),
    )
    colour = colour_by("model", plots.colours_of(MODELS))
    names = base.mark_text(align="left", dx=5, color=INK).encode(text="text:N")
    return alt.layer(base.mark_bar().encode(colour), names, height=320)


def faults(evidence: Evidence, relative: pd.DataFrame) -> Figure:
    return evidence.figure(
        "dirty_data",
        relative.loc[["wrong labels", "leak"]].min().min() > relative.loc["none"].max(),
        "With wrong labels or a leak, the best model is worse than the worst on clean data.",
        "Brier score as a multiple of the linear model's on clean data, so shorter is better. "
        "Geometric means over four datasets.",
        [Panel(grouped_bars(relative))],
        relative.reset_index(),
    )


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("dirty_data")
    losses = side_by_side(table, "model", "fault", "dataset")[MODELS]
    ratios = losses.div(losses.linear["none"], axis=0, level="dataset")
    relative = ratios.groupby("fault").agg(geometric_mean)
    errors = side_by_side(table, "model", "fault", value="error").loc[[*FAULTS]]
    columns = {"Data": ("fault", FAULTS.get)} | {
        name.capitalize(): (name, "{:.1%}".format) for name in MODELS
    }
    return {
        "relative": relative,
        "rise": relative / relative.loc["none"] - 1,
        "errors": errors,
        "faults": faults(evidence, relative),
        "error_table": Table.of(errors.reset_index(), columns),
    }
