"""The autoboost and autoensemble suites, as tables."""

from functools import cached_property
from typing import ClassVar

import pandas as pd

from harness.analyse.untuned import overall, ratios
from harness.report.parts import units
from harness.report.parts.markup import Table
from harness.report.views.run import RunView, Sections
from harness.results.layout import AUTOBOOST, AUTOENSEMBLE, MEMBERS, REFERENCE

COSTS = {
    "Fit": ("fit_seconds", units.ratio),
    "One row": ("latency_p50_us", units.ratio),
    "Peak memory": ("peak_memory_bytes", units.ratio),
}
LOSS = "{:.3f}".format


class UntunedView(RunView):
    champion = AUTOBOOST
    title = "How accurate is AutoBoost with no tuning?"
    costs: ClassVar = COSTS

    @property
    def guide(self) -> str:
        return (
            f"Each figure is {self.champion}'s over the other's, on the same splits, so below 1 is "
            f"in {self.champion}'s favour. The loss is log loss for classes and RMSE for numbers."
        )

    @cached_property
    def ratios(self) -> pd.DataFrame:
        return ratios(self.run.measured, self.champion)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return overall(self.ratios)

    def answer(self) -> str:
        if REFERENCE not in self.overall.index:
            return f"This run has no split on which both {self.champion} and {REFERENCE} ran."
        mean = self.overall.loc[REFERENCE]
        return (
            f"{self.champion}'s loss is {LOSS(mean.loss)} of {REFERENCE}'s at its defaults, in "
            f"{units.percent(mean.fit_seconds)} of its training time. It is lower on {mean.wins} "
            f"tables, and at worst {LOSS(mean.worst)}."
        )

    def summary(self) -> Table:
        columns = {"Against": ("model", str), "Loss": ("loss", LOSS), "Median": ("median", LOSS)}
        columns |= {"Worst": ("worst", LOSS), "Lower on": ("wins", str)}
        return Table.of(self.overall.reset_index(), columns | self.costs)

    def against(self, model: str, folded_under: str = "") -> Table:
        ours = self.run.measured.loc[lambda cases: cases.model == self.champion].groupby("dataset")
        rows = self.ratios.loc[model].assign(rows=ours.n_train.max(), own=ours.fit_seconds.median())
        columns = {
            "Table": ("dataset", str),
            "Training rows": ("rows", units.count),
            f"{self.champion}'s fit": ("own", units.seconds),
            "Loss": ("loss", LOSS),
        }
        return Table.of(rows.reset_index(), columns | self.costs, folded_under=folded_under)

    def brief(self) -> list[str | Table]:
        return [self.guide, self.summary(), self.answer()]

    def findings(self) -> Sections:
        tables = [self.against(model, model) for model in self.overall.index]
        return {"The answer": [self.answer(), self.guide, self.summary()], "By table": [*tables]}


class AutoEnsembleView(UntunedView):
    champion = AUTOENSEMBLE
    title = "How accurate is AutoEnsemble?"
    costs: ClassVar = {
        "Fit": COSTS["Fit"]
    }  # AutoGluon and FLAML run in another process, out of sight.

    @cached_property
    def against_best_member(self) -> pd.Series:
        """Its loss over that of whichever member proved best on each table's test rows."""
        losses = self.ratios.loss
        return losses[losses.index.isin(MEMBERS, level="model")].groupby("dataset").max()
