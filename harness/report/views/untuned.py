"""The autoboost suite, as tables."""

from functools import cached_property

import pandas as pd

from harness.analyse.untuned import overall, ratios
from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.report.views.run import RunView, Sections
from harness.results.layout import AUTOBOOST, REFERENCE

COSTS = {
    "Fit": ("fit_seconds", units.ratio),
    "One row": ("latency_p50_us", units.ratio),
    "Peak memory": ("peak_memory_bytes", units.ratio),
}
LOSS = "{:.3f}".format


class UntunedView(RunView):
    title = "How accurate is AutoBoost with no tuning?"
    guide = (
        "Each figure is AutoBoost's over the other's, on the same splits, so below 1 is in "
        "AutoBoost's favour. The loss is log loss for classes and RMSE for numbers."
    )

    @cached_property
    def ratios(self) -> pd.DataFrame:
        return ratios(self.run.measured)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return overall(self.ratios)

    def answer(self) -> str:
        if REFERENCE not in self.overall.index:
            return f"This run has no split on which both AutoBoost and {REFERENCE} ran."
        mean = self.overall.loc[REFERENCE]
        return (
            f"AutoBoost's loss is {LOSS(mean.loss)} of {REFERENCE}'s at its defaults, in "
            f"{units.percent(mean.fit_seconds)} of its training time. It is lower on {mean.wins} "
            f"tables, and at worst {LOSS(mean.worst)}."
        )

    def summary(self) -> Table:
        columns = {"Against": ("model", str), "Loss": ("loss", LOSS), "Worst": ("worst", LOSS)}
        return Table.of(self.overall.reset_index(), columns | {"Lower on": ("wins", str)} | COSTS)

    def against(self, model: str, folded_under: str = "") -> Table:
        ours = self.run.measured.loc[lambda cases: cases.model == AUTOBOOST].groupby("dataset")
        rows = self.ratios.loc[model].assign(rows=ours.n_train.max(), own=ours.fit_seconds.median())
        columns = {
            "Table": ("dataset", str),
            "Training rows": ("rows", units.count),
            "AutoBoost's fit": ("own", units.seconds),
            "Loss": ("loss", LOSS),
        }
        return Table.of(rows.reset_index(), columns | COSTS, folded_under=folded_under)

    def brief(self) -> list[str | Table]:
        return [self.guide, self.summary(), self.answer()]

    def findings(self) -> Sections:
        tables = [self.against(model, model) for model in self.overall.index]
        return {"The answer": [self.answer(), self.guide, self.summary()], "By table": [*tables]}
