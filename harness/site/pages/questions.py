"""The full suite's four experiments, summed up over their tables."""

from typing import Any

import pandas as pd

from harness.analyse.comparisons import side_by_side
from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.site.evidence import Evidence

REMEDIES = {
    "nothing": "None: flag a chance over 50%",
    "threshold": "Move the threshold",
    "class weights": "Class weights",
    "oversampling": "Copy rare rows",
    "undersampling": "Drop common rows",
    "SMOTE": "SMOTE",
}
FRAMINGS = {"calendar": "The date alone", "lags": "The date and lags", "changes": "Changes"}


def rare_classes(table: pd.DataFrame) -> dict[str, Any]:
    measures = ["balanced_error", "average_precision", "brier"]
    means = table.groupby(["model", "remedy"])[measures].mean()
    columns = {
        "Remedy": ("remedy", REMEDIES.get),
        "Balanced error": ("balanced_error", units.percent),
        "Average precision": ("average_precision", units.number),
        "Brier score": ("brier", units.number),
    }
    tables = {
        model: Table.of(means.loc[model].loc[[*REMEDIES]].reset_index(), columns)
        for model in table.model.unique()
    }
    return {"rare": table, "remedies": means, "remedy_tables": tables}


def calibration(table: pd.DataFrame) -> dict[str, Any]:
    table = table.assign(gain=1 - table.corrected_brier / table.brier)
    medians = table.groupby("model")[["gap", "chance_gap", "slope", "gain"]].median()
    columns = {
        "Model": ("model", str),
        "Gap": ("gap", units.percent),
        "Gap by luck alone": ("chance_gap", units.percent),
        "Slope": ("slope", "{:.2f}".format),
        "Gain from correcting": ("gain", units.percent),
    }
    return {
        "calibrated": medians,
        "gaps": Table.of(medians.sort_values("gap").reset_index(), columns),
    }


def time_series(table: pd.DataFrame) -> dict[str, Any]:
    table = table.assign(
        kind=(table.beyond > 0.25).map({True: "Trending", False: "Level"}),
        skill=table.error / table.last_value_error,
    )
    trees = table[table.model == "gradient boosting"]
    hopes = trees[["shuffled", "forward"]].div(trees.error, axis=0)
    hopes = hopes.groupby([trees.kind, trees.framing]).median()
    skills = table.pivot_table("skill", ["kind", "framing"], "model", "median")
    order = pd.MultiIndex.from_product(
        [["Trending", "Level"], [*FRAMINGS]], names=skills.index.names
    )
    labels = {"Series": ("kind", str), "Columns": ("framing", FRAMINGS.get)}

    def shown(frame: pd.DataFrame) -> Table:
        ratios = {name.capitalize(): (name, units.ratio) for name in frame.columns}
        return Table.of(frame.loc[order].reset_index(), labels | ratios, labels=2)

    return {
        "series": table.drop_duplicates("dataset").groupby("kind").dataset.agg(list),
        "skills": skills,
        "skill_table": shown(skills),
        "hopes": hopes,
        "hope_table": shown(hopes),
    }


def tuning(table: pd.DataFrame) -> dict[str, Any]:
    losses = side_by_side(table, "dataset", "budget", "model")
    gains = 1 - losses / losses.loc["gradient boosting", "gradient boosting"]
    rows = table.groupby(["budget", "model"])[["trials", "cpu_seconds"]].median()
    rows = rows.assign(gain=gains.median(axis=1)).drop("gradient boosting")
    columns = {
        "Time allowed": ("budget", "{}'s".format),
        "Spent on": ("model", str),
        "Seconds": ("cpu_seconds", units.seconds),
        "Settings tried": ("trials", lambda count: units.count(count or None)),
        "Loss removed": ("gain", units.percent),
    }
    ordered = rows.reset_index().sort_values(["budget", "gain"])
    return {"tuned": gains, "tuning_table": Table.of(ordered, columns, labels=2)}


def values(evidence: Evidence) -> dict[str, Any]:
    parts = {
        "rare_classes": rare_classes,
        "calibration": calibration,
        "time_series": time_series,
        "tuning_or_ensembling": tuning,
    }
    each = (summary(evidence.experiment(name)) for name, summary in parts.items())
    return {name: value for some in each for name, value in some.items()}
