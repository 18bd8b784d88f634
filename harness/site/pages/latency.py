"""What an ensemble costs to serve."""

from typing import Any

import pandas as pd

from harness.claims.limits import BUDGET_MS
from harness.report.parts import units
from harness.report.parts.markup import Figure, Panel, Slider, Table
from harness.report.parts.palette import ENSEMBLE, FAMILIES, NEUTRAL
from harness.results.layout import COMPARE_ROWS
from harness.site import plots
from harness.site.evidence import Evidence

SHOWN = [
    "pruned tree",
    "linear",
    "random forest",
    "gradient boosting",
    "stacking",
]


def by_trees(evidence: Evidence, deep: pd.DataFrame) -> Figure:
    times = deep.pivot_table("p50_ms", ["batch", "trees"], "library")
    gap = (times["scikit-learn"] / times.ensembles).xs(500, level="trees")
    budget = f"{BUDGET_MS} ms"
    rows = times.assign(**{budget: BUDGET_MS}).melt(value_name="ms", ignore_index=False)
    batch = Slider("batch", "Rows in one call", gap.index.tolist(), 1)
    chart = plots.lines(
        rows.reset_index(),
        plots.Axis("trees", "Trees in the forest", log=True),
        plots.Axis("ms", "Milliseconds for one call", log=True),
        "library",
        sliders=[batch],
        colours={"ensembles": ENSEMBLE, "scikit-learn": FAMILIES["stacking"], budget: NEUTRAL},
        height=260,
    )
    return evidence.figure(
        "latency",
        gap[1] > 50 and gap[1] > 3 * gap[1_000],
        "For one row, the library matters more than the forest. Large batches narrow the gap.",
        "Median time of a call, for trees of depth 16. Both scales are logarithmic.",
        [Panel(chart)],
        deep[["library", "trees", "batch", "p50_ms", "p99_ms"]],
        sliders=[batch],
    )


def by_model(evidence: Evidence, models: pd.DataFrame) -> Figure:
    cases = evidence.full.run.measured
    comparers = [*cases.model[cases.family.isin(COMPARE_ROWS)].unique()]
    rows = (
        models.loc[SHOWN + comparers, ["latency_p50_us"]]
        .sort_values("latency_p50_us")
        .reset_index()
    )
    times = models.latency_p50_us
    axis = plots.Axis("latency_p50_us", "Microseconds for one row", log=True)
    return Figure(
        evidence.check(
            times[comparers].min() > 2 * times[["random forest", "gradient boosting"]].max(),
            "A single model is not always the faster one.",
        ),
        "Geometric mean over the datasets, each at its largest size.",
        [Panel(plots.bars(rows, "model", axis, text=units.microseconds))],
        rows,
        evidence.full.source,
    )


def milliseconds(value: float) -> str:
    return units.seconds(value / 1e3)


def values(evidence: Evidence) -> dict[str, Any]:
    table = evidence.experiment("latency")
    deep = table[table.depth == 16]
    medians = table.set_index(["library", "trees", "depth", "batch"]).p50_ms
    models = evidence.full.real.at_largest.overall.set_index("model")
    columns = {
        "Library": ("library", str),
        "Rows": ("batch", units.count),
        "Median": ("p50_ms", milliseconds),
        "p99": ("p99_ms", milliseconds),
    }
    explaining = evidence.experiment("explaining").set_index(["library", "trees"]).one_row_us
    return {
        "record": evidence.experiment("serving").seconds[0],
        "explaining": explaining.loc["ensembles"],
        "ours": medians.loc["ensembles"],
        "theirs": medians.loc["scikit-learn"],
        "ms": milliseconds,
        "fewest_calls": table.calls.min(),
        "sizes": models.model_bytes,
        "by_trees": by_trees(evidence, deep),
        "by_model": by_model(evidence, models),
        "tails": Table.of(deep[deep.trees == 500], columns),
    }
