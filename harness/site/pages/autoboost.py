"""AutoBoost on the tables that were set aside."""

from typing import Any

import pandas as pd

from harness.data import GENERATORS
from harness.report.parts.markup import Figure, Panel
from harness.report.parts.palette import ENSEMBLE, NEUTRAL
from harness.site import plots
from harness.site.evidence import Evidence


def panel(name: object, tenths: pd.DataFrame) -> Panel:
    diagonal = pd.DataFrame({"stated": [0, 1], "observed": [0, 1], "line": "ideal"})
    chart = plots.lines(
        pd.concat([diagonal, tenths.assign(line="AutoBoost")]),
        plots.Axis("stated", "Stated probability", style="%", domain=(0, 1)),
        plots.Axis("observed", "Observed share", style="%", domain=(0, 1)),
        "line",
        colours={"ideal": NEUTRAL, "AutoBoost": ENSEMBLE},
        points=True,
        height=170,
    )
    return Panel(chart, str(name))


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("reliability")
    gaps = (table.stated - table.observed).abs() * table["count"]
    misses = gaps.groupby(table.dataset).sum() / table.groupby("dataset")["count"].sum()
    reliability = Figure(
        f"On average, a stated probability misses what happens by {100 * misses.min():.1f} points "
        f"on the best table, {misses.idxmin()}, and {100 * misses.max():.1f} on the worst, "
        f"{misses.idxmax()}.",
        "Held-out probabilities of every class, from three folds, grouped in tenths. The middle "
        "tenths hold few rows, so they are the least certain.",
        [panel(*group) for group in table.groupby("dataset", sort=False)],
        table,
        evidence.source("reliability"),
    )
    set_aside = set(evidence.autoboost.run.measured.dataset)
    tuned_on = set(evidence.full.run.measured.dataset) - set_aside - set(GENERATORS)
    return {"reliability": reliability, "set_aside": sorted(set_aside), "tuned_on": tuned_on}
