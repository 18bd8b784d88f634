"""AutoBoost on the tables that were set aside."""

from typing import Any

import pandas as pd

from harness.present.markup import Figure, Panel
from harness.present.palette import ENSEMBLE, NEUTRAL
from harness.site import plots
from harness.site.evidence import Evidence

SMALLEST = "vehicle"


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
        evidence.check(
            misses.idxmax() == SMALLEST and (misses.drop(SMALLEST) < 0.01).all(),
            "On the three larger tables, stated probabilities are on average within a point of "
            f"what happens. On {SMALLEST} they stray by {100 * misses[SMALLEST]:.0f} points.",
        ),
        "Held-out probabilities of every class, from three folds, grouped in tenths. The middle "
        "tenths hold few rows, so they are the least certain.",
        [panel(*group) for group in table.groupby("dataset", sort=False)],
        table,
        evidence.source("reliability"),
    )
    tables = evidence.autoboost.run.measured.dataset.unique()
    return {"reliability": reliability, "set_aside": sorted(tables)}
