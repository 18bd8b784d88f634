"""What each step from a constant to AutoEnsemble removes of the loss, and what it costs."""

import pandas as pd

from harness.analyse.grid import CELL, Grid, by_band
from harness.results.layout import AUTOBOOST, AUTOENSEMBLE

BEST_SINGLE = "best single model"
STEPS = (
    "constant", "linear", BEST_SINGLE, "random forest", "gradient boosting", AUTOBOOST, AUTOENSEMBLE
)  # fmt: skip


def steps(grid: Grid) -> pd.DataFrame:
    """For each band of sizes and each step, medians over the datasets that have every step."""
    models = grid.shared.models
    best = models.merge(grid.contests[[*CELL, "single"]]).query("model == single")
    rows = by_band(pd.concat([models, best.assign(model=BEST_SINGLE)], ignore_index=True))
    ladder = [step for step in STEPS if step in set(rows.model)]
    rows = rows[rows.model.isin(ladder)]
    rows = rows[rows.groupby(CELL).model.transform("size") == len(ladder)]

    def removed(rival: str) -> pd.Series:
        theirs = rows.loss.where(rows.model == rival).groupby([rows.dataset, rows.n_train])
        return 1 - rows.loss / theirs.transform("max")

    rows = rows.assign(
        step=pd.Categorical(rows.model, ladder),
        of_constant=removed("constant"),
        of_linear=removed("linear"),
    )
    by_step = rows.groupby(["band", "step"], observed=True)
    medians = by_step[["of_constant", "of_linear", "latency_p50_us", "fit_seconds"]].median()
    return medians.assign(tables=by_step.size()).reset_index().astype({"step": str})
